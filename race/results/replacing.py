"""Whether a lane can replace the incumbent, and how often it gives the very same answer."""

import json
from collections.abc import Sequence
from typing import Literal

from ..figures.cell import Cell, passes_by_case
from ..figures.definitions import PASS_RATE
from ..figures.requirements import Requirement
from ..figures.significance import share_interval
from ..metrics.reply import parsed_arguments
from ..metrics.statistics import Share
from ..metrics.trace import Trace

Fitness = Literal["can", "cannot", "too few", "unjudged", "unmarked"]
_USUAL_BAR, _LEEWAY = 0.9, 0.1
_MOST_CASES = 5000


def has_incumbent(cells: Sequence[Cell]) -> bool:
    return any(cell.is_incumbent for cell in cells)


def bar_of(require: Sequence[Requirement]) -> float:
    return max((each.limit for each in require if each.figure is PASS_RATE), default=_USUAL_BAR)


def _fitness(rate: float, interval: tuple[float, float], require: Sequence[Requirement]) -> Fitness:
    floors, bar = [each for each in require if each.figure is PASS_RATE], bar_of(require)
    meets = all(each.met_by(rate) for each in floors) if floors else rate >= bar
    if meets and interval[0] >= round(bar - _LEEWAY, 9):
        return "can"
    return "cannot" if interval[1] < bar else "too few"


def fitness_of(cell: Cell, require: Sequence[Requirement]) -> Fitness:
    rate, interval = PASS_RATE.of(cell), cell.pass_interval()
    # A well-formed answer is not for that reason as good.
    if not (cell.tally.expected and rate is not None and interval):
        return "unmarked"
    fitness = _fitness(rate, interval, require)
    if fitness == "can" and cell.no_verdicts:
        worst = cell.worst_pass_rate
        at_worst = _fitness(worst, share_interval(worst, len({*cell.cases})), require)
        return "can" if at_worst == "can" else "unjudged"
    return fitness


def right_in_both(cell: Cell, incumbent: Cell) -> tuple[Share, Share]:
    """How often each was right, in the turns that were checked in both."""
    marks = ((a.passed, b.passed) for a, b in zip(cell.traces, incumbent.traces, strict=True))
    both = [(ours, theirs) for ours, theirs in marks if ours is not None and theirs is not None]
    return Share(sum(a for a, _ in both), len(both)), Share(sum(b for _, b in both), len(both))


def keeps_up(cell: Cell, incumbent: Cell) -> bool:
    """Whether it is right as often as the incumbent, whatever the bar."""
    if not 0 < (PASS_RATE.of(incumbent) or 0) <= cell.worst_pass_rate:
        return False
    ours, theirs = right_in_both(cell, incumbent)
    return ours.count >= theirs.count


def cases_to_tell(cell: Cell, require: Sequence[Requirement]) -> int | None:
    """About how many cases in all would decide, if its pass rate held."""
    rate, cases = PASS_RATE.of(cell) or 0, len(passes_by_case([cell]))
    counts = range(-(-(cases + 1) // 10) * 10, _MOST_CASES, 10)
    return next((n for n in counts if _fitness(rate, share_interval(rate, n), require) != "too few"), None)


def _plain(trace: Trace) -> tuple[str, list[str]]:
    calls = (json.dumps([name, parsed_arguments(text)], sort_keys=True) for name, text in trace.every_call)
    return "".join(trace.text.casefold().split()), sorted(calls)


def same_answers(cell: Cell, incumbent: Cell) -> Share:
    """Among the rounds that the incumbent answered, apart from letter case and white space."""
    pairs = zip(cell.traces, incumbent.traces, strict=True)
    same = [ours.answered and _plain(ours) == _plain(theirs) for ours, theirs in pairs if theirs.answered]
    return Share(sum(same), len(same))
