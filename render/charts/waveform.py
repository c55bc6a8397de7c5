"""The waveform of a spoken reply, showing what has played, what is buffered and where playback stalled."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

from rich.segment import Segment

from ...providers.audio.pcm import LEVEL_S
from ...providers.audio.playout import Speech
from ..lines import BRAILLE_DOTS, Cell, Line, braille, merge_cells
from ..view import LaneView, View
from .axes import headroom

Loudness = Callable[[float, float], float]
"""Returns the loudness between two times, from 0 (no audio at all) to 1."""

_SHORTEST_SPAN_S = 4
_LOUD, _FAINTEST = 190, 0.001


def loudness(levels: Sequence[int], start: float, end: float) -> float:
    """The mean level between two times. Peaks would be nearly the same for any long interval."""
    first = max(int(start / LEVEL_S), 0)
    window = levels[first : max(int(end / LEVEL_S), first + 1)] if end > max(start, 0) else ()
    return min(max(sum(window) / len(window) / _LOUD, _FAINTEST), 1) if window else 0


def reply_loudness(speech: Speech, start: float, end: float) -> float:
    return loudness(speech.levels(), speech.position_at(start), speech.position_at(end))


def wave_column(loud: Loudness, start: float, end: float, rows: int) -> str:
    """One column of the waveform, one character per row: two bars, mirrored about the middle."""
    middle = (start + end) / 2
    return _column(math.ceil(loud(start, middle) * rows * 2), math.ceil(loud(middle, end) * rows * 2), rows)


@cache
def _column(left: int, right: int, rows: int) -> str:
    cells = [0] * rows
    for dots, half_height in zip(BRAILLE_DOTS, (left, right), strict=True):
        for dot in range(rows * 2 - half_height, rows * 2 + half_height):
            cells[dot // 4] |= dots[dot % 4]
    return "".join(map(braille, cells))


def is_stalled(view: View, lane: LaneView, start: float, end: float) -> bool:
    trace = lane.trace
    starved = trace.speech.ends_at < min(end, view.at) and not (trace.end or trace.status)
    return starved or trace.speech.stalls_between(start, end)


def draw_waveform(view: View, lane: LaneView, width: int, height: int) -> list[Line]:
    """Draws the waveform, and under it a track with the playhead."""
    styles, trace, speech, rows = view.styles, lane.trace, lane.trace.speech, height - 1
    if speech.first_at is None:
        return [*([] for _ in range(rows)), [Segment("─" * width, styles.line)]]
    length = (speech.ends_at if trace.status or trace.end else max(speech.ends_at, view.at)) - speech.first_at
    step = (length if trace.status else headroom(max(length, _SHORTEST_SPAN_S))) / width
    filled = min(math.ceil(length / step - 1e-6), width)
    playhead = (
        None if lane.playhead is None else min(int((lane.playhead - speech.first_at) / step), filled - 1)
    )
    columns: list[list[Cell]] = []
    for cell in range(filled):
        start, end = speech.first_at + cell * step, speech.first_at + (cell + 1) * step
        stalled = is_stalled(view, lane, start, end)
        colour = styles.palette.text if cell == playhead else lane.colour
        if playhead is not None and cell > playhead:
            colour = styles.tint(colour, 0.42)
        ground = styles.tint(styles.palette.warning, 0.14) if stalled else ""
        wave, style = wave_column(partial(reply_loudness, speech), start, end, rows), styles(colour, ground)
        mark = "●" if cell == playhead else "╌" if stalled else "─"
        under = mark, styles(styles.palette.warning, ground) if stalled else style
        columns.append([*((dots, style) for dots in wave), under])
    *waves, track = (merge_cells(column[row] for column in columns) for row in range(height))
    return [*waves, [*track, Segment("─" * (width - filled), styles.line)]]
