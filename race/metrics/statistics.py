"""Shares, percentiles, the binomial tail, and the intervals of a median and a share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Share:
    count: int = 0
    of: int = 0

    @classmethod
    def pooled(cls, shares: Iterable["Share"]) -> "Share":
        return cls(*map(sum, zip(*((each.count, each.of) for each in shares), strict=True)))

    @property
    def rate(self) -> float:
        return self.count / self.of if self.of else 0

    def __str__(self) -> str:
        return f"{self.count:,} of {self.of:,}"


def percentile(values: Sequence[float], percent: float) -> float | None:
    """The nearest-rank percentile, which is always a value that was seen."""
    return sorted(values)[max(math.ceil(len(values) * percent / 100) - 1, 0)] if values else None


@lru_cache(maxsize=256)
def binomial_tail(minimum: int, trials: int, chance: float) -> float:
    """The probability of at least `minimum` successes."""
    if minimum <= 0 or chance >= 1:
        return 1.0
    if chance <= 0:
        return 0.0
    log_all = math.lgamma(trials + 1)
    return sum(
        math.exp(
            log_all - math.lgamma(k + 1) - math.lgamma(trials - k + 1)
            + k * math.log(chance) + (trials - k) * math.log1p(-chance)
        )
        for k in range(minimum, trials + 1)
    )  # fmt: skip


def median_interval(ordered: Sequence[float]) -> tuple[float, float] | None:
    """The median's 95% confidence interval, from order statistics. It needs at least six values."""
    count = len(ordered)
    if count < 6:
        return None
    outside = max(math.floor((count - 1.96 * math.sqrt(count) + 1) / 2), 1) - 1
    return ordered[outside], ordered[count - 1 - outside]


def share_interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` samples."""
    spread = 1.96**2 / count
    middle = share + spread / 2
    margin = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    # Rounding must not leave a perfect score outside its own interval.
    return round((middle - margin) / (1 + spread), 12) or 0.0, round((middle + margin) / (1 + spread), 12)
