"""Runs the rounds of a race. In each, every lane loads, then prepares, and then all start together."""

import asyncio
import contextlib
import gc
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from ...providers.errors import failure_from
from ...providers.events import Adapted, Failure, Ready, Usage
from ...providers.lane import Lane, Launch, now
from ...providers.resolve.machines import shared_hardware
from ...providers.spoken_call import hang_up
from ...providers.vendors.prices import cost_usd
from ..commands import Start
from ..plan.plan import Plan, fewest_tokens
from ..records import CountingDown, LaneFinished, Released, RoundBegan, RoundEnded, Stopped
from .budget import Budget, RequestCost
from .lane_pool import LanePool
from .loop_lag import LoopLagMonitor
from .recorder import Recorder
from .script import NOT_SENT, Script
from .stored_request import as_stored
from .task import OUT_OF_BUDGET, Task, TaskEvent

MOST_TIMEOUTS = 3
KEPT_TIMING_OUT = Failure(
    f"Not sent, since the lane timed out {MOST_TIMEOUTS} times in a row.",
    "If it needs longer, as it may for a long prompt, raise --timeout.",
    code="kept_timing_out",
)


def failure_of(task: asyncio.Task[None]) -> Failure | None:
    if task.cancelled():
        return Failure("Cancelled.", status="cancelled")
    error = task.exception()
    return failure_from(error) if error else None


class RoundRunner:
    def __init__(
        self,
        plan: Plan,
        lanes: Sequence[Lane],
        number: int,
        recorder: Recorder,
        scripts: list[Script],
        budget: Budget,
    ) -> None:
        self._plan, self._lanes, self._number, self._recorder = plan, lanes, number, recorder
        self._scripts, self._needs_reply = scripts, plan.needs_reply(number)
        self.requests = [plan.request(lane, number, each.replies) for lane, each in enumerate(scripts)]
        self._budget, results = budget, plan.tool_results(number)
        self._agent_tasks = [
            Task(results, plan.workload.max_steps, partial(self._emit, lane))
            for lane in range(len(lanes))
            if results
        ]
        self.out_of_budget = False
        # Launching takes a moment a lane, so each round a different one goes first.
        self._racing = [(lane + number - 1) % len(lanes) for lane in range(len(lanes))]
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._launches: dict[int, Launch] = {}
        self._devices: list[str | None] = [None] * len(lanes)
        self._in_turn: list[str | None] = [None] * len(lanes)
        self._device_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._costs: list[RequestCost] = []
        self._answered: list[int] = []
        self._timed_out: list[int] = []
        self._cancelled = False

    async def run(self, costs: list[RequestCost], timeouts: Counter[int]) -> None:
        """`timeouts` counts each lane's time-outs in a row, and is brought up to date."""
        plan, number, self._costs = self._plan, self._number, costs
        record, position = partial(self._recorder.record, number), plan.position(number)
        is_first, warmup = number == plan.first_round, number <= plan.workload.warmup
        countdown_s = plan.countdown_s if is_first else 0
        prompt = plan.cases.first_prompt if plan.follows and is_first else None
        marker = plan.padding(number).marker
        asked = (
            position.case,
            position.turn,
            plan.follows,
            position.length,
            min(map(fewest_tokens, self.requests)),
            bool(self._agent_tasks),
        )
        record(None, now(), RoundBegan(plan.last_round, warmup, prompt, marker, *asked))
        for lane, script in enumerate(self._scripts):
            if timeouts[lane] >= MOST_TIMEOUTS or script.broken:
                self._finish(lane, KEPT_TIMING_OUT if timeouts[lane] >= MOST_TIMEOUTS else NOT_SENT)
        # Connections are warmed only after the slowest model has loaded, or they would go stale.
        await self._in_every_lane(self._load)
        await self._in_every_lane(self._prepare)
        # A task's steps are priced as they end, and the table of prices is slow to load.
        for spec in plan.lanes if self._agent_tasks else ():
            cost_usd(spec, Usage(1, 1))
        if plan.conditions.solo:
            self._in_turn = shared_hardware(plan.lanes, self._devices)
        if countdown_s and self._racing:
            record(None, now(), CountingDown(countdown_s))
            await self._in_every_lane(lambda _: asyncio.sleep(countdown_s))
        async with LoopLagMonitor() as lag:
            record(None, now(), Released())
            await self._in_every_lane(self._launch, last=True)
        # Pricing loads a large table, which must not happen while a lane is being timed.
        for lane in sorted(self._answered):
            if priced := self._costs[lane].priced():
                self._emit(lane, now(), priced)
        record(None, now(), RoundEnded(lag.late_ms, self._cancelled or self.out_of_budget))
        # These refer back to this round, and would keep its requests in memory.
        self._launches, self._tasks, self._agent_tasks = {}, {}, []
        gc.collect(1)
        for script in self._scripts if self._needs_reply else ():
            script.end_turn()
        timeouts.update(self._timed_out)
        for lane in self._answered:
            del timeouts[lane]

    def cancel(self, lane: int | None = None) -> None:
        self._cancelled |= lane is None and bool(self._racing)
        for index in [index for index in self._racing if lane in (None, index)]:
            task = self._tasks.get(index)
            if task is None or task.done():
                self._finish(index, Failure("Cancelled.", status="cancelled"))
            elif not task.cancelling():
                task.cancel()

    async def _in_every_lane(self, step: Callable[[int], Awaitable[None]], last: bool = False) -> None:
        def on_done(lane: int, task: asyncio.Task[None]) -> None:
            failure = failure_of(task)
            if failure or last:
                self._finish(lane, failure)

        self._tasks = {lane: asyncio.ensure_future(step(lane)) for lane in self._racing}
        for lane, task in self._tasks.items():
            task.add_done_callback(partial(on_done, lane))
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _load(self, lane: int) -> None:
        await self._lanes[lane].load(partial(self._emit, lane))

    async def _prepare(self, lane: int) -> None:
        emit = self._agent_tasks[lane].emit if self._agent_tasks else partial(self._emit, lane)
        self._launches[lane] = await self._lanes[lane].prepare(self.requests[lane], emit)

    async def _launch(self, lane: int) -> None:
        device = self._in_turn[lane]
        async with self._device_locks[device] if device else contextlib.nullcontext():
            await self._launches[lane]()
            if self._agent_tasks:
                task = self._agent_tasks[lane]
                await task.carry_on(self._lanes[lane], self.requests[lane], self._costs[lane], self._budget)

    def _emit(self, lane: int, at: float, event: TaskEvent) -> None:
        if type(event) is Ready:
            self._devices[lane] = event.device
            event = as_stored(event, is_example=self._number == self._plan.first_round)
        elif type(event) is Adapted:
            event = as_stored(event, is_example=True)
        self._recorder.record(self._number, lane, at, event)
        self._costs[lane].observe(event)
        if self._needs_reply:
            self._scripts[lane].events.append(event)

    def _finish(self, lane: int, failure: Failure | None) -> None:
        if lane not in self._racing:
            return
        self._racing.remove(lane)
        if failure:
            self._emit(lane, now(), failure)
            self.out_of_budget |= failure == OUT_OF_BUDGET
            if failure.status == "timeout":
                self._timed_out.append(lane)
        else:
            self._answered.append(lane)
        self._recorder.record(self._number, lane, now(), LaneFinished())


