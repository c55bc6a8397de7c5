"""Lanes in order of one metric, and what keeps any of them from winning."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...common.text import ordinal
from ..figures.cell import Cell
from ..figures.definitions import COST_PER_1K, FIGURES, PASS_RATE, figure_for
from ..figures.figure import Figure
from ..figures.requirements import Requirement
from ..metrics.metric import Metric, Priority
from .findings.finding import Words, spaced
from .status_text import activity, misses

_WITHIN = 0.02 + 1e-9


class Faults(NamedTuple):
    """To win, a lane must be right about as often as the best, and fail no requirement."""

    too_often_wrong: bool = False
    missed: tuple[Requirement, ...] = ()
    """The requirements that it failed, apart from those on its pass rate."""

    @property
    def total(self) -> int:
        return self.too_often_wrong + len(self.missed)


class Standing(NamedTuple):
    cell: Cell
    place: int | None
    faults: Faults

    @property
    def lane(self) -> int:
        return self.cell.lane

    def shown(self, metric: Metric, with_unit: bool = False) -> str:
        """`with_unit` is for a place that has no heading."""
        figure = figure_for(metric)
        per = "/1k" if with_unit and figure is COST_PER_1K and figure.of(self.cell) is not None else ""
        return figure.shown(self.cell, with_unit) + per

    @property
    def placing(self) -> str:
        return ordinal(self.place) if self.place else ""

    @property
    def remarks(self) -> Words:
        """In a race, why it has no place, and how many of its replies were wrong or not whole."""
        tally, last = self.cell.tally, self.cell.traces[-1]
        parts = [misses(len(self.faults.missed))] if self.faults.missed and not tally.all_failed else []
        if tally.requests > 1:
            # With checks, the column of right answers already says out of how many.
            out_of = "" if tally.checked else f"/{tally.requests}"
            parts += [f"{count}{out_of} {flaw}" for flaw, count in tally.flaws.items()]
        else:
            parts = [*parts, *tally.flaws] if last.answered else []
        return spaced(parts, ", ") or ("" if self.place else activity(last, 0))

    @property
    def is_out(self) -> bool:
        return bool(self.faults.total or (self.cell.tally.failures and not self.place))


def sort_key(metric: Metric | Figure, value: float | None) -> float:
    """Lower is better, and having no value is worst."""
    if value is None:
        return math.inf
    return value if metric.better == "lower" else -value


def faults_of(cells: Sequence[Cell], require: Sequence[Requirement]) -> list[Faults]:
    """A limit on the pass rate replaces the comparison with the best."""
    floors = [limit for limit in require if limit.figure is PASS_RATE]
    rates = [PASS_RATE.of(cell) for cell in cells]
    best = max(filter(None, rates), default=0)

    def is_too_low(rate: float | None) -> bool:
        if rate is None:
            return False
        return not all(each.met_by(rate) for each in floors) if floors else not rate or best - rate > _WITHIN

    others = [limit for limit in require if limit not in floors]
    return [
        Faults(is_too_low(rate), tuple(each for each in others if each.status(cell) == "fail"))
        for rate, cell in zip(rates, cells, strict=True)
    ]


def rank(cells: Sequence[Cell], metric: Metric, require: Sequence[Requirement] = ()) -> list[Standing]:
    """The standings, best first. A lane that may win is placed once it has answered; equals share a place."""
    faults = dict(zip(cells, faults_of(cells, require), strict=True))
    keys = {cell: sort_key(metric, cell.value(metric)) for cell in cells}
    fit = [cell for cell in cells if not faults[cell].total]
    placed = [cell for cell in fit if math.isfinite(keys[cell]) and cell.tally.answered]
    # A lane that is still going may already have beaten the time of one that has finished.
    going = [cell for cell in fit if metric.since_t0 and not cell.tally.finished]
    places = {cell: 1 + sum(keys[other] < keys[cell] for other in placed + going) for cell in placed}

    def order(cell: Cell) -> tuple[float, ...]:
        right = PASS_RATE.of(cell) or 0
        return places.get(cell, math.inf), faults[cell].total, -right, cell.tally.failures, keys[cell]

    return [Standing(cell, places.get(cell), faults[cell]) for cell in sorted(cells, key=order)]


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

    def suits(figure: Figure) -> bool:
        if not (metric := figure.metric):
            return any(figure.of(cell) is not None for cell in cells)
        return kind in metric.races or any(metric in cell.tally.notable for cell in cells)

    chosen = figure_for(deciding)
    return [each for each in FIGURES.values() if each is chosen or (each.priority >= least and suits(each))]
