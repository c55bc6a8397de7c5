"""Frames of the dashboard as rows of styled cells, and the series of frames in an animation."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, zip_longest
from typing import NamedTuple

from rich.cells import split_graphemes
from rich.color import Color
from rich.style import Style

from ...common.errors import InputError
from ...common.text import printable
from ...race.runs.load_run import LoadRun
from ...race.runs.playback import Playback
from ...render.lines import Line
from ...render.load_frame import draw_load
from ...render.palette import Palette
from ...render.race_frame import RaceFrame
from ...render.view import View, ViewOptions, styles_of
from ..options import ExportOptions

# How long an animation holds its last frame, so that the result can be read before it loops.
HOLD_S = 3.0
_ROUNDING_S = 1e-9


class CellStyle(NamedTuple):
    colour: str
    background: str
    bold: bool = False
    italic: bool = False
    underline: bool = False
    strike: bool = False


class Cell(NamedTuple):
    """One grapheme. A wide one takes two columns."""

    text: str
    width: int
    style: CellStyle


class Placed(NamedTuple):
    row: int
    column: int
    cell: Cell


Row = tuple[Cell, ...]


def _hex(colour: Color | None, default: str) -> str:
    return colour.get_truecolor().hex if colour and not colour.is_default else default


@lru_cache(maxsize=8192)
def _cells_of(text: str, style: Style, palette: Palette) -> Row:
    ink, paper = _hex(style.color, palette.text), _hex(style.bgcolor, palette.background)
    effects = map(bool, (style.bold, style.italic, style.underline, style.strike))
    cell_style = CellStyle(paper, ink, *effects) if style.reverse else CellStyle(ink, paper, *effects)
    # Control codes must never reach the XML or a terminal, whatever produced the frame.
    text = printable(text.replace("\n", " "))
    spans, _ = split_graphemes(text)
    return tuple(Cell(text[start:end], width, cell_style) for start, end, width in spans if width)


def rows_of(frame: list[Line], palette: Palette) -> list[Row]:
    plain = Style.null()
    return [tuple(chain(*(_cells_of(s.text, s.style or plain, palette) for s in line))) for line in frame]


def _with_columns(row: Row) -> Iterator[tuple[int, Cell]]:
    return zip(accumulate((cell.width for cell in row), initial=0), row, strict=False)


def placed(rows: Sequence[Row], shown: Sequence[Row] = ()) -> Iterator[Placed]:
    """Each cell that is not already in its place in the frame that is shown."""
    for number, (old, new) in enumerate(zip_longest(shown, rows, fillvalue=())):
        if old is not new:
            kept = set(_with_columns(old))
            yield from (Placed(number, *each) for each in _with_columns(new) if each not in kept)


def _span(playback: Playback, options: ExportOptions) -> tuple[float, float]:
    """The first and the last position of what is to be shown."""
    if not (chosen := options.round_of(playback.final)):
        return 0, playback.duration
    return playback.span_of(chosen.released_at or 0, max(trace.finished_at or 0 for trace in chosen.traces))


def frame_times(playback: Playback, options: ExportOptions, step_s: float, max_frames: int) -> list[float]:
    """When each frame of an animation is shown. A long race gets a lower frame rate, but keeps its pace."""
    start, end = _span(playback, options)
    duration = (end - start) / options.speed
    step_s *= max(math.ceil(duration / step_s / max_frames), 1)
    return [number * step_s for number in range(math.ceil(duration / step_s))] + [duration]


def frames(
    playback: Playback, options: ExportOptions, times: Iterable[float], still: bool = False
) -> Iterator[list[Row]]:
    """The dashboard at each time in the animation. A `still` shows a finished answer from its start."""
    if options.present and playback.header.load:
        raise InputError("--present is a view of a race, and this run is a load test.")
    palette, size, race_frame = options.palette, (options.columns, options.rows), RaceFrame()
    view_options = ViewOptions(
        palette,
        round=options.round,
        stage=options.present,
        words=not options.numbers_only,
        interactive=False,
        show_answer_start=still,
    )
    start, end = _span(playback, options)
    previous: list[Row] = []
    for time in times:
        position = start + time * options.speed
        # At its finish a round is drawn from the whole run, which knows that it ended.
        run = playback.seek(playback.duration if position >= end - _ROUNDING_S else position)
        if isinstance(run, LoadRun):
            # A picture cannot be scrolled, so it grows unless the user chose its height.
            grow = still and options.rows == ExportOptions.rows
            lines = draw_load(styles_of(palette), run, playback.at, *size, grow)
        else:
            lines = race_frame.draw(View(run, playback.at, view_options), *size)
        rows = rows_of(lines, palette)
        # A row that did not change is shared, so that a long animation fits in memory.
        previous = [old if old == row else row for old, row in zip(previous or rows, rows, strict=True)]
        yield previous


def still_frame(playback: Playback, options: ExportOptions) -> list[Row]:
    return next(frames(playback, options, [math.inf if options.at is None else options.at], still=True))
