"""Who won, by how much, and who is out. It is data only: `findings/` puts it into words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..figures.capacity import Capacity
from ..figures.cell import At, Cell
from ..figures.requirements import Requirement
from ..metrics.definitions import METRICS, NOTABLY_LONGER
from ..metrics.metric import Metric
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun
from .lead import Lead, closest_lead, lead_over
from .standings import Faults, Standing, faults_of, rank, sort_key

Outcome = Literal["clear", "only", "close", "unreliable", "unmeasured", "unqualified", "unanswered"]
"""A lane leads every other, or is the only one left. Or there is no winner: the lead could be noise, the
leader fails more often, a lane lacks the figure, no lane qualifies, or none answered often enough."""

_TOTAL, _SAME_LENGTH = METRICS["total_ms"], METRICS["same_length_ms"]


class Brevity(NamedTuple):
    """A lead on total time that a shorter answer made, which is then no sign of speed."""

    longer: Cell
    at_same_length: Lead


@dataclass(frozen=True)
class Decision:
    """The lanes under one condition or, by capacity, at one length."""

    at: At
    metric: Metric
    standings: list[Standing]
    """Best first. By capacity, each lane that holds a step is here with the highest one."""
    outcome: Outcome
    lead: Lead | None = None
    """Over the closest rival."""
    brevity: Brevity | None = None
    capacities: list[Capacity] = field(default_factory=list)
    """Each lane's, if they decide."""

    @property
    def winner(self) -> int | None:
        return self.standings[0].lane if self.outcome in ("clear", "only") else None

    @property
    def lanes(self) -> list[int]:
        """Best first. A lane that holds no step comes before one that is out."""
        idle = [lane for lane, each in enumerate(self.capacities) if not each.held]
        return [*(each.lane for each in self.fit), *idle, *(each.lane for each in self.out)]

    @property
    def placed(self) -> list[Standing]:
        return [each for each in self.standings if each.place]

    @property
    def fit(self) -> list[Standing]:
        return [each for each in self.standings if not each.faults.total]

    @property
    def out(self) -> list[Standing]:
        return [each for each in self.standings if each.faults.total]


def wrote_less(lane: Cell, other: Cell, by: float = NOTABLY_LONGER) -> bool:
    return 0 < (lane.answer_length or 0) * by < (other.answer_length or 0)


def unmeasured(standings: Sequence[Standing], metric: Metric) -> list[Standing]:
    """An undefined figure is no failure, so these lanes have not been beaten."""
    return [each for each in standings if not (each.cell.tally.all_failed or each.cell.values(metric))]


def _brevity(lead: Lead, cells: list[Cell]) -> Brevity | None:
    leader = lead.leader
    quickest, *others = sorted(cells, key=lambda cell: sort_key(_SAME_LENGTH, cell.value(_SAME_LENGTH)))
    longer = max(cells, key=lambda cell: cell.answer_length or 0) if leader.traffic else lead.rival
    if not leader.traffic and wrote_less(leader, quickest, by=1):
        return Brevity(quickest, lead_over(quickest, leader, _SAME_LENGTH))
    return (
        Brevity(longer, closest_lead(quickest, others, _SAME_LENGTH)) if wrote_less(leader, longer) else None
    )


def _unchecked_failures(cell: Cell) -> int:
    """The failures that have not already counted against its pass rate."""
    return cell.tally.failures - cell.tally.checked_failures


def by_metric(cells: Sequence[Cell], metric: Metric, require: Sequence[Requirement] = ()) -> Decision:
    at, standings = cells[0].at, rank(cells, metric, require)
    fit = [each for each in standings if not each.faults.total]
    placed = [each.cell for each in fit if each.place]
    if not placed:
        if any(cell.tally.answered for cell in cells) and not any(each.cell.tally.answered for each in fit):
            return Decision(at, metric, standings, "unqualified")
        return Decision(at, metric, standings, "unmeasured" if unmeasured(fit, metric) else "unanswered")
    # Under load, a lane with no median must be seen to have failed.
    leader, *rivals = [each.cell for each in fit] if placed[0].traffic else placed
    if not rivals:
        return Decision(at, metric, standings, "unmeasured" if unmeasured(fit, metric) else "only")
    lead = closest_lead(leader, rivals, metric)
    if not lead.clear:
        return Decision(at, metric, standings, "close", lead)
    if not leader.traffic and _unchecked_failures(leader) > min(map(_unchecked_failures, rivals)):
        return Decision(at, metric, standings, "unreliable", lead)
    brevity = _brevity(lead, [leader, *rivals]) if metric is _TOTAL else None
    return Decision(at, metric, standings, "clear", lead, brevity)


def _by_capacity(run: LoadRun, length: int | None) -> Decision:
    """A lane wins if every other that qualifies was seen to fall short at a level that it holds."""
    capacities = [run.capacity(lane, length) for lane in range(len(run.names))]
    held = [each.held for each in capacities if each.held]
    faults: dict[Cell, Faults] = dict(zip(held, faults_of(held, run.requirements), strict=True))
    levels = {cell: capacities[cell.lane].level for cell in held}
    fit = [cell for cell in held if not faults[cell].total]
    standings = [
        Standing(
            cell,
            1 + sum(levels[other] > levels[cell] for other in fit) if cell in fit else None,
            faults[cell],
        )
        for cell in sorted(held, key=lambda cell: (faults[cell].total, -levels[cell]))
    ]
    outcome: Outcome = "unqualified"
    if fit:
        best = standings[0].cell
        rivals = (
            each for each in capacities if each.held is not best and (each.held in fit or not each.held)
        )
        outcome = "clear" if all(each.falls_short_of(levels[best]) for each in rivals) else "close"
    return Decision(At(length), run.metric, standings, outcome, capacities=capacities)


def _under_load(run: LoadRun, length: int | None) -> Decision:
    """Without limits, the heaviest step decides that is sound and has every lane at one level."""
    if run.limits:
        return _by_capacity(run, length)
    steps = (run.cells_in(step) for step in run.steps if step.length == length and len(set(step.levels)) == 1)
    sound = [cells for cells in steps if all(cell.is_sound for cell in cells)]
    if not sound:
        return Decision(At(length), run.metric, [], "unanswered")
    return by_metric(max(sound, key=lambda cells: cells[0].at.level or 0), run.metric, run.requirements)


def decide(run: RaceRun | LoadRun, metric: Metric | None = None) -> list[Decision]:
    """One for each length that was begun, or just one. In a race, `metric` replaces the run's own."""
    if isinstance(run, LoadRun):
        return [_under_load(run, length) for length in dict.fromkeys(step.length for step in run.steps)]
    by_length = [cells for length in run.header.workload.lengths if (cells := run.cells_at(length))]
    groups = by_length or filter(None, [run.cells_at()])
    return [by_metric(cells, metric or run.metric, run.requirements) for cells in groups]


def winner_of(run: RaceRun | LoadRun, decisions: Sequence[Decision]) -> int | None:
    """The lane that wins at every length."""
    begun = len(decisions) == len(run.lengths) if isinstance(run, LoadRun) else run.timed_rounds
    winners = {each.winner for each in decisions}
    return winners.pop() if begun and len(winners) == 1 else None
