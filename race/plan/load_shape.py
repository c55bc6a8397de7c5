"""The traffic that a load test sends down each lane."""

from typing import Literal

import msgspec

# A search's step has enough requests to tell 95% from all, and to turn each user over a few times.
_FEWEST_IN_A_SEARCH, _EACH_USER = 20, 4


class LoadShape(msgspec.Struct, frozen=True, kw_only=True):
    by: Literal["concurrency", "rate"]
    steps: tuple[float, ...]
    """Each step's level: requests kept open, or requests started per second. A search has none."""
    search_up_to: int | None = None
    """Set for a search, which finds each lane's capacity by choosing its levels as it goes."""
    arrivals: Literal["poisson", "even"] = "poisson"
    requests: int | None = None
    duration_s: float | None = None
    """A step stops sending at this many requests or seconds, whichever comes first."""
    goodput: tuple[str, ...] = ()
    """Limits that a request must meet to count as good."""
    ray: str | None = None
    ray_workers: int | None = None

    def in_words(self, level: float) -> str:
        return f"{level:g}{' at once' if self.by == 'concurrency' else '/s'}"

    def requests_at(self, level: float) -> int | None:
        """The most requests that a lane sends in a step. None where only time ends it."""
        if not self.search_up_to or (self.duration_s and not self.requests):
            return self.requests
        return max(self.requests or max(_FEWEST_IN_A_SEARCH, _EACH_USER * int(level)), 2 * int(level))

    @property
    def expected_requests(self) -> int | None:
        """In all the steps of one lane, at one length. None if that cannot be known."""
        timed = self.duration_s if self.by == "rate" else None
        counts = [
            min(filter(None, [self.requests, round(level * (timed or 0))]), default=0) for level in self.steps
        ]
        return sum(counts) if counts and all(counts) else None
