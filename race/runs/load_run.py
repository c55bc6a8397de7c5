"""The state of a load test. Only the numbers of a finished request are kept, so memory stays flat."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

from ...providers.events import Event, Failure, Responded
from ...providers.resolve.machines import shared_under_load
from .. import records
from ..figures.capacity import Capacity, knee_of
from ..figures.cell import At, Cell
from ..figures.requirements import parse_requirement
from ..figures.tally import Tally, score
from ..figures.traffic import LaneTraffic, Step
from ..metrics.definitions import ttft_ms
from ..metrics.token_counts import visible_stream
from ..metrics.trace import Trace
from ..records import Header, Record
from .base import BaseRun
from .question import Question
from .same_length import SameLength

TICK_S = 0.25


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
        sent_at, spoke = self.trace.sent_at, self.trace.spoke
        if sent_at is not None and spoke and spoke.paced:  # The caller's own time is no wait.
            sent_at = self.due_at if spoke.into_s is not None else self.trace.spoke_at
        return None if sent_at is None else (sent_at - self.due_at - self.trace.refused_s) * 1000

    def spread_tokens(self, ticks: defaultdict[int, float]) -> None:
        for stream in filter(attrgetter("chunks"), map(visible_stream, (*self.trace.steps, self.trace))):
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
        self.lengths = header.workload.lengths or (None,)
        self.warming_up = False
        self.steps: list[Step] = []
        self.open: dict[tuple[int, int], LoadRequest] = {}
        self.histories = [History() for _ in header.lanes]
        self.preparing = [Trace() for _ in header.lanes]
        self.on_finished: Callable[[LoadRequest], None] = lambda _: None
        self.lost: list[records.WorkerLost] = []
        self.same_length = SameLength(len(header.lanes))
        self._cells: list[list[Cell]] = []
        """By step, then lane."""
        self._has_goodput = bool(self.limits)
        """Whether a request that was answered can still fall short: by a limit, or by being wrong."""

    @property
    def planned_steps(self) -> int:
        """0 for a search, which cannot know."""
        return len(self.shape.steps) * len(self.lengths)

    @property
    def cells(self) -> list[Cell]:
        found = (cell for cells in self._cells for cell in cells if cell.at.level)
        return sorted(found, key=lambda cell: (cell.lane, cell.at.length or 0, cell.at.level or 0))

    def cells_in(self, step: Step) -> list[Cell]:
        return self._cells[step.index]

    def curve(self, lane: int, length: int | None) -> list[Cell]:
        """The lane's steps at one length, from the lightest."""
        return [cell for cell in self.cells_of(lane) if cell.at.length == length]

    def capacity(self, lane: int, length: int | None = None) -> Capacity:
        return Capacity(self.curve(lane, length))

    def next_in_search(self, length: int | None) -> records.StepBegan | None:
        """More of the last step, if it is too near the line in some lane, or else each lane's next level."""
        capacities = [self.capacity(lane, length) for lane in range(len(self.names))]
        last = self.steps[-1] if self.steps else None
        levels = tuple(
            next((s.level for s in each.steps if s.cell.flow.step is last and s.needs_more), 0)
            for each in capacities
        )
        if not (again := any(levels)):
            levels = tuple(each.next_level(self.shape.search_up_to or 0) for each in capacities)
        return records.StepBegan(levels, length, again) if any(levels) else None

    @property
    def knees(self) -> set[Cell]:
        curves = (self.curve(lane, length) for lane in range(len(self.names)) for length in self.lengths)
        return set(filter(None, map(knee_of, curves)))

    @property
    def shared(self) -> list[str | None]:
        """For each lane, the machine that it used at the same time as another."""
        is_solo = self.header.conditions.solo
        return [None] * len(self.names) if is_solo else shared_under_load(self.header.lanes)

    @property
    def stopped_short(self) -> bool:
        whole = len(self.steps) >= self.planned_steps and all(step.whole for step in self.steps)
        return not self.running and (self.unfinished or self.stopped is not None or not whole)

    @property
    def completed(self) -> bool:
        """A search overloads a lane on purpose, so there only the steps that the lane held must be clean."""
        within_budget, cells = self.stopped is not None and not self.stopped.failed, self.cells
        whole = within_budget or not self.stopped_short
        if self.shape.search_up_to:
            cells = [
                c for c in cells if (c.at.level or 0) <= max(self.capacity(c.lane, c.at.length).level, 1)
            ]
        clean = not (self.unfinished or self.lost or self.save_error or any(c.tally.failures for c in cells))
        return whole and clean and any(cell.tally.answered for cell in cells)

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
            step, question = len(self.steps) - 1, self._question(event.case, event.turn)
            request = LoadRequest(lane, record.round, step, event.worker, at, question)
            self.open[lane, record.round] = request
            request.trace.tokens_sent, request.trace.is_task = event.tokens, event.task
            self._cells[-1][lane].flow.fall_due(at)
            self.histories[lane].opened[int(at / TICK_S)] += 1
        elif not self.steps:
            self.preparing[lane].apply(at, event)

    def _apply_to_run(self, at: float, event: Event) -> None:
        match event:
            case records.StepBegan():
                levels = event.levels
                if len(levels) != len(self.names) or not any(levels):
                    raise IndexError("a step that does not fit the header")
                if event.again:
                    self.steps[-1].reopen()
                    for cell in self._cells[-1]:
                        cell.flow.pause()
                else:
                    self.steps.append(step := Step(len(self.steps), at, self.shape, levels, event.length))
                    self._cells.append([self._new_cell(step, lane) for lane in range(len(levels))])
            case records.StepEnded():
                self.steps[-1].ended = event
                self.same_length.end_step()
            case records.WorkerLost():
                self.lost.append(event)
                self._close(Failure(f"Worker {event.worker + 1} was lost.", code="worker lost"), event.worker)
            case _:
                self._apply_common(event)

    def _new_cell(self, step: Step, lane: int) -> Cell:
        limited = (each.figure.metric for each in self.limits if each.figure.metric)
        tally = Tally([*self._tallied_metrics(), *limited], under_load=True)
        traffic = LaneTraffic(step, tally, self.header.lanes[lane].local, lambda: self._has_goodput)
        return Cell(lane, At(step.length, step.levels[lane]), tally, traffic)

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
        # A limit does not apply to a request that has no figure for it.
        met = [
            limit.met_by(value)
            for limit in self.limits
            if limit.metric and (value := score(limit.metric, trace, wait_ms)) is not None
        ]
        cells = self._cells[request.step]
        traffic = cells[request.lane].flow
        traffic.tally.add(trace, request.question.case, wait_ms)
        traffic.finish(trace, request.due_at, all(met))
        traffic.unjudged += trace.answered and not trace.is_backchannel and len(met) < len(self.limits)
        traffic.throttled += request.met_429 or trace.throttled_s > 0
        self._has_goodput |= trace.passed is not None
        if label := trace.ready.label or self.preparing[request.lane].ready.label:
            self._labels.setdefault(request.lane, label)
        for lane, metric, ms in self.same_length.add(request.number, request.lane, trace, wait_ms):
            cells[lane].tally.add_score(metric, ms)
        request.spread_tokens(history.tokens)
        history.opened[math.floor((trace.finished_at or 0) / TICK_S)] -= 1
        if (first := ttft_ms(trace)) is not None:
            tick = int(trace.first_step.chunks.at[0] / TICK_S)
            total, count = history.first_tokens.get(tick, (0, 0))
            history.first_tokens[tick] = total + first + wait_ms, count + 1
        self.on_finished(request)
