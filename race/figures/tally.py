"""`Tally`: what some requests of one lane add up to. It takes them one at a time, and keeps no reply."""

from array import array
from collections import Counter
from collections.abc import Iterable, MutableSequence

from ...providers.events import Failure
from ..metrics.definitions import COST_PER_1K, METRICS, PASS_RATE, lost_to_retries_ms
from ..metrics.metric import Metric
from ..metrics.token_counts import CUT_PROMPT_REMEDY, cut_prompt_counts, thought, whole_count
from ..metrics.trace import Mark, Trace
from .sample import Sample

_MOST_NAMED = 3


def wait_before(metric: Metric, trace: Trace, queued_ms: float) -> float:
    """What a time counts before t0. `queued_ms` runs from when the request was due, so it has the retries."""
    if not metric.from_first_attempt:
        return queued_ms
    return max(queued_ms - trace.first_step.throttled_s * 1000, lost_to_retries_ms(trace))


def score(metric: Metric, trace: Trace, wait_ms: float = 0) -> float | None:
    """What a request adds to its lane's figure. `wait_ms` is how long it was queued, where that counts."""
    value = metric.of(trace) if trace.answered or metric.pooled else None
    return value + wait_before(metric, trace, wait_ms) if value is not None and metric.since_t0 else value


class Tally:
    def __init__(self, metrics: Iterable[Metric] = (), under_load: bool = False) -> None:
        # Arrays keep the scores of a load test's many requests small, and lists keep a race's counts whole.
        self.values: dict[Metric, MutableSequence[float]] = {
            metric: array("d") if under_load else [] for metric in metrics
        }
        """Each metric's scores, in the order in which the requests were added."""
        self.estimated: set[Metric] = set()
        self.notable: set[Metric] = set()
        """The metrics whose `shown_if` holds for some reply."""
        self.requests = self.answered = self.cancelled = self.tasks = self.backchannels = 0
        self.errors: Counter[str] = Counter()
        self.first_failures: dict[str, Failure] = {}
        self.flaws: Counter[str] = Counter()
        self.checked = self.passed = 0
        self.misses: Counter[Mark | None] = Counter()
        """The checked requests that did not pass, by their marks."""
        self.checked_by_case: Counter[str] = Counter()
        self.passed_by_case: Counter[str] = Counter()
        self.checked_failures = 0
        self.first_wrong = ""
        self.expected = 0
        """The requests that were checked against an expectation, and not only for their form."""
        self.names_only = 0
        """Those of which nothing was expected but the names of the tools called."""
        self.calls_only = 0
        """The tasks whose final answer neither a check nor the judge read."""
        self.speaks = False
        self.capped = self.thought = self.retried = self.cached = self.counts_estimated = 0
        self.characters = self.input_tokens = self.output_tokens = 0
        self.input_counts = array("d")
        self.cost_usd: float | None = None
        self.served_models: set[str] = set()
        self.dropped: set[str] = set()
        self.notes: dict[str, None] = {}
        self._under_load = under_load
        self._samples: dict[Metric, Sample] = {}

    @property
    def failures(self) -> int:
        """A race's lane that is cancelled has lost its round, but a load test cancels what is still open."""
        return self.errors.total() + (0 if self._under_load else self.cancelled)

    @property
    def finished(self) -> int:
        return self.answered + self.failures

    @property
    def all_failed(self) -> bool:
        return self.failures == self.requests

    def sample(self, metric: Metric) -> Sample:
        if metric not in self._samples:
            failures = 0 if metric.of_some_turns or metric.pooled else self.failures
            self._samples[metric] = Sample(self.values.get(metric, ()), failures, metric.better == "higher")
        return self._samples[metric]

    def add_score(self, metric: Metric, value: float) -> None:
        if metric in self.values:
            self._samples.pop(metric, None)
            self.values[metric].append(value)

    def measure(self, metric: Metric, trace: Trace, wait_ms: float = 0) -> None:
        if (value := score(metric, trace, wait_ms)) is not None:
            self.values[metric].append(value)
        if metric not in self.estimated and metric.is_estimated(trace):
            self.estimated.add(metric)

    def add(self, trace: Trace, case: str, wait_ms: float = 0) -> None:
        self._samples.clear()
        for metric in self.values:
            self.measure(metric, trace, wait_ms)
        for metric in (PASS_RATE, COST_PER_1K, *METRICS.values()):
            if metric.shown_if and metric not in self.notable and metric.shown_if(trace):
                self.notable.add(metric)
        self._count_ending(trace)
        self._count_checks(trace, case)
        self.speaks |= trace.speaks
        self.capped += trace.capped
        self.thought += thought(trace) and not trace.speaks
        self.retried += trace.was_retried
        self.dropped.update(trace.ready.dropped)
        self.tasks += trace.is_task
        if read := trace.first_step.usage.input_tokens:
            self.input_counts.append(read)
        if trace.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + trace.cost_usd
        if trace.served_model and len(self.served_models) < _MOST_NAMED:
            self.served_models.add(trace.served_model)
        if len(self.notes) < _MOST_NAMED:
            self.notes |= dict.fromkeys(trace.notes)

    def add_judgement(self, trace: Trace, case: str) -> None:
        """For a request that was added while it had no mark."""
        self._count_checks(trace, case)
        self.add_score(PASS_RATE, float(bool(trace.passed)))
        self.notable.add(PASS_RATE)
        self.flaws.update(["wrong"] if trace.mark == "wrong" else [])

    def _count_ending(self, trace: Trace) -> None:
        self.requests += 1
        if flaw := "wrong" if trace.mark == "wrong" else trace.flaw:
            self.flaws[flaw] += 1
        if trace.answered:
            self.answered += 1
            self.backchannels += trace.is_backchannel
            self.characters += trace.answer_length
            self.input_tokens += trace.whole_usage.input_tokens or 0
            self.cached += bool(trace.first_step.usage.cached_tokens)
            if count := whole_count(trace):
                self.output_tokens += count.tokens
                self.counts_estimated += count.source == "estimate"
        elif trace.status == "cancelled":
            self.cancelled += 1
        elif trace.status:
            code, failure = _failure_in(trace)
            self.errors[code] += 1
            self.first_failures.setdefault(code, failure)

    def _count_checks(self, trace: Trace, case: str) -> None:
        if (passed := trace.passed) is None:
            return
        self.expected += trace.has_expectation
        self.names_only += trace.grade is not None and trace.grade.names_only
        self.calls_only += trace.grade is not None and trace.grade.calls_only and not trace.grade.for_judge
        self.checked += 1
        self.passed += passed
        self.checked_by_case[case] += 1
        self.passed_by_case[case] += passed
        self.checked_failures += not trace.answered
        if not passed:
            self.misses[trace.mark] += 1
        if trace.mark == "wrong" and trace.grade and trace.grade.failed:
            self.first_wrong = self.first_wrong or trace.grade.failed[0]


def _failure_in(trace: Trace) -> tuple[str, Failure]:
    """Why a finished request has no answer, and the code under which that is counted."""
    if trace.prompt_was_cut and not trace.filtered:
        code, failure = "prompt cut", Failure(f"It {cut_prompt_counts(trace)}.", CUT_PROMPT_REMEDY)
    elif failure := trace.failure:
        code = failure.code or failure.status
    elif trace.filtered:
        code, failure = "filtered", Failure("A content filter or a refusal ended the reply.")
    else:
        code, failure = "no answer", Failure(f"The reply had no {'sound' if trace.speaks else 'answer'}.")
    return str(trace.http_status) if (trace.http_status or 0) >= 300 else code, failure
