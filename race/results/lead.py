"""How far one lane is ahead of another on a metric, and whether that is more than noise."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..figures.cell import Cell
from ..figures.significance import PRACTICAL_LEAD, SIGNIFICANCE, Ratio, chance_of_rise, paired_lead
from ..figures.tally import score
from ..metrics.metric import Metric
from ..metrics.trace import Trace


class Lead(NamedTuple):
    leader: Cell
    rival: Cell
    metric: Metric
    chance: float
    """Of such a lead between equal lanes. One sample is taken as it stands, and said to be one."""
    level: float
    """What that chance must be under."""
    ratio: Ratio | None
    """None where a figure is zero, or where the rounds are too few. Under load it has no interval."""
    paired: int
    """The rounds, or conversations, in which both lanes have a figure."""
    samples: int
    """How many there were in all."""

    @property
    def size(self) -> float:
        return self.ratio.value if self.ratio else math.inf

    @property
    def is_one_sample(self) -> bool:
        return self.samples == 1 and not self.leader.traffic

    @property
    def clear(self) -> bool:
        return self.chance < self.level and (self.is_one_sample or self.size >= PRACTICAL_LEAD)


def _paired_scores(metric: Metric, ours: list[Trace], theirs: list[Trace]) -> tuple[float, float] | None:
    """Each lane's median in one conversation, over the turns in which both have a figure."""
    scores = ((score(metric, a), score(metric, b)) for a, b in zip(ours, theirs, strict=True))
    both = [(a, b) for a, b in scores if a is not None and b is not None]
    if len(both) < 2:
        return both[0] if both else None
    return statistics.median(a for a, _ in both), statistics.median(b for _, b in both)


def _under_load(leader: Cell, rival: Cell, metric: Metric) -> Lead:
    """Requests under load do not pair up. A queue's swings outlast a batch, so the test is stricter."""
    low, high = (rival, leader) if metric.largest_first else (leader, rival)
    first, second = low.steady_values(metric), high.steady_values(metric)
    fewest, smaller, larger = min(len(first), len(second)), low.value(metric), high.value(metric)
    chance = chance_of_rise(first, second, queued=True) if fewest > 1 else 0.5
    ratio = Ratio(larger / smaller) if smaller and larger else None
    return Lead(leader, rival, metric, chance, SIGNIFICANCE / 10, ratio, fewest, leader.tally.finished)


def lead_in(pairs: Sequence[tuple[float, float]], leader: Cell, rival: Cell, metric: Metric) -> Lead:
    """Each pair is the leader's figure and the rival's in one sample."""
    ordered = [(ours, theirs) if metric.largest_first else (theirs, ours) for ours, theirs in pairs]
    chance, ratio = paired_lead(ordered)
    # Either lane might have led, so each way has half of the chance of a false winner.
    return Lead(leader, rival, metric, chance, SIGNIFICANCE / 2, ratio, len(pairs), len(pairs))


def lead_over(leader: Cell, rival: Cell, metric: Metric, chances: int = 1) -> Lead:
    """A race's rounds are paired, so that what slowed both lanes at once cancels out.

    `chances` is how many such leads were looked for, any of which might have been luck.
    """
    if leader.traffic:
        return _under_load(leader, rival, metric)
    conversations = list(zip(leader.by_conversation(), rival.by_conversation(), strict=True))
    pairs = list(filter(None, (_paired_scores(metric, ours, theirs) for ours, theirs in conversations)))
    lead = lead_in(pairs, leader, rival, metric)
    if len(conversations) > 1 or not pairs:
        return lead._replace(samples=len(conversations), level=lead.level / chances)
    high, low = pairs[0] if metric.largest_first else reversed(pairs[0])
    return lead._replace(chance=0 if high > low else 0.5, ratio=Ratio(high / low) if low else None)


def closest(leads: Iterable[Lead]) -> Lead:
    """The leader must beat every rival, which is what keeps a large field from yielding a lucky winner."""
    return min(leads, key=lambda lead: (lead.clear, lead.size))
