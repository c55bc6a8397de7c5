"""`Sample`: the values of one metric, with only the statistics that their number supports."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..metrics.metric import Metric
from ..metrics.statistics import median_interval, percentile

# A percentile needs at least one value beyond it.
MIN_SAMPLE = {50: 1, 90: 10, 95: 20, 99: 100}
PERCENTS = {"median": 50} | {f"p{percent}": percent for percent in MIN_SAMPLE}
FAILED = math.inf


def _ranked(values: Iterable[float], failures: int, higher_is_better: bool) -> list[float]:
    return [*sorted((-value for value in values) if higher_is_better else values), *[FAILED] * failures]


@dataclass(frozen=True)
class Sample:
    metric: Metric
    ranked: list[float]
    """Best first, negated where higher is better, and FAILED for each failure. No undefined value is here."""

    @classmethod
    def of(cls, metric: Metric, values: Iterable[float], failures: int) -> "Sample":
        return cls(metric, _ranked(values, 0 if metric.pooled else failures, metric.better == "higher"))

    def reordered(self, higher_is_better: bool) -> "Sample":
        return replace(self, ranked=_ranked(self.good, self.failures, higher_is_better))

    @property
    def median(self) -> float | None:
        """None if there is no value, or if it falls on a failure."""
        return None if (median := self.percentile(50)) == FAILED else median

    @property
    def failures(self) -> int:
        return self.ranked.count(FAILED)

    @property
    def good(self) -> list[float]:
        return [abs(value) for value in self.ranked if value != FAILED]

    def percentile(self, percent: int) -> float | None:
        """A percentile, counted from the best value so that p95 is the bad tail. FAILED if on a failure."""
        if len(self.ranked) < MIN_SAMPLE[percent]:
            return None
        return abs(statistics.median(self.ranked) if percent == 50 else percentile(self.ranked, percent) or 0)

    @property
    def mean(self) -> float | None:
        return statistics.fmean(good) if (good := self.good) else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of the median."""
        bounds = median_interval(self.ranked)
        if bounds is None or FAILED in bounds:
            return None
        return min(map(abs, bounds)), max(map(abs, bounds))

    def statistic(self, name: str) -> float | None:
        return self.mean if name == "mean" else self.percentile(PERCENTS[name])
