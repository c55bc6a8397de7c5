"""Lanes in order of one metric, and what keeps any of them from winning."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ...common.text import ordinal
from ..figures.cell import Cell
from ..figures.definitions import COST_PER_1K, COST_PER_RIGHT, FAILURE_RATE, FIGURES, PASS_RATE, figure_for
from ..figures.figure import Figure
from ..figures.requirements import Requirement
from ..figures.significance import SIGNIFICANCE
from ..metrics.metric import Metric, Priority
from .findings.finding import Words, spaced
from .gaps import Entrant, Gap, Trouble, gap_behind
from .lead import lead_over
from .replacing import fitness_of, has_incumbent, keeps_up
from .status_text import activity, misses
from .table import UNDECIDED

_NOT_OF_TASKS = ("tokens_per_s", "gap_p95_ms", "same_length_ms", "first_answer_ms", "cost_per_1k_usd")
Leads = Callable[[Cell, Cell], bool]
"""Whether the first lane is clearly ahead of the second on what decides."""


class Faults(NamedTuple):
    """What puts a lane out: a limit that it fails, or doing worse than another lane beyond chance."""

    too_often_wrong: bool = False
    missed: tuple[Requirement, ...] = ()
    """The requirements that it failed, apart from those on its pass rate."""
    unreliable: Gap | None = None
    unproven: bool = False
    """It is not shown to reach the bar for replacing the incumbent, and nor is it shown to be worse."""

    @property
    def total(self) -> int:
        return self.too_often_wrong + len(self.missed) + bool(self.unreliable) + self.unproven


class Standing(NamedTuple):
    cell: Cell
    place: int | None
    faults: Faults
    doubt: Literal["tie", "trade-off", "none", "unproven"] | None = None
    """Why the verdict does not put it ahead, if it is one of the leaders."""

    @property
    def won(self) -> bool:
        return self.place == 1 and not self.doubt

    @property
    def lane(self) -> int:
        return self.cell.lane

    def shown(self, metric: Metric, with_unit: bool = False) -> str:
        """`with_unit` is for a place that has no heading."""
        figure = figure_for(metric)
        per = "/1k" if with_unit and figure is COST_PER_1K and figure.of(self.cell) is not None else ""
        return figure.shown(self.cell, with_unit) + per

    @property
    def is_undecided(self) -> bool:
        """It is either side of a replacement that is neither shown nor ruled out."""
        return self.doubt == "unproven" or self.faults == Faults(unproven=True)

    @property
    def placing(self) -> str:
        if self.is_undecided:
            return UNDECIDED
        return "tie" if self.doubt == "tie" else ordinal(self.place) if self.place else ""

    @property
    def remarks(self) -> Words:
        """In a race, why it has no place, and how many of its replies were wrong or not whole."""
        tally, last = self.cell.tally, self.cell.traces[-1]
        parts = [misses(len(self.faults.missed))] if self.faults.missed and not tally.all_failed else []
        parts += ["the reference"] if self.cell.is_incumbent else []
        if tally.requests > 1:
            # With checks, the column of right answers already says out of how many.
            out_of = "" if tally.checked else f"/{tally.requests}"
            parts += [f"{count}{out_of} {flaw}" for flaw, count in tally.flaws.items()]
            if (gap := self.faults.unreliable) and gap.trouble == "retried":
                parts.append(f"{tally.retried}{out_of} retried")
        else:
            parts = [*parts, *tally.flaws] if last.answered else []
        return spaced(parts, ", ") or ("" if self.place or last.answered else activity(last, 0))

    @property
    def is_out(self) -> bool:
        is_short = self.faults.total or (self.cell.tally.failures and not self.place)
        return bool(is_short) and not self.is_undecided


def sort_key(metric: Metric | Figure, value: float | None) -> float:
    """Lower is better, and having no value is worst."""
    return math.inf if value is None else value if metric.better == "lower" else -value


def troubles_compared(cells: Sequence[Cell], require: Sequence[Requirement]) -> list[Trouble]:
    """A limit, or the bar for replacing a lane, says what is good enough, and so replaces a comparison."""
    limited = {each.figure for each in require} | ({PASS_RATE} if has_incumbent(cells) else set())
    figures: dict[Trouble, Figure] = {"wrong": PASS_RATE, "failed": FAILURE_RATE}
    troubles: list[Trouble] = [trouble for trouble, figure in figures.items() if figure not in limited]
    return [*troubles, "silent"] if len(troubles) == len(figures) else troubles


def level_of_gap(trouble: Trouble, leads: bool, lanes: int) -> float:
    """What a gap's chance must be under, for a lane to be out. Each rival is one more chance to be unlucky.

    A leader's wrong answers can matter in one direction only. Any other gap can fall either way, and shares
    the chance of a false winner with the metric.
    """
    return SIGNIFICANCE / (1 if leads and trouble == "wrong" else 6) / max(lanes - 1, 1)


def _sure_gap(lane: Entrant, field: Sequence[Entrant], trouble: Trouble, leads: Leads) -> Gap | None:
    for rival in sorted(field, key=lambda each: each.share(trouble).rate):
        gap = gap_behind(lane, rival, trouble)
        if not gap or gap.chance >= level_of_gap(trouble, True, len(field)):
            continue
        is_ahead = leads(lane.cell, rival.cell)
        # A retry costs only time, so it does not undo a clear lead.
        is_excused = is_ahead and trouble == "retried"
        if gap.chance < level_of_gap(trouble, is_ahead, len(field)) and not is_excused:
            return gap
    return None


def faults_of(field: Sequence[Entrant], require: Sequence[Requirement], leads: Leads) -> dict[Cell, Faults]:
    floors, cells = [limit for limit in require if limit.figure is PASS_RATE], [lane.cell for lane in field]

    def is_too_often_wrong(lane: Entrant) -> bool:
        if (rate := PASS_RATE.of(lane.cell)) is None:
            return False
        if floors and (rate or lane.cell.tally.requests > 1):
            return not all(each.met_by(rate) for each in floors)
        return not rate or _sure_gap(lane, field, "wrong", leads) is not None

    def missed(cell: Cell) -> tuple[Requirement, ...]:
        return tuple(each for each in require if each not in floors and each.status(cell) == "fail")

    def own_faults(lane: Entrant) -> Faults:
        cell, incumbent = lane.cell, next((each for each in cells if each.is_incumbent), None)
        if not incumbent:
            return Faults(is_too_often_wrong(lane), missed(cell))
        fitness = "can" if cell is incumbent else fitness_of(cell, require)
        is_worse = fitness == "cannot" and not keeps_up(cell, incumbent)
        return Faults(is_worse, missed(cell), unproven=not (is_worse or fitness in ("can", "unmarked")))

    faults = {lane.cell: own_faults(lane) for lane in field}
    for trouble in ("failed", "retried") if "failed" in troubles_compared(cells, require) else ():
        left = [lane for lane in field if not faults[lane.cell].total]
        rivals = [lane for lane in left if lane.cell.tally.answered]
        for lane in left:
            if lane.share(trouble).count and (gap := _sure_gap(lane, rivals, trouble, leads)):
                faults[lane.cell] = Faults(unreliable=gap)
    return faults


def rank(cells: Sequence[Cell], metric: Metric, require: Sequence[Requirement] = ()) -> list[Standing]:
    """The standings, best first. A lane that may win is placed once it has answered; equals share a place."""
    field = [Entrant([cell]) for cell in cells]
    faults = faults_of(field, require, lambda lane, rival: lead_over(lane, rival, metric).clear)
    keys = {cell: sort_key(metric, cell.value(metric)) for cell in cells}
    fit = [cell for cell in cells if not faults[cell].total]
    placed = [cell for cell in fit if math.isfinite(keys[cell]) and cell.tally.answered]
    # A lane that is still going may already have beaten the time of one that has finished.
    going = [cell for cell in fit if metric.since_t0 and not cell.tally.finished]
    places = {cell: 1 + sum(keys[other] < keys[cell] for other in placed + going) for cell in placed}

    def order(cell: Cell) -> tuple[float, ...]:
        right = PASS_RATE.of(cell) or 0
        return places.get(cell, math.inf), faults[cell].total, -right, cell.tally.failures, keys[cell]

    first, *rest = (Standing(cell, places.get(cell), faults[cell]) for cell in sorted(cells, key=order))
    # An incumbent that is left alone only for want of proof has beaten nobody.
    if placed == [first.cell] and first.cell.is_incumbent and any(each.is_undecided for each in rest):
        first = first._replace(doubt="unproven")
    return [first, *rest]


def best_lanes(standings: Sequence[Standing], figure: Figure) -> set[int]:
    """The lanes with the best value, among those that may win. Empty if all are equal, or none is better."""
    fit = (each.cell for each in standings if not (each.faults.total or each.cell.tally.all_failed))
    keys = {cell.lane: sort_key(figure, value) for cell in fit if (value := figure.number(cell)) is not None}
    if len(set(keys.values())) < 2 or figure.better == "neither":
        return set()
    return {lane for lane, key in keys.items() if key == min(keys.values())}


def shown_figures(cells: Sequence[Cell], deciding: Metric, least: Priority = Priority.LOW) -> list[Figure]:
    """A race's columns: the deciding figure, and those of at least this priority that suit the race."""
    kind = "speech" if deciding.of_speech or any(cell.tally.speaks for cell in cells) else "text"
    # A task that went wrong was paid for too, and the pace of its last step says little.
    unsuited = _NOT_OF_TASKS if any(cell.tally.tasks for cell in cells) else (COST_PER_RIGHT.key,)

    def suits(figure: Figure) -> bool:
        if not (metric := figure.metric):
            return any(figure.of(cell) is not None for cell in cells)
        return kind in metric.races or any(metric in cell.tally.notable for cell in cells)

    others = {f for f in FIGURES.values() if f.priority >= least and f.key not in unsuited and suits(f)}
    return [each for each in FIGURES.values() if each is figure_for(deciding) or each in others]
