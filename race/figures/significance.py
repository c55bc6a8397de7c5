"""Whether two samples differ by more than chance.

The lanes of a race answer the same rounds, so their tests are paired. Separate runs do not pair up.
"""

import math
import statistics
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ..metrics.statistics import binomial_tail, percentile

SIGNIFICANCE = 0.05
PRACTICAL_LEAD = 1.03
"""A smaller ratio than this is no reason to choose, however sure it is."""
_BATCHES = 20
_TAIL_FROM = 75
_NORMAL_FROM = 200


class Ratio(NamedTuple):
    """A geometric mean with its 95% interval."""

    value: float
    low: float
    high: float


def _beyond(t: float, degrees: int) -> float:
    """The two tails of Student's t (Abramowitz and Stegun, 26.7.3 and 26.7.4)."""
    if degrees >= _NORMAL_FROM:
        return math.erfc(t / math.sqrt(2))
    angle, odd = math.atan(t / math.sqrt(degrees)), degrees % 2
    total, term = 0.0, math.cos(angle) ** odd
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return 1 - ((angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total)


@cache
def t_95(degrees: int) -> float:
    """The t that is passed by chance one time in twenty, found by halving."""
    low, high = 0.0, 16.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if _beyond(middle, degrees) > SIGNIFICANCE else (low, middle)
    return low


def mean_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The mean of two or more values, and the ends of its 95% t interval."""
    mean, count = statistics.fmean(values), len(values)
    # statistics.stdev works in exact fractions, which is slow for thousands of rounds.
    error = math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (count - 1) / count)
    return mean, mean - t_95(count - 1) * error, mean + t_95(count - 1) * error


def paired_ratio(pairs: Sequence[tuple[float, float]]) -> Ratio | None:
    """How many times the first of each pair is the second. None for fewer than two pairs, or with a zero.

    Latencies are skewed and noise scales with them, so the t interval is taken on logarithms.
    """
    if len(pairs) < 2 or min(map(min, pairs)) <= 0:
        return None
    return Ratio(*map(math.exp, mean_interval([math.log(first / second) for first, second in pairs])))


def could_be_chance(wins: int, losses: int) -> bool:
    """The paired test for shares: a two-sided sign test, on the cases in which two sides differ."""
    return 2 * binomial_tail(max(wins, losses), wins + losses, 0.5) >= SIGNIFICANCE


def _batch_means(values: Sequence[float]) -> Sequence[float]:
    count = min(len(values), _BATCHES)
    edges = [len(values) * batch // count for batch in range(count + 1)]
    return [statistics.fmean(values[start:end]) for start, end in pairwise(edges)]


def _welch(samples: list[Sequence[float]], queued: bool) -> float:
    # Requests that wait in one queue are slow together, so each stretch of them counts as one sample.
    first, second = map(_batch_means, samples) if queued else samples
    gap = abs(statistics.fmean(first) - statistics.fmean(second))
    errors = [(statistics.variance(sample) / len(sample), len(sample) - 1) for sample in (first, second)]
    variance = sum(error for error, _ in errors)
    if not variance:
        return 0 if gap else 1
    degrees = 1 / sum((error / variance) ** 2 / free for error, free in errors)
    return _beyond(gap / math.sqrt(variance), max(int(degrees), 1))


def _logarithms(*samples: Sequence[float]) -> list[Sequence[float]]:
    """Noise grows with a latency, so tests are taken on logarithms, unless a figure is zero."""
    return [list(map(math.log, each)) for each in samples] if min(map(min, samples)) > 0 else list(samples)


def chance_of_shift(first: Sequence[float], second: Sequence[float], queued: bool = False) -> float:
    """How often equal runs would differ this much, by Welch's t test."""
    return _welch(_logarithms(first, second), queued)


def chance_of_tail(
    first: Sequence[float], second: Sequence[float], higher_is_better: bool, queued: bool = False
) -> float:
    """The same test, on how far each request reaches into the worst quarter of both runs together.

    A few very slow requests move neither the median nor, against the spread that they add, the mean.
    """
    samples = [[-v for v in each] if higher_is_better else each for each in _logarithms(first, second)]
    edge = percentile([*samples[0], *samples[1]], _TAIL_FROM) or 0
    return _welch([[max(value - edge, 0) for value in each] for each in samples], queued)


def chance_of_counts(first: int, first_of: float, second: int, second_of: float) -> float:
    """How often events with one rate would split this unevenly between two exposures."""
    share, both = second_of / (first_of + second_of), first + second
    return min(2 * binomial_tail(second, both, share), 2 * binomial_tail(first, both, 1 - share), 1)


def chance_of_shares(first: int, first_of: int, second: int, second_of: int) -> float:
    """How often one share would give two counts this unlike, by the z test with Yates's correction."""
    share, spread = (first + second) / (first_of + second_of), 1 / first_of + 1 / second_of
    gap = abs(first / first_of - second / second_of) - spread / 2
    return math.erfc(gap / math.sqrt(2 * share * (1 - share) * spread)) if gap > 0 else 1
