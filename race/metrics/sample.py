"""`Sample`: the values of one metric, with only the statistics that their number supports."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...common.text import figure
from .metric import Metric
from .statistics import median_interval, percentile

# A percentile needs at least one value beyond it.
MIN_SAMPLE = {50: 1, 90: 10, 95: 20, 99: 100}
FAILED = math.inf


def _ranked(values: Iterable[float], failures: int, higher_is_better: bool) -> list[float]:
    return [*sorted((-value for value in values) if higher_is_better else values), *[FAILED] * failures]


@dataclass(frozen=True)
class Sample:
    metric: Metric
    ranked: list[float]
    """Best first, negated where higher is better, and FAILED for each failure. No undefined value is here."""
    independent: "Sample | None" = None
    """One value for each conversation, where some have several turns. The interval comes from it."""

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
        bounds = median_interval((self.independent or self).ranked)
        if bounds is None or FAILED in bounds:
            return None
        return min(map(abs, bounds)), max(map(abs, bounds))

    def figures(self) -> dict[str, float | None]:
        return {"median": self.percentile(50), "mean": self.mean} | {
            f"p{percent}": self.percentile(percent) for percent in (90, 95, 99)
        }

    def shown(self, value: float | None) -> str:
        return "failed" if value == FAILED else figure(value, self.metric.unit)

    def as_data(self) -> dict[str, object]:
        """The statistics for JSON. One that falls on a failure is null, and is named in `on_failures`."""
        figures = self.figures()
        return {
            "count": len(self.ranked),
            **{name: None if value in (None, FAILED) else round(value, 9) for name, value in figures.items()},
            "median_interval": self.interval and [round(bound, 9) for bound in self.interval],
            "on_failures": [name for name, value in figures.items() if value == FAILED],
        }
