"""Sets one lane's cell in one run against the same in another, and judges each figure."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from ....common.text import counted
from ...figures.cell import Cell
from ...figures.definitions import COST_PER_1K, FAILURE_RATE, FIGURES, PASS_RATE, RATES, THROUGHPUT
from ...figures.figure import Figure, summing_up
from ...figures.sample import Sample
from ...figures.significance import (
    PRACTICAL_LEAD,
    SIGNIFICANCE,
    binomial_tail,
    chance_of_rise,
    chance_of_share,
    chance_of_tail,
    chance_of_wins,
    more_to_settle,
)
from ...metrics.definitions import METRICS
from ...metrics.metric import Metric, Priority
from ...metrics.statistics import Share
from ...runs.base import BaseRun
from .cases import SharedCase, changed, checked_in_both, pass_rate, passes_in_common
from .changes import Change, LaneChanges, Movement
from .gates import rounds_needed

# About the error of one timestamp.
_RESOLUTION_MS = 1.0
_TAILS_SHOWN = ("ttft_ms", "first_audible_ms", "total_ms")
_TOTAL = METRICS["total_ms"]


class Levels(NamedTuple):
    """What the chance of a change must be under, for it to count."""

    usual: float = SIGNIFICANCE / 2
    gate: float = SIGNIFICANCE
    """For a change that a gate looks for."""


def compared_value(figure: Figure, cell: Cell) -> float | None:
    """A tail leaves out failures, which have a test of their own."""
    if figure.metric and not cell.values(figure.metric):
        return None
    if figure.metric and figure.is_tail:
        return Sample(cell.values(figure.metric), 0, figure.better == "higher").statistic(figure.statistic)
    return figure.of(cell)


def can_fail_more(old: Cell, new: Cell) -> bool:
    """Whether the two have failures enough to show anything, had they all fallen in the second."""
    before, after = old.tally, new.tally
    worst = Share(min(before.failures + after.failures, after.finished), after.finished)
    return chance_of_share(Share(0, before.finished), worst) < SIGNIFICANCE


class Pair:
    def __init__(
        self,
        old: Cell,
        new: Cell,
        gated: Collection[Figure] = (),
        levels: Levels = Levels(),  # noqa: B008
        cases: Iterable[SharedCase] = (),
    ) -> None:
        self._cells, self._gated, self._levels = (old, new), gated, levels
        self._cases = list(cases)
        self._queued = new.traffic is not None

    def lane_changes(self, second_run: BaseRun) -> LaneChanges:
        (old, new), usual, deciding = self._cells, list(FIGURES.values()), second_run.metric
        tails = (summing_up(METRICS[field], "p95") for field in (*_TAILS_SHOWN, deciding.field))
        figures = {*(each for each in usual if each.compared), *tails, *self._gated}

        def place(figure: Figure) -> tuple[int, bool, str]:
            family = FIGURES[figure.metric.field] if figure.metric else figure
            return usual.index(family), figure is not family, figure.statistic

        changes = (self.change_in(figure, deciding) for figure in sorted(figures, key=place))
        return LaneChanges(
            lane=new.lane,
            name=second_run.names[new.lane],
            step=new.label,
            level=new.at.level or new.at.length,
            requests=(old.tally.finished, new.tally.finished),
            failures=(old.tally.failures, new.tally.failures),
            fails_more=self.change_in(FAILURE_RATE, deciding).finding == "worse",
            changes={each.figure.key: each for each in changes if (each.before, each.after) != (None, None)},
            unjudged=new.no_verdicts / max(new.tally.checked + new.no_verdicts, 1),
            cases=changed(self._cases),
        )

    def _judged(self, change: Change, chance: float | None, samples: int, trial: str) -> Change:
        """`chance` is that of the change as it was seen, or None if it cannot be told."""
        if change.change is None or chance is None:
            return change
        figure, way = change.figure, "worse" if change.worsening > 0 else "better"
        direction: Movement = "changed" if figure.better == "neither" else way
        # A tail's test is strict enough for both directions. Any gate also watches the failures.
        level = self._levels.usual * (2 if figure.is_tail else 1)
        if direction != "better" and (figure in self._gated or (figure is FAILURE_RATE and self._gated)):
            level = self._levels.gate
        if change.change and chance < level:
            return replace(change, finding=direction)
        more = more_to_settle(samples, chance, level)
        to_decide = f"about {counted(more, f'more {trial}')}" if more else f"more {trial}s"
        return replace(change, finding="within noise", to_decide=to_decide)

    def change_in(self, figure: Figure, deciding: Metric) -> Change:
        if figure is PASS_RATE:
            return self._pass_rate()
        (old, new), metric = self._cells, figure.metric
        before, after = compared_value(figure, old), compared_value(figure, new)
        usual = not metric or metric.priority == Priority.HIGH or figure is COST_PER_1K
        main = (usual and not self._repeats_first_token(metric)) or metric is deciding
        estimated = figure.is_estimated(old), figure.is_estimated(new)
        change = Change(figure, before, after, estimated=estimated, main=main)
        chance = None if before is None or after is None else self._chance(figure, before, after)
        return self._judged(change, chance, new.tally.finished, new.trial)

    def _repeats_first_token(self, metric: Metric | None) -> bool:
        """Without reasoning, the first answer is the first token."""
        first_token, first_answer = FIGURES["ttft_ms"], FIGURES["first_answer_ms"]
        alike = (compared_value(first_token, c) == compared_value(first_answer, c) for c in self._cells)
        return metric is first_answer.metric and all(alike)

    def _chance(self, figure: Figure, before: float, after: float) -> float | None:
        metric, (low, high) = figure.metric, sorted((before, after))
        lower, higher = self._cells if after > before else reversed(self._cells)
        fewest = min(len(cell.values(metric)) if metric else cell.tally.finished for cell in self._cells)
        if fewest < rounds_needed(figure):
            return None
        if figure.share:
            return chance_of_share(figure.share(lower), figure.share(higher))
        if high <= low * PRACTICAL_LEAD:
            return 1
        if not metric:
            return self._chance_of_throughput(lower, higher) if figure in RATES else None
        if metric.unit == "ms" and not metric.averaged and high - low < _RESOLUTION_MS:
            return 1
        chance = chance_of_rise(lower.steady_values(metric), higher.steady_values(metric), self._queued)
        if not figure.is_tail:
            return chance
        # Either test may find it, so each must be surer. A tail that has doubled is seldom luck.
        tail = chance_of_tail(lower.values(metric), higher.values(metric), metric.largest_first, self._queued)
        return min(4 * chance, tail if high >= 2 * low else 4 * tail)

    def _chance_of_throughput(self, lower: Cell, higher: Cell) -> float:
        # Of so many of the answers falling in the second span of time.
        span = higher.flow.seconds / (lower.flow.seconds + higher.flow.seconds)
        chance = binomial_tail(higher.tally.answered, lower.tally.answered + higher.tally.answered, span)
        quicker, slower = higher.steady_values(_TOTAL), lower.steady_values(_TOTAL)
        # With a fixed number open, throughput follows from how long each request takes (Little's law).
        if lower.flow.step.shape.by != "rate" and min(len(quicker), len(slower)) >= rounds_needed(THROUGHPUT):
            return min(chance, chance_of_rise(quicker, slower, queued=True))
        return chance

    def _pass_rate(self) -> Change:
        """Taken on the cases that both runs have, so that adding a hard case is no regression."""
        if cases := self._cases:
            sides = [t for case in cases for t in case.before], [t for case in cases for t in case.after]
            before, after = map(pass_rate, sides)
            old, new = (Share(sum(map(sum, turns)), sum(map(len, turns))) for turns in sides)
        else:
            # A load test keeps no turns, and a prompt that was reworded is known only by its number.
            old, new = passes_in_common(*self._cells)
            before, after = (share.rate if share.of else None for share in (old, new))
        change = Change(PASS_RATE, before, after)
        if len(cases) < 2:
            chance = chance_of_share(*sorted((old, new), key=lambda share: share.rate))
            change = self._judged(change, chance, new.of, self._cells[1].trial)
        else:
            gaps = [-gain if change.worsening > 0 else gain for case in cases for gain in case.gains]
            change = self._judged(change, chance_of_wins(gaps), len(gaps), "case")
        # In a race, a few cases that broke may be chance, but are not to be waved away as noise.
        is_open = change.finding == "within noise" and before != after and not self._queued
        # Nor is it a gain to pass other cases, which may be easier.
        is_open |= change.finding == "better" and not (cases or checked_in_both(*self._cells))
        return replace(change, finding="undecided") if is_open else change
