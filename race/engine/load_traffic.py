"""Sends one step's requests, in the engine or, for its part of them, in each worker of a Ray cluster."""

import asyncio
import contextlib
import gc
import math
import random
import sys
from collections import Counter
from collections.abc import Coroutine, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ...common.limits import MAX_IN_FLIGHT
from ...providers.errors import failure_from
from ...providers.events import Failure
from ...providers.lane import Lane, now
from ...providers.spoken_call import hang_up
from ..plan.case import Messages
from ..plan.cost_estimate import worst_cost
from ..plan.load_shape import LoadShape
from ..plan.plan import Plan, fewest_tokens
from ..records import RequestDue
from .budget import Budget
from .exchange import CANCELLED, MOST_TIMEOUTS, Exchange, RecordEvent
from .loop_lag import LoopLagMonitor
from .task import OUT_OF_BUDGET

_STARTS_AT_ONCE = 2
_LONGEST_STAGGER_S = 0.25
_BURST = 32
_MOST_OVERTIME_S = 1.0


class StepAssignment(NamedTuple):
    """One worker's part of a step: every `workers`th request, starting at number `worker`."""

    step: int | None
    """None for the warm-up."""
    first_number: int
    budget: float | None
    levels: tuple[float, ...]
    """Each lane's, with 0 for one that sits the step out."""
    length: int | None = None
    worker: int = 0
    workers: int = 1
    worker_id: int = 0
    """The worker's number for the whole run, which stays when others are lost."""


class StepTotals(NamedTuple):
    last_number: int
    spent_usd: float
    out_of_budget: bool
    late_ms: float
    usual_late_ms: float
    failure: Failure | None = None
    """Why the sending itself broke off. A request that fails is not that."""
    lost_a_worker: bool = False
    """So part of the step was never sent. The other workers take the later steps."""

    @property
    def ended_early(self) -> bool:
        return self.out_of_budget or self.failure is not None

    @classmethod
    def combined(cls, parts: Sequence["StepTotals"]) -> "StepTotals":
        numbers, spent, out_of_budget, late, usually_late, failures, lost = zip(*parts, strict=True)
        failure = next(filter(None, failures), None)
        return cls(
            max(numbers), sum(spent), any(out_of_budget), max(late), max(usually_late), failure, any(lost)
        )


