"""A scrolling page. Only the lines in view are drawn, so a 1 MB answer scrolls as well as a short one."""

from collections.abc import Callable

from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ...render.lines import Line


class TextView(ScrollView, can_focus=True):
    def __init__(self, write: Callable[[int], list[Line]]) -> None:
        """`write` gives the lines for a width."""
        super().__init__()
        self._write = write
        self.lines: list[Line] = []

    def rewrite(self) -> None:
        # Room for the scroll bar is always left, or its coming would change the wrapping that brought it.
        width = max(self.content_size.width - 2, 20)
        self.lines = self._write(width)
        self.virtual_size = Size(width, len(self.lines))
        self.refresh()

    def on_resize(self) -> None:
        self.rewrite()

    def render_line(self, y: int) -> Strip:
        row = y + self.scroll_offset.y
        return Strip(self.lines[row] if row < len(self.lines) else []).crop_extend(
            0, self.size.width, self.rich_style
        )
