"""Scrollable text. Only the visible lines are drawn, so a 1 MB answer scrolls as fast as a short one."""

from collections.abc import Callable

from rich.cells import cell_len
from rich.segment import Segment
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from ...render.lines import Line


class TextView(ScrollView, can_focus=True):
    def __init__(self, lay_out: Callable[[int], list[Line]]) -> None:
        """`lay_out` returns the lines for a given width."""
        super().__init__()
        self._lay_out = lay_out
        self.lines: list[Line] = []

    def reload(self, from_top: bool = False) -> None:
        # Always leave room for the scroll bar, or showing it would change the wrapping that called for it.
        width = max(self.content_size.width - 2, 20)
        self.lines = self._lay_out(width)
        self.virtual_size = Size(width, len(self.lines))
        if from_top:
            self.scroll_home(animate=False)
        self.refresh()

    def on_resize(self) -> None:
        self.reload()

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        return selection.extract("\n".join(Strip(line).text for line in self.lines)), "\n"

    def render_line(self, y: int) -> Strip:
        row = y + self.scroll_offset.y
        strip = Strip(self.lines[row] if row < len(self.lines) else [])
        if self.text_selection and (span := self.text_selection.get_span(row)):
            # A selection counts characters, and a strip cells.
            start, end = (cell_len(strip.text[: None if edge < 0 else edge]) for edge in span)
            style = self.screen.get_component_rich_style("screen--selection")
            marked = Strip(Segment.apply_style(strip.crop(start, end), post_style=style))
            strip = Strip.join([strip.crop(0, start), marked, strip.crop(end)])
        return strip.crop_extend(0, self.size.width, self.rich_style).apply_offsets(0, row)
