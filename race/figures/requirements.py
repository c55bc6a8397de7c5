"""Limits such as `ttft_ms.p95<500`, and whether a cell meets them."""

import math
import operator
import re
from dataclasses import dataclass
from typing import Literal

from ...common.errors import InputError
from ...common.text import counted, figure_with_unit
from ..metrics.definitions import METRICS, as_waited
from ..metrics.metric import Metric
from .cell import Cell
from .definitions import CAPACITY, COST_PER_1K, FAILURE_RATE, PASS_RATE, parse_figure
from .figure import Figure
from .sample import FAILED, MIN_SAMPLE, PERCENTS, Sample
from .significance import SIGNIFICANCE, binomial_tail, mean_interval

RequirementStatus = Literal["pass", "fail", "undecided"]

_FORM = re.compile(
    r"(?P<figure>\w+(?:\.\w+)?)(?P<sign>[<>]=?)(?P<limit>\d{1,12}(\.\d+)?|\.\d+)(?P<percent>%?)", re.ASCII
)
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RELATIONS = {"<": "under", "<=": "at most", ">": "over", ">=": "at least"}
_PASSING, _FAILING = "'pass_rate>90%'", "'failure_rate<5%'"
_MIN_ROUNDS = 3


@dataclass(frozen=True)
class Requirement:
    text: str
    figure: Figure
    sign: str
    limit: float

    @property
    def metric(self) -> Metric | None:
        """What it measures in each request. A time runs from the first attempt, as a user waits for it."""
        return self.figure.metric and as_waited(self.figure.metric)

    def met_by(self, value: float) -> bool:
        return _COMPARE[self.sign](value, self.limit)

    @property
    def for_one_request(self) -> str:
        """Such as "first token under 1.00 s"."""
        label = (self.figure.metric or self.figure).label
        return f"{label} {_RELATIONS[self.sign]} {figure_with_unit(self.limit, self.figure.unit)}"

    @property
    def in_words(self) -> str:
        """Such as "first token under 1.00 s for 90% of requests"."""
        figure, relation, limit = self.figure, _RELATIONS[self.sign], self.for_one_request
        if figure in (FAILURE_RATE, PASS_RATE):
            what = "right" if figure is PASS_RATE else "of requests failing"
            return f"{relation} {self.limit * 100:g}% {what}"
        if figure is COST_PER_1K:
            return f"{relation} {figure_with_unit(self.limit, figure.unit)} per 1,000 requests"
        if figure.is_tail:
            return f"{limit} for {PERCENTS[figure.statistic]}% of requests"
        return {"mean": f"{limit} on average", "median": f"median {limit}"}.get(figure.statistic, limit)

    def status(self, cell: Cell) -> RequirementStatus:
        """A failed request misses every limit. A figure for the whole lane is judged as it stands."""
        if (sample := self._sample(cell)) is None:
            value = self.figure.of(cell)
            return "undecided" if value is None else "pass" if self.met_by(value) else "fail"
        if self.figure is FAILURE_RATE:
            return self._by_share(sample.failures, len(sample.ranked), self.limit)
        if self.figure.statistic != "mean":
            allowed = 1 - PERCENTS[self.figure.statistic] / 100
            return self._by_share(self._misses(sample), len(sample.ranked), allowed)
        if sample.failures:
            return "fail"
        if len(sample.ranked) < self._minimum:
            return "undecided"
        ends = set(map(self.met_by, mean_interval(sample.good)[1:]))
        return "undecided" if len(ends) == 2 else "pass" if ends == {True} else "fail"

    def evidence(self, cell: Cell) -> str:
        """What was measured, and what an undecided limit lacks."""
        sample, value, trial = self._sample(cell), self.figure.of(cell), cell.trial
        if value is None if sample is None else not sample.ranked:
            return f"no {trial} has a figure for it"
        if self.figure is PASS_RATE:
            return f"{cell.tally.passed:,} of {cell.tally.checked:,} passed"
        if sample is None:
            return f"measured {figure_with_unit(value, self.figure.unit)}"
        measured, lacking = self._measured(sample), ""
        if measured and self.metric and self.metric.from_first_attempt and cell.tally.retried:
            measured += ", counting retries"
        if self.status(cell) == "undecided":
            needs = f"needs {counted(self._minimum, trial)}"
            lacking = needs if len(sample.ranked) < self._minimum else f"within noise, so needs more {trial}s"
        return "; ".join(filter(None, (measured, lacking)))

    def _sample(self, cell: Cell) -> Sample | None:
        """The requests that it is tested on, if it is a limit on requests."""
        metric = METRICS["total_ms"] if self.figure is FAILURE_RATE else self.metric
        return cell.sample(metric) if metric and not metric.pooled else None

    def _misses(self, sample: Sample) -> int:
        return len(sample.ranked) - sum(map(self.met_by, sample.good))

    @property
    def _minimum(self) -> int:
        if self.figure is FAILURE_RATE:
            return max(math.ceil(1 / self.limit) if self.limit else 0, _MIN_ROUNDS)
        return max(MIN_SAMPLE[PERCENTS.get(self.figure.statistic, 50)], _MIN_ROUNDS)

    def _by_share(self, misses: int, count: int, allowed: float) -> RequirementStatus:
        """It takes a large enough unanimous sample, or a significant binomial test."""
        enough = count >= self._minimum
        if misses and (binomial_tail(misses, count, allowed) < SIGNIFICANCE or (misses == count and enough)):
            return "fail"
        rarely_so_few = not misses or binomial_tail(count - misses, count, 1 - allowed) < SIGNIFICANCE
        return "pass" if enough and rarely_so_few else "undecided"

    def _measured(self, sample: Sample) -> str:
        count, statistic = len(sample.ranked), self.figure.statistic
        if self.figure is FAILURE_RATE:
            return f"{sample.failures} of {count:,} failed"
        # A percentile is read from the tail that the limit guards against.
        value = Sample(sample.good, sample.failures, higher_is_better=">" in self.sign).statistic(statistic)
        if value == FAILED or (statistic == "mean" and sample.failures):
            return f"{counted(sample.failures, 'failure')} in {count:,}"
        if value is None:
            return f"{misses:,} of {count:,} missed it" if (misses := self._misses(sample)) else ""
        return f"measured {figure_with_unit(value, self.figure.unit)}"


def parse_requirement(text: str) -> Requirement:
    parts = _FORM.fullmatch("".join(text.split()))
    figure = parts and parse_figure(parts["figure"])
    if not (parts and figure) or (parts["percent"] and figure.unit != "share"):
        raise InputError(
            f"{text!r} is not a limit. Write METRIC[.STATISTIC]<VALUE or >VALUE, with no unit, as in "
            f"'ttft_ms.p95<500', {_PASSING} or {_FAILING}."
        )
    sign, limit = parts["sign"], float(parts["limit"]) / (100 if parts["percent"] else 1)
    if figure is FAILURE_RATE and (">" in sign or limit > 1):
        raise InputError(f"{text!r}: a failure rate takes an upper limit in percent, as in {_FAILING}.")
    if figure is PASS_RATE and ("<" in sign or not _COMPARE[sign](1, limit)):
        raise InputError(f"{text!r}: write a pass rate's lower limit as {_PASSING} or 'pass_rate>=100%'.")
    if figure is CAPACITY:
        raise InputError(f"{text!r}: a limit is on each step, and a capacity is found among them all.")
    return Requirement(text, figure, sign, limit)
