"""The panels of a race, apart from its panes. Each draws itself whenever it is given a new view."""

from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.message import Message
from textual.reactive import var

from ...render.lines import Line
from ...render.panels.grid import round_at
from ...render.panels.standings import metric_at, sortable_metrics
from ...render.race_frame import draw_panel
from ...render.view import View
from .panel import Panel


class RacePanel(Panel):
    view = var[View | None](None, init=False, always_update=True)

    def frames_apart(self, view: View) -> int:
        """How often it is drawn while only the time changes."""
        return 1

    def draw(self, view: View) -> list[Line]:
        return draw_panel(view, self.slot, self.box.width, self.box.height, self.has_focus)

    def watch_view(self, view: View | None) -> None:
        # Slow panels take turns, so that no one frame draws them all.
        turn = self.slot.number + len(self.slot.kind)
        if view and not (view.tick and (view.tick + turn) % self.frames_apart(view)):
            self.repaint()

    def repaint(self) -> None:
        if self.view and self.box.width:
            self.lines = self.draw(self.view)

    def watch_has_focus(self, _has_focus: bool) -> None:
        self.repaint()


class Track(RacePanel):
    class Clicked(Message):
        pass

    def on_click(self) -> None:
        self.post_message(self.Clicked())


class _SlowPanel(RacePanel, can_focus=True):
    def frames_apart(self, view: View) -> int:
        return 5


class Chart(_SlowPanel):
    BINDINGS: ClassVar[list[BindingType]] = [("left", "turn(-1)"), ("right", "turn(1)")]

    @dataclass
    class Turned(Message):
        step: int

    def action_turn(self, step: int) -> None:
        self.post_message(self.Turned(step))

    def on_click(self) -> None:
        self.action_turn(1)


class Standings(_SlowPanel):
    BINDINGS: ClassVar[list[BindingType]] = [("left", "sort(-1)"), ("right", "sort(1)")]

    @dataclass
    class Sorted(Message):
        field: str

    def action_sort(self, step: int) -> None:
        if self.view:
            metrics = sortable_metrics(self.view, self.box.width)
            self.post_message(
                self.Sorted(metrics[(metrics.index(self.view.metric) + step) % len(metrics)].field)
            )

    def on_click(self, click: events.Click) -> None:
        if self.view and (metric := metric_at(self.view, self.box.width, click.x)):
            self.post_message(self.Sorted(metric.field))


class CaseGrid(_SlowPanel):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("left", "screen.step_round(-1)"),
        ("right", "screen.step_round(1)"),
        ("enter", "screen.open_round"),
    ]

    @dataclass
    class Chosen(Message):
        number: int
        to_open: bool

    def on_click(self, click: events.Click) -> None:
        if self.view and (number := round_at(self.view, self.box.width, click.x)):
            self.post_message(self.Chosen(number, to_open=click.chain == 2))
