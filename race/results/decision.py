"""Who won, by how much, and who is out. It is data only: `findings/` puts it into words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Literal, NamedTuple

from ..figures.capacity import Capacity
from ..figures.cell import At, Cell
from ..figures.requirements import Requirement
from ..figures.significance import SIGNIFICANCE
from ..metrics.definitions import METRICS, NOTABLY_LONGER
from ..metrics.metric import Metric
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun
from .gaps import Entrant, Gap, Trouble, gap_behind
from .lead import Lead, closest, lead_in, lead_over
from .replacing import fitness_of, has_incumbent
from .standings import Standing, faults_of, rank, sort_key, troubles_compared

Outcome = Literal["first", "pick", "trade-off", "tie", "none"]
"""A lane came first in one sample, or is the one to choose. Or there is no winner: the leader may be wrong or
fail more often, nothing separates the lanes beyond chance, or no lane qualifies or has a figure."""

_WON = ("first", "pick")
_WITHIN = 0.02 + 1e-9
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
    level: list[Cell] = field(default_factory=list)
    """The leader, and each lane that it does not clearly lead."""
    lead: Lead | None = None
    """Over the closest rival or, in a trade-off, over the other side of it."""
    gap: Gap | None = None
    """What a trade-off weighs against the lead, or what the first two lanes of a tie differ in."""
    brevity: Brevity | None = None
    capacities: list[Capacity] = field(default_factory=list)
    """Each lane's, if they decide."""

    @property
    def winner(self) -> int | None:
        return self.standings[0].lane if self.outcome in _WON else None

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
    if not wrote_less(leader, longer):
        return None
    return Brevity(longer, closest(lead_over(quickest, other, _SAME_LENGTH) for other in others))


def _weighed(
    leader: Entrant, rivals: Sequence[Entrant], beaten: set[Cell], troubles: Sequence[Trouble]
) -> tuple[Outcome, list[Cell], Gap | None]:
    """The outcome among the lanes that are not out, those left in the running, and any gap to be weighed."""
    level = [leader, *(each for each in rivals if each.cell not in beaten)]

    def widest(lanes: Sequence[Entrant], others: Sequence[Entrant]) -> Gap | None:
        """From a lane among `others` that did notably better than all of `lanes`."""
        found: list[Gap] = []
        for trouble, other in product(troubles, others):
            gaps = [gap for lane in lanes if (gap := gap_behind(lane, other, trouble)) and gap.size > _WITHIN]
            found += gaps[:1] if len(gaps) == len(lanes) else []
        return max(found, key=lambda gap: gap.size, default=None)

    cells = [each.cell for each in level]
    if gap := widest(level, [each for each in rivals if each.cell in beaten]):
        return "trade-off", cells, gap
    if len(level) == 1:
        return "pick", cells, None
    return "tie", cells, widest(level[:1], level[1:2]) or widest(level[1:2], level[:1])


def _with_silence_behind(standings: list[Standing], rival: Cell) -> list[Standing]:
    """A median hides a few silent replies, and no caller would put the lane that gave them first."""
    silences = rival.tally.flaws["silent"]
    if standings[0].cell.tally.flaws["silent"] <= silences:
        return standings
    placed = sorted((s for s in standings if s.place), key=lambda s: s.cell.tally.flaws["silent"] > silences)
    moved = [each._replace(place=place, doubt="trade-off") for place, each in enumerate(placed, 1)]
    return moved + standings[len(placed) :]


def by_metric(
    cells: Sequence[Cell], metric: Metric, require: Sequence[Requirement], chances: int = 1
) -> Decision:
    at, standings = cells[0].at, rank(cells, metric, require)
    fit = [each for each in standings if not each.faults.total]
    placed = [each.cell for each in fit if each.place]
    if not placed or (len(placed) == 1 and unmeasured(fit, metric)):
        return Decision(at, metric, standings, "none")
    challengers = [cell for cell in placed if has_incumbent(cells) and not cell.is_incumbent]
    if any(fitness_of(cell, require) == "unmarked" for cell in challengers):
        return Decision(at, metric, [each._replace(doubt="none") for each in standings], "none")
    leader, *rivals = placed
    won: Outcome = "first" if len(set(leader.conversations)) == 1 else "pick"
    if not rivals:
        return Decision(at, metric, standings, won, [leader])
    leads = {rival: lead_over(leader, rival, metric, chances) for rival in rivals}
    beaten = {rival for rival, lead in leads.items() if lead.clear}
    field = [Entrant([cell]) for cell in placed]
    outcome, level, gap = _weighed(field[0], field[1:], beaten, troubles_compared(cells, require))
    if outcome == "tie" or outcome == "trade-off":
        lead = leads[gap.rival if gap and outcome == "trade-off" else level[1]]
        standings = [each._replace(doubt=outcome) if each.cell in level else each for each in standings]
        if gap and outcome == "trade-off":
            standings = _with_silence_behind(standings, gap.rival)
        return Decision(at, metric, standings, outcome, level, lead, gap)
    lead = closest(leads.values())
    brevity = _brevity(lead, placed) if metric is _TOTAL else None
    return Decision(at, metric, standings, won, level, lead, brevity=brevity)


