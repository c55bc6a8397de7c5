"""`Sample`: the values of one metric, with only the statistics that their number supports."""

import math
import statistics
from collections.abc import Iterable
from functools import cached_property

# A percentile needs at least one value beyond it.
MIN_SAMPLE = {50: 1, 90: 10, 95: 20, 99: 100}
PERCENTS = {"median": 50} | {f"p{percent}": percent for percent in MIN_SAMPLE}
STATISTICS = ("median", "mean", "p90", "p95", "p99")
FAILED = math.inf


class Sample:
    def __init__(self, values: Iterable[float], failures: int = 0, higher_is_better: bool = False) -> None:
        self.good, self.failures = sorted(values, reverse=higher_is_better), failures
        self.ranked = [*self.good, *[FAILED] * failures]
        """Best first, so that p95 is the bad tail."""

    def statistic(self, name: str) -> float | None:
        """None if there are too few values for it, and FAILED if it falls on a failure."""
        if name == "mean":
            return self.mean
        if (count := len(self.ranked)) < MIN_SAMPLE[percent := PERCENTS[name]]:
            return None
        if percent == 50:
            return statistics.median(self.ranked[(count - 1) // 2 : count // 2 + 1])
        return self.ranked[math.ceil(count * percent / 100) - 1]

    @cached_property
    def mean(self) -> float | None:
        return statistics.fmean(self.good) if self.good else None

    @cached_property
    def median(self) -> float | None:
        """None if there is no value, or if it falls on a failure."""
        return None if (median := self.statistic("median")) == FAILED else median

    @property
    def interval(self) -> tuple[float, float] | None:
        """The median's 95% confidence interval, from order statistics. It needs at least six values."""
        if (count := len(self.ranked)) < 6:
            return None
        rank = max(math.floor((count - 1.96 * math.sqrt(count) + 1) / 2), 1)
        low, high = sorted((self.ranked[rank - 1], self.ranked[-rank]))
        return None if high == FAILED else (low, high)
