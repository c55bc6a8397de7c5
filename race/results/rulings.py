"""Whether each lane met each of the run's requirements."""

from collections.abc import Sequence
from typing import NamedTuple

from ..figures.cell import Cell
from ..figures.requirements import Requirement, RequirementStatus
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


def rulings_of(cells: Sequence[Cell], require: Sequence[Requirement]) -> list[Ruling]:
    return [
        Ruling(each, cell.lane, cell.label, "undecided", "this machine was the limit")
        if cell.limited
        else Ruling(each, cell.lane, cell.label, each.status(cell), each.evidence(cell))
        for cell in cells
        for each in require
    ]
