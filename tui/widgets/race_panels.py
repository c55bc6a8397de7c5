"""The panels of a race, apart from its panes. Each draws itself whenever it is given a new view."""

from typing import ClassVar

from textual import events
from textual.reactive import var

from ...render.layout import Box, Slot
from ...render.lines import Line
from ...render.panels.grid import round_at
from ...render.panels.standings import sortable_metrics
from ...render.race_frame import draw_panel
from ...render.view import View
from .panel import Panel

NOWHERE = Box(0, 0, 0, 0)


class RacePanel(Panel):
    frames_apart = 1
    """How often it is drawn while only the time changes."""

    box = var(NOWHERE, init=False)
    view = var[View | None](None, init=False, always_update=True)

    def __init__(self, slot: Slot) -> None:
        super().__init__()
        self.slot = slot

    def watch_box(self) -> None:
        self.refresh(layout=True)

    def draw(self, view: View) -> list[Line]:
        return draw_panel(view, self.slot, self.box.width, self.box.height, self.has_focus)

    def watch_view(self, view: View | None) -> None:
        # Slow panels take turns, so that no one frame draws them all.
        turn = self.slot.number + len(self.slot.kind)
        if view and not (view.tick and (view.tick + turn) % self.frames_apart):
            self.repaint()

    def repaint(self) -> None:
        if self.view and self.box.width:
            self.lines = self.draw(self.view)

    def watch_has_focus(self, _has_focus: bool) -> None:
        self.repaint()


class Track(RacePanel):
    async def on_click(self) -> None:
        await self.run_action("screen.switch('time_axis')")


class _SlowPanel(RacePanel, can_focus=True):
    frames_apart = 5


class Chart(_SlowPanel):
    BINDINGS: ClassVar = [("left", "screen.chart(-1)"), ("right", "screen.chart(1)")]

    async def on_click(self) -> None:
        await self.run_action("screen.chart")


class Standings(_SlowPanel):
    BINDINGS: ClassVar = [("left", "sort(-1)"), ("right", "sort(1)")]

    async def action_sort(self, step: int) -> None:
        if self.view:
            metrics = list(sortable_metrics(self.view, self.box.width))
            metric = metrics[(metrics.index(self.view.metric) + step) % len(metrics)]
            await self.run_action(f"screen.sort_by({metric.field!r})")

    async def on_click(self, click: events.Click) -> None:
        for metric, cells in sortable_metrics(self.view, self.box.width).items() if self.view else ():
            if click.x in cells:
                await self.run_action(f"screen.sort_by({metric.field!r})")


class CaseGrid(_SlowPanel):
    BINDINGS: ClassVar = [
        ("left", "screen.step_round(-1)"),
        ("right", "screen.step_round(1)"),
        ("enter", "screen.open_round"),
    ]

    async def on_click(self, click: events.Click) -> None:
        if self.view and (number := round_at(self.view, self.box.width, click.x)):
            await self.run_action(f"screen.show_round({number})")
            if click.chain == 2:
                await self.run_action("screen.open_round")
