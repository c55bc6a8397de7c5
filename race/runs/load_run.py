"""The state of a load test. Only the numbers of a finished request are kept, so memory stays flat."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ...providers.events import Event, Failure, Responded
from .. import records
from ..metrics.definitions import METRICS, PASS_RATE, POOLED
from ..metrics.metric import Metric, Priority
from ..metrics.requirements import parse_requirement
from ..metrics.token_counts import visible_stream
from ..metrics.trace import Trace
from ..records import Header, Record
from .base import BaseRun
from .load_step import LaneStep, Step, StepStats
from .question import Question
from .same_length import SameLength

TICK_S = 0.25
_SAME_LENGTH = METRICS["same_length_ms"]


@dataclass
class LoadRequest:
    """One request of a load test, while it is open."""

    lane: int
    number: int
    step: int
    worker: int
    due_at: float
    question: Question
    trace: Trace = field(default_factory=Trace)
    met_429: bool = False

    @property
    def wait_ms(self) -> float | None:
        """The time from when it was due until it was sent: queues, connecting and failed attempts."""
        sent_at = self.trace.sent_at
        return None if sent_at is None else (sent_at - self.due_at - self.trace.refused_s) * 1000

    @property
    def held_s(self) -> float:
        """How long this machine took to begin it, apart from the user's own per-minute limit."""
        return self.trace.began_at - self.due_at - self.trace.refused_s if self.trace.phases else 0

    def spread_tokens(self, ticks: defaultdict[int, float]) -> None:
        stream = visible_stream(self.trace)
        if stream.chunks:
            before = 0.0
            for tick in range(int(stream.chunks.at[0] / TICK_S), int(stream.chunks.at[-1] / TICK_S) + 1):
                total = stream.tokens_by((tick + 1) * TICK_S)
                ticks[tick] += total - before
                before = total


@dataclass
class History:
    """One lane through time, by ticks of TICK_S."""

    tokens: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    opened: Counter[int] = field(default_factory=Counter)
    """Requests that fell due, less those that finished."""
    first_tokens: dict[int, tuple[float, int]] = field(default_factory=dict)
    """The sum of the times, and how many."""


