"""What a lane's steps show together: how many users it holds within its limits, and where its knee is."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from ..metrics.definitions import METRICS
from ..metrics.statistics import Share
from .cell import Cell
from .definitions import SHARE_WITHIN_LIMITS, THROUGHPUT
from .significance import PRACTICAL_LEAD, SIGNIFICANCE, binomial_tail, chance_of_share

PRECISION = 1.1
MOST_REQUESTS, MOST_TIMES = 200, 10
"""A search sends a step again until it is settled, has this many requests, or was sent this many times."""
_MAY_MISS = round(1 - SHARE_WITHIN_LIMITS, 9)
# Each of a lane's steps is another chance to be unlucky.
_SURELY = SIGNIFICANCE / 5
_STEEP, _MOST_FAILING = 0.25, 0.5


class Judged(NamedTuple):
    """One step of one lane, against its limits."""

    cell: Cell
    excused: Share = Share()
    """Its failures, if load was not their cause."""
    in_doubt: bool = False
    """It failed more often than the lighter steps, though not yet beyond chance."""

    @property
    def misses(self) -> Share:
        judged = self.cell.tally.finished - self.excused.count
        return Share(judged - self.cell.flow.within_limits, judged)

    @property
    def level(self) -> float:
        return self.cell.at.level or 0

    @property
    def users(self) -> float:
        """A step with fewer requests than its level never had that many open."""
        flow = self.cell.flow
        return self.level if flow.step.shape.by == "rate" else min(self.level, flow.most_open)

    @property
    def is_held(self) -> bool:
        return self.cell.is_sound and self.misses.of > 0 and self.misses.rate <= _MAY_MISS

    @property
    def is_settled(self) -> bool:
        """Whether a few unlucky requests could not have put it on this side of the line."""
        count, of = self.misses.count, self.misses.of
        if self.cell.limited or count == of:
            return True
        if self.is_held:
            so_few = not count or binomial_tail(of - count, of, SHARE_WITHIN_LIMITS) < SIGNIFICANCE
            return so_few and not self.in_doubt
        slow = self.cell.tally.answered - self.cell.flow.within_limits
        return binomial_tail(slow if self.in_doubt else count, of, _MAY_MISS) < _SURELY

    @property
    def needs_more(self) -> bool:
        has_room = self.cell.tally.finished < MOST_REQUESTS and self.cell.flow.step.times_sent < MOST_TIMES
        return has_room and not self.is_settled


def _judged(steps: Sequence[Cell]) -> list[Judged]:
    """Failures that do not grow with load are a failure rate, and say nothing about capacity."""
    found: list[Judged] = []
    for cell in steps:
        lighter = Share.pooled(each.excused for each in found)
        failed = Share(cell.tally.failures, cell.tally.finished)
        is_sure = lighter.of > 0 and chance_of_share(lighter, failed) < _SURELY
        is_steep = lighter.of > 0 and failed.rate - lighter.rate >= _STEEP
        crosses_line = lighter.of > 0 and failed.rate > _MAY_MISS >= lighter.rate
        excused = Share() if is_sure or is_steep or failed.rate >= _MOST_FAILING else failed
        found.append(Judged(cell, excused, in_doubt=not is_sure and (is_steep or crosses_line)))
    # One step cannot show that its failures are not due to load, unless it put none on the lane.
    calm = [each.cell for each in found if each.excused.of]
    return [Judged(cell) for cell in steps] if len(calm) == 1 and calm[0].flow.most_open > 1 else found


class Capacity:
    def __init__(self, curve: Sequence[Cell]) -> None:
        """`curve` is one lane's steps at one length, from the lightest."""
        self.steps = _judged([cell for cell in curve if cell.flow.step.whole])
        held = [step for step in self.steps if step.is_held]
        self._higher = [step for step in self.steps if not held or step.level > held[-1].level]
        self.held = held[-1].cell if held else None
        """The highest step at which enough requests met every limit."""
        self.level = held[-1].users if held else 0
        self.above = self._higher[0] if self._higher else None
        """The next step up, which the lane did not hold or this machine could not send."""
        self.missed = self.above if self.above and not self.above.cell.limited else None
        """The same, if it was the lane that fell short there."""
        close = list(takewhile(lambda step: not step.is_settled, self._higher))
        self.least = max((step.users for step in held if step.is_settled), default=0)
        self.most = close[-1].users if close else self.level
        """The highest step that it surely holds, and the highest that it may."""
        self.failures = Share.pooled(step.excused for step in self.steps)
        """Those that did not grow with load."""

    @property
    def cells_held(self) -> list[Cell]:
        return [step.cell for step in self.steps if step not in self._higher]

    def _misses_between(self, low: float, high: float) -> Share:
        return Share.pooled(s.misses for s in self.steps if low <= s.level <= high and s.cell.is_sound)

    def chance_of_lead(self, other: "Capacity") -> float | None:
        """Of the other missing so much more often, at levels that this lane holds. None if it tried none."""
        if not (self.held and other.missed and other.missed.level <= self.level):
            return None
        levels = other.missed.level, self.held.at.level or 0
        # The levels were chosen because one lane missed there, and it might have been either.
        return min(2 * chance_of_share(self._misses_between(*levels), other._misses_between(*levels)), 1)

    def next_level(self, most: int) -> int:
        """For a search, which doubles until a step is not held and then halves the gap. 0 once within 10%."""
        low = int(self.held.at.level or 0) if self.held else 0
        if self.above is None:
            return min(max(2 * low, 1), most) if low < most else 0
        high = int(self.above.level)
        return 0 if high - 1 <= low * PRECISION else (low + high) // 2


def knee_of(curve: Sequence[Cell]) -> Cell | None:
    """The step with the most throughput for its latency (Kleinrock's power), if a later one has less."""

    def power(cell: Cell) -> float:
        latency = cell.value(METRICS["total_ms"])
        return (THROUGHPUT.of(cell) or 0) / latency if latency else 0

    steps = [cell for cell in curve if cell.is_sound]
    most = max(map(power, steps), default=0)
    best = next((cell for cell in steps if power(cell) * PRACTICAL_LEAD >= most), None)
    return best if best and power(best) > power(steps[-1]) * PRACTICAL_LEAD else None
