"""Limits such as `ttft_ms.p95<500`, and whether a sample meets them."""

import math
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from ...common.errors import InputError
from ...common.text import counted, figure_with_unit
from .definitions import COST_PER_1K, METRICS, PASS_RATE, POOLED, metric_named
from .metric import Metric
from .sample import FAILED, MIN_SAMPLE, Sample
from .statistics import binomial_tail, mean_interval

RequirementStatus = Literal["pass", "fail", "undecided"]

_FORM = re.compile(
    r"(?P<metric>[a-z_0-9]+)(?:\.(?P<statistic>\w+))?(?P<sign>[<>]=?)(?P<limit>\d{1,12}(\.\d+)?|\.\d+)(?P<percent>%?)"
)
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RELATIONS = {"<": "under", "<=": "at most", ">": "over", ">=": "at least"}
_PERCENTS = {"median": 50, "p50": 50, "p90": 90, "p95": 95, "p99": 99}
_FAILURE_RATE = "failure_rate"
_SIGNIFICANCE = 0.05
_MIN_ROUNDS = 3


@dataclass(frozen=True)
class Requirement:
    text: str
    metric: Metric
    statistic: str
    sign: str
    limit: float

    def met_by(self, value: float) -> bool:
        return _COMPARE[self.sign](value, self.limit)

    @property
    def for_one_request(self) -> str:
        """Such as "first token under 1.00 s"."""
        return f"{self.metric.label} {_RELATIONS[self.sign]} {figure_with_unit(self.limit, self.metric.unit)}"

    @property
    def in_words(self) -> str:
        """Such as "first token under 1.00 s for 90% of requests"."""
        relation = _RELATIONS[self.sign]
        if self.statistic == _FAILURE_RATE or self.metric is PASS_RATE:
            what = "right" if self.metric is PASS_RATE else "of requests failing"
            return f"{relation} {self.limit * 100:g}% {what}"
        if self.metric is COST_PER_1K:
            return f"{relation} {figure_with_unit(self.limit, self.metric.unit)} per 1,000 requests"
        limit = self.for_one_request
        if self.statistic == "mean":
            return f"{limit} on average"
        share = _PERCENTS[self.statistic]
        return f"median {limit}" if share == 50 else f"{limit} for {share}% of requests"


def parse_requirement(text: str) -> Requirement:
    parts = _FORM.fullmatch("".join(text.lower().split()))
    if not parts or (parts["percent"] and parts["metric"] not in (_FAILURE_RATE, PASS_RATE.field)):
        raise InputError(
            f"{text!r} is not a limit. Write METRIC[.STATISTIC]<VALUE or >VALUE, with no unit, as in "
            "'ttft_ms.p95<500', 'pass_rate>90%' or 'failure_rate<5%'."
        )
    sign, limit = parts["sign"], float(parts["limit"]) / (100 if parts["percent"] else 1)
    if parts["metric"] == _FAILURE_RATE:
        if ">" in sign or parts["statistic"] or limit > 1:
            raise InputError(f"{text!r}: a failure rate takes an upper limit, as in 'failure_rate<5%'.")
        return Requirement(text, METRICS["total_ms"], _FAILURE_RATE, sign, limit)
    if pooled := POOLED.get(parts["metric"]):
        if pooled is PASS_RATE and ("<" in sign or not _COMPARE[sign](1, limit)):
            raise InputError(
                f"{text!r}: write a pass rate's lower limit as 'pass_rate>90%' or 'pass_rate>=100%'."
            )
        if parts["statistic"]:
            raise InputError(f"{text!r}: {pooled.field} is one figure for a lane, so it takes no statistic.")
        return Requirement(text, pooled, "mean", sign, limit)
    statistic = parts["statistic"] or "median"
    if statistic not in (*_PERCENTS, "mean"):
        raise InputError(f"{text!r}: the statistics are {', '.join(_PERCENTS)} and mean.")
    return Requirement(text, metric_named(parts["metric"]), statistic, sign, limit)


def _by_share(misses: int, count: int, allowed: float, minimum: int) -> RequirementStatus:
    """Judges a count of misses. It takes a large enough unanimous sample, or a significant binomial test."""
    if misses and (binomial_tail(misses, count, allowed) < _SIGNIFICANCE or misses == count >= minimum):
        return "fail"
    rarely_so_few = count >= minimum and binomial_tail(count - misses, count, 1 - allowed) < _SIGNIFICANCE
    return "pass" if rarely_so_few or (not misses and count >= minimum) else "undecided"


def _min_sample(requirement: Requirement) -> int:
    if requirement.statistic == _FAILURE_RATE:
        return max(math.ceil(1 / requirement.limit) if requirement.limit else 0, _MIN_ROUNDS)
    return max(MIN_SAMPLE[_PERCENTS.get(requirement.statistic, 50)], _MIN_ROUNDS)


def status_of(requirement: Requirement, sample: Sample) -> RequirementStatus:
    """Whether a sample meets a requirement. A failed request misses every limit."""
    count, good, minimum = len(sample.ranked), sample.good, _min_sample(requirement)
    if requirement.metric.pooled:
        return "undecided" if sample.mean is None else "pass" if requirement.met_by(sample.mean) else "fail"
    if requirement.statistic == _FAILURE_RATE:
        return _by_share(sample.failures, count, requirement.limit, minimum)
    if requirement.statistic in _PERCENTS:
        percent, misses = _PERCENTS[requirement.statistic], count - sum(map(requirement.met_by, good))
        return _by_share(misses, count, 1 - percent / 100, minimum)
    if sample.failures:
        return "fail"
    if count < minimum:
        return "undecided"
    ends = set(map(requirement.met_by, mean_interval(good)[1:]))
    return "undecided" if len(ends) == 2 else "pass" if ends == {True} else "fail"


def evidence(requirement: Requirement, sample: Sample, trial: str) -> str:
    """What was measured, and what an undecided limit lacks. `trial` is "round" or "request"."""
    count, minimum, statistic = len(sample.ranked), _min_sample(requirement), requirement.statistic
    # A percentile is read from the tail that the limit guards against.
    sample = sample.reordered(higher_is_better=">" in requirement.sign)
    value = sample.percentile(_PERCENTS[statistic]) if statistic in _PERCENTS else sample.mean
    if statistic == _FAILURE_RATE:
        parts = [f"{sample.failures} of {count:,} failed"]
    elif requirement.metric is PASS_RATE and count:
        parts = [f"{sum(sample.good):,.0f} of {count:,} passed"]
    elif value == FAILED or (statistic == "mean" and sample.failures):
        parts = [f"{counted(sample.failures, 'failure')} in {count:,}"]
    elif value is None:
        misses = count - sum(map(requirement.met_by, sample.good))
        parts = [f"{misses:,} of {count:,} missed it"] if misses else []
    else:
        parts = [f"measured {figure_with_unit(value, requirement.metric.unit)}"]
    if not count:
        parts.append(f"no {trial} has a figure for it")
    elif status_of(requirement, sample) == "undecided":
        parts.append(
            f"needs {counted(minimum, trial)}" if count < minimum else f"within noise, so needs more {trial}s"
        )
    return "; ".join(parts)


def explain(requirement: Requirement, sample: Sample, trial: str) -> str:
    found = evidence(requirement, sample, trial)
    return f"{requirement.text} ({found})" if found else requirement.text


def statuses(texts: Iterable[str], sample_of: Callable[[Metric], Sample]) -> dict[str, RequirementStatus]:
    return {each.text: status_of(each, sample_of(each.metric)) for each in map(parse_requirement, texts)}