class LoadRun(BaseRun):
    def __init__(self, header: Header, path: Path | None = None) -> None:
        assert header.load
        super().__init__(header, path)
        self.shape = header.load
        self.limits = [parse_requirement(text) for text in header.load.goodput]
        self.requirements = [parse_requirement(text) for text in header.workload.require]
        self.lengths = header.workload.lengths or (None,)
        self.warming_up = False
        self.steps: list[Step] = []
        self.open: dict[tuple[int, int], LoadRequest] = {}
        self.histories = [History() for _ in header.lanes]
        self.preparing = [Trace() for _ in header.lanes]
        self.on_finished: Callable[[LoadRequest], None] = lambda _: None
        self.lost: list[records.WorkerLost] = []
        self.same_length = SameLength(len(header.lanes))
        usual = (m for m in METRICS.values() if m.priority == Priority.HIGH and not m.of_speech)
        self._kept = tuple[Metric, ...](
            {
                *usual,
                *POOLED.values(),
                _SAME_LENGTH,
                METRICS[header.metric],
                *(each.metric for each in (*self.limits, *self.requirements)),
                *([METRICS["prefill_tokens_per_s"]] if header.workload.lengths else []),
            }
        )

    @property
    def has_goodput(self) -> bool:
        """Whether a request that was answered can still fall short: by a limit, or by being wrong."""
        return bool(self.limits) or any(stats.values[PASS_RATE] for s in self.steps for stats in s.lane_stats)

    @property
    def planned_steps(self) -> int:
        """0 for a search, which cannot know."""
        return len(self.shape.steps) * len(self.lengths)

    def lane_steps(self, lane: int) -> list[LaneStep]:
        """The steps in which the lane took part, by length and then by level."""
        found = (
            LaneStep(step, lane, self.header.lanes[lane].local) for step in self.steps if step.levels[lane]
        )
        return sorted(found, key=lambda each: (each.step.length or 0, each.level))

    def from_due(self, lane: int) -> bool:
        """Whether latency counts from when a request was due: at a set rate, or queued for a local model."""
        return self.shape.by == "rate" or self.header.lanes[lane].local

    def apply(self, record: Record) -> None:
        at, lane, event = record.at, record.lane, record.event
        if at > self.last_at:
            self.last_at = at
        if lane is None:
            self._apply_to_run(at, event)
        elif request := self.open.get((lane, record.round)):
            request.trace.apply(at, event)
            if type(event) is records.LaneFinished:
                self._finish(request)
            elif type(event) is Responded and event.http_status == 429:
                request.met_429 = True
        elif 0 < record.round <= self.header.workload.warmup:
            self.warming_up, self.preparing[lane].progress = True, None
        elif type(event) is records.RequestDue:
            request = self.open[lane, record.round] = LoadRequest(
                lane,
                record.round,
                len(self.steps) - 1,
                event.worker,
                at,
                self._question(event.case, event.turn),
            )
            stats = self.steps[-1].lane_stats[lane]
            request.trace.tokens_sent = event.tokens
            if not stats.most_open or at < stats.first_due_at:
                stats.first_due_at = at
            stats.last_due_at = max(stats.last_due_at, at)
            stats.open += 1
            stats.most_open = max(stats.most_open, stats.open)
            self.histories[lane].opened[int(at / TICK_S)] += 1
        elif not self.steps:
            self.preparing[lane].apply(at, event)

    def _apply_to_run(self, at: float, event: Event) -> None:
        match event:
            case records.StepBegan():
                levels = event.levels
                if len(levels) != len(self.names) or not any(levels):
                    raise IndexError("a step that does not fit the header")
                lane_stats = [StepStats({metric: array("d") for metric in self._kept}) for _ in self.names]
                self.steps.append(Step(len(self.steps), at, lane_stats, self.shape, levels, event.length))
            case records.StepEnded():
                self.steps[-1].ended = event
                self.same_length.end_step()
            case records.WorkerLost():
                self.lost.append(event)
                self._close(Failure(f"Worker {event.worker + 1} was lost.", code="worker lost"), event.worker)
            case _:
                self._apply_common(event)

    def timed_spans(self) -> list[tuple[float, float]]:
        return [(self.steps[0].began_at, self.last_at)] if self.steps else []

    def abandon(self, failure: Failure) -> None:
        # The open requests count as cancelled, since the lane did not fail them.
        self._close(Failure(failure.message, failure.advice, "cancelled"))
        if self.steps and not self.steps[-1].ended:
            self.steps[-1].ended = records.StepEnded(cut_short=True)
        self.running, self.unfinished = False, True

    def _close(self, failure: Failure, worker: int | None = None) -> None:
        for request in [each for each in self.open.values() if worker in (None, each.worker)]:
            if not request.trace.end:
                request.trace.apply(self.last_at, failure)
            request.trace.apply(self.last_at, records.LaneFinished())
            self._finish(request)

    def _finish(self, request: LoadRequest) -> None:
        del self.open[request.lane, request.number]
        trace, history = request.trace, self.histories[request.lane]
        self._grade(trace, request.lane, request.question)
        wait_ms = (request.wait_ms or 0) if self.from_due(request.lane) else 0

        def measure(metric: Metric) -> float | None:
            value = metric.of(trace)
            return value + wait_ms if value is not None and metric.since_t0 else value

        # A limit does not apply to a request that has no figure for it.
        met = [limit.met_by(value) for limit in self.limits if (value := measure(limit.metric)) is not None]
        lane_stats = self.steps[request.step].lane_stats
        stats = lane_stats[request.lane]
        stats.count(trace, measure, all(met))
        if trace.answered:
            stats.longest_wait_s = max(stats.longest_wait_s, (request.wait_ms or 0) / 1000)
        stats.unjudged += trace.answered and len(met) < len(self.limits)
        for lane, ms in self.same_length.add(request.number, request.lane, trace, wait_ms):
            lane_stats[lane].add(_SAME_LENGTH, ms)
        stats.held_s += request.held_s
        stats.open_s += (trace.finished_at or 0) - request.due_at
        stats.throttled += request.met_429 or trace.throttled_s > 0
        request.spread_tokens(history.tokens)
        history.opened[math.floor((trace.finished_at or 0) / TICK_S)] -= 1
        if (first := measure(METRICS["ttft_ms"])) is not None:
            total, count = history.first_tokens.get(tick := int(trace.chunks.at[0] / TICK_S), (0, 0))
            history.first_tokens[tick] = total + first, count + 1
        self.on_finished(request)
