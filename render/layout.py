"""Computes the position of each panel on the screen. Every cell belongs to exactly one panel."""

from math import ceil
from typing import Literal, NamedTuple

MIN_WIDTH, MIN_HEIGHT = 60, 16
_PANE_MIN = (20, 6)
_PANE_SQUEEZED = 4
_PANE_COMFORTABLE = (34, 13)
_TRACK_COLUMN_MIN = 26
_CHART_MIN, _CHART_COMFORTABLE = (26, 8), 44


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


Kind = Literal["header", "track", "pane", "grid", "chart", "standings", "verdict", "cover"]


class Slot(NamedTuple):
    kind: Kind
    number: int = 0
    """A pane's screen position, or a chart's place among the charts."""


Layout = dict[Slot, Box]


class Needs(NamedTuple):
    """What a layout depends on, apart from the size of the screen."""

    lanes: int
    selected: int = 0
    header_rows: int = 1
    verdict_rows: int = 1
    zoomed: bool = False
    charts: bool = True
    large_figures: bool = False
    rounds: int = 1
    """With several, there is a grid of them."""
    large_chart: bool = False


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


def track_columns(lanes: int, width: int, rows: int) -> int:
    """How many columns the lanes of a track need, given its rows for lanes."""
    return max(min(ceil(lanes / rows), width // _TRACK_COLUMN_MIN), 1)


def _track_height(width: int, height: int, needs: Needs) -> int:
    """A row for each lane, or two on a large stage, and one for the caption."""
    if needs.large_figures and needs.lanes * 2 <= height // 5 + 1:
        return needs.lanes * 2
    max_rows = max(height * 3 // 10 - 1, 2)
    return min(ceil(needs.lanes / track_columns(needs.lanes, width, max_rows)), max_rows + 1) + 1


def _standings_width(width: int) -> int:
    return min(max(width * 44 // 100, 54), 104)


def _bottom_height(width: int, rest: int, needs: Needs) -> int:
    """A chart of a few rows would show nothing, so a short screen has only the tables."""
    table, chart = needs.lanes + (3 if needs.lanes < 5 else 2), max((rest - 4) * 42 // 100, _CHART_MIN[1])
    beside = width - _standings_width(width)
    if needs.rounds > 1 and (stacked := 2 * (needs.lanes + 3)) <= rest * 45 // 100:
        chart = max(chart, stacked)
    crowded = needs.rounds > 1 and beside < 2 * _CHART_COMFORTABLE and chart < 2 * (needs.lanes + 3)
    fits = rest >= _CHART_MIN[1] + 11 and beside >= _CHART_MIN[0] and not crowded
    return max(min(max(table, chart) if fits else table, rest // 2, rest - _PANE_MIN[1]), 4)


def _bottom_row(area: Box, needs: Needs) -> Layout:
    """The charts and then the standings. The grid goes under the standings or, if it must, before them."""
    rest, table = area.width - _standings_width(area.width), needs.lanes + 3
    count = min(max(rest // _CHART_COMFORTABLE, 1), 3) if area.height >= _CHART_MIN[1] else 0
    slots, stacked = [Slot("chart", n) for n in range(count)], needs.rounds > 1 and area.height >= 2 * table
    if needs.rounds > 1 and not stacked:
        slots = [Slot("grid"), *slots[:-1]]
        rest = rest if count > 1 else min(rest, max(needs.rounds * 4 + 7, _CHART_MIN[0]))
    if rest < _CHART_MIN[0] or not slots:
        return {Slot("standings"): area}
    boxes = [area._replace(x=x, width=size) for x, size in split(0, rest, len(slots))]
    layout, right = dict(zip(slots, boxes, strict=True)), area._replace(x=rest, width=area.width - rest)
    if stacked:
        right = right._replace(height=area.height - table)
        layout[Slot("grid")] = right._replace(y=right.y + right.height, height=table)
    return layout | {Slot("standings"): right}


def arrange(width: int, height: int, needs: Needs) -> Layout:
    """If the panes do not all fit, only the page with the selected one is laid out."""
    top = needs.header_rows
    layout = {Slot("header"): Box(0, 0, width, top)}
    if needs.zoomed:
        return layout | {Slot("pane", needs.selected): Box(0, top, width, height - top)}
    track = _track_height(width, height, needs)
    layout[Slot("track")] = Box(0, top, width, track)
    top += track
    if needs.large_chart:
        return layout | {Slot("chart"): Box(0, top, width, height - top)}

    # The verdict's rows are left out of every choice below, so that no pane moves sideways when it comes.
    rest = height - top - 1
    bottom = _bottom_height(width, rest, needs) if needs.charts else 0
    panes = _pane_grid(Box(0, top, width, rest - bottom), needs.lanes, needs.selected)
    tops = sorted({box.y for box in panes.values()})
    # A verdict ends with its warnings, so the panes and then the bottom row give way before it is cut.
    spare = rest + 1 - len(tops) * _PANE_SQUEEZED
    bottom = bottom if needs.verdict_rows <= max(spare - bottom, 1) else 0
    verdict = max(min(needs.verdict_rows, spare - bottom), 1)
    rows = dict(zip(tops, split(top, rest + 1 - bottom - verdict, len(tops)), strict=True))
    for position, box in panes.items():
        layout[Slot("pane", position)] = box._replace(y=rows[box.y][0], height=rows[box.y][1])
    if bottom:
        layout |= _bottom_row(Box(0, height - verdict - bottom, width, bottom), needs)
    return layout | {Slot("verdict"): Box(0, height - verdict, width, verdict)}
