"""How each lane slows as the prompt grows, and where the lead changes hands."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from ....common.text import figure_with_unit, listed
from ...figures.cell import Cell
from ...figures.definitions import CURVES
from ...figures.figure import Figure
from ...figures.significance import PRACTICAL_LEAD
from ...plan.workload import length_label
from ..decision import Decision
from .finding import Finding, Kind, Name, spaced


def _labels(lengths: Sequence[int | None]) -> str:
    return listed([length_label(each or 0) for each in lengths], most=len(lengths))


def lead_by_length(decisions: Sequence[Decision], what: str) -> Finding:
    won = [each for each in decisions if each.winner is not None]
    if not won:
        return Finding("verdict", f"No lane has a clear lead on {what} at any length")
    groups = groupby(won, key=lambda each: each.standings[0].lane)
    spans = [(Name(lane), [each.at.length for each in group]) for lane, group in groups]
    undecided = [each.at.length for each in decisions if each.winner is None]
    rest = f"No lane has a clear lead at {_labels(undecided)} tokens." if undecided else ""
    if len(spans) == 1:
        (name, lengths), leads = spans[0], f" leads on {what} at "
        if len(won) > 1 and not undecided:
            return Finding("verdict", (name, leads, "every length"), ": ", f"{_labels(lengths)} tokens.")
        return Finding("verdict", (name, leads, f"{_labels(lengths)} tokens"), ". " if rest else ".", rest)
    changes = [f"between {_labels([a[-1], b[0]])} tokens" for (_, a), (_, b) in pairwise(spans)]
    each_lead = spaced(((name, f" leads at {_labels(lengths)}") for name, lengths in spans), ", and ")
    claim = f"The lead on {what} changes hands {', and '.join(changes)}"
    return Finding("verdict", claim, ": ", spaced([(each_lead, "."), rest]))


def sweep_doubts(decisions: Sequence[Decision]) -> Iterator[Finding]:
    leaders = {each.placed[0].lane if each.placed else None for each in decisions}
    winners = {each.winner for each in decisions}
    if len(leaders) == 1 and (ahead := leaders.pop()) is not None and None in winners:
        claim = (Name(ahead), " was ahead at every length")
        yield Finding("doubt", claim, ", ", "but it takes more --rounds to be sure.")
    elif winners != {None} and all(each.standings[0].cell.tally.requests == 1 for each in decisions):
        yield Finding("doubt", "Each length was raced once", ": ", "add --rounds 5 to be sure.")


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
