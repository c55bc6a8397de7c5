"""The widget that shows lines from `render/`, border and all. Only the rows that change are repainted."""

from textual.geometry import Region
from textual.reactive import var
from textual.strip import Strip
from textual.widget import Widget

from ...render.lines import Line, width_of


class Panel(Widget):
    ALLOW_SELECT = False

    lines = var[list[Line]](list, init=False, always_update=True)

    def __init__(self) -> None:
        super().__init__()
        self._strips: list[Strip] = []

    def watch_lines(self, before: list[Line], lines: list[Line]) -> None:
        if len(before) != len(lines):
            before, self._strips = [[]] * len(lines), [Strip([])] * len(lines)
        if changed := [y for y, (old, new) in enumerate(zip(before, lines, strict=True)) if old != new]:
            width = width_of(lines[0])
            for y in changed:
                self._strips[y] = Strip(lines[y], width)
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
