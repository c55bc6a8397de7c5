"""Whether each lane met each of the run's requirements."""

from collections.abc import Sequence
from typing import NamedTuple

from ..figures.cell import Cell
from ..figures.definitions import PASS_RATE
from ..figures.requirements import Requirement, RequirementStatus
from ..runs.base import BaseRun
from .findings.finding import Name, Quoted, Words


class Ruling(NamedTuple):
    requirement: Requirement
    lane: int
    step: str
    status: RequirementStatus
    evidence: str
    """What was measured, and what an undecided limit lacks."""

    @property
    def sentence(self) -> Words:
        limit = Quoted(self.requirement.text + (self.evidence and f" ({self.evidence})"))
        return Name(self.lane), self.step and f" at {self.step}", ": ", limit


def ruling_on(run: BaseRun, cell: Cell, limit: Requirement) -> Ruling:
    status, evidence = limit.status(cell), limit.evidence(cell)
    if cell.limited:
        status, evidence = "undecided", "this machine was the limit"
    elif status == "pass" and run.stopped_short:
        status, evidence = "undecided", f"{evidence}, but the run stopped short"
    elif status == "pass" and limit.figure is PASS_RATE and not limit.met_by(cell.worst_pass_rate):
        status, evidence = "undecided", f"{evidence}, but the judge gave no verdict on {cell.no_verdicts:,}"
    return Ruling(limit, cell.lane, cell.label, status, evidence)


def rulings_of(run: BaseRun, cells: Sequence[Cell]) -> list[Ruling]:
    """The incumbent's answers are the standard, so it has no pass rate to meet."""
    pairs = ((cell, each) for cell in cells for each in run.requirements)
    return [ruling_on(run, c, each) for c, each in pairs if not (c.is_incumbent and each.figure is PASS_RATE)]
