"""Line charts with labelled axes. They are drawn with box lines, which join up in any font."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from ..lines import BRAILLE_DOTS, Line, Styles, braille, merge_cells, shorten
from ..panels.border import bordered, label_space
from .axes import number_label, place_labels, round_step, seconds_label, ticks

GUTTER = 7
POINT = "●"
AxisLabels = list[tuple[int, str]]
_Cell = tuple[int, int]
"""A row, counted from the bottom, and a column."""
_ARMS = {(0, -1): 1, (0, 1): 2, (1, 0): 4, (-1, 0): 8}
_GLYPHS = "•╴╶─╵╯╰┴╷╮╭┬│┤├┼"
_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)


class Series(NamedTuple):
    letter: str
    colour: str
    points: Sequence[tuple[int, float | None]]
    """(column, value) pairs, in drawing order. The line passes over a value of None."""
    markers: str = ""
    """One marker per point, for charts in which only the points are measured and the line is not."""


class Scale(NamedTuple):
    """How the y axis is labelled, and what it covers."""

    label: Callable[[float], str] = number_label
    from_zero: bool = True
    top: float | None = None
    """The highest possible value, if there is one. The axis then reaches down from it."""
    fine: bool = False
    """Draws in braille, at four steps to a row, where the stairs of a box line would be taken for bursts."""


def plot_columns(width: int) -> int:
    """The width of the plot area. Two cells at the right are kept for the lines' letters."""
    return width - GUTTER - 2


def x_axis(styles: Styles, labels: AxisLabels, width: int, gutter: int, draw_line: bool) -> list[Line]:
    """The x axis. Label positions are counted from the gutter."""
    text = [styles.space(gutter), Segment(place_labels(labels, width - gutter), styles.faint)]
    columns = {column for column, _ in labels}
    rule = "".join("┬" if cell in columns else "─" for cell in range(width - gutter))
    return [[styles.space(gutter - 1), Segment("└" + rule, styles.line)], text] if draw_line else [text]


def _y_axis(values: list[float], rows: int, scale: Scale) -> tuple[float, float, int]:
    """The bottom row's value, the step from row to row, and the rows between labels."""
    apart, spans = 2 if rows > 4 else 1, max(rows - 1, 1)
    if scale.top:
        depth = max(scale.top - min(values, default=0), scale.top / 5)
        step = round_step(depth * apart / (spans + 0.49), 1, (1, 2, 2.5, 5, 10)) / apart
        return scale.top - step * spans, step, apart
    high = max(values, default=0) or 100
    low = 0 if scale.from_zero or not values or min(values) in (0, high) else min(values)
    step = round_step((high - low) * apart / (spans + 0.49), 1, _STEPS)
    while (high - (bottom := math.floor(low / step) * step)) * apart / step > spans + 0.5:
        step = round_step(step * 1.05, 1, _STEPS)
    return bottom, step / apart, apart


def _path(start: _Cell, end: _Cell) -> Iterator[_Cell]:
    """The cells after `start` on the way to `end`, each beside the one before."""
    (row, column), rise, run = start, end[0] - start[0], end[1] - start[1]
    while (row, column) != end:
        risen = (abs(row - start[0]) + 0.5) / abs(rise) if rise else math.inf
        if run and (abs(column - start[1]) + 0.5) / abs(run) <= risen:
            column += 1 if run > 0 else -1
        else:
            row += 1 if rise > 0 else -1
        yield row, column


def _arms(cells: list[_Cell]) -> dict[_Cell, int]:
    """The sides by which a line through these cells enters or leaves each cell on its way."""
    arms = dict.fromkeys(cells[:1], 0)
    for here in cells[:1]:
        for end in cells[1:]:
            for there in _path(here, end):
                rise, run = there[0] - here[0], there[1] - here[1]
                arms[here] |= _ARMS[rise, run]
                arms[there], here = arms.get(there, 0) | _ARMS[-rise, -run], there
    return arms


