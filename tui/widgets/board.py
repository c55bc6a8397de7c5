"""The board of a race, which hands each new view to its panels."""

from textual.reactive import var

from ...render.layout import Slot
from ...render.race_frame import lay_out
from ...render.view import View
from .lane_pane import LanePane
from .panel import PanelBoard
from .race_panels import CaseGrid, Chart, RacePanel, Standings, Track

_WIDGETS = {"track": Track, "chart": Chart, "standings": Standings, "grid": CaseGrid}


class Board(PanelBoard[RacePanel]):
    view = var[View | None](None, init=False)

    def __init__(self) -> None:
        super().__init__()
        self._latest: dict[Slot, LanePane] = {}

    @property
    def panes(self) -> list[LanePane]:
        """Those in view."""
        return [panel for _, panel in sorted(self.panels.items()) if isinstance(panel, LanePane)]

    def watch_view(self, view: View | None) -> None:
        if view and self.size:
            view = lay_out(view, *self.size)
            if view.layout != {slot: panel.box for slot, panel in self.panels.items()}:
                view.tick = 0
                self.place(view.layout, self._make)
            for panel in self.panels.values():
                panel.view = view

    def on_resize(self) -> None:
        self.watch_view(self.view)

    def _make(self, slot: Slot) -> RacePanel:
        if slot.kind != "pane":
            return _WIDGETS.get(slot.kind, RacePanel)(slot)
        pane = self._latest[slot] = LanePane(slot, self._latest.get(slot))
        return pane
