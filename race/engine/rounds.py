"""Runs the rounds of a race. In each, every lane loads, then prepares, and then all start together."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from ...providers.errors import LaneError, internal_failure
from ...providers.events import Failure, LaneEvent, Ready
from ...providers.lane import Lane, Launch, now
from ..commands import Start
from ..plan.plan import Plan
from ..records import CountingDown, LaneFinished, Released, RoundBegan, RoundEnded, Stopped
from .budget import Bill, Budget
from .lane_pool import LanePool
from .loop_lag import LoopLagMonitor
from .recorder import Recorder


def failure_of(task: asyncio.Task[None]) -> Failure | None:
    if task.cancelled():
        return Failure("Cancelled.", status="cancelled")
    error = task.exception()
    if error is None:
        return None
    return error.failure if isinstance(error, LaneError) else internal_failure(error)


class RoundRunner:
    def __init__(
        self, plan: Plan, lanes: Sequence[Lane], number: int, recorder: Recorder, bills: list[Bill]
    ) -> None:
        self._plan, self._lanes, self._number, self._recorder = plan, lanes, number, recorder
        # Launching takes a moment a lane, so each round a different one goes first.
        self._racing = [(lane + number - 1) % len(lanes) for lane in range(len(lanes))]
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._launches: dict[int, Launch] = {}
        self._devices: dict[int, str | None] = {}
        self._device_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._bills = bills
        self._answered: list[int] = []
        self._cancelled = False

    async def run(self, planned_rounds: int, countdown_s: float) -> None:
        asked = self._plan.question(self._number)
        other_prompt = None if asked.prompt == self._plan.prompt else asked.prompt
        record = partial(self._recorder.record, self._number)
        record(
            None,
            now(),
            RoundBegan(
                planned_rounds, self._number <= self._plan.workload.warmup, other_prompt, asked.prefix
            ),
        )
        # Connections are warmed only after the slowest model has loaded, or they would go stale.
        await self._in_every_lane(self._load)
        await self._in_every_lane(self._prepare)
        if countdown_s and self._racing:
            record(None, now(), CountingDown(countdown_s))
            await self._in_every_lane(lambda _: asyncio.sleep(countdown_s))
        async with LoopLagMonitor() as lag:
            record(None, now(), Released())
            await self._in_every_lane(self._launch, last=True)
        # Pricing loads a large table, which must not happen while a lane is being timed.
        for lane in sorted(self._answered):
            if cost := self._bills[lane].priced():
                self._emit(lane, now(), cost)
        record(None, now(), RoundEnded(lag.late_ms, self._cancelled))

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
        self._launches[lane] = await self._lanes[lane].prepare(
            self._plan.request(lane, self._number), partial(self._emit, lane)
        )

    async def _launch(self, lane: int) -> None:
        device = self._devices.get(lane)
        if device and self._plan.conditions.solo:
            async with self._device_locks[device]:
                await self._launches[lane]()
        else:
            await self._launches[lane]()

    def _emit(self, lane: int, at: float, event: LaneEvent) -> None:
        self._recorder.record(self._number, lane, at, event)
        self._bills[lane].observe(event)
        if type(event) is Ready:
            self._devices[lane] = event.device

    def _finish(self, lane: int, failure: Failure | None) -> None:
        if lane not in self._racing:
            return
        self._racing.remove(lane)
        if failure:
            self._emit(lane, now(), failure)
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
        plan, first = self._start.plan, self._start.first_round
        lanes = await self._pool.lanes_for(plan.lanes, plan.conditions)
        last = max(first - 1, plan.workload.warmup) + plan.rounds
        budget = self._budget
        for number in range(first, last + 1):
            bills = budget.reserve(
                [(spec, plan.request(lane, number)) for lane, spec in enumerate(plan.lanes)]
            )
            # Every run has a round, so one that ends before it begins records its lanes as cancelled.
            if bills or number == 1:
                self._round = RoundRunner(
                    plan, lanes, number, self._recorder, bills or [*map(Bill, plan.lanes)]
                )
                if self._cancelled or not bills:
                    asyncio.get_running_loop().call_soon(self._round.cancel)
                await self._round.run(last, plan.countdown_s if number == first else 0)
            for bill in bills or ():
                budget.settle(bill)
            if not bills:
                self._recorder.record(
                    0, None, now(), Stopped.by_budget(budget.spent_usd, budget.limit_usd or 0)
                )
            if self._cancelled or not bills:
                return
