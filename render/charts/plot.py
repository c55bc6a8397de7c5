"""Draws a plot in terminal cells. It uses box lines, which join up in any font."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise

from rich.segment import Segment
from rich.style import Style

from ...common.text import lane_letter
from ...race.results.plot import Axis, Plot
from ...race.results.tables import KNEE
from ..lines import BRAILLE_DOTS, Cell, Line, Styles, braille, merge_cells
from .axes import headroom, label_for, place_labels, round_step, ticks

GUTTER = 7
POINT = "●"
AxisLabels = list[tuple[int, str]]
_Spot = tuple[int, int]
"""A row, counted from the bottom, and a column."""
_ARMS = {(0, -1): 1, (0, 1): 2, (1, 0): 4, (-1, 0): 8}
_GLYPHS = "•╴╶─╵╯╰┴╷╮╭┬│┤├┼"
_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)


def plot_columns(width: int) -> int:
    """The width of the plot area. Two cells at the right are kept for the lines' letters."""
    return width - GUTTER - 2


def x_axis(styles: Styles, labels: AxisLabels, width: int, gutter: int, draw_line: bool) -> list[Line]:
    """The x axis. Label positions are counted from the gutter."""
    text = [styles.space(gutter), Segment(place_labels(labels, width - gutter), styles.faint)]
    columns = {column for column, _ in labels}
    rule = "".join("┬" if cell in columns else "─" for cell in range(width - gutter))
    return [[styles.space(gutter - 1), Segment("└" + rule, styles.line)], text] if draw_line else [text]


def _hangs_from_top(axis: Axis) -> bool:
    """Shares that are to be told apart reach down from 100%."""
    return axis.unit == "share" and not axis.from_zero


