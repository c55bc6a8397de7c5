"""Shows the stage's frames, and turns the mouse into messages."""

from dataclasses import dataclass

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ...race.metrics import Metric
from ..ink import Line
from ..stage import Stage
from ..view import View

_WHEEL_ROWS = 3


class Board(Widget, can_focus=True):
    """One widget for all the panels: a frame then needs no layout pass, and only changed rows are sent."""

    @dataclass
    class PaneClicked(Message):
        position: int
        twice: bool

    @dataclass
    class HeadingClicked(Message):
        metric: Metric

    class ChartClicked(Message):
        pass

    class Stale(Message):
        """It was resized or scrolled, and wants a new view."""

    def __init__(self) -> None:
        super().__init__()
        self.stage = Stage()
        self.lines: list[Line] = []

    def show(self, view: View) -> None:
        width, height = self.size
        before, self.lines = self.lines, self.stage.draw(view, width, height)
        changed = [y for y, line in enumerate(self.lines) if y >= len(before) or line != before[y]]
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        # Past Textual's cache of styled lines: ours are styled already, and most change every frame.
        strips = [Strip(self.lines[y] if y < len(self.lines) else []) for y in crop.line_range]
        strips = [strip.crop_extend(crop.x, crop.right, self.rich_style) for strip in strips]
        for line_filter in self.get_line_filters() if self.app.no_color else ():
            strips = [strip.apply_filter(line_filter, self.background_colors[1]) for strip in strips]
        return strips

    def on_resize(self) -> None:
        self.post_message(self.Stale())

    def on_click(self, click: events.Click) -> None:
        stage, standings = self.stage, self.stage.layout.standings
        if (position := stage.pane_at(click.x, click.y)) is not None:
            self.post_message(self.PaneClicked(position, twice=click.chain == 2))
        elif standings and standings.holds(click.x, click.y):
            if metric := stage.standings.metric_at(click.x - standings.x):
                self.post_message(self.HeadingClicked(metric))
        elif any(box.holds(click.x, click.y) for box in stage.layout.charts):
            self.post_message(self.ChartClicked())

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -_WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, _WHEEL_ROWS)

    def _wheel(self, event: events.MouseEvent, rows: int) -> None:
        if (position := self.stage.pane_at(event.x, event.y)) is not None:
            self.stage.panes[position].scroll(rows)
            self.post_message(self.Stale())
