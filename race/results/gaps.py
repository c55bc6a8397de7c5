"""How much more often one lane had some trouble than another, and whether that is chance."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from ..figures.cell import Cell, passes_by_case
from ..figures.significance import chance_of_share, chance_of_wins
from ..figures.tally import Tally
from ..metrics.statistics import Share

Trouble = Literal["wrong", "failed", "silent", "retried"]


def _share(trouble: Trouble, tally: Tally) -> Share:
    if trouble == "wrong":
        return Share(tally.checked - tally.passed, tally.checked)
    # A failure that has already lowered the pass rate does not count twice, unless it was a silence.
    failed = tally.failures - tally.checked_failures
    counts = {"failed": failed, "silent": tally.flaws["silent"], "retried": tally.retried}
    return Share(counts[trouble], tally.finished)


class Entrant:
    """A lane, with the cells that it is judged on: one or, by capacity, each step that it holds."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._cells, self.cell = cells, cells[-1]

    def share(self, trouble: Trouble) -> Share:
        return Share.pooled(_share(trouble, cell.tally) for cell in self._cells)

    @cached_property
    def passes(self) -> dict[object, float]:
        return passes_by_case(self._cells)


class Gap(NamedTuple):
    trouble: Trouble
    lane: Cell
    rival: Cell
    ours: Share
    theirs: Share
    chance: float
    """Of the lane doing so much worse than its equal."""
    samples: int

    @property
    def size(self) -> float:
        return self.ours.rate - self.theirs.rate


def gap_behind(lane: Entrant, rival: Entrant, trouble: Trouble) -> Gap | None:
    """None if the lane did no worse. Right answers go by the cases on which the two differ."""
    ours, theirs = lane.share(trouble), rival.share(trouble)
    if not theirs.of or ours.rate <= theirs.rate:
        return None
    if trouble == "wrong" and (cases := lane.passes.keys() & rival.passes.keys()):
        gaps = [rival.passes[case] - lane.passes[case] for case in cases]
        chance, samples = chance_of_wins(gaps), len(cases)
    else:
        chance, samples = chance_of_share(theirs, ours), ours.of
    return Gap(trouble, lane.cell, rival.cell, ours, theirs, chance, samples)