def _x_axis(plot: Plot, width: int) -> tuple[Callable[[float], int], AxisLabels]:
    """The column of any value, and the labels. Levels stand evenly apart, as they usually multiply."""
    cells = plot_columns(width)
    if levels := plot.x.levels:
        columns = {level: int((slot + 0.5) / len(levels) * cells) for slot, level in enumerate(levels)}
        return columns.__getitem__, [(columns[level], label) for level, label in levels.items()]
    span = plot.x.end or headroom(max((x for each in plot.series for x, _ in each.points), default=0) or 1)

    def column(x: float) -> int:
        return min(round(x / span * (cells - 1)), cells - 1)

    return column, [(column(at), label_for(plot.x.unit)(at)) for at in ticks(span, max(width // 10, 3))]


def _y_axis(values: list[float], rows: int, axis: Axis) -> tuple[float, float, int]:
    """The bottom row's value, the step from row to row, and the rows between labels."""
    apart, spans = 2 if rows > 4 else 1, max(rows - 1, 1)
    if _hangs_from_top(axis):
        depth = max(1 - min(values, default=0), 0.2)
        step = round_step(depth * apart / (spans + 0.49), 1, (1, 2, 2.5, 5, 10)) / apart
        return 1 - step * spans, step, apart
    high = max(values, default=0) or 100
    low = 0 if axis.from_zero or not values or min(values) in (0, high) else min(values)
    step = round_step((high - low) * apart / (spans + 0.49), 1, _STEPS)
    while (high - (bottom := math.floor(low / step) * step)) * apart / step > spans + 0.5:
        step = round_step(step * 1.05, 1, _STEPS)
    return bottom, step / apart, apart


@lru_cache(maxsize=1024)
def _offsets(rise: int, run: int) -> list[_Spot]:
    found, row, column = [], 0, 0
    while (row, column) != (rise, run):
        risen = (abs(row) + 0.5) / abs(rise) if rise else math.inf
        if run and (abs(column) + 0.5) / abs(run) <= risen:
            column += 1 if run > 0 else -1
        else:
            row += 1 if rise > 0 else -1
        found.append((row, column))
    return found


def _path(corners: list[_Spot]) -> list[_Spot]:
    """The way through these cells, each step beside the one before."""
    path = corners[:1]
    for (row, column), end in pairwise(corners):
        path += [(row + rise, column + run) for rise, run in _offsets(end[0] - row, end[1] - column)]
    return path


def _arms(cells: list[_Spot]) -> dict[_Spot, int]:
    """The sides by which a line through these cells enters or leaves each cell on its way."""
    arms = dict.fromkeys(path := _path(cells), 0)
    for here, there in pairwise(path):
        rise, run = there[0] - here[0], there[1] - here[1]
        arms[here] |= _ARMS[rise, run]
        arms[there] |= _ARMS[-rise, -run]
    return arms


def _dots(heights: list[tuple[int, float]], rows: int) -> dict[_Spot, int]:
    """An unbroken line of braille dots through these columns and heights, which are in rows."""
    dots: defaultdict[_Spot, int] = defaultdict(int)
    points = [(min(max(round(height * 4) + 1, 0), rows * 4 - 1), column * 2) for column, height in heights]
    for y, x in _path(points) if len(points) > 1 else ():
        dots[y // 4, x // 2] |= BRAILLE_DOTS[x % 2][3 - y % 4]
    return dots


def _letter_spots(ends: list[tuple[float, _Spot]], rows: int, columns: int) -> list[_Spot]:
    """A cell for each line's letter, beside its end. Where letters meet, they stack in the lines' order."""
    by_column: defaultdict[int, list[int]] = defaultdict(list)
    for number in sorted(range(len(ends)), key=lambda number: (ends[number][0], -number)):
        by_column[ends[number][1][1]].append(number)
    found: dict[int, _Spot] = {}
    for column, numbers in by_column.items():
        below = -1
        for done, number in enumerate(numbers):
            below = max(min(max(ends[number][1][0], below + 1), rows - len(numbers) + done), 0)
            found[number] = below, min(column + 1, columns - 1)
    return [found[number] for number in range(len(ends))]


def draw_plot(
    styles: Styles, plot: Plot, width: int, height: int, positions: Sequence[int] = ()
) -> list[Line]:
    """`positions` has each lane's place on a screen that shuffles them, which sets its letter and colour."""
    column_of, x_labels = _x_axis(plot, width)
    axis = x_axis(styles, x_labels, width, GUTTER, draw_line=height >= 9)
    rows, columns = height - len(axis), width - GUTTER
    bottom, step, apart = _y_axis([y for line in plot.series for _, y in line.points], rows, plot.y)
    drawn: dict[_Spot, tuple[int, Style]] = {}
    symbols: dict[_Spot, Cell] = {}
    ends: list[tuple[float, _Spot]] = []
    shown = [(positions[line.lane] if positions else line.lane, line) for line in plot.series if line.points]
    for number, (position, line) in enumerate(shown):
        style = styles(styles.palette.lane(position))
        heights = [(column_of(x), (y - bottom) / step) for x, y in line.points]
        cells = [(min(max(round(height), 0), rows - 1), column) for column, height in heights]
        for cell, bits in (_dots(heights, rows) if plot.fine else _arms(cells)).items():
            earlier, colour = drawn.get(cell, (0, style))
            # A cell has one colour, so lines that run together take turns.
            drawn[cell] = bits | earlier, colour if (cell[1] // 2) % (number + 1) else style
        for point, cell in zip(line.points, cells, strict=True) if plot.dots else ():
            # Where markers overlap, the knee wins over a plain point.
            if symbols.get(cell, POINT)[0] == POINT:
                symbols[cell] = KNEE if point == line.ringed else POINT, style
        ends.append((line.points[-1][1], cells[-1]))
    for (position, _), cell in zip(shown, _letter_spots(ends, rows, columns), strict=True):
        symbols[cell] = lane_letter(position)[-1], styles(styles.palette.lane(position), bold=True)
    grid = [[(" ", styles.text)] * columns for _ in range(rows)]
    for (row, column), (bits, style) in drawn.items():
        grid[row][column] = braille(bits) if plot.fine else _GLYPHS[bits], style
    for (row, column), symbol in symbols.items():
        grid[row][column] = symbol
    marked = range(rows - 1, -1, -apart) if _hangs_from_top(plot.y) else range(0, rows, apart)
    top = 1 if plot.y.unit == "share" else math.inf
    labels = {
        row: label_for(plot.y.unit)(abs(value))
        for row in marked
        if 0 <= round(value := bottom + row * step, 9) <= top
    }
    return [
        [
            Segment(labels.get(row, "").rjust(GUTTER - 1), styles.faint),
            Segment("┤" if row in labels else "│", styles.line),
            *merge_cells(grid[row]),
        ]
        for row in reversed(range(rows))
    ] + axis
