"""How each lane slows as the prompt grows, and where the lead changes hands."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from ....common.text import figure_with_unit, listed
from ...figures.cell import Cell
from ...figures.definitions import CURVES
from ...figures.figure import Figure
from ...figures.significance import PRACTICAL_LEAD
from ...plan.workload import length_label
from ..decision import Decision, Outcome
from .finding import Finding, Kind, Name, spaced

_NO_WINNER: dict[Outcome, str] = {
    "tie": "No lane has a clear lead at {} tokens.",
    "trade-off": "At {} tokens the leader was wrong or failed more often, which could be chance.",
    "none": "No lane qualifies at {} tokens.",
}


def _labels(lengths: Sequence[int | None]) -> str:
    return listed([length_label(each or 0) for each in lengths], most=len(lengths))


def _leads(decisions: Sequence[Decision], what: str) -> Finding:
    won, outcomes = [d for d in decisions if d.winner is not None], {each.outcome for each in decisions}
    rest = " ".join(
        sentence.format(_labels([each.at.length for each in decisions if each.outcome == outcome]))
        for outcome, sentence in _NO_WINNER.items()
        if outcome in outcomes
    )
    if outcomes == {"none"}:
        return Finding("verdict", "No lane qualifies at any length")
    if not won:
        finding = Finding("verdict", f"No lane has a clear lead on {what} at any length")
        return finding if outcomes == {"tie"} else finding.adding([rest])
    groups = groupby(won, key=lambda each: each.standings[0].lane)
    spans = [(Name(lane), [each.at.length for each in group]) for lane, group in groups]
    if len(spans) == 1:
        is_alone = all(len(each.fit) == 1 and each.out for each in won)
        (name, lengths), leads = spans[0], " alone qualifies at " if is_alone else f" leads on {what} at "
        if len(won) > 1 and not rest:
            tried = f"the prompts had {_labels(lengths)} tokens."
            return Finding("verdict", (name, leads, "every length"), ": ", tried)
        return Finding("verdict", (name, leads, f"{_labels(lengths)} tokens"), ". " if rest else ".", rest)
    changes = [f"between {_labels([a[-1], b[0]])} tokens" for (_, a), (_, b) in pairwise(spans)]
    each_lead = spaced(((name, f" leads at {_labels(lengths)}") for name, lengths in spans), ", and ")
    claim = f"The lead on {what} changes hands {', and '.join(changes)}"
    return Finding("verdict", claim, ": ", spaced([(each_lead, "."), rest]))


def lead_by_length(decisions: Sequence[Decision], outcome: Outcome, what: str) -> Finding:
    finding, first = _leads(decisions, what), decisions[0]
    if any(each.outcome == "first" for each in decisions):
        if outcome == "first":
            return finding._replace(claim=(finding.claim, ", in one sample each"))
        claim, advice = "No winner, in one sample at each length", "Add --rounds 5 to settle it."
        came = [
            (Name(lane), f" came first at {_labels([d.at.length for d in decisions if d.winner == lane])}")
            for lane in dict.fromkeys(each.winner for each in decisions)
            if lane is not None
        ]
        grounds = spaced(came, ", and "), f" tokens, on {what}."
        return Finding("verdict", claim, ": ", grounds, advice)
    ties = [each for each in decisions if each.outcome == "tie"]
    if ties and outcome == "tie":
        more = f"more --{ties[0].level[0].trial}s"
        if all(each.level and each.level[0].lane == ties[0].level[0].lane for each in decisions):
            ahead = Name(first.level[0].lane), f" was ahead at every length, but it takes {more} to be sure."
            return finding._replace(advice=ahead)
        return finding._replace(advice=f"To part them, try {more}, or add a --require.")
    return finding


def slowing(lane: int, cells: Sequence[Cell], kind: Kind = "detail") -> Finding:
    """One lane, from the shortest length that it answered to the longest."""
    first_token, _, speed = CURVES
    answered = [cell for cell in cells if cell.tally.answered and first_token.of(cell) is not None]
    if not answered:
        return Finding(kind, (Name(lane), " has no result at any length"))
    ends = answered[:1] + answered[1:][-1:]

    def change(figure: Figure) -> str:
        before, after = (figure.of(cell) or 0 for cell in (ends[0], ends[-1]))
        shown = [figure_with_unit(value, figure.unit) for value in (before, after)]
        if shown[0] == shown[1] or max(before, after) < min(before, after) * PRACTICAL_LEAD:
            return f"{'is' if len(ends) == 1 else 'stays near'} {shown[0]}"
        return f"{'rises' if after > before else 'falls'} from {shown[0]} to {shown[1]}"

    span = " to ".join(_labels([cell.at.length]) for cell in ends)
    opening = f"{'From' if len(ends) > 1 else 'At'} {span} tokens, the first token of "
    claim = (opening, Name(lane), f" {change(first_token)}")
    missing = [cell.at.length for cell in cells if cell not in answered]
    rest = f"It has no result at {_labels(missing)}." if missing else ""
    if all(speed.of(cell) for cell in ends):
        return Finding(kind, claim, ", ", f"and its speed {change(speed)}.", rest)
    return Finding(kind, claim, advice=rest)
