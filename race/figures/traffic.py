"""A load test's steps, and how one lane's requests flowed in each: when, how many at once, and how well."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass, field

from ...common.text import listed
from .. import records
from ..metrics.definitions import METRICS, output_tokens
from ..metrics.statistics import percentile
from ..metrics.trace import Trace
from ..plan.load_shape import LoadShape
from ..plan.workload import length_label
from .tally import Tally

# A reply that takes this many times the p95 has stalled, and says nothing about the rate.
_STALLED = 3
# Any request takes a moment to begin, which against an instant server is a large share.
_NOTABLE_WAIT_S, _NOTABLE_LAG_MS, _NOTABLE_SHARE = 0.01, 20, 0.1


@dataclass(eq=False)
class Step:
    index: int
    began_at: float
    shape: LoadShape
    levels: tuple[float, ...]
    """Each lane's, with 0 for one that sits the step out."""
    length: int | None = None
    ended: records.StepEnded | None = None
    times_sent: int = 1

    def reopen(self) -> None:
        self.ended, self.times_sent = None, self.times_sent + 1

    @property
    def whole(self) -> bool:
        return self.ended is not None and not self.ended.cut_short

    def label(self, lane: int | None = None) -> str:
        """Such as "8 at once", for one lane or for all."""
        *levels, last = sorted(set(self.levels) - {0}) if lane is None else [self.levels[lane]]
        words = listed([*(f"{level:g}" for level in levels), self.shape.in_words(last)])
        return f"{words} with {length_label(self.length)}-token prompts" if self.length else words


@dataclass(eq=False)
class LaneTraffic:
    step: Step
    tally: Tally
    queues: bool
    """It is a local model, whose requests wait their turn on this machine by design."""
    has_goodput: Callable[[], bool]
    """Whether, in this run, a request that was answered can still fall short."""
    within_limits: int = 0
    good: int = 0
    """Within the limits, and not wrong."""
    good_tokens: int = 0
    unjudged: int = 0
    """Answers with no figure for one of the limits of a good request."""
    throttled: int = 0
    """Requests that met a 429, or were held by the user's own limit."""
    most_open: int = 0
    _open: int = 0
    _first_due_at: float = 0
    _last_due_at: float = 0
    _last_began_at: float = 0
    _last_at: float = 0
    _answered_at: "array[float]" = field(default_factory=lambda: array("d"))
    _held_s: float = 0
    """How long this machine took to begin the requests, apart from the user's own per-minute limit."""
    _open_s: float = 0
    _longest_wait_s: float = 0
    _utilization: tuple[float, int] = (0, 0)
    _busy_until: float | None = None
    _paused: bool = False

    def pause(self) -> None:
        """More requests may follow, and the time until they do is no part of any rate."""
        self._paused = True

    def fall_due(self, at: float) -> None:
        if self._paused:
            self._first_due_at, self._paused = at - self.seconds, False
        if not self.most_open or at < self._first_due_at:
            self._first_due_at = at
        self._last_due_at = max(self._last_due_at, at)
        self._open += 1
        self.most_open = max(self.most_open, self._open)

    def finish(self, trace: Trace, due_at: float, within_limits: bool) -> None:
        finished_at, self._busy_until = trace.finished_at or 0, None
        self._open -= 1
        self._last_began_at = max(self._last_began_at, trace.began_at)
        self._last_at = max(self._last_at, finished_at)
        if isinstance(percent := trace.facts.get("utilization_percent"), int | float):
            self._utilization = self._utilization[0] + percent, self._utilization[1] + 1
        if not trace.answered:
            return
        # A refusal comes so soon that any wait to send it would seem long beside it.
        self._held_s += trace.began_at - due_at - trace.refused_s if trace.phases else 0
        self._open_s += finished_at - due_at
        self._answered_at.append(finished_at)
        self._longest_wait_s = max(self._longest_wait_s, (trace.sent_at or 0) - due_at - trace.refused_s)
        self.within_limits += within_limits
        if within_limits and trace.passed is not False:
            self.good += 1
            self.good_tokens += output_tokens(trace) or 0

    @property
    def seconds(self) -> float:
        """Until the lane had done its work. Waiting for a request that stalled or timed out is no work."""
        if not self._answered_at:
            return self._last_at - self._first_due_at
        if self._busy_until is None:
            usual_s = (percentile(self.tally.values[METRICS["total_ms"]], 95) or 0) / 1000
            stalled_at = self._last_due_at + _STALLED * (usual_s + self._longest_wait_s)
            self._busy_until = max([self._last_due_at, *(at for at in self._answered_at if at <= stalled_at)])
        return self._busy_until - self._first_due_at

    def per_s(self, count: float) -> float | None:
        return count / self.seconds if self.tally.finished and self.seconds > 0 else None

    @property
    def started_per_s(self) -> float | None:
        span = self._last_began_at - self._first_due_at
        return self.tally.requests / span if span > 0 else None

    @property
    def utilization_percent(self) -> float | None:
        total, count = self._utilization
        return total / count if count else None

    @property
    def limited(self) -> bool:
        """This machine could not keep up, so the step's figures are not the lane's own."""
        if self.queues or not (answered := self.tally.answered):
            return False
        slow_to_start = self._held_s > max(_NOTABLE_WAIT_S * answered, _NOTABLE_SHARE * self._open_s)
        lag_ms = self.step.ended.usual_late_ms if self.step.ended else 0
        first_ms = self.tally.sample(METRICS["ttft_ms"]).median or 0
        return slow_to_start or lag_ms > max(_NOTABLE_LAG_MS, _NOTABLE_SHARE * first_ms)