class RaceRunner:
    def __init__(self, start: Start, pool: LanePool, recorder: Recorder, budget: Budget) -> None:
        self._start, self._pool, self._recorder, self._budget = start, pool, recorder, budget
        self._round: RoundRunner | None = None
        self._cancelled = False

    def cancel(self, lane: int | None = None) -> None:
        self._cancelled |= lane is None
        if self._round:
            self._round.cancel(lane)

    async def run(self) -> None:
        lanes = await self._pool.lanes_for(self._start.plan.lanes, self._start.plan.conditions)
        try:
            await self._run_rounds(lanes)
        finally:
            await hang_up(lanes)

    async def _run_rounds(self, lanes: Sequence[Lane]) -> None:
        plan, budget, scripts, timeouts = self._start.plan, self._budget, [], Counter[int]()
        for number in range(plan.first_round, plan.last_round + 1):
            if plan.position(number).turn == 0:
                scripts = [Script() for _ in lanes]
                await hang_up(lanes)
            round_ = RoundRunner(plan, lanes, number, self._recorder, scripts, budget)
            costs = budget.reserve(list(zip(plan.lanes, round_.requests, strict=True)))
            # Every run has a round, so one that ends before it begins records its lanes as cancelled.
            if costs or number == 1:
                self._round = round_
                if self._cancelled or not costs:
                    asyncio.get_running_loop().call_soon(round_.cancel)
                await round_.run(costs or [*map(RequestCost, plan.lanes)], timeouts)
            for cost in costs or ():
                budget.settle(cost)
            if is_spent := not costs or round_.out_of_budget:
                self._recorder.record(
                    0, None, now(), Stopped.by_budget(budget.spent_usd, budget.limit_usd or 0)
                )
            if self._cancelled or is_spent:
                return
            if number < plan.last_round and all(
                timeouts[lane] >= MOST_TIMEOUTS for lane in range(len(lanes))
            ):
                cause = f"Stopped after {MOST_TIMEOUTS} time-outs in a row. {KEPT_TIMING_OUT.advice}"
                self._recorder.record(0, None, now(), Stopped(cause, failed=True))
                return
