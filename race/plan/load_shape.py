"""The traffic that a load test sends down each lane."""

from typing import Literal

import msgspec


class LoadShape(msgspec.Struct, frozen=True, kw_only=True):
    by: Literal["concurrency", "rate"]
    steps: tuple[float, ...]
    """Each step's level: requests kept open, or requests started per second."""
    arrivals: Literal["poisson", "even"] = "poisson"
    requests: int | None = None
    duration_s: float | None = None
    """A step stops sending at this many requests or seconds, whichever comes first."""
    goodput: tuple[str, ...] = ()
    """Limits that a request must meet to count as good."""
    ray: str | None = None
    ray_workers: int | None = None

    def label(self, step: int) -> str:
        return f"{self.steps[step]:g}{' at once' if self.by == 'concurrency' else '/s'}"

    def expected_requests(self, step: int) -> int | None:
        timed = round(self.steps[step] * self.duration_s) if self.duration_s and self.by == "rate" else None
        return min(filter(None, [self.requests, timed]), default=None)
