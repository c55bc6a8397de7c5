"""Shares and percentiles."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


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
