"""A histogram of the gaps between chunks for each lane, on a shared logarithmic axis."""

import math
from itertools import pairwise
from weakref import WeakKeyDictionary

from rich.segment import Segment

from ...race.metrics.trace import Trace
from ..layout import split
from ..lines import Line
from ..view import View
from .plot import x_axis

_DECADES = ("0.1 ms", "1 ms", "10 ms", "100 ms", "1 s", "10 s")
_BINS = 300
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_GUTTER = 3
# Each trace's counts are kept, so that the cost of a frame does not grow with the reply.
_counted: WeakKeyDictionary[Trace, list[int]] = WeakKeyDictionary()


def _heights(trace: Trace, cells: int, tallest: int) -> list[int]:
    """Bar heights on a square-root scale, rounded up so that the rare long gaps stay visible."""
    bins = _counted.setdefault(trace, [0] * _BINS)
    for before, at in pairwise(trace.first_step.chunks.at[sum(bins) :]):
        decades = math.log10(max(at - before, 1e-4)) + 4
        bins[min(int(decades / (len(_DECADES) - 1) * _BINS), _BINS - 1)] += 1
    counts = [sum(bins[start : start + size]) for start, size in split(0, _BINS, cells)]
    peak = max(counts) or 1
    return [math.ceil(math.sqrt(count / peak) * tallest) for count in counts]


def draw_gaps(view: View, width: int, height: int) -> list[Line]:
    styles, cells = view.styles, width - _GUTTER
    labels = [(min(n * cells // (len(_DECADES) - 1), cells - 1), name) for n, name in enumerate(_DECADES)]
    axis = x_axis(styles, labels, width, _GUTTER, draw_line=height >= max(len(view.lanes) + 2, 8))
    room = height - len(axis)
    lanes = view.page(room)
    rows_per_lane = max(room // len(view.lanes), 1)
    y_axis = Segment("│", styles.line)
    lines: list[Line] = [[styles.space(_GUTTER - 1), y_axis]] * (room - rows_per_lane * len(lanes))
    for lane in lanes:
        heights = _heights(lane.trace, cells, rows_per_lane * 8 - 1)
        for level in reversed(range(rows_per_lane)):
            bars = "".join([_EIGHTHS[min(max(height - level * 8, 0), 8)] for height in heights])
            letter = Segment(f"{'' if level else lane.letter:<{_GUTTER - 1}}", lane.bold)
            lines.append([letter, y_axis, Segment(bars, lane.style)])
    return styles.block(lines, width, room) + axis
