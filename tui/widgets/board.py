"""The board of a race, which has a widget for each panel in view, and hands each new view to them."""

from textual.await_complete import AwaitComplete
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.reactive import var
from textual.strip import Strip
from textual.widget import Widget

from ...render.layout import Slot
from ...render.race_frame import lay_out
from ...render.view import View
from .lane_pane import LanePane
from .race_panels import NOWHERE, CaseGrid, Chart, RacePanel, Standings, Track

_WIDGETS = {"track": Track, "chart": Chart, "standings": Standings, "grid": CaseGrid}


class _ByBox(Layout):
    """Puts each panel where `render/` has laid it out, which is far quicker than going through styles."""

    name = "by-box"

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        panels = (child for child in children if isinstance(child, RacePanel) and child.box.width)
        return [WidgetPlacement(Region(*panel.box), NULL_OFFSET, NULL_SPACING, panel) for panel in panels]


class Board(Widget, can_focus=True):
    ALLOW_SELECT = FOCUS_ON_CLICK = False

    view = var[View | None](None, init=False)

    def __init__(self) -> None:
        super().__init__()
        self.panels: dict[Slot, RacePanel] = {}
        self._latest: dict[Slot, LanePane] = {}

    @property
    def layout(self) -> Layout:
        return _ByBox()

    @property
    def panes(self) -> list[LanePane]:
        """Those in view."""
        return [panel for _, panel in sorted(self.panels.items()) if isinstance(panel, LanePane)]

    def render_lines(self, crop: Region) -> list[Strip]:
        # The panels cover it, so there is nothing to gain by styling it.
        return [Strip.blank(crop.width, self.rich_style)] * crop.height

    def watch_view(self, view: View | None) -> None:
        if view and self.size:
            view = lay_out(view, *self.size)
            if view.layout != {slot: panel.box for slot, panel in self.panels.items()}:
                view.tick = 0
            if view.layout.keys() != self.panels.keys():
                self._replace_panels(list(view.layout))
            for slot, panel in self.panels.items():
                panel.box, panel.view = view.layout[slot], view

    def on_resize(self) -> None:
        self.watch_view(self.view)

    def _replace_panels(self, slots: list[Slot]) -> None:
        gone = [self.panels.pop(slot) for slot in self.panels.keys() - slots]
        if self.screen.focused in gone:  # Textual would pass the focus to a neighbour.
            self.screen.set_focus(self)
        added = {slot: self._make(slot) for slot in slots if slot not in self.panels}
        self.panels |= added
        for panel in gone:
            panel.box = NOWHERE
        self.call_next(self._settle, AwaitComplete(self.remove_children(gone), self.mount(*added.values())))

    async def _settle(self, changes: AwaitComplete) -> None:
        # Nothing is painted meanwhile, or a frame would show a hole where a panel is about to be.
        with self.app.batch_update():
            await changes

    def _make(self, slot: Slot) -> RacePanel:
        if slot.kind != "pane":
            return _WIDGETS.get(slot.kind, RacePanel)(slot)
        pane = self._latest[slot] = LanePane(slot, self._latest.get(slot))
        return pane