def _by_capacity(run: LoadRun, length: int | None) -> Decision:
    """A lane leads another that fell short, beyond chance, at a level that it holds."""
    capacities = [run.capacity(lane, length) for lane in range(len(run.names))]

    def outholds(lane: int, rival: int) -> bool:
        chance = capacities[lane].chance_of_lead(capacities[rival])
        return chance is not None and chance < SIGNIFICANCE

    ranked = sorted((each for each in capacities if each.held), key=lambda each: -each.level)
    field = [Entrant(each.cells_held) for each in ranked]
    faults = faults_of(field, run.requirements, lambda lane, rival: outholds(lane.lane, rival.lane))
    fit = [each for each in field if not faults[each.cell].total]
    levels = [capacities[each.cell.lane].level for each in fit]
    places = {each.cell: 1 + levels.index(level) for each, level in zip(fit, levels, strict=True)}
    in_order = sorted(faults, key=lambda cell: faults[cell].total)
    standings = [Standing(cell, places.get(cell), faults[cell]) for cell in in_order]
    if not fit:
        return Decision(At(length), run.metric, standings, "none", capacities=capacities)
    leader = fit[0].cell
    beaten = {each.cell for each in fit if outholds(leader.lane, each.cell.lane)}
    # Each lane's failure rate stands beside its capacity, so a small gap in them is not weighed.
    troubles: list[Trouble] = ["wrong"] if "wrong" in troubles_compared([], run.requirements) else []
    outcome, level, gap = _weighed(fit[0], fit[1:], beaten, troubles)
    # A lane that holds no step may have missed its first by bad luck, unless it never answered.
    firsts = (each.above.cell for each in capacities if each.above and not each.held)
    unlucky = [cell for cell in firsts if cell.tally.answered and not outholds(leader.lane, cell.lane)]
    outcome = "tie" if unlucky and outcome == "pick" else outcome
    return Decision(At(length), run.metric, standings, outcome, level + unlucky, None, gap, None, capacities)


def by_step(run: LoadRun, length: int | None) -> Iterator[Decision]:
    """From the heaviest, for each step that is sound and has every lane at one level."""
    steps = (run.cells_in(step) for step in run.steps if step.length == length and len(set(step.levels)) == 1)
    sound = [cells for cells in steps if all(cell.is_sound for cell in cells)]
    sound.sort(key=lambda cells: cells[0].at.level or 0, reverse=True)
    return (by_metric(cells, run.metric, run.requirements) for cells in sound)


def _under_load(run: LoadRun, length: int | None) -> Decision:
    """Without limits, the heaviest step decides."""
    if run.limits:
        return _by_capacity(run, length)
    return next(by_step(run, length), Decision(At(length), run.metric, [], "none"))


def decide(run: RaceRun | LoadRun, metric: Metric | None = None) -> list[Decision]:
    """One for each length that was begun, or just one. In a race, `metric` replaces the run's own."""
    if isinstance(run, LoadRun):
        return [_under_load(run, length) for length in dict.fromkeys(step.length for step in run.steps)]
    by_length = [cells for length in run.header.workload.lengths if (cells := run.cells_at(length))]
    groups, metric = by_length or list(filter(None, [run.cells_at()])), metric or run.metric
    decisions = [by_metric(cells, metric, run.requirements) for cells in groups]
    if len({each.winner for each in decisions}) < 2:
        return decisions
    # A lead at only some lengths had as many chances to be luck.
    return [by_metric(cells, metric, run.requirements, chances=len(groups)) for cells in groups]


def _leads_across_lengths(decisions: Sequence[Decision]) -> bool:
    """Where each length was raced once, the lengths are the samples."""
    metric, (leader, *rivals) = decisions[0].metric, decisions[0].placed
    values = [{s.lane: s.cell.value(metric) or 0 for s in each.placed} for each in decisions]
    return all(
        lead_in([(at[leader.lane], at[rival.lane]) for at in values], leader.cell, rival.cell, metric).clear
        for rival in rivals
        if all(rival.lane in at for at in values)
    )


def outcome_of(run: RaceRun | LoadRun, decisions: Sequence[Decision]) -> Outcome:
    """Of the whole run. A lane wins a sweep only by winning at every length."""
    outcomes, winners = {each.outcome for each in decisions}, {each.winner for each in decisions}
    begun = len(decisions) == max(len(run.header.workload.lengths), 1)
    if not begun or outcomes == {"none"} or (isinstance(run, RaceRun) and not run.timed_rounds):
        return "none"
    if len(decisions) == 1:
        return decisions[0].outcome
    if len(winners) == 1 and None not in winners:
        return "pick" if outcomes == {"pick"} else "first" if _leads_across_lengths(decisions) else "tie"
    if "trade-off" in outcomes or len({each.winner for each in decisions if each.outcome == "pick"}) > 1:
        return "trade-off"
    return "none" if "none" in outcomes else "tie"


def winner_of(outcome: Outcome, decisions: Sequence[Decision]) -> int | None:
    return decisions[0].winner if outcome in _WON else None
