"""A widget that shows frames given as lines of styled text."""

from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ...render.lines import Line


class Canvas(Widget, can_focus=True):
    """One widget holds all the panels, so a frame needs no layout pass and only changed rows are sent."""

    class RedrawNeeded(Message):
        """The canvas was resized or scrolled."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []

    def show_lines(self, lines: list[Line]) -> None:
        before, self.lines = self.lines, lines
        changed = [y for y, line in enumerate(lines) if y >= len(before) or line != before[y]]
        if changed:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        # Bypasses Textual's line cache: these lines are already styled, and most change every frame.
        strips = [Strip(self.lines[y] if y < len(self.lines) else []) for y in crop.line_range]
        background = self.rich_style
        strips = [strip.crop_extend(crop.x, crop.right, background) for strip in strips]
        for line_filter in self.get_line_filters() if self.app.no_color else ():
            strips = [strip.apply_filter(line_filter, self.background_colors[1]) for strip in strips]
        return strips

    def on_resize(self) -> None:
        self.post_message(self.RedrawNeeded())
