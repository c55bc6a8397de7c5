"""A tie or a trade-off in words, and what would settle it."""

import math

from ....common.text import counted
from ...figures.definitions import FAILURE_RATE, figure_for
from ...figures.significance import PRACTICAL_LEAD, more_to_settle
from ...metrics.statistics import Share
from ..decision import Decision
from ..gaps import Gap
from ..lead import Lead
from ..standings import level_of_gap
from .finding import Finding, Name, Words, series
from .margins import basis, both_figures, right_or_valid

_WIDE = 1.5
"""Lanes this far apart are not close, however few samples show it."""


def _scores(gap: Gap) -> str:
    """The rival's right answers against the lane's, or the lane's failures against the rival's."""
    first, second = gap.ours, gap.theirs
    if gap.trouble == "wrong":
        first, second = (Share(each.of - each.count, each.of) for each in (second, first))
    shown = f"{first.count:,}" if first.of == second.of else first
    return f"{shown} against {second}, which could be chance."


def _more_for(gap: Gap, decision: Decision) -> str:
    level = level_of_gap(gap.trouble, decision.outcome == "trade-off", len(decision.standings))
    on_cases = gap.trouble == "wrong" and len(gap.lane.tally.checked_by_case) > 1
    more = more_to_settle(gap.samples, gap.chance, level)
    return counted(more, f"more {'case' if on_cases else gap.lane.trial}") if more else ""


def trade_off(decision: Decision, advantage: Words) -> Finding:
    """`advantage` follows the leader's name, as " is 1.8× faster" does."""
    gap = decision.gap
    assert gap
    rival = Name(gap.rival.lane)
    if gap.trouble == "wrong":
        doubt = rival, f" may be {right_or_valid(gap.lane)} more often"
        limit = f"pass_rate>={math.floor(round(100 - 100 * gap.ours.rate, 6))}%"
    else:
        doubt = f"may {'be silent' if gap.trouble == 'silent' else 'fail'} more often than ", rival
        limit = f"failure_rate<={math.ceil(round(100 * (FAILURE_RATE.of(gap.lane) or 0), 6))}%"
    advice = f"If that is good enough, add --require '{limit}'."
    if more := _more_for(gap, decision):
        advice = f"To settle it, race about {more}, or accept it with --require '{limit}'."
    return Finding("verdict", (Name(gap.lane.lane), advantage, ", but ", doubt), ": ", _scores(gap), advice)


def _what_would_part_them(decision: Decision) -> str:
    lead, trial = decision.lead, decision.level[0].trial
    more = lead and lead.size >= PRACTICAL_LEAD and more_to_settle(lead.samples, lead.chance, lead.level)
    settle = "If the gap in {} is real, about {} would settle it.".format
    if lead and more:
        return settle(lead.metric.label, counted(more, f"more {trial}"))
    if (gap := decision.gap) and (needed := _more_for(gap, decision)):
        return settle(f"{right_or_valid(gap.lane)} answers" if gap.trouble == "wrong" else "failures", needed)
    if lead and lead.ratio:
        is_bounded = 1 / PRACTICAL_LEAD < lead.ratio.low <= lead.ratio.high < PRACTICAL_LEAD
        # A sure lead that is too small to count would stay so, however many more were run.
        if is_bounded or lead.chance < lead.level:
            gap = "Any gap" if is_bounded else "The gap"
            return f"{gap} is under 3%, so choose by another --metric, or add a --require."
    return f"To part them, try more --{trial}s, or add a --require."


def undecided(decision: Decision, claim: Words, link: str, figures: Words) -> Finding:
    """`figures` say how the lanes that are level stand."""
    grounds: Words = figures, "."
    if (gap := decision.gap) and gap.trouble == "wrong":
        grounds = grounds, " ", Name(gap.rival.lane), f" was {right_or_valid(gap.lane)} more often, "
    elif gap:
        did = "was silent" if gap.trouble == "silent" else "failed"
        grounds = grounds, " ", Name(gap.lane.lane), f" {did} more often, "
    grounds = grounds, _scores(gap) if gap else ""
    return Finding("verdict", claim, link, grounds, _what_would_part_them(decision))


def tie(decision: Decision, lead: Lead) -> Finding:
    first, *_, last = (figure_for(lead.metric).stated(cell) for cell in decision.level)
    both = f"from {first} to {last}" if len(decision.level) > 2 else both_figures(lead)
    figures = f"{lead.metric.label} {f'{first} each' if first == last else both}{basis(lead)}"
    is_close = lead.is_one_sample or (lead.paired > 1 and not (lead.ratio and lead.size >= _WIDE))
    claim = "Too close to call" if is_close else f"Too few {lead.leader.trial}s to choose"
    names = series([Name(cell.lane) for cell in decision.level], 8)
    return undecided(decision, (claim, " between ", names), ": ", figures)
