"""The rules by which some lane of a run cannot win, in words."""

from collections.abc import Sequence

from ....common.text import percent
from ...figures.definitions import PASS_RATE
from ...figures.requirements import Requirement
from ..decision import Decision
from ..replacing import bar_of, has_incumbent
from ..standings import Standing

_TROUBLES = {"failed": "fails", "retried": "has to be asked again"}


def _rules_against(lane: Standing, require: Sequence[Requirement], replacing: bool) -> list[str]:
    faults, floors = lane.faults, [each for each in require if each.figure is PASS_RATE]
    if not faults.total:
        return ["fails in half of its requests or more"]
    missed = [*(floors if faults.too_often_wrong and not replacing else ()), *faults.missed]
    rules = [f"misses a limit ({each.in_words})" for each in missed]
    if faults.unreliable:
        rules.append(f"{_TROUBLES[faults.unreliable.trouble]} more often than another, beyond chance")
    if faults.unproven or (faults.too_often_wrong and replacing):
        rules.append(f"is not shown to be as good as the reference {percent(bar_of(require))} of the time")
    elif faults.too_often_wrong and not floors:
        less_often = "is right less often than another, beyond chance, on the cases where the two differ"
        rules.append(less_often if lane.cell.tally.passed else "has no right answer")
    return rules


def bars_in(decisions: Sequence[Decision], require: Sequence[Requirement]) -> str:
    """Empty if every lane may win."""
    lanes = [lane for each in decisions for lane in each.standings]
    replacing = has_incumbent([lane.cell for lane in lanes])
    barred = (lane for lane in lanes if lane.is_out or lane.faults.unproven)
    rules = (rule for lane in barred for rule in _rules_against(lane, require, replacing))
    return "; ".join(f"a lane that {rule}" for rule in dict.fromkeys(rules))
