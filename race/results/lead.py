"""How far one lane is ahead of another on a metric, and whether that is more than noise."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from ..figures.cell import Cell
from ..figures.sample import FAILED
from ..figures.significance import PRACTICAL_LEAD, Ratio, mean_interval, paired_ratio
from ..figures.tally import score
from ..metrics.metric import Metric
from ..metrics.trace import Trace


class Lead(NamedTuple):
    leader: Cell
    rival: Cell
    metric: Metric
    clear: bool
    ratio: Ratio | None = None
    """None under load, where a figure is zero, or where the rounds are too few."""
    paired: int = 0
    """The rounds, or conversations, in which both lanes have a figure."""
    samples: int = 0
    """How many there were in all."""

    @property
    def size(self) -> float:
        return self.ratio.value if self.ratio else math.inf


def _paired_scores(metric: Metric, ours: list[Trace], theirs: list[Trace]) -> tuple[float, float] | None:
    """Each lane's median in one conversation, over the turns in which both have a figure."""
    scores = ((score(metric, a), score(metric, b)) for a, b in zip(ours, theirs, strict=True))
    both = [(a, b) for a, b in scores if a is not None and b is not None]
    if len(both) < 2:
        return both[0] if both else None
    return statistics.median(a for a, _ in both), statistics.median(b for _, b in both)


def _is_clear_under_load(leader: Cell, rival: Cell, metric: Metric) -> bool:
    """Requests under load do not pair up, so the medians' intervals must lie apart."""
    ours, theirs = leader.sample(metric), rival.sample(metric)
    if theirs.percentile(50) == FAILED:
        return True
    if not (ours.interval and theirs.interval) or ours.failures > theirs.failures:
        return False
    lower, upper = sorted([ours.interval, theirs.interval])
    return lower[1] * PRACTICAL_LEAD < upper[0]


def lead_over(leader: Cell, rival: Cell, metric: Metric) -> Lead:
    """A race's rounds are paired, so that what slowed both lanes at once cancels out."""
    if leader.traffic:
        return Lead(leader, rival, metric, _is_clear_under_load(leader, rival, metric))
    conversations = list(zip(leader.by_conversation(), rival.by_conversation(), strict=True))
    scores = filter(None, (_paired_scores(metric, ours, theirs) for ours, theirs in conversations))
    # The first of each pair is the larger when the leader is ahead.
    pairs = [(a, b) if metric.largest_first else (b, a) for a, b in scores]
    if len(conversations) == 1 and pairs:
        high, low = pairs[0]
        ratio, clear = Ratio(high / low, 0, math.inf) if low else None, high > low
    elif ratio := paired_ratio(pairs):
        clear = ratio.low > 1 and ratio.value >= PRACTICAL_LEAD
    else:
        # A zero has no ratio, so the differences decide.
        always_zero = all(high > low == 0 for high, low in pairs)
        clear = len(pairs) > 1 and (always_zero or mean_interval([high - low for high, low in pairs])[1] > 0)
    return Lead(leader, rival, metric, clear, ratio, len(pairs), len(conversations))


def closest_lead(leader: Cell, rivals: Sequence[Cell], metric: Metric) -> Lead:
    """The leader must beat every rival, which is what keeps a large field from yielding a lucky winner."""
    leads = (lead_over(leader, rival, metric) for rival in rivals)
    return min(leads, key=lambda lead: (lead.clear, lead.size))
