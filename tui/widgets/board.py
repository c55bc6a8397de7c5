"""The widget that shows the frames of a race, and turns mouse events into messages."""

from dataclasses import dataclass

from textual import events
from textual.message import Message

from ...race.metrics.metric import Metric
from ...render.race_frame import RaceFrame
from ...render.view import View
from .canvas import Canvas

_WHEEL_ROWS = 3


class Board(Canvas):
    @dataclass
    class PaneClicked(Message):
        position: int
        double_click: bool

    @dataclass
    class HeadingClicked(Message):
        metric: Metric

    class ChartClicked(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.race_frame = RaceFrame()

    def show(self, view: View, routine: bool = False) -> None:
        self.show_lines(self.race_frame.draw(view, *self.size, routine))

    def on_click(self, click: events.Click) -> None:
        race_frame, standings = self.race_frame, self.race_frame.layout.standings
        if (position := race_frame.pane_at(click.x, click.y)) is not None:
            self.post_message(self.PaneClicked(position, double_click=click.chain == 2))
        elif standings and standings.contains(click.x, click.y):
            if metric := race_frame.standings.metric_at(click.x - standings.x):
                self.post_message(self.HeadingClicked(metric))
        elif any(box.contains(click.x, click.y) for box in race_frame.layout.charts):
            self.post_message(self.ChartClicked())

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -_WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, _WHEEL_ROWS)

    def _wheel(self, event: events.MouseEvent, rows: int) -> None:
        if (position := self.race_frame.pane_at(event.x, event.y)) is not None:
            self.race_frame.panes[position].scroll(rows)
            self.post_message(self.RedrawNeeded())
