"""One step of a load test: each lane's totals, and the rates that follow from them."""

from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from ...common.text import listed
from ...providers.events import Failure
from .. import records
from ..metrics.definitions import METRICS, output_tokens
from ..metrics.metric import Metric
from ..metrics.sample import Sample
from ..metrics.statistics import percentile
from ..metrics.token_counts import CUT_PROMPT_REMEDY, cut_prompt_counts, output_count, thought
from ..metrics.trace import Trace
from ..plan.load_shape import LoadShape
from ..plan.workload import length_label

_MOST_NAMED = 3
_NO_ANSWER = Failure("The reply had no answer.")
_FILTERED = Failure("A content filter or a refusal ended the reply.")
_TOTAL = METRICS["total_ms"]
# A reply that takes this many times the p95 has stalled, and says nothing about the rate.
_STALLED = 3
# Any request takes a moment to begin, which against an instant server is a large share.
_NOTABLE_WAIT_S, _NOTABLE_LAG_MS, _NOTABLE_SHARE = 0.01, 20, 0.1


@dataclass
class StepStats:
    """The totals of one lane in one step."""

    values: dict[Metric, "array[float]"]
    ok: int = 0
    within_limits: int = 0
    good: int = 0
    """Within the limits, and not wrong."""
    wrong: int = 0
    first_wrong: str = ""
    """The first check that an answer failed."""
    expected: bool = False
    """Some request was checked against an expectation, and not only for its form."""
    cancelled: int = 0
    errors: Counter[str] = field(default_factory=Counter)
    first_failures: dict[str, Failure] = field(default_factory=dict)
    throttled: int = 0
    """Requests that met a 429, or were held by the user's own limit."""
    retried: int = 0
    estimated: int = 0
    cached: int = 0
    capped: int = 0
    thought: int = 0
    characters: int = 0
    """The length of its answers, in all."""
    unjudged: int = 0
    """Answers with no figure for one of the limits of a good request."""
    served_models: set[str] = field(default_factory=set)
    notes: dict[str, None] = field(default_factory=dict)
    dropped: tuple[str, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    good_tokens: int = 0
    cost_usd: float | None = None
    utilization_sum: float = 0
    utilization_count: int = 0
    open: int = 0
    most_open: int = 0
    first_due_at: float = 0
    last_due_at: float = 0
    last_began_at: float = 0
    last_at: float = 0
    answered_at: "array[float]" = field(default_factory=lambda: array("d"))
    input_counts: "array[float]" = field(default_factory=lambda: array("d"))
    held_s: float = 0
    open_s: float = 0
    """How long its requests were open in all, each from when it was due."""
    longest_wait_s: float = 0
    """The longest that an answered request took to be sent, as it does when it is retried."""
    _samples: dict[Metric, Sample] = field(default_factory=dict)
    _busy_until: float | None = None

    @property
    def failed(self) -> int:
        return self.errors.total()

    @property
    def finished(self) -> int:
        return self.ok + self.failed

    @property
    def busy_until(self) -> float:
        """When the lane had done its work. Waiting for a request that stalled or timed out is no work."""
        if not self.ok:
            return self.last_at
        if self._busy_until is None:
            usual_s = (percentile(self.values[_TOTAL], 95) or 0) / 1000 + self.longest_wait_s
            stalled_at = self.last_due_at + _STALLED * usual_s
            self._busy_until = max(self.last_due_at, *(at for at in self.answered_at if at <= stalled_at), 0)
        return self._busy_until

    def sample(self, metric: Metric) -> Sample:
        if metric not in self._samples:
            self._samples[metric] = Sample.of(metric, self.values[metric], self.failed)
        return self._samples[metric]

    def add(self, metric: Metric, value: float) -> None:
        self._samples.pop(metric, None)
        self.values[metric].append(value)

    def count(self, trace: Trace, measure: Callable[[Metric], float | None], within_limits: bool) -> None:
        self._samples.clear()
        self._busy_until = None
        self.last_began_at = max(self.last_began_at, trace.began_at)
        if trace.usage.input_tokens:
            self.input_counts.append(trace.usage.input_tokens)
        self.open -= 1
        self.last_at = max(self.last_at, trace.finished_at or 0)
        self.retried += bool(trace.retries)
        self.dropped = trace.ready.dropped or self.dropped
        self.capped += trace.capped
        self.thought += thought(trace)
        if trace.served_model and len(self.served_models) < _MOST_NAMED:
            self.served_models.add(trace.served_model)
        if len(self.notes) < _MOST_NAMED:
            self.notes |= dict.fromkeys(trace.notes)
        if isinstance(percent := trace.facts.get("utilization_percent"), int | float):
            self.utilization_sum += percent
            self.utilization_count += 1
        if trace.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + trace.cost_usd
        if trace.mark == "wrong" and trace.grade:
            self.wrong += 1
            self.first_wrong = self.first_wrong or trace.grade.failed[0]
        self.expected |= trace.has_expectation
        for metric, values in self.values.items():
            if (trace.answered or metric.pooled) and (value := measure(metric)) is not None:
                values.append(value)
        if trace.status == "cancelled":
            self.cancelled += 1
        elif not trace.answered:
            self.errors[code := _error_code(trace)] += 1
            if code not in self.first_failures:
                self.first_failures[code] = _failure_in(trace)
        else:
            tokens, count = output_tokens(trace) or 0, output_count(trace)
            self.ok += 1
            self.within_limits += within_limits
            self.answered_at.append(trace.finished_at or 0)
            if within_limits and trace.passed is not False:
                self.good += 1
                self.good_tokens += tokens
            self.output_tokens += tokens
            self.characters += trace.answer_length
            self.input_tokens += trace.usage.input_tokens or 0
            self.estimated += count is not None and count.source == "estimate"
            self.cached += bool(trace.usage.cached_tokens)


def _error_code(trace: Trace) -> str:
    if trace.http_status and trace.http_status >= 300:
        return str(trace.http_status)
    if trace.failure:
        return trace.failure.code or trace.failure.status
    return "filtered" if trace.filtered else "prompt cut" if trace.prompt_was_cut else "no answer"


def _failure_in(trace: Trace) -> Failure:
    if trace.prompt_was_cut:
        return Failure(f"It {cut_prompt_counts(trace)}.", CUT_PROMPT_REMEDY)
    return trace.failure or (_FILTERED if trace.filtered else _NO_ANSWER)


@dataclass
class Step:
    index: int
    began_at: float
    lane_stats: list[StepStats]
    shape: LoadShape
    levels: tuple[float, ...]
    """Each lane's, with 0 for one that sits the step out."""
    length: int | None = None
    ended: records.StepEnded | None = None

    @property
    def whole(self) -> bool:
        return self.ended is not None and not self.ended.cut_short

    def label(self, lane: int | None = None) -> str:
        """Such as "8 at once", for one lane or for all."""
        *levels, last = sorted(set(self.levels) - {0}) if lane is None else [self.levels[lane]]
        words = listed([*(f"{level:g}" for level in levels), self.shape.in_words(last)])
        return f"{words} with {length_label(self.length)}-token prompts" if self.length else words


@dataclass(frozen=True)
class LaneStep:
    """One lane in one step, with its rates."""

    step: Step
    lane: int
    queues: bool = False
    """It is a local model, whose requests wait their turn on this machine by design."""

    @property
    def stats(self) -> StepStats:
        return self.step.lane_stats[self.lane]

    @property
    def level(self) -> float:
        return self.step.levels[self.lane]

    @property
    def label(self) -> str:
        return self.step.label(self.lane)

    @property
    def whole(self) -> bool:
        return self.step.whole

    @property
    def seconds(self) -> float:
        return self.stats.busy_until - self.stats.first_due_at

    def per_s(self, count: float) -> float | None:
        return count / self.seconds if self.stats.finished and self.seconds > 0 else None

    @property
    def started_per_s(self) -> float | None:
        stats = self.stats
        span = stats.last_began_at - stats.first_due_at
        return (stats.finished + stats.cancelled) / span if span > 0 else None

    @property
    def limited(self) -> bool:
        """This machine could not keep up, so the step's figures are not the lane's own."""
        stats, lag_ms = self.stats, self.step.ended.usual_late_ms if self.step.ended else 0
        if self.queues or not stats.finished:
            return False
        slow_to_start = stats.held_s > max(_NOTABLE_WAIT_S * stats.finished, _NOTABLE_SHARE * stats.open_s)
        first_ms = stats.sample(METRICS["ttft_ms"]).median or 0
        return slow_to_start or lag_ms > max(_NOTABLE_LAG_MS, _NOTABLE_SHARE * first_ms)

    @property
    def counts(self) -> bool:
        """Whether a knee, a capacity or a winner may be drawn from it."""
        return self.whole and not self.limited

    def share(self, count: int) -> float | None:
        return count / self.stats.finished if self.stats.finished else None

    @property
    def utilization_percent(self) -> float | None:
        stats = self.stats
        return stats.utilization_sum / stats.utilization_count if stats.utilization_count else None

    @property
    def median_total_ms(self) -> float | None:
        return self.stats.sample(_TOTAL).percentile(50)
