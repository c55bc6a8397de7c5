"""How the waits between chunks are spread: a histogram for each lane, on one logarithmic axis."""

import math
from weakref import WeakKeyDictionary

from rich.segment import Segment

from ...race.metrics.trace import Trace
from ..lines import Line
from ..view import View
from .plot import x_axis

_DECADES = ("0.1 ms", "1 ms", "10 ms", "100 ms", "1 s", "10 s")
_BINS = 300
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_GUTTER = 3


class Histogram:
    """Takes each gap once, so that a frame's cost does not grow with the reply."""

    def __init__(self) -> None:
        self.bins = [0] * _BINS
        self._read = 1

    def catch_up(self, arrivals: list[float]) -> None:
        for index in range(self._read, len(arrivals)):
            decades = math.log10(max(arrivals[index] - arrivals[index - 1], 1e-4)) + 4
            self.bins[min(int(decades / (len(_DECADES) - 1) * _BINS), _BINS - 1)] += 1
        self._read = max(len(arrivals), 1)

    def heights(self, cells: int, tallest: int) -> list[int]:
        """By square root, and never zero for a gap that happened: the rare long ones matter most."""
        counts = [
            sum(self.bins[cell * _BINS // cells : (cell + 1) * _BINS // cells]) for cell in range(cells)
        ]
        most = max(counts) or 1
        return [math.ceil(math.sqrt(count / most) * tallest) for count in counts]


_histograms: WeakKeyDictionary[Trace, Histogram] = WeakKeyDictionary()


def draw_gaps(view: View, width: int, height: int) -> list[Line]:
    styles, cells = view.styles, width - _GUTTER
    labels = [
        (min(index * cells // (len(_DECADES) - 1), cells - 1), name) for index, name in enumerate(_DECADES)
    ]
    axis = x_axis(styles, labels, width, _GUTTER, ruled=height >= max(len(view.lanes) + 2, 8))
    room = height - len(axis)
    first = (view.options.selected or 0) // room * room
    lanes = view.lanes[first : first + room]
    each = max(room // len(view.lanes), 1)
    lines: list[Line] = [[styles.space(_GUTTER - 1), Segment("│", styles.line)]] * (room - each * len(lanes))
    for lane in lanes:
        histogram = _histograms.get(lane.trace) or _histograms.setdefault(lane.trace, Histogram())
        histogram.catch_up(lane.trace.chunks.at)
        heights = histogram.heights(cells, each * 8 - 1)
        for level in reversed(range(each)):
            bars = "".join([_EIGHTHS[min(max(height - level * 8, 0), 8)] for height in heights])
            letter = Segment(f"{'' if level else lane.letter:<{_GUTTER - 1}}", styles(lane.colour, bold=True))
            lines.append([letter, Segment("│", styles.line), Segment(bars, styles(lane.colour))])
    return styles.block(lines, width, room) + axis
