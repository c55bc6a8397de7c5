"""A pane's clock and speed in block digits, large enough to read from the back of a room."""

from functools import lru_cache
from typing import NamedTuple

from rich.segment import Segment

from ...common.text import DASH, figure, figure_with_unit
from ...race.metrics.definitions import METRICS
from ...race.metrics.metric import Metric
from ..lines import Line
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
def big(text: str, scale: int) -> tuple[str, ...]:
    """A cell is two pixels high, which makes the pixels square."""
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
_DIAL_WIDTH = 13
_MARGIN = 3


class Dial(NamedTuple):
    number: str
    caption: str
    in_words: str
    """For when there is room for only the other dial."""


def _value(lane: LaneView, metric: Metric) -> float | None:
    return lane.overall.value(metric) if lane.overall else metric.of(lane.trace)


def _clock(view: View, lane: LaneView) -> Dial:
    trace, metric = lane.trace, METRICS["first_audible_ms" if lane.speaks else "total_ms"]
    if view.metric.unit == "ms" and (lane.speaks or not view.metric.of_speech):
        metric = view.metric
    ms = _value(lane, metric)
    if ms is None and metric.since_t0 and trace.status is None and trace.sent_at is not None:
        ms = max(view.at - trace.sent_at, 0) * 1000
    number = DASH if ms is None else f"{ms / 1000:.{2 if ms < 9995 else 1 if ms < 99_950 else 0}f}"
    return Dial(number, f"{metric.label}, s", f"{number} s")


def _speed(lane: LaneView, metric: Metric) -> Dial:
    speed = _value(lane, metric)
    rough = bool(speed) and (
        lane.overall.is_estimated(metric) if lane.overall else metric.is_estimated(lane.trace)
    )
    number = DASH if speed is None else f"{speed:.0f}"
    return Dial(number, metric.heading + ", roughly" * rough, figure_with_unit(speed, metric.unit, rough))


def _dials(view: View, lane: LaneView) -> tuple[Dial, Dial]:
    """The one that matters more comes first."""
    if lane.speaks:
        stalls = _value(lane, METRICS["stalls"])
        number, noun = figure(stalls, "count"), "stall" + "s" * (stalls != 1)
        return _clock(view, lane), Dial(number, noun, f"{number} {noun}")
    if view.metric.unit.endswith("/s"):
        return _speed(lane, view.metric), _clock(view, lane)
    return _clock(view, lane), _speed(lane, METRICS["tokens_per_s"])


def _draw(view: View, lane: LaneView, dial: Dial, scale: int, width: int) -> list[Line]:
    rows = [[Segment(row, view.styles(lane.colour))] for row in big(dial.number, scale)]
    return [view.styles.centre(row, width) for row in [*rows, [Segment(dial.caption, view.styles.muted)]]]


def big_numbers(view: View, lane: LaneView, width: int, height: int) -> list[Line]:
    """As large as they fit in at most `height` rows; nothing if they do not."""
    first, second = _dials(view, lane)
    if lane.overall:
        first = first._replace(caption=f"median {first.caption}")
    room = view.smallest_pane[0] - 4
    for scale in (3, 2, 1):
        needed = max(_DIAL_WIDTH * scale, *(len(big(dial.number, scale)[0]) for dial in (first, second)))
        if big_height(scale) + 1 > height or needed > room:
            continue
        if max(needed + _MARGIN * scale, len(first.caption) + 1) <= room // 2:
            left, right = (_draw(view, lane, dial, scale, width // 2) for dial in (first, second))
            return [one + other for one, other in zip(left, right, strict=True)]
        both = f"{first.caption} · {second.in_words}"
        fits = len(both) <= room and second.number != DASH
        return _draw(view, lane, first._replace(caption=both) if fits else first, scale, width)
    return []
