"""Sends one step's requests, in the engine or, for its part of them, in each worker of a Ray cluster."""

import asyncio
import contextlib
import math
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ...common.limits import MAX_IN_FLIGHT
from ...providers.events import Adapted, LaneEvent, Ready
from ...providers.lane import Lane, now
from ..plan.cost_estimate import worst_cost
from ..plan.plan import Plan
from ..records import LaneFinished, RequestDue, RunEvent
from .budget import Budget
from .loop_lag import LoopLagMonitor
from .rounds import failure_of
from .script import Script
from .stored_request import as_stored

_STARTS_AT_ONCE = 2
_LONGEST_STAGGER_S = 0.25

RecordEvent = Callable[[int, int | None, float, LaneEvent | RunEvent], None]
"""Takes a request's number, its lane, the moment and the event."""


class StepAssignment(NamedTuple):
    """One worker's part of a step: every `workers`th request, starting at number `worker`."""

    step: int
    first_number: int
    budget: float | None
    worker: int = 0
    workers: int = 1
    worker_id: int = 0
    """The worker's number for the whole run, which stays when others are lost."""


class StepTotals(NamedTuple):
    last_number: int
    spent_usd: float
    out_of_budget: bool
    late_ms: float


def allow_many_sockets() -> None:
    """Raises the limit on open files. It is often 256 or 1,024, which would silently cap the load."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65_536 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


class Traffic:
    def __init__(
        self, plan: Plan, lanes: Sequence[Lane], assignment: StepAssignment, record: RecordEvent
    ) -> None:
        assert plan.load
        self._plan, self._shape, self._lanes = plan, plan.load, lanes
        self._assignment, self._record = assignment, record
        for lane, spec in enumerate(plan.lanes):
            worst_cost(spec, plan.request(lane))  # Loads the price table, which must not happen in mid-step.
        self._budget = Budget(assignment.budget)
        self._out_of_budget = False
        self._last_number = assignment.first_number - 1
        self._senders: list[asyncio.Task[None]] = []
        self._open: set[asyncio.Task[None]] = set()
        self._one_at_a_time = [
            asyncio.Lock() if spec.local else contextlib.nullcontext() for spec in plan.lanes
        ]
        self._starting = asyncio.Semaphore(_STARTS_AT_ONCE)
        self._cancelled = False

    def cancel(self) -> None:
        self._cancelled = True
        for task in [*self._senders, *self._open]:
            if not task.cancelling():
                task.cancel()

    async def run(self) -> StepTotals:
        async with LoopLagMonitor() as lag:
            self._began = now()
            for lane in range(0 if self._cancelled else len(self._lanes)):
                self._senders += self._senders_for(lane)
            await asyncio.gather(*self._senders, return_exceptions=True)
            while self._open:
                await asyncio.wait(self._open)
        return StepTotals(self._last_number, self._budget.spent_usd, self._out_of_budget, lag.late_ms)

    def _senders_for(self, lane: int) -> list[asyncio.Task[None]]:
        assignment, level = self._assignment, self._shape.steps[self._assignment.step]
        if self._shape.by == "rate":
            return [asyncio.create_task(self._send_on_schedule(lane, level))]
        # A worker with no slot must get no request either.
        workers = min(assignment.workers, int(level))
        conversations = islice(self._conversations(), assignment.worker, None, workers)
        slots = len(range(assignment.worker, int(level), workers)) if assignment.worker < workers else 0
        return [asyncio.create_task(self._keep_one_open(lane, conversations)) for _ in range(slots)]

    def _conversations(self) -> Iterator[range]:
        """The step's requests, counted from 0, with each case's turns together."""
        index, total = 0, self._shape.requests or sys.maxsize
        while index < total:
            turns = self._plan.position(self._assignment.first_number + index).turns_after + 1
            yield range(index, min(index + turns, total))
            index += turns

    def _may_send(self, due_s: float) -> bool:
        return not (self._out_of_budget or self._cancelled) and due_s < (self._shape.duration_s or math.inf)

    async def _keep_one_open(self, lane: int, conversations: Iterator[range]) -> None:
        over = asyncio.Semaphore(0)
        for turns in conversations:
            if not self._begin(lane, turns, now(), Script(), over.release):
                return
            await over.acquire()

    async def _send_on_schedule(self, lane: int, rate: float) -> None:
        """Starts requests at a set rate without awaiting replies, so a slow server cannot slow the test.

        A conversation takes up a place in the schedule for each turn, but its later turns follow its replies.
        """
        assignment, due_s, room = self._assignment, 0.0, asyncio.Semaphore(MAX_IN_FLIGHT)
        # Every lane and worker draws the same schedule, and a worker keeps to its own part of it.
        rng, even = (
            random.Random(f"{self._plan.seed}/arrivals/{assignment.step}"),
            self._shape.arrivals == "even",
        )
        for position, turns in enumerate(self._conversations()):
            if position % assignment.workers == assignment.worker:
                if not self._may_send(due_s):
                    return
                await asyncio.sleep(self._began + due_s - now())
                await room.acquire()
                if not self._begin(lane, turns, self._began + due_s, Script(), room.release):
                    return
            due_s = turns.stop / rate if even else due_s + sum(rng.expovariate(rate) for _ in turns)

    async def _stagger(self) -> None:
        """Spreads request starts over turns of the event loop, so that open streams are read on time.

        The wait is bounded, so that a busy machine does not quietly send less. A rate's schedule never waits.
        """
        if self._shape.by == "concurrency":
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_STAGGER_S), self._starting:
                    await asyncio.sleep(0)

    def _begin(
        self, lane: int, turns: range, due: float, script: Script, on_over: Callable[[], None]
    ) -> bool:
        """Starts the first of a conversation's turns, if time and budget allow. Each turn starts the next."""
        if not self._may_send(due - self._began):
            return False
        plan, number, record = self._plan, self._assignment.first_number + turns[0], self._record
        request, needs_reply = plan.request(lane, number, script.replies), plan.needs_reply(number)
        if not (bills := self._budget.reserve([(plan.lanes[lane], request)])):
            self._out_of_budget = True
            return False
        self._last_number, bill = max(self._last_number, number), bills[0]

        def emit(at: float, event: LaneEvent) -> None:
            bill.observe(event)
            if type(event) is Ready or type(event) is Adapted:
                event = as_stored(event, is_example=number == 1)
            if needs_reply:
                script.events.append(event)
            record(number, lane, at, event)

        async def send() -> None:
            await self._stagger()
            async with self._one_at_a_time[lane]:
                launch = await self._lanes[lane].prepare(request, emit)
                await launch()

        def on_done(task: asyncio.Task[None]) -> None:
            self._open.discard(task)
            if failure := failure_of(task):
                emit(now(), failure)
            elif cost := bill.priced():
                emit(now(), cost)
            self._budget.settle(bill)
            record(number, lane, now(), LaneFinished())
            if needs_reply:
                script.end_turn()
            if script.broken or len(turns) == 1 or not self._begin(lane, turns[1:], now(), script, on_over):
                on_over()

        record(number, lane, due, RequestDue(self._assignment.worker_id, *plan.position(number)[:2]))
        task = asyncio.create_task(send())
        task.add_done_callback(on_done)
        self._open.add(task)
        return True
