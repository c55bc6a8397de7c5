"""Line charts drawn with braille dots, with labelled axes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from ..lines import BRAILLE_DOTS, Line, Styles, braille, merge_cells, shorten
from ..panels.border import bordered, label_space
from .axes import number_label, place_labels, round_step, seconds_label, ticks

GUTTER = 6
POINT = "●"
AxisLabels = list[tuple[int, str]]


class Series(NamedTuple):
    letter: str
    colour: str
    points: Sequence[tuple[int, float | None]]
    """(dot column, value) pairs, in drawing order. A value of None leaves a gap."""
    markers: str = ""
    """One marker per point, for charts in which only the points are measured and the line is not."""


def dot_columns(width: int) -> int:
    """The width of the plot area in dots. One cell at the right is reserved for a line's letter."""
    return (width - GUTTER - 1) * 2


def x_axis(styles: Styles, labels: AxisLabels, width: int, gutter: int, draw_line: bool) -> list[Line]:
    """The x axis. Label positions are in cells, counted from the gutter."""
    text = [styles.space(gutter), Segment(place_labels(labels, width - gutter), styles.faint)]
    columns = {column for column, _ in labels}
    rule = "".join("┬" if cell in columns else "─" for cell in range(width - gutter))
    return [[styles.space(gutter - 1), Segment("└" + rule, styles.line)], text] if draw_line else [text]


def _y_ticks(highest: float, rows: int) -> tuple[int, float]:
    """Picks the rows between y labels and a round step between their values, wasting little height."""
    spacings = range(2, min(rows, 6)) if rows > 2 else [1]
    reach = (rows * 4 - 2) / 4
    steps = {apart: round_step(highest * apart / reach, 1, (1, 2, 2.5, 5, 10)) for apart in spacings}
    return min(steps.items(), key=lambda spacing: spacing[1] / spacing[0] ** 0.75)


def _dots_after(start: tuple[int, int], end: tuple[int, int]) -> Iterator[tuple[int, int]]:
    dx, dy = end[0] - start[0], end[1] - start[1]
    steps = max(abs(dx), abs(dy), 1)
    for step in range(1, steps + 1):
        yield start[0] - (-dx * step // steps), start[1] + round(dy * step / steps)


def plot(styles: Styles, series: list[Series], width: int, height: int, x_labels: AxisLabels) -> list[Line]:
    """Draws a line chart. The positions of `x_labels` are dot columns."""
    axis = x_axis(
        styles, [(dot // 2, label) for dot, label in x_labels], width, GUTTER, draw_line=height >= 8
    )
    rows, cells = height - len(axis), width - GUTTER
    highest = max((value for line in series for _, value in line.points if value), default=100)
    rows_apart, step = _y_ticks(highest, rows)
    scale = rows_apart * 4 / step
    dots_by_cell: defaultdict[tuple[int, int], dict[int, int]] = defaultdict(dict)
    symbols: dict[tuple[int, int], tuple[str, Style]] = {}
    for number, line in enumerate(series):
        style, previous, end = styles(line.colour), None, None
        for index, (x, value) in enumerate(line.points):
            if value is None:
                previous = None
                continue
            y = max(rows * 4 - 2 - round(value * scale), 0)
            for dot_x, dot_y in _dots_after(previous or (x, y), (x, y)):
                dots = dots_by_cell[dot_y >> 2, dot_x >> 1]
                dots[number] = dots.get(number, 0) | BRAILLE_DOTS[dot_x & 1][dot_y & 3]
            # Where markers overlap, a special one (the knee) wins over a plain point.
            if line.markers and symbols.get((y >> 2, x >> 1), POINT)[0] == POINT:
                symbols[y >> 2, x >> 1] = (line.markers[index], style)
            previous, end = (x, y), (y >> 2, (x >> 1) + 1)
        if end:
            beside = [(end[0] + shift, end[1]) for shift in (0, -1, 1) if 0 <= end[0] + shift < rows]
            free = next((spot for spot in beside if spot not in symbols), end)
            symbols[free] = line.letter[-1], styles(line.colour, bold=True)
    characters = [[" "] * cells for _ in range(rows)]
    cell_styles = [[styles.text] * cells for _ in range(rows)]
    series_styles = [styles(line.colour) for line in series]
    for (row, cell), dots in dots_by_cell.items():
        # A cell has one colour, so overlapping lines alternate by cell and every dot keeps its own colour.
        number = list(dots)[cell % len(dots)]
        characters[row][cell], cell_styles[row][cell] = braille(dots[number]), series_styles[number]
    for (row, cell), (symbol, style) in symbols.items():
        characters[row][cell], cell_styles[row][cell] = symbol, style
    levels = {row: tick * step for tick, row in enumerate(range(rows - 1, -1, -rows_apart))}
    return [
        [
            Segment(f"{number_label(levels[row]) if row in levels else '':>{GUTTER - 1}}", styles.faint),
            Segment("┤" if row in levels else "│", styles.line),
            *merge_cells(characters[row], cell_styles[row]),
        ]
        for row in range(rows)
    ] + axis


def axis_labels(span: float, width: int, label: Callable[[float], str] = seconds_label) -> AxisLabels:
    """Labels for round values from 0 to `span`, each with its dot column."""
    last = dot_columns(width) - 1
    return [(round(tick / span * last), label(tick)) for tick in ticks(span, max(width // 10, 3))]


def chart_panel(
    styles: Styles, title: str, unit: str, body: list[Line], width: int, corner: str = ""
) -> list[Line]:
    """A chart in its border. `corner` goes at the top right if there is room for it."""
    heading = Segment(shorten(title, width - 5 - len(unit)), styles.muted)
    left = [heading, Segment(f" {unit}" if unit else "", styles.faint)]
    fits = corner and len(title + unit + corner) < label_space(width)
    return bordered(styles, body, width, (left, [Segment(corner, styles.faint)] if fits else []))
