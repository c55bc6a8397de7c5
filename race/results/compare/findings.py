"""Sets one lane's step in one run against the same in another, and judges each figure."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from ...metrics.definitions import COST_PER_1K, METRICS, PASS_RATE, POOLED
from ...metrics.metric import Metric, Priority
from ...metrics.statistics import could_be_chance
from ..lead import PRACTICAL_LEAD
from .changes import CaseChange, Change, Finding, LaneChanges
from .gates import MIN_ROUNDS, MIN_TAIL_ROUNDS, Figure
from .noise import SIGNIFICANCE, chance_of_counts, chance_of_shares, chance_of_shift, chance_of_tail
from .sides import STEP_FIGURES, Side

# About the error of one timestamp.
_RESOLUTION_MS = 1.0
_TAILS_SHOWN = ("ttft_ms", "first_audible_ms", "total_ms")


def _direction(before: float, after: float, higher_is_better: bool) -> Finding:
    return "better" if (after > before) == higher_is_better else "worse"


@dataclass(frozen=True)
class Pair:
    old: Side
    new: Side
    steps: int
    """How many steps of this lane are compared. Each is a new chance of a false alarm."""
    at_a_rate: bool

    @property
    def _significance(self) -> float:
        return SIGNIFICANCE / self.steps

    def lane_changes(
        self, name: str, level: float | None, deciding: str, gated: Iterable[Figure]
    ) -> LaneChanges:
        old, new, changes = self.old, self.new, {}
        tails = {Figure(field, 95) for field in (*_TAILS_SHOWN, deciding)} | set(gated)
        for field in (PASS_RATE.field, *STEP_FIGURES, *METRICS, COST_PER_1K.field):
            for figure in sorted({Figure(field), *(each for each in tails if each.field == field)}):
                change = self._change(figure, deciding)
                if change.before is not None or change.after is not None:
                    changes[figure.key] = change
        return LaneChanges(
            name=name,
            step=new.step,
            level=level,
            requests=(old.requests, new.requests),
            failures=(old.failures, new.failures),
            fails_more=self._fails_more(),
            changes=changes,
            cases=self._cases(),
        )

    def _fails_more(self) -> bool:
        old, new = self.old, self.new
        if new.failures / new.requests <= old.failures / old.requests:
            return False
        # Among a load test's many requests, equal runs seldom fail exactly as often.
        return not new.load or self._shares_differ(old.failures, old.requests, new.failures, new.requests)

    def _shares_differ(self, *counts: int) -> bool:
        return chance_of_shares(*counts) < self._significance

    def _change(self, figure: Figure, deciding: str) -> Change:
        if figure.field == PASS_RATE.field:
            return self._pass_rate()
        before, after = (side.figure(*figure) for side in (self.old, self.new))
        metric = (METRICS | POOLED).get(figure.field)
        if before is None or after is None:
            finding = "undecided"
        elif metric:
            finding = self._of_requests(metric, figure.percent, before, after)
        else:
            finding = self._of_step(figure.field, before, after)
        usual = not metric or metric.priority == Priority.HIGH or metric is COST_PER_1K
        return Change(
            label=figure.label,
            unit=metric.unit if metric else STEP_FIGURES[figure.field][1],
            before=before,
            after=after,
            finding=finding,
            higher_is_better=not metric or metric.largest_first,
            estimated=(figure.field in self.old.estimated, figure.field in self.new.estimated),
            main=(usual and not self._repeats_first_token(figure.field)) or figure.field == deciding,
        )

    def _repeats_first_token(self, field: str) -> bool:
        """Without reasoning, the first answer is the first token."""
        sides = self.old, self.new
        return field == "first_answer_ms" and all(s.figure(field) == s.figure("ttft_ms") for s in sides)

    def _of_requests(self, metric: Metric, percent: int, before: float, after: float) -> Finding:
        first, second = (side.values[metric.field] for side in (self.old, self.new))
        if min(len(first), len(second)) < (MIN_ROUNDS if percent == 50 else MIN_TAIL_ROUNDS):
            return "undecided"
        low, high = sorted((before, after))
        unresolved = metric.unit == "ms" and not metric.averaged and high - low < _RESOLUTION_MS
        if unresolved or high <= low * PRACTICAL_LEAD:
            return "within noise"
        queued = self.new.load is not None
        chance = chance_of_shift(first, second, queued)
        if percent != 50:
            # Either test may find it, so each must be surer. A tail that has doubled is seldom luck.
            tail = chance_of_tail(first, second, metric.largest_first, queued)
            chance = min(2 * chance, tail / 2 if high >= 2 * low else 2 * tail)
        if chance >= self._significance:
            return "within noise"
        return "changed" if metric.better == "neither" else _direction(before, after, metric.largest_first)

    def _of_step(self, field: str, before: float, after: float) -> Finding:
        old, new = self.old.load, self.new.load
        assert old
        assert new
        if min(self.old.requests, self.new.requests) < MIN_ROUNDS:
            return "undecided"
        if field == "good_rate":
            real = self._shares_differ(old.stats.good, self.old.requests, new.stats.good, self.new.requests)
            return _direction(before, after, True) if real else "within noise"
        real = chance_of_counts(old.stats.ok, old.seconds, new.stats.ok, new.seconds) < self._significance
        # With a fixed number open, throughput follows from how long each request takes (Little's law).
        times = [side.values["total_ms"] for side in (self.old, self.new)]
        if not self.at_a_rate and min(map(len, times)) >= MIN_ROUNDS:
            real = chance_of_shift(*times, queued=True) < self._significance or real
        large = max(before, after) > min(before, after) * PRACTICAL_LEAD
        return _direction(before, after, True) if real and large else "within noise"

    def _pass_rate(self) -> Change:
        """Taken on the cases that both runs have, so that adding a hard case is no regression."""
        common = self.old.cases.keys() & self.new.cases.keys()
        first, second = (
            [passed for key in common for passed in side.cases[key].passes]
            or side.values.get(PASS_RATE.field, [])
            for side in (self.old, self.new)
        )
        before, after = (statistics.fmean(passes) if passes else None for passes in (first, second))
        finding: Finding = "undecided"
        if before is not None and after is not None:
            if len(common) > 1:
                worse = [case.after < case.before for case in self._cases()]
                real = not could_be_chance(sum(worse), len(worse) - sum(worse))
            else:
                real = self._shares_differ(round(sum(first)), len(first), round(sum(second)), len(second))
            # A few cases that broke may be chance, but are not to be waved away as noise.
            unproven = "undecided" if len(common) > 1 or not self.new.load else "within noise"
            finding = (
                "within noise" if before == after else _direction(before, after, True) if real else unproven
            )
        return Change(
            label=PASS_RATE.label,
            unit="share",
            before=before,
            after=after,
            finding=finding,
            higher_is_better=True,
        )

    def _cases(self) -> list[CaseChange]:
        found = []
        for key, (name, passes, reasons) in self.new.cases.items():
            if old := self.old.cases.get(key):
                before, after = statistics.fmean(old.passes), statistics.fmean(passes)
                reason = reasons[0] if reasons and after < before else ""
                if before != after:
                    found.append(CaseChange(case=name, before=before, after=after, reason=reason))
        return sorted(found, key=lambda case: case.after > case.before)
