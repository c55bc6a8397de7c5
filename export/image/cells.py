"""Frames of the dashboard as rows of styled cells, and the series of frames in an animation."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rich.cells import split_graphemes
from rich.segment import Segment
from rich.style import Style

from ...common.text import printable
from ...race.runs.load_run import LoadRun
from ...race.runs.playback import Playback
from ...render.load_frame import draw_load
from ...render.palette import Palette
from ...render.race_frame import RaceFrame
from ...render.view import ViewOptions, styles_of, view_of
from ..options import ExportOptions

Frame = list[list[Segment]]
"""Rows of equal width."""


class Look(NamedTuple):
    colour: str
    ground: str
    bold: bool = False
    italic: bool = False
    underline: bool = False
    strike: bool = False


class Cell(NamedTuple):
    """One character with its marks. A wide one takes two columns."""

    text: str
    width: int
    look: Look


Row = tuple[Cell, ...]


def _look_of(style: Style, palette: Palette) -> Look:
    colour = style.color.get_truecolor().hex if style.color and not style.color.is_default else palette.text
    has_ground = style.bgcolor and not style.bgcolor.is_default
    ground = style.bgcolor.get_truecolor().hex if style.bgcolor and has_ground else palette.ground
    if style.reverse:
        colour, ground = ground, colour
    return Look(colour, ground, *map(bool, (style.bold, style.italic, style.underline, style.strike)))


@lru_cache(maxsize=8192)
def _cells_of(text: str, style: Style | None, palette: Palette) -> Row:
    look = _look_of(style or Style.null(), palette)
    # Whoever drew the frame, a control code must reach neither XML nor a terminal.
    text = printable(text.replace("\n", " "))
    spans, _ = split_graphemes(text)
    return tuple(Cell(text[start:end], width, look) for start, end, width in spans if width)


def rows_of(frame: Frame, palette: Palette) -> list[Row]:
    return [
        tuple(cell for text, style, _ in row for cell in _cells_of(text, style, palette)) for row in frame
    ]


def placed(row: Row) -> list[tuple[int, Cell]]:
    """Each cell with the column at which it starts."""
    column, cells = 0, []
    for cell in row:
        cells.append((column, cell))
        column += cell.width
    return cells


# Long enough to read the result before a loop starts again.
HOLD_S = 3.0


def moments(duration: float, step_s: float, most: int) -> list[float]:
    """From the start to the finish. A long race gets fewer frames a second, and never plays faster."""
    step_s *= max(math.ceil(duration / step_s / most), 1)
    return [number * step_s for number in range(math.ceil(duration / step_s))] + [duration]


def frames(
    playback: Playback, options: ExportOptions, positions: list[float], still: bool = False
) -> Iterator[list[Row]]:
    """The dashboard at each position. A `still` shows a finished answer from its start."""
    palette, size, race_frame = options.palette, (options.columns, options.rows), RaceFrame()
    view_options = ViewOptions(
        palette, numbers_only=options.numbers_only, interactive=False, from_the_start=still
    )
    before: list[Row] = []
    for position in positions:
        run = playback.seek(position)
        if isinstance(run, LoadRun):
            lines = draw_load(styles_of(palette), run, playback.at, *size)
        else:
            lines = race_frame.draw(view_of(run, (), playback.at, view_options), *size)
        rows = rows_of(lines, palette)
        # A row that did not change is shared, so that a long animation fits in memory.
        before = [old if old == row else row for old, row in zip(before or rows, rows, strict=True)]
        yield before


def still_frame(playback: Playback, options: ExportOptions) -> list[Row]:
    return next(
        frames(playback, options, [playback.duration if options.at is None else options.at], still=True)
    )
