"""How far one lane is ahead of another on a metric, and whether that is more than noise."""

import statistics
from typing import NamedTuple

from ...common.text import counted
from ..metrics.metric import Metric
from ..metrics.statistics import Ratio, mean_interval, paired_ratio
from ..metrics.trace import Trace
from .standings import Standing, score

# Over several rounds, a smaller lead than this is no reason to choose.
PRACTICAL_LEAD = 1.03
_IN_TIMES_FROM = 1.5


def in_words(ratio: float) -> str:
    if ratio >= _IN_TIMES_FROM:
        return f"{ratio:.1f}×"
    return "less than 1%" if 1 < ratio < 1.01 else f"{ratio - 1:z.0%}"


class Lead(NamedTuple):
    leader: Standing
    rival: Standing
    metric: Metric
    rounds: int
    """The rounds, or conversations, in which both lanes have a figure."""
    ratio: Ratio | None
    """None where a figure is zero, or the rounds are too few."""
    clear: bool

    @property
    def size(self) -> float:
        return self.ratio.value if self.ratio else float("inf")

    @property
    def interval(self) -> str:
        """The ratio's interval in brackets, as a factor or as a percentage to match the lead."""
        if not (ratio := self.ratio) or self.is_one_sample:
            return ""
        if ratio.value >= _IN_TIMES_FROM:
            low, high = f"{ratio.low:.1f}", f"{ratio.high:.1f}"
            return "" if low == high else f" ({low} to {high}×)"
        return f" ({ratio.low - 1:z.0%} to {ratio.high - 1:z.0%})"

    @property
    def figures(self) -> str:
        return " against ".join(each.shown(self.metric, with_unit=True) for each in (self.leader, self.rival))

    @property
    def is_one_sample(self) -> bool:
        return len(self.leader.conversations) == 1

    @property
    def basis(self) -> str:
        """The end of a sentence, which says how many rounds counted."""
        if self.is_one_sample:
            return ", in one sample"
        count = len(self.leader.conversations)
        every = counted(count, "round" if count == len(self.leader.traces) else "conversation")
        return f" over {every}" if self.rounds == count else f" over {self.rounds} of {every}"


def _paired_scores(metric: Metric, ours: list[Trace], theirs: list[Trace]) -> tuple[float, float] | None:
    """Each lane's median in one conversation, over the turns in which both have a figure."""
    scores = ((score(metric, a), score(metric, b)) for a, b in zip(ours, theirs, strict=True))
    both = [(a, b) for a, b in scores if a is not None and b is not None]
    return (statistics.median(a for a, _ in both), statistics.median(b for _, b in both)) if both else None


def lead_over(leader: Standing, rival: Standing, metric: Metric) -> Lead:
    """Rounds are paired, so that what slowed both lanes at once cancels out."""
    conversations = list(zip(leader.conversations, rival.conversations, strict=True))
    scores = filter(None, (_paired_scores(metric, ours, theirs) for ours, theirs in conversations))
    # The first of each pair is the larger when the leader is ahead.
    pairs = [(a, b) if metric.largest_first else (b, a) for a, b in scores]
    if len(conversations) == 1 and pairs:
        high, low = pairs[0]
        ratio, clear = Ratio(high / low, 0, float("inf")) if low else None, high > low
    elif ratio := paired_ratio(pairs):
        clear = ratio.low > 1 and ratio.value >= PRACTICAL_LEAD
    else:
        # A zero has no ratio, so the differences decide.
        always_zero = all(high > low == 0 for high, low in pairs)
        clear = len(pairs) > 1 and (always_zero or mean_interval([high - low for high, low in pairs])[1] > 0)
    return Lead(leader, rival, metric, len(pairs), ratio, clear)


def closest_lead(leader: Standing, rivals: list[Standing], metric: Metric) -> Lead:
    """The leader must beat every rival, which is what keeps a large field from yielding a lucky winner."""
    leads = (lead_over(leader, rival, metric) for rival in rivals)
    return min(leads, key=lambda lead: (lead.clear, lead.size))