def _dots(heights: list[tuple[int, float]], rows: int) -> dict[_Cell, int]:
    """An unbroken line of braille dots through these columns and heights, which are in rows."""
    dots: defaultdict[_Cell, int] = defaultdict(int)
    points = [(min(max(round(height * 4) + 1, 0), rows * 4 - 1), column * 2) for column, height in heights]
    for start, end in pairwise(points):
        for y, x in (start, *_path(start, end)):
            dots[y // 4, x // 2] |= BRAILLE_DOTS[x % 2][3 - y % 4]
    return dots


def _letter_cells(ends: list[tuple[float, _Cell]], rows: int, columns: int) -> list[_Cell]:
    """A cell for each line's letter, beside its end. Where letters meet, they stack in the lines' order."""
    by_column: defaultdict[int, list[int]] = defaultdict(list)
    for number in sorted(range(len(ends)), key=lambda number: (ends[number][0], -number)):
        by_column[ends[number][1][1]].append(number)
    found: dict[int, _Cell] = {}
    for column, numbers in by_column.items():
        below = -1
        for done, number in enumerate(numbers):
            below = max(min(max(ends[number][1][0], below + 1), rows - len(numbers) + done), 0)
            found[number] = below, min(column + 1, columns - 1)
    return [found[number] for number in range(len(ends))]


def plot(
    styles: Styles,
    series: list[Series],
    width: int,
    height: int,
    x_labels: AxisLabels,
    scale: Scale = Scale(),  # noqa: B008
) -> list[Line]:
    axis = x_axis(styles, x_labels, width, GUTTER, draw_line=height >= 9)
    rows, columns = height - len(axis), width - GUTTER
    values = [value for line in series for _, value in line.points if value is not None]
    bottom, step, apart = _y_axis(values, rows, scale)
    drawn: dict[_Cell, tuple[int, Style]] = {}
    symbols: dict[_Cell, tuple[str, Style]] = {}
    ends: list[tuple[float, _Cell]] = []
    shown = [line for line in series if any(value is not None for _, value in line.points)]
    for number, line in enumerate(shown):
        style = styles(line.colour)
        points = [(index, x, value) for index, (x, value) in enumerate(line.points) if value is not None]
        cells = [(min(max(round((value - bottom) / step), 0), rows - 1), x) for _, x, value in points]
        heights = [(x, (value - bottom) / step) for _, x, value in points]
        for cell, bits in (_dots(heights, rows) if scale.fine else _arms(cells)).items():
            earlier, colour = drawn.get(cell, (0, style))
            # A cell has one colour, so lines that run together take turns.
            drawn[cell] = bits | earlier, colour if (cell[1] // 2) % (number + 1) else style
        for (index, _, _), cell in zip(points, cells, strict=True):
            # Where markers overlap, a special one (the knee) wins over a plain point.
            if line.markers and symbols.get(cell, POINT)[0] == POINT:
                symbols[cell] = line.markers[index], style
        ends.append((points[-1][2], cells[-1]))
    for line, cell in zip(shown, _letter_cells(ends, rows, columns), strict=True):
        symbols[cell] = line.letter[-1], styles(line.colour, bold=True)
    characters = [[" "] * columns for _ in range(rows)]
    cell_styles = [[styles.text] * columns for _ in range(rows)]
    glyphs = {
        cell: (braille(bits) if scale.fine else _GLYPHS[bits], style) for cell, (bits, style) in drawn.items()
    }
    for (row, column), (glyph, style) in (glyphs | symbols).items():
        characters[row][column], cell_styles[row][column] = glyph, style
    marked = range(rows - 1, -1, -apart) if scale.top else range(0, rows, apart)
    labels = {row: scale.label(abs(value)) for row in marked if (value := bottom + row * step) > -1e-9}
    return [
        [
            Segment(labels.get(row, "").rjust(GUTTER - 1), styles.faint),
            Segment("┤" if row in labels else "│", styles.line),
            *merge_cells(characters[row], cell_styles[row]),
        ]
        for row in reversed(range(rows))
    ] + axis


def axis_labels(span: float, width: int, label: Callable[[float], str] = seconds_label) -> AxisLabels:
    """Labels for round values from 0 to `span`, each with its column."""
    last = plot_columns(width) - 1
    return [(round(tick / span * last), label(tick)) for tick in ticks(span, max(width // 10, 3))]


def chart_panel(
    styles: Styles,
    title: str,
    unit: str,
    body: list[Line],
    width: int,
    corner: str = "",
    focused: bool = False,
) -> list[Line]:
    """A chart in its border. `corner` goes at the top right if there is room for it."""
    heading = Segment(shorten(title, width - 5 - len(unit)), styles.text)
    left = [heading, Segment(f" {unit}" if unit else "", styles.muted)]
    fits = corner and len(title + unit + corner) < label_space(width)
    return bordered(
        styles, body, width, (left, [Segment(corner, styles.faint)] if fits else []), heavy=focused
    )
