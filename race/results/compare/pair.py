"""Sets one lane's cell in one run against the same in another, and judges each figure."""

import statistics
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...figures.cell import Cell
from ...figures.definitions import COST_PER_1K, FIGURES, PASS_RATE, THROUGHPUT, TOKEN_THROUGHPUT
from ...figures.figure import Figure, summing_up
from ...figures.sample import Sample
from ...figures.significance import (
    PRACTICAL_LEAD,
    SIGNIFICANCE,
    chance_of_counts,
    chance_of_shares,
    chance_of_shift,
    chance_of_tail,
    could_be_chance,
)
from ...metrics.definitions import METRICS
from ...metrics.metric import Metric, Priority
from ..case_grid import reasons
from .changes import CaseChange, Change, LaneChanges, Movement
from .gates import rounds_needed

# About the error of one timestamp.
_RESOLUTION_MS = 1.0
_TAILS_SHOWN = ("ttft_ms", "first_audible_ms", "total_ms")
_TOTAL = METRICS["total_ms"]


class CasePasses(NamedTuple):
    case: str
    passes: list[bool]
    reasons: list[str]


def case_passes(cell: Cell, identities: Mapping[str, object]) -> dict[object, CasePasses]:
    """How each checked case went, by what identifies it from one run to another."""
    found: dict[object, CasePasses] = {}
    for case, trace in zip(cell.cases, cell.traces, strict=True):
        if trace.passed is not None:
            each = found.setdefault(identities[case], CasePasses(case, [], []))
            each.passes.append(trace.passed)
            each.reasons.extend([] if trace.passed else reasons(trace))
    return found


def compared_value(figure: Figure, cell: Cell) -> float | None:
    """A tail leaves out failures, which have a test of their own."""
    if figure.metric and not cell.values(figure.metric):
        return None
    if figure.metric and figure.is_tail:
        return Sample.of(figure.metric, cell.values(figure.metric), 0).statistic(figure.statistic)
    return figure.of(cell)


def _direction(figure: Figure, before: float, after: float) -> Movement:
    if figure.better == "neither":
        return "changed"
    return "better" if (after > before) == (figure.better == "higher") else "worse"


