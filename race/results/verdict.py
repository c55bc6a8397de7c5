"""Who won on the metric and by how much, in words that claim no more than the rounds can support."""

from typing import NamedTuple

from ...common.text import counted, listed
from ..metrics.definitions import METRICS, NOTABLY_LONGER
from ..metrics.metric import Metric
from .lead import Lead, closest_lead, in_words, lead_over
from .standings import Standing, sort_key

_TOTAL, _SAME_LENGTH = METRICS["total_ms"], METRICS["same_length_ms"]


class Verdict(NamedTuple):
    winner: int | None
    sentence: str
    more: tuple[str, ...] = ()
    """What else someone who is choosing should know."""
    doubts: tuple[str, ...] = ()
    """Those of `more` that weaken the verdict."""


def by_metric(standings: list[Standing], metric: Metric, names: list[str]) -> Verdict:
    placed = [standing for standing in standings if standing.place]
    # An undefined figure is no failure, so such a lane has not been beaten.
    unmeasured = [s for s in standings if s.failures < len(s.traces) and not s.scores(metric)]
    if not placed:
        if unmeasured:
            return Verdict(None, f"No winner: no lane has a figure for {metric.label}.")
        often = " often enough" if any(s.failures < len(s.traces) for s in standings) else ""
        return Verdict(None, f"No winner: no lane finished with an answer{often}.")
    leader, *rivals = placed
    if rivals:
        return _against_rivals(leader, rivals, metric, names)
    name, shown = names[leader.lane], leader.shown(metric, with_unit=True)
    if len(standings) == 1:
        return Verdict(leader.lane, f"{name} ran alone, with {metric.label} {shown}.")
    if unmeasured:
        others = listed([names[each.lane] for each in unmeasured])
        return Verdict(None, f"No winner: {name} has {metric.label} {shown}, and {others} no figure for it.")
    return Verdict(
        leader.lane, f"{name} wins as the only lane to finish with a figure for {metric.label}: {shown}."
    )


def _against_rivals(leader: Standing, rivals: list[Standing], metric: Metric, names: list[str]) -> Verdict:
    lead = closest_lead(leader, rivals, metric)
    name, rival = names[leader.lane], names[lead.rival.lane]
    if not lead.clear:
        return Verdict(None, _too_close(lead, name, rival))
    if leader.unchecked_failures > min(other.unchecked_failures for other in rivals):
        rounds = counted(len(leader.traces), "round")
        return Verdict(
            None, f"No winner: {name} leads on {metric.label}, but failed {leader.failures} of {rounds}."
        )
    if metric is _TOTAL and (sentence := _first_by_brevity(lead, rivals, names)):
        return Verdict(leader.lane, sentence)
    margin = f"{in_words(lead.size)} {metric.comparative} than" if lead.ratio else f"{lead.figures} for"
    sentence = f"{name} wins on {metric.label}, {margin} {rival}{lead.interval}{lead.basis}."
    if metric.favours_short_answers and lead.ratio and wrote_less(leader, lead.rival):
        sentence += f" Its answer was shorter: {_lengths(leader, lead.rival)}."
    return Verdict(leader.lane, sentence)


def _too_close(lead: Lead, name: str, rival: str) -> str:
    metric = lead.metric
    if lead.rounds < 2 and not lead.is_one_sample:
        return f"Too close to call: {name} and {rival} have too few rounds to compare."
    if lead.leader.scores(metric) == lead.rival.scores(metric):
        return f"{name} and {rival} tie on {metric.label}, at {lead.leader.shown(metric, with_unit=True)}."
    by = f"leads {rival} by {in_words(lead.size)}" if lead.ratio else f"has {lead.figures} for {rival}"
    return f"Too close to call on {metric.label}: {name} {by}{lead.interval}{lead.basis}."


def wrote_less(lane: Standing, other: Standing, by: float = NOTABLY_LONGER) -> bool:
    return 0 < (lane.characters or 0) * by < (other.characters or 0)


def _lengths(lane: Standing, other: Standing) -> str:
    return f"{lane.characters:,.0f} characters against {other.characters:,.0f}"


def _first_by_brevity(lead: Lead, rivals: list[Standing], names: list[str]) -> str | None:
    """The verdict on total time when a shorter answer made the lead, which is then no sign of speed."""
    leader = lead.leader
    quickest, *others = sorted([leader, *rivals], key=lambda s: sort_key(_SAME_LENGTH, s.value(_SAME_LENGTH)))
    if wrote_less(leader, quickest, by=1):
        lead, same = lead_over(leader, quickest, _TOTAL), lead_over(quickest, leader, _SAME_LENGTH)
    elif wrote_less(leader, lead.rival):
        same = closest_lead(quickest, others, _SAME_LENGTH)
    else:
        return None
    ahead, behind = names[same.leader.lane], names[same.rival.lane]
    if same.clear and same.size >= 1.01:
        at_same_length = f"{ahead} was {in_words(same.size)} quicker than {behind}{same.interval}"
    else:
        at_same_length = f"{ahead} and {behind} were too close to call"
    partly = "partly " if same.leader is leader and same.clear and same.size >= 1.01 else ""
    cut = sum(trace.capped for trace in leader.traces) * 2 > len(leader.traces)
    cause = "the token cap cut it short" if cut and not lead.rival.traces[-1].capped else "it wrote less"
    return (
        f"{names[leader.lane]} finished first{lead.basis}, {partly}because {cause}: "
        f"{_lengths(leader, lead.rival)} for {names[lead.rival.lane]}. At the same length, {at_same_length}."
    )
