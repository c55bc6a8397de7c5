"""The base of the board's widgets, and of the boards that place them."""

from collections.abc import Callable
from typing import Generic, TypeVar

from textual.await_complete import AwaitComplete
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, WidgetPlacement
from textual.layout import Layout as TextualLayout
from textual.reactive import var
from textual.strip import Strip
from textual.widget import Widget

from ...render.layout import Box, Layout, Slot
from ...render.lines import Line

_NOWHERE = Box(0, 0, 0, 0)


class Panel(Widget):
    """Shows lines from `render/`, border and all. Only the rows that change are repainted."""

    ALLOW_SELECT = False

    box = var(_NOWHERE, init=False)
    lines = var[list[Line]](list, init=False, always_update=True)

    def __init__(self, slot: Slot) -> None:
        super().__init__()
        self.slot = slot
        self._strips: list[Strip] = []

    def watch_box(self) -> None:
        self.refresh(layout=True)

    def watch_lines(self, before: list[Line], lines: list[Line]) -> None:
        width = self.box.width
        if len(before) != len(lines):
            before, self._strips = [[]] * len(lines), [Strip([])] * len(lines)
        changed = [y for y, (old, new) in enumerate(zip(before, lines, strict=True)) if old != new]
        for y in changed:
            self._strips[y] = Strip(lines[y], width)
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual's line cache is for adding borders and styles, which these lines already have.
        strips = self._strips[crop.y : crop.bottom]
        if crop.x or len(strips) < crop.height or any(strip.cell_length != crop.width for strip in strips):
            strips += [Strip([])] * (crop.height - len(strips))
            strips = [strip.crop_extend(crop.x, crop.right, self.rich_style) for strip in strips]
        for line_filter in self.get_line_filters() if self.app.no_color else ():
            strips = [strip.apply_filter(line_filter, self.background_colors[1]) for strip in strips]
        return strips


class _ByBox(TextualLayout):
    """Puts each panel where `render/` has laid it out, which is far quicker than going through styles."""

    name = "by-box"

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        panels = (child for child in children if isinstance(child, Panel) and child.box.width)
        return [WidgetPlacement(Region(*panel.box), NULL_OFFSET, NULL_SPACING, panel) for panel in panels]


_Panel = TypeVar("_Panel", bound=Panel)


class PanelBoard(Widget, Generic[_Panel], can_focus=True):
    """Holds a widget for each slot of a layout, and for no other."""

    ALLOW_SELECT = FOCUS_ON_CLICK = False

    def __init__(self) -> None:
        super().__init__()
        self.panels: dict[Slot, _Panel] = {}

    @property
    def layout(self) -> TextualLayout:
        return _ByBox()

    def render_lines(self, crop: Region) -> list[Strip]:
        # The panels cover it, so there is nothing to gain by styling it.
        return [Strip.blank(crop.width, self.rich_style)] * crop.height

    def place(self, layout: Layout, make: Callable[[Slot], _Panel]) -> None:
        if layout.keys() != self.panels.keys():
            gone = [self.panels.pop(slot) for slot in self.panels.keys() - layout.keys()]
            if self.screen.focused in gone:  # Textual would pass the focus to a neighbour.
                self.screen.set_focus(self)
            added = {slot: make(slot) for slot in layout if slot not in self.panels}
            self.panels |= added
            for panel in gone:
                panel.box = _NOWHERE
            self.call_next(
                self._settle, AwaitComplete(self.remove_children(gone), self.mount(*added.values()))
            )
        for slot, box in layout.items():
            self.panels[slot].box = box

    async def _settle(self, changes: AwaitComplete) -> None:
        # Nothing is painted meanwhile, or a frame would show a hole where a panel is about to be.
        with self.app.batch_update():
            await changes
