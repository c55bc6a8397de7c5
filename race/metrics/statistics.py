"""Small pure statistics."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

# Student's t, two-sided 95%, for 1 to 10 degrees of freedom.
_T_95 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


class Ratio(NamedTuple):
    """A geometric mean with its 95% interval."""

    value: float
    low: float
    high: float


def percentile(values: Sequence[float], percent: float) -> float | None:
    """The nearest-rank percentile, which is always a value that was seen."""
    return sorted(values)[max(math.ceil(len(values) * percent / 100) - 1, 0)] if values else None


def t_95(degrees: int) -> float:
    if degrees <= len(_T_95):
        return _T_95[degrees - 1]
    # The first terms of the quantile's expansion in 1/n (Abramowitz and Stegun, 26.7.5).
    return 1.96 + 2.372 / degrees + 2.823 / degrees**2 + 2.556 / degrees**3


def mean_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The mean of two or more values, and the ends of its 95% t interval."""
    mean = statistics.fmean(values)
    margin = t_95(len(values) - 1) * statistics.stdev(values) / math.sqrt(len(values))
    return mean, mean - margin, mean + margin


def paired_ratio(pairs: Sequence[tuple[float, float]]) -> Ratio | None:
    """How many times the first of each pair is the second. None for fewer than two pairs, or with a zero.

    Latencies are skewed and noise scales with them, so the t interval is taken on logarithms.
    """
    if len(pairs) < 2 or min(map(min, pairs)) <= 0:
        return None
    return Ratio(*map(math.exp, mean_interval([math.log(first / second) for first, second in pairs])))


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
    return max((middle - margin) / (1 + spread), 0), min((middle + margin) / (1 + spread), 1)


def could_be_chance(wins: int, losses: int) -> bool:
    """The two-sided sign test at 95%, on the samples in which two sides differ."""
    return 2 * binomial_tail(max(wins, losses), wins + losses, 0.5) >= 0.05
