"""Computes the position of each panel on the screen. Every cell belongs to exactly one panel."""

from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

MIN_WIDTH, MIN_HEIGHT = 60, 16
_PANE_MIN = (20, 6)
_PANE_COMFORTABLE = (34, 13)
_TIMELINE_COLUMN_MIN = 26
_CHART_MIN, _CHART_COMFORTABLE = 26, 46


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def contains(self, x: int, y: int) -> bool:
        return self.x <= x < self.x + self.width and self.y <= y < self.y + self.height


@dataclass
class Layout:
    header: Box
    timeline: Box | None = None
    timeline_columns: int = 1
    timeline_margin: int = 0
    panes: dict[int, Box] = field(default_factory=dict)
    """Keyed by screen position. If they do not all fit, only the page with the selected pane."""
    charts: list[Box] = field(default_factory=list)
    standings: Box | None = None


def split(start: int, total: int, parts: int) -> list[tuple[int, int]]:
    """Splits a length into near-equal parts, and returns each part's start and size."""
    edges = [start + total * part // parts for part in range(parts + 1)]
    return [(edges[part], edges[part + 1] - edges[part]) for part in range(parts)]


def _pane_grid(area: Box, lanes: int, selected: int) -> dict[int, Box]:
    max_columns, max_rows = max(area.width // _PANE_MIN[0], 1), max(area.height // _PANE_MIN[1], 1)
    pages = ceil(lanes / (max_columns * max_rows))
    first, count = next((f, c) for f, c in split(0, lanes, pages) if selected < f + c)

    def comfort(rows: int) -> float:
        columns = ceil(count / rows)
        if columns > max_columns:
            return 0
        return min(area.width / columns / _PANE_COMFORTABLE[0], area.height / rows / _PANE_COMFORTABLE[1])

    rows = max(range(1, min(max_rows, count) + 1), key=comfort)
    boxes: list[Box] = []
    # Reversed, so that the fuller rows come first.
    for (y, height), (_, columns) in zip(
        split(area.y, area.height, rows), split(0, count, rows)[::-1], strict=True
    ):
        boxes += [Box(x, y, width, height) for x, width in split(area.x, area.width, columns)]
    return dict(enumerate(boxes, start=first))


def arrange(width: int, height: int, lanes: int, selected: int, zoomed: bool, present: bool) -> Layout:
    roomy = height >= 32
    layout = Layout(header=Box(0, 0, width, 2 if roomy else 1))
    top = layout.header.height
    if zoomed:
        layout.panes = {selected: Box(0, top, width, height - top)}
        return layout
    rest = height - top

    max_rows = max(rest * 3 // 10 - 1, 2)
    layout.timeline_columns = min(ceil(lanes / max_rows), width // _TIMELINE_COLUMN_MIN)
    timeline = min(ceil(lanes / layout.timeline_columns), max_rows + 1) + 1
    layout.timeline_margin = int(height >= 40)
    timeline += layout.timeline_margin
    layout.timeline = Box(0, top, width, timeline)

    wanted = max(lanes + 6, rest * (34 if present else 30) // 100, 9 if present else 8)
    bottom = max(min(wanted, rest * 2 // 5, rest - timeline - _PANE_MIN[1] - 1), 5)
    layout.panes = _pane_grid(Box(0, top + timeline, width, rest - timeline - bottom), lanes, selected)

    y = height - bottom
    standings = min(max(width * 42 // 100, 52), 100)
    if width - standings < _CHART_MIN:
        standings = width
    else:
        charts = min(max((width - standings) // _CHART_COMFORTABLE, 1), 3)
        layout.charts = [Box(x, y, size, bottom) for x, size in split(0, width - standings, charts)]
    layout.standings = Box(width - standings, y, standings, bottom)
    return layout