class Pair:
    def __init__(
        self, old: Cell, new: Cell, steps: int = 1, identities: Iterable[Mapping[str, object]] = ({}, {})
    ) -> None:
        """`steps` is how many of the lane's cells are compared. Each is a new chance of a false alarm."""
        self._cells, self._significance = (old, new), SIGNIFICANCE / steps
        self._old_cases, self._new_cases = map(case_passes, self._cells, identities)
        self._queued = new.traffic is not None

    def lane_changes(self, name: str, deciding: Metric, gated: Iterable[Figure]) -> LaneChanges:
        (old, new), usual = self._cells, list(FIGURES.values())
        tails = (summing_up(METRICS[field], "p95") for field in (*_TAILS_SHOWN, deciding.field))
        figures = {*(each for each in usual if each.compared), *tails, *gated}

        def place(figure: Figure) -> tuple[int, bool, str]:
            family = FIGURES[figure.metric.field] if figure.metric else figure
            return usual.index(family), figure is not family, figure.statistic

        changes = (self.change_in(figure, deciding) for figure in sorted(figures, key=place))
        return LaneChanges(
            lane=new.lane,
            name=name,
            step=new.label,
            level=new.at.level or new.at.length,
            requests=(old.tally.finished, new.tally.finished),
            failures=(old.tally.failures, new.tally.failures),
            fails_more=self._fails_more(),
            changes={each.figure.key: each for each in changes if (each.before, each.after) != (None, None)},
            cases=self._cases(),
        )

    def _fails_more(self) -> bool:
        old, new = (cell.tally for cell in self._cells)
        if new.failures * old.finished <= old.failures * new.finished:
            return False
        # Among a load test's many requests, equal runs seldom fail exactly as often.
        return not self._queued or self._shares_differ(old.failures, old.finished, new.failures, new.finished)

    def _shares_differ(self, *counts: int) -> bool:
        return chance_of_shares(*counts) < self._significance

    def change_in(self, figure: Figure, deciding: Metric) -> Change:
        if figure is PASS_RATE:
            return self._pass_rate()
        (old, new), metric = self._cells, figure.metric
        before, after = compared_value(figure, old), compared_value(figure, new)
        finding: Movement = "undecided"
        if (
            before is not None
            and after is not None
            and (real := self._is_real(figure, before, after)) is not None
        ):
            finding = _direction(figure, before, after) if real else "within noise"
        usual = not metric or metric.priority == Priority.HIGH or figure is COST_PER_1K
        return Change(
            figure=figure,
            before=before,
            after=after,
            finding=finding,
            estimated=(figure.is_estimated(old), figure.is_estimated(new)),
            main=(usual and not self._repeats_first_token(metric)) or metric is deciding,
        )

    def _repeats_first_token(self, metric: Metric | None) -> bool:
        """Without reasoning, the first answer is the first token."""
        first_token, first_answer = FIGURES["ttft_ms"], FIGURES["first_answer_ms"]
        alike = (
            compared_value(first_token, cell) == compared_value(first_answer, cell) for cell in self._cells
        )
        return metric is first_answer.metric and all(alike)

    def _is_real(self, figure: Figure, before: float, after: float) -> bool | None:
        """Whether the change is beyond noise. None if that cannot be told."""
        (old, new), metric, (low, high) = self._cells, figure.metric, sorted((before, after))
        if min(len(c.values(metric)) if metric else c.tally.finished for c in self._cells) < rounds_needed(
            figure
        ):
            return None
        if figure.counts:
            return self._shares_differ(*figure.counts(old), *figure.counts(new))
        if high <= low * PRACTICAL_LEAD:
            return False
        if not metric:
            return self._throughput_differs() if figure in (THROUGHPUT, TOKEN_THROUGHPUT) else None
        if metric.unit == "ms" and not metric.averaged and high - low < _RESOLUTION_MS:
            return False
        first, second = old.values(metric), new.values(metric)
        chance = chance_of_shift(first, second, self._queued)
        if figure.is_tail:
            # Either test may find it, so each must be surer. A tail that has doubled is seldom luck.
            tail = chance_of_tail(first, second, metric.largest_first, self._queued)
            chance = min(2 * chance, tail / 2 if high >= 2 * low else 2 * tail)
        return chance < self._significance

    def _throughput_differs(self) -> bool:
        (old, new), times = self._cells, [cell.values(_TOTAL) for cell in self._cells]
        chance = chance_of_counts(old.tally.answered, old.flow.seconds, new.tally.answered, new.flow.seconds)
        # With a fixed number open, throughput follows from how long each request takes (Little's law).
        if new.flow.step.shape.by != "rate" and min(map(len, times)) >= rounds_needed(THROUGHPUT):
            chance = min(chance, chance_of_shift(times[0], times[1], queued=True))
        return chance < self._significance

    def _pass_rate(self) -> Change:
        """Taken on the cases that both runs have, so that adding a hard case is no regression."""
        common = self._old_cases.keys() & self._new_cases.keys()
        counts: list[tuple[int, int]] = []
        for cell, cases in zip(self._cells, (self._old_cases, self._new_cases), strict=True):
            passes = [passed for key in common for passed in cases[key].passes]
            counts.append((sum(passes), len(passes)) if passes else (cell.tally.passed, cell.tally.checked))
        before, after = (passed / checked if checked else None for passed, checked in counts)
        finding: Movement = "undecided"
        if before is not None and after is not None:
            worse = [case.after < case.before for case in self._cases()]
            by_case = len(common) > 1
            if before == after:
                finding = "within noise"
            elif (
                not could_be_chance(sum(worse), worse.count(False))
                if by_case
                else self._shares_differ(*counts[0], *counts[1])
            ):
                finding = _direction(PASS_RATE, before, after)
            elif self._queued:
                # In a race, a few cases that broke may be chance, but are not to be waved away as noise.
                finding = "within noise"
        return Change(figure=PASS_RATE, before=before, after=after, finding=finding)

    def _cases(self) -> list[CaseChange]:
        found = []
        for key, (name, passes, why) in self._new_cases.items():
            if old := self._old_cases.get(key):
                before, after = statistics.fmean(old.passes), statistics.fmean(passes)
                reason = why[0] if why and after < before else ""
                if before != after:
                    found.append(CaseChange(case=name, before=before, after=after, reason=reason))
        return sorted(found, key=lambda case: case.after > case.before)
