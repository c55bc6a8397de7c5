"""A tie or a trade-off in words, and what would settle it."""

import math

from ....common.text import counted
from ...figures.definitions import FAILURE_RATE, figure_for
from ...figures.significance import PRACTICAL_LEAD, more_to_settle
from ...metrics.statistics import Share
from ..decision import Decision
from ..gaps import Gap
from ..standings import level_of_gap
from .finding import Finding, Name, Words, series
from .margins import at_step, basis, both_figures, factor


def right_or_valid(gap: Gap) -> str:
    return "right" if gap.lane.tally.expected else "valid"


def against(first: Share, second: Share) -> str:
    return f"{first.count:,} against {second}" if first.of == second.of else f"{first} against {second}"


def _scores(gap: Gap) -> str:
    """The rival's right answers against the lane's, or the lane's failures against the rival's."""
    if gap.trouble != "wrong":
        return against(gap.ours, gap.theirs)
    return against(*(Share(each.of - each.count, each.of) for each in (gap.theirs, gap.ours)))


def _more_for(gap: Gap, decision: Decision) -> str:
    level = level_of_gap(gap.trouble, decision.outcome == "trade-off", len(decision.standings))
    on_cases = gap.trouble == "wrong" and len(gap.lane.tally.checked_by_case) > 1
    more = more_to_settle(gap.samples, gap.chance, level)
    return counted(more, f"more {'case' if on_cases else gap.lane.trial}") if more else ""


def trade_off(decision: Decision, advantage: Words) -> Finding:
    """`advantage` follows the leader's name, as " is 1.8× faster" does."""
    gap = decision.gap
    assert gap
    if gap.trouble == "wrong":
        doubt = Name(gap.rival.lane), f" may be {right_or_valid(gap)} more often"
        limit = f"pass_rate>={math.floor(round(100 - 100 * gap.ours.rate, 6))}%"
    else:
        doubt = (
            f"may {'be silent' if gap.trouble == 'silent' else 'fail'} more often than ",
            Name(gap.rival.lane),
        )
        limit = f"failure_rate<={math.ceil(round(100 * (FAILURE_RATE.of(gap.lane) or 0), 6))}%"
    advice = f"If that is good enough, add --require '{limit}'."
    if more := _more_for(gap, decision):
        advice = f"To settle it, race about {more}, or accept it with --require '{limit}'."
    claim = Name(gap.lane.lane), advantage, ", but ", doubt
    return Finding("verdict", claim, ": ", f"{_scores(gap)}, which could be chance.", advice)


def trade_off_on_metric(decision: Decision) -> Finding:
    lead = decision.lead
    assert lead
    by = f"{factor(lead.size)} " if lead.ratio else ""
    return trade_off(decision, f" is {by}{lead.metric.comparative}{at_step(lead.leader)}")


def _what_would_part_them(decision: Decision) -> str:
    lead, more = decision.lead, None
    if lead and lead.size >= PRACTICAL_LEAD:
        more = more_to_settle(lead.samples, lead.chance, lead.level)
    if lead and more:
        return f"If the gap is real, about {counted(more, f'more {lead.leader.trial}')} would settle it."
    if decision.gap and (cases := _more_for(decision.gap, decision)):
        return f"If the gap is real, about {cases} would settle it."
    if lead and lead.ratio and 1 / PRACTICAL_LEAD < lead.ratio.low <= lead.ratio.high < PRACTICAL_LEAD:
        return "Any gap is under 3%, so choose by another --metric, or add a --require."
    return f"To part them, try more --{decision.level[0].trial}s, or add a --require."


def tie(decision: Decision, figures: Words = "") -> Finding:
    """`figures` say how the lanes that are level stand, where that is not by the metric."""
    names, lead, gap = series([Name(cell.lane) for cell in decision.level], 8), decision.lead, decision.gap
    if lead and lead.paired < 2 and not lead.is_one_sample:
        figures = (
            f"they have too few {lead.leader.trial}s to compare on {lead.metric.label}{at_step(lead.leader)}"
        )
    elif lead:
        shown = [figure_for(lead.metric).stated(cell) for cell in (lead.leader, lead.rival)]
        both = f"{shown[0]} each" if shown[0] == shown[1] else both_figures(lead)
        if len(decision.level) > 2:
            last = figure_for(lead.metric).stated(decision.level[-1])
            both = f"{last} each" if last == shown[0] else f"from {shown[0]} to {last}"
        figures = f"{lead.metric.label} {both}{basis(lead)}"
    grounds: Words = figures, "."
    if gap:
        did = Name(gap.lane.lane), f" {'was silent' if gap.trouble == 'silent' else 'failed'} more often"
        did = (
            (Name(gap.rival.lane), f" was {right_or_valid(gap)} more often")
            if gap.trouble == "wrong"
            else did
        )
        grounds = grounds, " ", did, f", {_scores(gap)}, which could be chance."
    return Finding(
        "verdict", ("Too close to call between ", names), ": ", grounds, _what_would_part_them(decision)
    )
