"""A pane's clock and speed in block digits, large enough to read from the back of a room."""

from functools import lru_cache
from typing import NamedTuple

from rich.segment import Segment

from ...common.text import DASH, figure, figure_with_unit
from ...race.metrics.definitions import METRICS
from ...race.metrics.metric import Metric
from ..lines import Line, side_by_side
from ..view import LaneView, View

# Five rows of pixels each, top first.
_GLYPHS = {
    "0": "### #.# #.# #.# ###",
    "1": ".#. ##. .#. .#. ###",
    "2": "### ..# ### #.. ###",
    "3": "### ..# ### ..# ###",
    "4": "#.# #.# ### ..# ..#",
    "5": "### #.. ### ..# ###",
    "6": "### #.. ### #.# ###",
    "7": "### ..# ..# ..# ..#",
    "8": "### #.# ### #.# ###",
    "9": "### #.# ### ..# ###",
    ".": ". . . . #",
    "–": "... ... ### ... ...",
}
_HALVES = {(False, False): " ", (True, False): "▀", (False, True): "▄", (True, True): "█"}


def big_height(scale: int) -> int:
    return (5 * scale + 1) // 2


@lru_cache(maxsize=256)
def big_text(text: str, scale: int) -> tuple[str, ...]:
    """Renders text in block digits. A cell is two pixels high, which makes the pixels square."""
    glyphs = [_GLYPHS[character].split() for character in text]
    rows = [".".join(glyph[row] for glyph in glyphs) for row in range(5)]
    pixels = [[pixel == "#" for pixel in row for _ in range(scale)] for row in rows for _ in range(scale)]
    if len(pixels) % 2:
        pixels.insert(0, [False] * len(pixels[0]))
    return tuple(
        "".join(_HALVES[pair] for pair in zip(pixels[row], pixels[row + 1], strict=True))
        for row in range(0, len(pixels), 2)
    )


# In pixels: three digits and a point, so that the digits do not jump as the number grows.
_READOUT_WIDTH = 13
_MARGIN = 3


class Readout(NamedTuple):
    number: str
    caption: str
    as_text: str
    """Added to the other readout's caption when there is room for only one."""


def _value(lane: LaneView, metric: Metric) -> float | None:
    return lane.overall.value(metric) if lane.overall else metric.of(lane.trace)


def _clock(view: View, lane: LaneView) -> Readout:
    trace, metric = lane.trace, METRICS["first_audible_ms" if lane.speaks else "total_ms"]
    if view.metric.unit == "ms" and (lane.speaks or not view.metric.of_speech):
        metric = view.metric
    ms = _value(lane, metric)
    if ms is None and metric.since_t0 and trace.status is None and trace.sent_at is not None:
        ms = max(view.at - trace.sent_at, 0) * 1000
    number = DASH if ms is None else f"{ms / 1000:.{2 if ms < 9995 else 1 if ms < 99_950 else 0}f}"
    return Readout(number, f"{metric.heading}, s", f"{number} s")


def _speed(lane: LaneView, metric: Metric) -> Readout:
    speed = _value(lane, metric)
    estimated = lane.overall.is_estimated(metric) if lane.overall else metric.is_estimated(lane.trace)
    estimated = estimated and bool(speed)
    number = DASH if speed is None else f"{speed:.0f}"
    caption = f"{metric.heading}, roughly" if estimated else metric.heading
    return Readout(number, caption, figure_with_unit(speed, metric.unit, estimated))


def _readouts(view: View, lane: LaneView) -> tuple[Readout, Readout]:
    """The lane's two readouts, the more important one first."""
    if lane.speaks:
        stalls = _value(lane, METRICS["stalls"])
        number, noun = figure(stalls, "count"), "stall" if stalls == 1 else "stalls"
        return _clock(view, lane), Readout(number, noun, f"{number} {noun}")
    if view.metric.unit.endswith("/s"):
        return _speed(lane, view.metric), _clock(view, lane)
    return _clock(view, lane), _speed(lane, METRICS["tokens_per_s"])


def _draw(view: View, lane: LaneView, readout: Readout, scale: int, width: int) -> list[Line]:
    rows = [[Segment(row, view.styles(lane.colour))] for row in big_text(readout.number, scale)]
    return [view.styles.centre(row, width) for row in [*rows, [Segment(readout.caption, view.styles.muted)]]]


def big_numbers(view: View, lane: LaneView, width: int, height: int) -> list[Line]:
    """Draws the readouts at the largest scale that fits in `height` rows, or nothing if none fits."""
    first, second = _readouts(view, lane)
    if lane.overall:
        first = first._replace(caption=f"median {first.caption}")
    room = view.smallest_pane[0] - 4
    for scale in (3, 2, 1):
        needed = max(
            _READOUT_WIDTH * scale, *(len(big_text(readout.number, scale)[0]) for readout in (first, second))
        )
        if big_height(scale) + 1 > height or needed > room:
            continue
        if max(needed + _MARGIN * scale, len(first.caption) + 1) <= room // 2:
            return side_by_side(_draw(view, lane, readout, scale, width // 2) for readout in (first, second))
        both = f"{first.caption} · {second.as_text}"
        fits = len(both) <= room and second.number != DASH
        return _draw(view, lane, first._replace(caption=both) if fits else first, scale, width)
    return []
