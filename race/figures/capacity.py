"""What a lane's steps show together: how many users it holds within its limits, and where its knee is."""

from collections.abc import Sequence
from typing import NamedTuple

from ..metrics.definitions import METRICS
from .cell import Cell
from .definitions import CAPACITY, THROUGHPUT
from .significance import PRACTICAL_LEAD

PRECISION = 1.1


class Capacity(NamedTuple):
    held: Cell | None
    """The highest step at which enough requests met every limit."""
    above: Cell | None
    """The next step up, which the lane did not hold or this machine could not send."""

    @property
    def missed(self) -> Cell | None:
        """The next step up, if it was the lane that fell short there."""
        return self.above if self.above and not self.above.limited else None

    @property
    def level(self) -> float:
        return (self.held and CAPACITY.of(self.held)) or 0

    def falls_short_of(self, level: float) -> bool:
        """Whether the lane was seen to miss at this level, or below it."""
        return self.missed is not None and (self.missed.at.level or 0) <= level

    def next_level(self, most: int) -> int:
        """For a search, which doubles until a step is not held and then halves the gap. 0 once within 10%."""
        low = int(self.held.at.level or 0) if self.held else 0
        if self.above is None:
            return min(max(2 * low, 1), most) if low < most else 0
        high = int(self.above.at.level or 0)
        return 0 if high - 1 <= low * PRECISION else (low + high) // 2


def capacity_of(curve: Sequence[Cell]) -> Capacity:
    """`curve` is one lane's steps at one length, from the lightest."""
    steps = [cell for cell in curve if cell.flow.step.whole]
    held = next((cell for cell in reversed(steps) if CAPACITY.of(cell) is not None), None)
    above = (cell for cell in steps if not held or (cell.at.level or 0) > (held.at.level or 0))
    return Capacity(held, next(above, None))


def knee_of(curve: Sequence[Cell]) -> Cell | None:
    """The step with the most throughput for its latency (Kleinrock's power), if a later one has less."""

    def power(cell: Cell) -> float:
        latency = cell.value(METRICS["total_ms"])
        return (THROUGHPUT.of(cell) or 0) / latency if latency else 0

    steps = [cell for cell in curve if cell.is_sound]
    most = max(map(power, steps), default=0)
    best = next((cell for cell in steps if power(cell) * PRACTICAL_LEAD >= most), None)
    return best if best and power(best) > power(steps[-1]) * PRACTICAL_LEAD else None
