"""Who won and by how much, in one sentence that claims no more than the rounds can support."""

from typing import NamedTuple

from ...common.text import counted
from ..metrics.definitions import METRICS
from ..metrics.metric import Metric
from ..metrics.statistics import Ratio, paired_ratio
from ..runs.race_run import RaceRun
from .caveats import length_ratio
from .standings import Standing, counted_rounds, rank, score

# Over several rounds, a smaller lead than this is no reason to choose.
PRACTICAL_LEAD = 1.03
_IN_TIMES_FROM = 1.5


class Verdict(NamedTuple):
    winner: int | None
    sentence: str


def judge(run: RaceRun, metric: Metric | None = None, names: list[str] | None = None) -> Verdict:
    metric = metric or METRICS[run.header.metric]
    if not run.timed_rounds:
        return Verdict(None, "No winner: the race ended while warming up.")
    standings, names = rank(counted_rounds(run), metric), names or run.names
    placed = [standing for standing in standings if standing.place]
    if not placed:
        if any(trace.can_win for standing in standings for trace in standing.traces):
            return Verdict(None, f"No winner: no lane has a figure for {metric.label}.")
        return Verdict(None, "No winner: no lane finished with an answer.")
    leader, *rivals = placed
    name = names[leader.lane]
    if not rivals:
        shown = leader.shown(metric, with_unit=True)
        if len(standings) == 1:
            return Verdict(leader.lane, f"{name} ran alone, with {metric.label} {shown}.")
        return Verdict(
            leader.lane, f"{name} wins as the only lane to finish with a figure for {metric.label}: {shown}."
        )
    if len(leader.traces) == 1:
        return _one_round(leader, rivals[0], metric, names)
    return _several_rounds(leader, rivals, metric, names)


def _lead(ratio: float, metric: Metric) -> str:
    better = metric.comparative
    if ratio >= _IN_TIMES_FROM:
        return f"{ratio:.1f}× {better}"
    return f"{ratio - 1:.0%} {better}" if ratio >= 1.01 else f"less than 1% {better}"


def _interval(ratio: Ratio) -> str:
    """A lead's confidence interval, as a factor or as a percentage to match the lead."""
    if ratio.value >= _IN_TIMES_FROM:
        return f"{ratio.low:.1f} to {ratio.high:.1f}×"
    return f"{ratio.low - 1:z.0%} to {ratio.high - 1:z.0%}"


def _by_brevity(leader: Standing, rival: Standing, metric: Metric) -> str:
    """A sentence for when the leader wrote much less, since such a lead is no sign of speed."""
    ratio = length_ratio(metric, [leader, rival])
    shorter = ratio and (leader.characters or 0) < (rival.characters or 0)
    return f" It wrote {ratio:.1f}× less." if shorter else ""


def _one_round(leader: Standing, second: Standing, metric: Metric, names: list[str]) -> Verdict:
    name, rival = names[leader.lane], names[second.lane]
    if leader.place == second.place:
        return Verdict(
            None, f"{name} and {rival} tie on {metric.label}, at {leader.shown(metric, with_unit=True)}."
        )
    low, high = sorted(standing.value(metric) or 0 for standing in (leader, second))
    lead = _lead(high / low, metric) + " than" if low else "ahead of"
    sentence = f"{name} wins on {metric.label}, {lead} {rival}, in one sample."
    return Verdict(leader.lane, sentence + _by_brevity(leader, second, metric))


def _advantage(leader: Standing, rival: Standing, metric: Metric) -> Ratio | None:
    """The leader's advantage. Rounds are paired, so that what slowed both lanes at once cancels out."""
    scores = [(score(metric, a), score(metric, b)) for a, b in zip(leader.traces, rival.traces, strict=True)]
    return paired_ratio([(a, b) if metric.largest_first else (b, a) for a, b in scores if a and b])


def _several_rounds(leader: Standing, rivals: list[Standing], metric: Metric, names: list[str]) -> Verdict:
    name, rounds = names[leader.lane], counted(len(leader.traces), "round")
    leads: list[tuple[Ratio, Standing]] = []
    for rival in rivals:
        ratio = _advantage(leader, rival, metric)
        if ratio is None:
            return Verdict(
                None, f"Too close to call: {name} and {names[rival.lane]} have too few rounds to compare."
            )
        leads.append((ratio, rival))
    # The leader must beat every rival, which is what keeps a large field from yielding a lucky winner.
    doubtful = [lead for lead in leads if lead[0].low <= 1 or lead[0].value < PRACTICAL_LEAD]
    ratio, closest = min(doubtful or leads, key=lambda lead: lead[0].value)
    rival, interval = names[closest.lane], _interval(ratio)
    if doubtful:
        by = f"{ratio.value:.1f}×" if ratio.value >= _IN_TIMES_FROM else f"{ratio.value - 1:z.0%}"
        return Verdict(
            None,
            f"Too close to call on {metric.label}: {name} leads {rival} by {by} ({interval}) over {rounds}.",
        )
    if leader.failures > min(other.failures for other in rivals):
        return Verdict(
            None, f"No winner: {name} leads on {metric.label}, but failed {leader.failures} of {rounds}."
        )
    lead = _lead(ratio.value, metric)
    sentence = f"{name} wins on {metric.label}, {lead} than {rival} ({interval}) over {rounds}."
    return Verdict(leader.lane, sentence + _by_brevity(leader, closest, metric))
