"""Scrollable text. Only the visible lines are drawn, so a 1 MB answer scrolls as fast as a short one."""

from collections.abc import Callable

from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ...render.lines import Line


class TextView(ScrollView, can_focus=True):
    def __init__(self, lay_out: Callable[[int], list[Line]]) -> None:
        """`lay_out` returns the lines for a given width."""
        super().__init__()
        self._lay_out = lay_out
        self.lines: list[Line] = []

    def reload(self) -> None:
        # Always leave room for the scroll bar, or showing it would change the wrapping that called for it.
        width = max(self.content_size.width - 2, 20)
        self.lines = self._lay_out(width)
        self.virtual_size = Size(width, len(self.lines))
        self.refresh()

    def on_resize(self) -> None:
        self.reload()

    def render_line(self, y: int) -> Strip:
        row = y + self.scroll_offset.y
        strip = Strip(self.lines[row] if row < len(self.lines) else [])
        return strip.crop_extend(0, self.size.width, self.rich_style)