class Traffic:
    """A step, which begins as it is made."""

    def __init__(
        self, plan: Plan, lanes: Sequence[Lane], assignment: StepAssignment, record: RecordEvent
    ) -> None:
        assert plan.load
        self._plan, self._shape, self._lanes = plan, plan.load, lanes
        if assignment.step is None:
            self._shape = LoadShape(by="concurrency", steps=(1,), requests=plan.workload.warmup)
        self._assignment, self._record = assignment, record
        self._timeouts: Counter[int] = Counter()
        """Each lane's time-outs in a row."""
        for lane, spec in enumerate(plan.lanes):
            # This loads the price table and makes the prose, neither of which may happen in mid-step.
            worst_cost(spec, plan.request(lane))
        gc.collect()  # Nor may this.
        self._budget = Budget(assignment.budget)
        self._out_of_budget = False
        self._last_number = assignment.first_number - 1
        self._one_at_a_time = [
            asyncio.Lock() if spec.local else contextlib.nullcontext() for spec in plan.lanes
        ]
        self._starting = asyncio.Semaphore(_STARTS_AT_ONCE)
        self._lag = LoopLagMonitor()
        self._sending = asyncio.create_task(self._send_all())

    def cancel(self) -> None:
        if not self._sending.cancelling():
            self._sending.cancel()

    async def totals(self) -> StepTotals:
        """Waits for the step's end."""
        await asyncio.wait([self._sending])
        await hang_up(self._lanes)
        errors = None if self._sending.cancelled() else self._sending.exception()
        failure = failure_from(errors.exceptions[0]) if isinstance(errors, ExceptionGroup) else None
        spent, lag = self._budget.spent_usd, self._lag
        return StepTotals(
            self._last_number, spent, self._out_of_budget, lag.late_ms, lag.usual_late_ms, failure
        )

    async def _send_all(self) -> None:
        # A fault in one sender ends them all, since the step would carry less load than its figures claim.
        async with self._lag, asyncio.TaskGroup() as self._tasks:
            self._began = now()
            for lane, level in enumerate(self._assignment.levels):
                for sender in self._senders_for(lane, level) if level else ():
                    self._tasks.create_task(sender)

    def _senders_for(self, lane: int, level: float) -> list[Coroutine[None, None, None]]:
        assignment = self._assignment
        if self._shape.by == "rate":
            return [self._send_on_schedule(lane, level)]
        # A worker with no slot must get no request either.
        workers = min(assignment.workers, int(level))
        conversations = islice(self._conversations(level), assignment.worker, None, workers)
        slots = len(range(assignment.worker, int(level), workers)) if assignment.worker < workers else 0
        return [self._keep_one_open(lane, conversations) for _ in range(slots)]

    def _conversations(self, level: float) -> Iterator[range]:
        """The step's requests, counted from 0, with each case's turns together."""
        index, total = 0, self._shape.requests_at(level) or sys.maxsize
        while index < total:
            turns = self._plan.position(self._assignment.first_number + index).turns_after + 1
            yield range(index, min(index + turns, total))
            index += turns

    def _may_send(self, lane: int, due_s: float) -> bool:
        ends_s = self._shape.duration_s or math.inf
        # A machine that is far behind its schedule would otherwise draw the step out for no gain.
        in_time = due_s < ends_s and now() - self._began < ends_s + _MOST_OVERTIME_S
        has_hung = self._timeouts[lane] >= MOST_TIMEOUTS * math.ceil(self._assignment.levels[lane])
        return in_time and not (self._out_of_budget or self._sending.cancelling() or has_hung)

    async def _keep_one_open(self, lane: int, conversations: Iterator[range]) -> None:
        for turns in conversations:
            if not self._may_send(lane, (due := now()) - self._began):
                return
            await self._converse(lane, turns, due)

    async def _send_on_schedule(self, lane: int, rate: float) -> None:
        """Starts requests at a set rate without awaiting replies, so a slow server cannot slow the test.

        A conversation takes up a place in the schedule for each turn, but its later turns follow its replies.
        """
        assignment, due_s, overdue, room = self._assignment, 0.0, 0, asyncio.Semaphore(MAX_IN_FLIGHT)
        # Every lane and worker draws the same schedule, and a worker keeps to its own part of it.
        rng = random.Random(f"{self._plan.seed}/arrivals/{assignment.step}")
        even = self._shape.arrivals == "even"
        for position, turns in enumerate(self._conversations(rate)):
            if position % assignment.workers == assignment.worker:
                if not self._may_send(lane, due_s):
                    return
                # Overdue requests start together, or a busy loop would start only one on each turn.
                if (wait_s := self._began + due_s - now()) > 0 or (overdue := overdue + 1) % _BURST == 0:
                    await asyncio.sleep(wait_s)
                await room.acquire()
                conversation = self._tasks.create_task(self._converse(lane, turns, self._began + due_s))
                conversation.add_done_callback(lambda _: room.release())
            due_s = turns.stop / rate if even else due_s + sum(rng.expovariate(rate) for _ in turns)

    async def _stagger(self) -> None:
        """Spreads request starts over turns of the event loop, so that open streams are read on time.

        The wait is bounded, so that a busy machine does not quietly send less. A rate's schedule never waits.
        """
        if self._shape.by == "concurrency":
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_STAGGER_S), self._starting:
                    await asyncio.sleep(0)

    async def _converse(self, lane: int, turns: range, due: float) -> None:
        """Sends a conversation's turns, each after the last one's reply, while time and budget allow."""
        assignment, replies = self._assignment, list[Messages]()
        for number in (assignment.first_number + turn for turn in turns):
            exchange = Exchange(self._plan, number, lane, replies, self._record, assignment.length)
            request, (case, turn, *_) = exchange.request, self._plan.position(number)
            # A turn that cuts in was sent ahead of its time, so all that is left is to record it.
            if not ((request.call and request.call.barges_in) or self._may_send(lane, due - self._began)):
                return
            if not self._budget.reserve(exchange.cost):
                self._out_of_budget = True
                return
            self._last_number = max(self._last_number, number)
            opening = RequestDue(assignment.worker_id, case, turn, fewest_tokens(request), request.in_task)
            self._record(number, lane, due, opening)
            await self._send(lane, exchange)
            if not all(replies):
                return
            due = now()

    async def _send(self, lane: int, exchange: Exchange) -> None:
        failure: Failure | None = CANCELLED
        try:
            await self._stagger()
            async with self._one_at_a_time[lane]:
                await (await exchange.prepare(self._lanes[lane], self._budget))()
            failure = None
        except Exception as error:
            failure = failure_from(error)
        finally:
            exchange.fail(failure)
            exchange.settle(self._budget)
            exchange.finish()
        self._out_of_budget |= failure == OUT_OF_BUDGET
        self._timeouts[lane] = self._timeouts[lane] + 1 if failure and failure.status == "timeout" else 0
