"""How many users a lane holds within its limits, and which level a search for that tries next."""

from typing import NamedTuple

from .load_run import LoadRun
from .load_step import LaneStep

SHARE_WITHIN_LIMITS = 0.95
PRECISION = 1.1


class Capacity(NamedTuple):
    held: LaneStep | None
    """The highest step at which enough requests met every limit."""
    above: LaneStep | None
    """The next step up, which the lane did not hold or this machine could not send."""

    @property
    def missed(self) -> LaneStep | None:
        """The next step up, if it was the lane that fell short there."""
        return self.above if self.above and not self.above.limited else None

    @property
    def level(self) -> float:
        """A step with fewer requests than its level never had that many open."""
        if not (held := self.held):
            return 0
        return held.level if held.step.shape.by == "rate" else min(held.level, held.stats.most_open)


def capacity_of(run: LoadRun, lane: int, length: int | None = None) -> Capacity:
    steps = [each for each in run.lane_steps(lane) if each.whole and each.step.length == length]
    held = [s for s in steps if s.counts and (s.share(s.stats.within_limits) or 0) >= SHARE_WITHIN_LIMITS]
    above = (each for each in steps if not held or each.level > held[-1].level)
    return Capacity(held[-1] if held else None, next(above, None))


def next_level(run: LoadRun, lane: int, length: int | None) -> int:
    """Doubles until a step is not held, then halves the gap. 0 once the capacity is known to within 10%."""
    held, above = capacity_of(run, lane, length)
    low, most = int(held.level) if held else 0, run.shape.search_up_to or 0
    if above is None:
        return min(max(2 * low, 1), most) if low < most else 0
    return 0 if above.level - 1 <= low * PRECISION else (low + int(above.level)) // 2
