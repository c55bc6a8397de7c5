"""Lines of braille dots between labelled axes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from ..lines import BRAILLE_DOTS, Line, Styles, braille, runs, shorten
from ..panels.border import framed, room_for_labels
from .axes import number_label, place_labels, round_step, seconds_label, ticks

GUTTER = 6
POINT = "●"


class Series(NamedTuple):
    letter: str
    colour: str
    points: list[tuple[int, float | None]]
    """A column of dots and its value, in the order they are joined. None leaves a gap."""
    marks: str = ""
    """A sign for each point, where the points are measurements and the line between them is not."""


def dot_columns(width: int) -> int:
    """One cell is kept at the right for a line's letter."""
    return (width - GUTTER - 1) * 2


def x_axis(styles: Styles, labels: list[tuple[int, str]], width: int, gutter: int, ruled: bool) -> list[Line]:
    """`labels` are placed by cell, counted from the gutter."""
    words = [styles.space(gutter), Segment(place_labels(labels, width - gutter), styles.faint)]
    columns = {column for column, _ in labels}
    rule = "".join("┬" if cell in columns else "─" for cell in range(width - gutter))
    return [[styles.space(gutter - 1), Segment("└" + rule, styles.line)], words] if ruled else [words]


def _y_ticks(highest: float, rows: int) -> tuple[int, float]:
    """Labels can only stand on rows: how many rows apart, and what round step, waste little height."""
    spacings = range(2, min(rows, 6)) if rows > 2 else [1]
    reach = (rows * 4 - 2) / 4
    steps = {apart: round_step(highest * apart / reach, 1, (1, 2, 2.5, 5, 10)) for apart in spacings}
    return min(steps.items(), key=lambda spacing: spacing[1] / spacing[0] ** 0.75)


def _dots_after(start: tuple[int, int], end: tuple[int, int]) -> Iterator[tuple[int, int]]:
    across, down = end[0] - start[0], end[1] - start[1]
    steps = max(abs(across), abs(down), 1)
    for step in range(1, steps + 1):
        yield start[0] - (-across * step // steps), start[1] + round(down * step / steps)


def plot(
    styles: Styles, series: list[Series], width: int, height: int, x_labels: list[tuple[int, str]]
) -> list[Line]:
    """`x_labels` are placed by column of dots."""
    axis = x_axis(styles, [(dot // 2, label) for dot, label in x_labels], width, GUTTER, ruled=height >= 8)
    rows, cells = height - len(axis), width - GUTTER
    highest = max((value for line in series for _, value in line.points if value), default=100)
    rows_apart, step = _y_ticks(highest, rows)
    scale = rows_apart * 4 / step
    lit: defaultdict[tuple[int, int], dict[int, int]] = defaultdict(dict)
    signs: dict[tuple[int, int], tuple[str, Style]] = {}
    for number, line in enumerate(series):
        style, before, end = styles(line.colour), None, None
        for index, (x, value) in enumerate(line.points):
            if value is None:
                before = None
                continue
            y = max(rows * 4 - 2 - round(value * scale), 0)
            for across, down in _dots_after(before or (x, y), (x, y)):
                dots = lit[down >> 2, across >> 1]
                dots[number] = dots.get(number, 0) | BRAILLE_DOTS[across & 1][down & 3]
            # Where marks meet, one that says more than "measured" stays on top.
            if line.marks and signs.get((y >> 2, x >> 1), POINT)[0] == POINT:
                signs[y >> 2, x >> 1] = (line.marks[index], style)
            before, end = (x, y), (y >> 2, (x >> 1) + 1)
        if end:
            beside = [(end[0] + shift, end[1]) for shift in (0, -1, 1) if 0 <= end[0] + shift < rows]
            signs[next((spot for spot in beside if spot not in signs), end)] = (
                line.letter[-1],
                styles(line.colour, bold=True),
            )
    characters = [[" "] * cells for _ in range(rows)]
    cell_styles = [[styles.text] * cells for _ in range(rows)]
    series_styles = [styles(line.colour) for line in series]
    for (row, cell), dots in lit.items():
        # A cell has one colour, so lines that meet take turns, and no dot wears another's.
        number = list(dots)[cell % len(dots)]
        characters[row][cell], cell_styles[row][cell] = braille(dots[number]), series_styles[number]
    for (row, cell), (sign, style) in signs.items():
        characters[row][cell], cell_styles[row][cell] = sign, style
    levels = {row: tick * step for tick, row in enumerate(range(rows - 1, -1, -rows_apart))}
    return [
        [
            Segment(f"{number_label(levels[row]) if row in levels else '':>{GUTTER - 1}}", styles.faint),
            Segment("┤" if row in levels else "│", styles.line),
            *runs(characters[row], cell_styles[row]),
        ]
        for row in range(rows)
    ] + axis


def axis_labels(
    span: float, width: int, label: Callable[[float], str] = seconds_label
) -> list[tuple[int, str]]:
    """Round values from 0 to `span`, each at its column of dots."""
    last = dot_columns(width) - 1
    return [(round(tick / span * last), label(tick)) for tick in ticks(span, max(width // 10, 3))]


def chart_panel(
    styles: Styles, title: str, unit: str, body: list[Line], width: int, corner: str = ""
) -> list[Line]:
    """A chart in its border. `corner` goes at the top right if there is room for it."""
    left = [
        Segment(shorten(title, width - 5 - len(unit)), styles.muted),
        Segment(f" {unit}".rstrip(), styles.faint),
    ]
    fits = corner and len(title + unit + corner) < room_for_labels(width)
    return framed(styles, body, width, (left, [Segment(corner, styles.faint)] if fits else []))
