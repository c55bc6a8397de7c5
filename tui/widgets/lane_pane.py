"""A lane's pane, which scrolls, and whose text can be selected."""

from typing import Literal

from textual import events
from textual.reactive import var

from ...render.layout import Slot
from ...render.lines import Line
from ...render.panels.pane import TEXT_LEFT, Pane
from ...render.text.viewport import END, Place, Span
from ...render.view import View
from .race_panels import RacePanel

Distance = Literal["row", "page", "all"]
_WHEEL_ROWS = 3


class LanePane(RacePanel, can_focus=True):
    scrolled_to = var[Place | None](None, init=False)
    """None until the user scrolls."""
    marked = var[Span | None](None, init=False)

    def __init__(self, slot: Slot, earlier: "LanePane | None") -> None:
        """`earlier` showed this lane before it went out of view. What it had read is kept, and its place."""
        super().__init__(slot)
        self.pane: Pane = earlier.pane if earlier else Pane()
        self._trace: object = earlier and earlier._trace
        self.scrolled_to = earlier.scrolled_to if earlier else None
        self._anchor: Place | None = None
        self._grip: int | None = None
        """While the scroll bar is dragged, the row of its thumb that is held."""

    def draw(self, view: View) -> list[Line]:
        lane = view.lanes[self.slot.number]
        self.frames_apart = 5 if lane.trace.status and not lane.speaks else 1
        if lane.trace is not self._trace:
            self._trace, self.scrolled_to, self.marked = lane.trace, None, None
        return self.pane.draw(view, lane, (self.box.width, self.box.height), self.scrolled_to, self.marked)

    def watch_scrolled_to(self) -> None:
        self.repaint()

    watch_marked = watch_scrolled_to

    def on_resize(self) -> None:
        self.marked = None  # The text has wrapped anew.

    def scroll_text(self, step: int, distance: Distance = "row") -> None:
        if not (viewport := self.pane.viewport):
            return
        if distance == "all":
            self._scroll_text_to(END if step > 0 else Place(0))
        else:
            rows = step * (max(viewport.height - 1, 1) if distance == "page" else 1)
            self._scroll_text_to(viewport.step(self.pane.top, rows))

    def _scroll_text_to(self, top: Place) -> None:
        self.scrolled_to = END if self.pane.viewport and top >= self.pane.viewport.last_top else top

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.scroll_text(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.scroll_text(_WHEEL_ROWS)

    async def on_click(self, click: events.Click) -> None:
        if click.chain == 2 and click.x < self.box.width - TEXT_LEFT:
            await self.run_action("screen.zoom")

    def on_mouse_down(self, event: events.MouseDown) -> None:
        pane = self.pane
        self.screen.clear_selection()
        if not pane.viewport or event.y not in pane.text_rows:
            return
        self.capture_mouse()
        if pane.thumb and event.x >= self.box.width - TEXT_LEFT:
            self._grip = event.y - pane.thumb.start if event.y in pane.thumb else len(pane.thumb) // 2
            if event.y not in pane.thumb:
                self._drag_thumb(event.y - self._grip)
        else:
            self._anchor = self._place_at(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._grip is not None:
            self._drag_thumb(event.y - self._grip)
        elif self._anchor:
            if event.y not in (rows := self.pane.text_rows):
                self.scroll_text(-1 if event.y < rows.start else 1)
            elif self.scrolled_to in (None, END):  # Text that is being selected stands still.
                self.scrolled_to = self.pane.top
            if place := self._place_at(event):
                self.marked = min(self._anchor, place), max(self._anchor, place)

    async def on_mouse_up(self) -> None:
        self.release_mouse()
        if self._anchor and self.marked:
            await self.run_action("screen.copy_selection")
        self._anchor = self._grip = None

    @property
    def marked_text(self) -> str:
        return self.pane.viewport.text(self.marked) if self.marked and self.pane.viewport else ""

    def _place_at(self, event: events.MouseEvent) -> Place | None:
        if not (viewport := self.pane.viewport):
            return None
        row = min(max(event.y - self.pane.text_rows.start, 0), viewport.height - 1)
        return viewport.step(self.pane.top, row)._replace(cell=max(event.x - TEXT_LEFT, 0))

    def _drag_thumb(self, y: int) -> None:
        if viewport := self.pane.viewport:
            travel = max(viewport.height - len(self.pane.thumb), 1)
            self._scroll_text_to(viewport.top_at((y - self.pane.text_rows.start) / travel))
