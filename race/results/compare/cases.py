"""One lane's cases in two races. Only turns that both checked count, so other checks are no change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from ...figures.cell import Cell
from ...metrics.statistics import Share
from ...runs.base import BaseRun
from ...runs.race_run import RaceRun, Round
from ..case_grid import reasons
from .changes import CaseChange

Passes = list[list[bool]]
"""For each turn, whether it passed each time that it was asked."""


class SharedCase(NamedTuple):
    name: str
    """Its id, or its number in the second run."""
    before: Passes
    after: Passes
    reason: str
    """Why it does not pass in the second run."""

    @property
    def gains(self) -> Iterator[int]:
        """Each asking in the second run, set against the same asking in the first."""
        earlier, later = (map(sum, zip(*turns, strict=False)) for turns in (self.before, self.after))
        return (new - old for old, new in zip(earlier, later, strict=False))


def pass_rate(turns: Iterable[list[bool]]) -> float:
    """Each turn weighs the same, however often a run asked it."""
    rates = [Fraction(sum(each), len(each)) for each in turns]
    return float(sum(rates) / len(rates))


def _checked(run: BaseRun, cell: Cell) -> dict[object, dict[int, list[Round]]]:
    """By case and turn. Numbers shift as cases are added, so a case with no id goes by its question."""
    identities: dict[str, object] = {}
    found: dict[object, dict[int, list[Round]]] = defaultdict(lambda: defaultdict(list))
    for round_ in run.counted_rounds if isinstance(run, RaceRun) else ():
        case, question = round_.question.case, round_.question
        if case not in identities:
            identities[case] = repr((question.asked.messages, question.settings)) if case.isdigit() else case
        if cell.at.length in (None, round_.length) and round_.traces[cell.lane].passed is not None:
            found[identities[case]][question.turn].append(round_)
    return found


def shared_cases(before: BaseRun, old: Cell, after: BaseRun, new: Cell) -> Iterator[SharedCase]:
    def passes(turns: Iterable[list[Round]], lane: int) -> Passes:
        return [[bool(each.traces[lane].passed) for each in rounds] for rounds in turns]

    checked_before = _checked(before, old)
    for identity, turns in _checked(after, new).items():
        if later := {turn: rounds for turn, rounds in turns.items() if turn in checked_before[identity]}:
            rounds = [each for asked in later.values() for each in asked]
            traces = (each.traces[new.lane] for each in rounds)
            reason = next((why for trace in traces if not trace.passed for why in reasons(trace)), "")
            earlier = passes((checked_before[identity][turn] for turn in later), old.lane)
            yield SharedCase(rounds[0].question.case, earlier, passes(later.values(), new.lane), reason)


def changed(cases: Iterable[SharedCase]) -> list[CaseChange]:
    """Those that got worse, then those that got better."""
    found = [CaseChange(c.name, pass_rate(c.before), pass_rate(c.after), c.reason) for c in cases]
    worse = [each for each in found if each.after < each.before]
    return worse + [replace(each, reason="") for each in found if each.after > each.before]


def checked_in_both(old: Cell, new: Cell) -> set[str]:
    return old.tally.checked_by_case.keys() & new.tally.checked_by_case.keys()


def passes_in_common(old: Cell, new: Cell) -> Iterator[Share]:
    """Each cell's, on the cases of the same name that both checked, or on all if there are none."""
    for tally in (old.tally, new.tally):
        cases = checked_in_both(old, new) or tally.checked_by_case
        yield Share.pooled(Share(tally.passed_by_case[each], tally.checked_by_case[each]) for each in cases)
