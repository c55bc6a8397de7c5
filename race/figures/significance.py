"""Whether two samples differ by more than chance.

The lanes of a race answer the same rounds, so their tests are paired. Separate runs do not pair up.
Every `chance_of` is one-sided: how often equal sides would be this far apart in this direction.
"""

import math
import statistics
from bisect import bisect
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

from ..metrics.statistics import Share, percentile

SIGNIFICANCE = 0.05
PRACTICAL_LEAD = 1.03
"""A smaller ratio than this is no reason to choose, however sure it is."""
BATCHES = 20
_TAIL_FROM = 75
_NORMAL_FROM = 200
_MOST_GROWTH = 50


class Ratio(NamedTuple):
    """A geometric mean with its 95% interval."""

    value: float
    low: float = 0
    high: float = math.inf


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
    """The t that is passed by chance one time in twenty, to nine decimals."""
    return bisect(range(16 * 10**9), -SIGNIFICANCE, key=lambda t: -_beyond(t / 1e9, degrees)) / 1e9


def _log_ways(of: int, chosen: int) -> float:
    return math.lgamma(of + 1) - math.lgamma(chosen + 1) - math.lgamma(of - chosen + 1)


@lru_cache(maxsize=256)
def binomial_tail(minimum: int, trials: int, chance: float) -> float:
    """The probability of at least `minimum` successes."""
    if minimum <= 0 or not 0 < chance < 1:
        return float(minimum <= 0 or chance >= 1)
    hit, miss, counts = math.log(chance), math.log1p(-chance), range(minimum, trials + 1)
    return sum(math.exp(_log_ways(trials, k) + k * hit + (trials - k) * miss) for k in counts)


def share_interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` samples."""
    spread = 1.96**2 / count
    middle = share + spread / 2
    margin = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    # Rounding must not leave a perfect score outside its own interval.
    return round((middle - margin) / (1 + spread), 12) or 0.0, round((middle + margin) / (1 + spread), 12)


def _variance_of_mean(values: Sequence[float]) -> float:
    # statistics.variance works in exact fractions, which is slow for thousands of rounds.
    mean, count = statistics.fmean(values), len(values)
    return math.fsum((value - mean) ** 2 for value in values) / (count - 1) / count


def mean_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The mean of two or more values, and the ends of its 95% t interval."""
    mean, margin = statistics.fmean(values), t_95(len(values) - 1) * math.sqrt(_variance_of_mean(values))
    return mean, mean - margin, mean + margin


def _one_tail(gap: float, variance: float, degrees: int) -> float:
    if not variance:
        return 0 if gap > 0 else 1 if gap else 0.5
    half = _beyond(abs(gap) / math.sqrt(variance), degrees) / 2
    return half if gap > 0 else 1 - half


def _logarithms(*samples: Sequence[float]) -> list[Sequence[float]]:
    """Latencies are skewed and noise scales with them, so tests are on logarithms, unless one is zero."""
    return [list(map(math.log, each)) for each in samples] if min(map(min, samples)) > 0 else list(samples)


def paired_lead(pairs: Sequence[tuple[float, float]]) -> tuple[float, Ratio | None]:
    """The chance of the first of each pair being this much larger, by the paired t test, and their ratio.

    There is no ratio of fewer than two pairs, or with a zero.
    """
    if len(pairs) < 2:
        return 0.5, None
    if all(first > second == 0 for first, second in pairs):
        return 0, None
    gaps = [first - second for first, second in zip(*_logarithms(*zip(*pairs, strict=True)), strict=True)]
    ratio = Ratio(*map(math.exp, mean_interval(gaps))) if min(map(min, pairs)) > 0 else None
    return _one_tail(statistics.fmean(gaps), _variance_of_mean(gaps), len(gaps) - 1), ratio


def chance_of_wins(gaps: Sequence[float]) -> float:
    """Of this many gaps above zero among those that are not zero, by the mid-p sign test."""
    wins, losses = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
    return sum(binomial_tail(least, wins + losses, 0.5) for least in (wins, wins + 1)) / 2


def _batch_means(values: Sequence[float]) -> Sequence[float]:
    count = min(len(values), BATCHES)
    edges = [len(values) * batch // count for batch in range(count + 1)]
    return [statistics.fmean(values[start:end]) for start, end in pairwise(edges)]


def _welch(samples: list[Sequence[float]], queued: bool) -> float:
    # Requests that wait in one queue are slow together, so each stretch of them counts as one sample.
    first, second = map(_batch_means, samples) if queued else samples
    errors = [(_variance_of_mean(sample), len(sample) - 1) for sample in (first, second)]
    variance = sum(error for error, _ in errors)
    degrees = 1 / sum((error / variance) ** 2 / free for error, free in errors) if variance else 1
    return _one_tail(statistics.fmean(second) - statistics.fmean(first), variance, max(int(degrees), 1))


def chance_of_rise(first: Sequence[float], second: Sequence[float], queued: bool = False) -> float:
    """Of the second sample being this much higher, by Welch's t test."""
    return _welch(_logarithms(first, second), queued)


def chance_of_tail(
    first: Sequence[float], second: Sequence[float], higher_is_better: bool, queued: bool = False
) -> float:
    """The same test, on how far each request reaches into the worst quarter of both samples together.

    A few very slow requests move neither the median nor, against the spread that they add, the mean.
    """
    sign = -1 if higher_is_better else 1
    samples = [[sign * value for value in each] for each in _logarithms(first, second)]
    edge = percentile([*samples[0], *samples[1]], _TAIL_FROM) or 0
    return _welch([[sign * max(value - edge, 0) for value in each] for each in samples], queued)


def chance_of_share(first: Share, second: Share) -> float:
    """Of the second share being this much higher, by Fisher's test with mid-p."""
    both = first.count + second.count
    every = _log_ways(first.of + second.of, both)
    seen, *higher = (
        math.exp(_log_ways(second.of, count) + _log_ways(first.of, both - count) - every)
        for count in range(second.count, min(both, second.of) + 1)
    )
    return min(seen / 2 + sum(higher), 1)


def more_to_settle(samples: int, chance: float, level: float) -> int | None:
    """About how many more samples would take `chance` under `level`, if the gap held. None if too many."""
    score = NormalDist().inv_cdf
    if not 0 < chance < 0.5 or (growth := (score(level) / score(chance)) ** 2) > _MOST_GROWTH:
        return None
    more = max(math.ceil(samples * (growth - 1)), 2)
    unit = 10 ** (len(str(more)) - 1)
    return -(-more // unit) * unit
