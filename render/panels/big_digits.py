"""A pane's speed, and then its result, in block digits, large enough to read from the back of a room."""

import re
from functools import lru_cache
from typing import NamedTuple

from rich.segment import Segment

from ...common.text import DASH, figure
from ...race.figures.definitions import figure_for
from ...race.metrics.definitions import METRICS
from ..lines import Line, side_by_side
from ..text.wrap import paragraph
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


@lru_cache(maxsize=256)
def big_text(text: str, scale: int) -> tuple[str, ...]:
    """Renders text in block digits. A cell is two pixels high, which makes the pixels square."""
    glyphs = [_GLYPHS[character].split() for character in text]
    rows = [".".join(glyph[row] for glyph in glyphs) for row in range(5)]
    pixels = [[pixel == "#" for pixel in row for _ in range(scale)] for row in rows for _ in range(scale)]
    # Half a row above keeps the digits off the pane's title.
    blank = [False] * len(pixels[0])
    pixels = [blank, *pixels] if len(pixels) % 2 else [blank, *pixels, blank]
    return tuple(
        "".join(_HALVES[pair] for pair in zip(pixels[row], pixels[row + 1], strict=True))
        for row in range(0, len(pixels), 2)
    )


# In pixels: three digits and a point, so that the digits do not jump as the number grows.
_READOUT_WIDTH = 13
_CAPTION_WIDTH = 13


class Readout(NamedTuple):
    number: str
    unit: str
    label: str


def _readout(view: View, lane: LaneView) -> Readout:
    """The lane's speed while it runs, and then its result. Speech and tasks count up a time."""
    trace, metric, is_median = lane.trace, view.metric, view.subject == "medians"
    if metric.of_speech != lane.speaks:
        metric = METRICS["first_audible_ms" if lane.speaks else "total_ms"]
    if not (trace.status or lane.speaks):
        metric = METRICS["total_ms" if trace.is_task else "tokens_per_s"]
    metric = figure_for(metric).metric or metric
    value = lane.standing.cell.value(metric) if is_median or trace.answered or not trace.status else None
    if value is None and metric.since_t0:
        value = lane.waited_ms
    label = metric.label if metric.heading == metric.unit else metric.heading
    if is_median and not metric.pooled:
        label = f"median {label}"
    elif metric.field == "same_length_ms":
        label = "to the same length"
    if value is None:
        return Readout(DASH, "", label)
    if metric.unit == "ms" and value >= 100:
        return Readout(f"{value / 1000:.{2 if value < 9995 else 1 if value < 99_950 else 0}f}", "s", label)
    if metric.unit.endswith("/s"):
        unit = f"~{metric.unit}" if lane.standing.cell.is_estimated(metric) else metric.unit
        return Readout(f"{value:.0f}", unit, label)
    number = re.search(r"[\d.]+[kM]?", figure(value, metric.unit).replace(",", ""))
    unit = {"usd/1k": "dollars", "count": ""}.get(metric.unit, metric.unit)
    return Readout(number[0] if number and number[0][-1].isdigit() else f"{value:.0f}", unit, label)


def big_numbers(view: View, lane: LaneView, width: int, height: int) -> list[Line]:
    """Draws the readout at the largest scale that fits in `height` rows, or nothing if none fits."""
    styles, readout, room = view.styles, _readout(view, lane), view.smallest_pane[0] - 4
    for scale in (3, 2, 1):
        rows = big_text(readout.number, scale)
        needed = max(_READOUT_WIDTH * scale, len(rows[0]))
        beside = needed + 2 + _CAPTION_WIDTH <= room
        if (len(rows) if beside else len(rows) + 1) > height or needed > room:
            continue
        digits: list[Line] = [[Segment(row, lane.style)] for row in rows]
        unit = Segment(readout.unit, lane.bold)
        if not beside:
            caption = [unit, Segment(f" {readout.label}", styles.muted)]
            if len(rows[0]) + 1 + len(readout.unit) <= width:
                after = [[styles.space(1 + len(readout.unit))]] * (len(rows) - 1) + [[styles.space(1), unit]]
                digits, caption = side_by_side([digits, after]), [Segment(readout.label, styles.muted)]
            return [styles.centre(row, width) for row in [*digits, caption]]
        spelt = unit._replace(text="seconds") if unit.text == "s" else unit
        captions = [[spelt], *paragraph(readout.label, styles.muted, _CAPTION_WIDTH, max_rows=2)]
        captions = [[]] * (len(rows) - len(captions)) + captions
        left = styles.space((width - needed - 2 - _CAPTION_WIDTH) // 2 + needed - len(rows[0]))
        return [[left, *row, styles.space(2), *text] for row, text in zip(digits, captions, strict=True)]
    return []
