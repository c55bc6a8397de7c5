"""Assembles the panels into one frame of a race, and finds the pane under the mouse pointer."""

from collections import defaultdict

from .charts.race import draw_chart
from .charts.timeline import draw_timeline
from .layout import MIN_HEIGHT, MIN_WIDTH, Box, Layout, arrange
from .lines import Line
from .panels.border import too_small
from .panels.header import draw_header
from .panels.pane import Pane
from .panels.podium import draw_countdown, draw_podium, podium_of
from .panels.standings import Standings
from .view import View

# Charts are the slowest panels to draw, and change by only a dot per frame.
_FRAMES_PER_CHART_REDRAW = 3


class RaceFrame:
    def __init__(self) -> None:
        self.panes: defaultdict[int, Pane] = defaultdict(Pane)
        """Keyed by screen position."""
        self.standings = Standings()
        self.layout = Layout(Box(0, 0, 0, 0))
        self._charts: list[tuple[Box, list[Line]]] = []
        self._routine_frames = 0

    def draw(self, view: View, width: int, height: int, routine: bool = False) -> list[Line]:
        """Draws a frame. `routine` means that only time has passed, so cached charts may be reused."""
        self._routine_frames = self._routine_frames + 1 if routine and not view.finished else 0
        styles, options = view.styles, view.options
        if width < MIN_WIDTH or height < MIN_HEIGHT:
            self.layout = Layout(Box(0, 0, 0, 0))
            return too_small(styles, width, height)
        selected = options.selected or 0
        layout = arrange(width, height, len(view.lanes), selected, options.zoomed, options.present)
        self.layout, visible_panes = layout, range(min(layout.panes), max(layout.panes) + 1)
        header = draw_header(view, width, layout.header.height, visible_panes)
        if view.countdown is not None:
            return [header[0], *draw_countdown(view, view.countdown, width, height - 1)]
        panes = layout.panes.values()
        view.smallest_pane = min(box.width for box in panes), min(box.height for box in panes)
        drawn = [(layout.header, header)]
        if box := layout.timeline:
            timeline = draw_timeline(
                view, width, box.height - layout.timeline_margin, layout.timeline_columns
            )
            drawn.append((box, styles.block(timeline, width, box.height)))
        for position, box in layout.panes.items():
            highlighted = position == options.selected and not options.zoomed
            lines = self.panes[position].draw(view, view.lanes[position], box.width, box.height, highlighted)
            drawn.append((box, lines))
        if box := layout.standings:
            drawn += self._bottom(view, box, width)
        frame: list[Line] = [[] for _ in range(height)]
        for box, lines in drawn:
            for row, line in enumerate(lines, start=box.y):
                frame[row] += line
        return frame

    def _bottom(self, view: View, standings: Box, width: int) -> list[tuple[Box, list[Line]]]:
        if view.options.present and view.finished and (podium := podium_of(view)):
            box = Box(0, standings.y, width, standings.height)
            self.layout.charts, self.layout.standings = [], None
            return [(box, draw_podium(view, podium, width, box.height))]
        boxes = self.layout.charts
        if self._routine_frames % _FRAMES_PER_CHART_REDRAW == 0 or boxes != [box for box, _ in self._charts]:
            self._charts = [(box, draw_chart(view, n, box.width, box.height)) for n, box in enumerate(boxes)]
        return [*self._charts, (standings, self.standings.draw(view, standings.width, standings.height))]

    def pane_at(self, x: int, y: int) -> int | None:
        return next((position for position, box in self.layout.panes.items() if box.contains(x, y)), None)
