"""Runs the rounds of a race. In each, every lane loads, then prepares, and then all start together."""

import asyncio
import contextlib
import gc
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from ...providers.errors import failure_from
from ...providers.events import Failure, Usage
from ...providers.lane import Lane, Launch, now
from ...providers.resolve.machines import shared_hardware
from ...providers.spoken_call import hang_up
from ...providers.vendors.prices import cost_usd
from ..plan.case import Messages
from ..plan.plan import Plan, fewest_tokens
from ..records import CountingDown, Released, RoundBegan, RoundEnded, Stopped
from .budget import Budget
from .exchange import CANCELLED, MOST_TIMEOUTS, Exchange
from .lane_pool import LanePool
from .loop_lag import LoopLagMonitor
from .recorder import Recorder
from .task import OUT_OF_BUDGET

NOT_SENT = Failure(
    "Not sent, since an earlier turn of the conversation got no answer.", code="earlier_turn_failed"
)
KEPT_TIMING_OUT = Failure(
    f"Not sent, since the lane timed out {MOST_TIMEOUTS} times in a row.",
    "If it needs longer, as it may for a long prompt, raise --timeout.",
    code="kept_timing_out",
)


class Race:
    def __init__(self, plan: Plan, pool: LanePool, recorder: Recorder, budget: Budget) -> None:
        self._plan, self._pool, self._record, self._budget = plan, pool, recorder.record, budget
        self._timeouts = [0] * len(plan.lanes)
        """Each lane's time-outs in a row."""
        self._replies: list[list[Messages]] = []
        self._racing: dict[int, Exchange] = {}
        """The lanes that have yet to finish this round, in the order of their launch."""
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._cancelled = self._is_cut_short = False

    def cancel(self, lane: int | None = None) -> None:
        self._cancelled |= lane is None
        self._is_cut_short |= lane is None and bool(self._racing)
        for index in [index for index in self._racing if lane in (None, index)]:
            task = self._tasks.get(index)
            if task is None or task.done():
                self._finish(index, CANCELLED)
            elif not task.cancelling():
                task.cancel()

    async def run(self) -> None:
        lanes = await self._pool.lanes_for(self._plan.lanes, self._plan.conditions)
        try:
            if stopped := await self._run_rounds(lanes):
                self._record(0, None, now(), stopped)
        finally:
            await hang_up(lanes)

    async def _run_rounds(self, lanes: Sequence[Lane]) -> Stopped | None:
        plan, budget = self._plan, self._budget
        for number in range(plan.first_round, plan.last_round + 1):
            if plan.position(number).turn == 0:
                self._replies = [[] for _ in lanes]
                await hang_up(lanes)
            exchanges = [Exchange(plan, number, *each, self._record) for each in enumerate(self._replies)]
            fits = budget.reserve(*(each.cost for each in exchanges))
            # Every run has a round, so one that ends before it begins records its lanes as cancelled.
            if fits or number == 1:
                if self._cancelled or not fits:
                    asyncio.get_running_loop().call_soon(self.cancel)
                await self._run_round(number, lanes, exchanges)
            if not fits or any(each.failure == OUT_OF_BUDGET for each in exchanges):
                return Stopped.by_budget(budget.spent_usd, budget.limit_usd or 0)
            if self._cancelled:
                break
            if number < plan.last_round and min(self._timeouts) >= MOST_TIMEOUTS:
                cause = f"Stopped after {MOST_TIMEOUTS} time-outs in a row. {KEPT_TIMING_OUT.advice}"
                return Stopped(cause, failed=True)
        return None

    async def _run_round(self, number: int, lanes: Sequence[Lane], exchanges: list[Exchange]) -> None:
        plan, record = self._plan, partial(self._record, number, None)
        launches: dict[int, Launch] = {}
        device_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

        async def prepare(lane: int) -> None:
            launches[lane] = await exchanges[lane].prepare(lanes[lane], self._budget)

        async def launch(lane: int) -> None:
            device = plan.conditions.solo and shared[lane]
            async with device_locks[device] if device else contextlib.nullcontext():
                await launches[lane]()

        self._begin_round(number, exchanges)
        # Connections are warmed only after the slowest model has loaded, or they would go stale.
        await self._in_every_lane(lambda lane: lanes[lane].load(exchanges[lane].emit))
        await self._in_every_lane(prepare)
        # A task's steps are priced as they end, and the table of prices is slow to load.
        for spec in plan.lanes if plan.tool_results(number) else ():
            cost_usd(spec, Usage(1, 1))
        shared = shared_hardware(plan.lanes, [each.device for each in exchanges])
        if plan.countdown_s and number == plan.first_round and self._racing:
            record(now(), CountingDown(plan.countdown_s))
            await self._in_every_lane(lambda _: asyncio.sleep(plan.countdown_s))
        async with LoopLagMonitor() as lag:
            record(now(), Released())
            await self._in_every_lane(launch, last=True)
        for lane, each in enumerate(exchanges):
            each.settle(self._budget)
            self._is_cut_short |= each.failure == OUT_OF_BUDGET
            if each.failure is None:
                self._timeouts[lane] = 0
            elif each.failure.status == "timeout":
                self._timeouts[lane] += 1
        record(now(), RoundEnded(lag.late_ms, self._is_cut_short))
        self._tasks = {}  # A failure's traceback would keep its request in memory.
        gc.collect(1)

    def _begin_round(self, number: int, exchanges: list[Exchange]) -> None:
        plan, position = self._plan, self._plan.position(number)
        began = RoundBegan(
            planned_rounds=plan.last_round,
            warmup=number <= plan.workload.warmup,
            prompt=plan.cases.first_prompt if plan.follows and number == plan.first_round else None,
            prefix=plan.padding(number).marker,
            case=position.case,
            turn=position.turn,
            follows=plan.follows,
            length=position.length,
            tokens=min(fewest_tokens(each.request) for each in exchanges),
            task=exchanges[0].request.in_task,
        )
        self._record(number, None, now(), began)
        # Launching takes a moment a lane, so each round a different one goes first.
        order = [(lane + number - 1) % len(exchanges) for lane in range(len(exchanges))]
        self._racing = {lane: exchanges[lane] for lane in order}
        for lane, replies in enumerate(self._replies):
            if self._timeouts[lane] >= MOST_TIMEOUTS:
                self._finish(lane, KEPT_TIMING_OUT)
            elif not all(replies):
                self._finish(lane, NOT_SENT)

    async def _in_every_lane(self, step: Callable[[int], Awaitable[None]], last: bool = False) -> None:
        def on_done(lane: int, task: asyncio.Task[None]) -> None:
            if task.cancelled():
                self._finish(lane, CANCELLED)
            elif (error := task.exception()) or last:
                self._finish(lane, error and failure_from(error))

        self._tasks = {lane: asyncio.ensure_future(step(lane)) for lane in self._racing}
        for lane, task in self._tasks.items():
            task.add_done_callback(partial(on_done, lane))
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _finish(self, lane: int, failure: Failure | None) -> None:
        if exchange := self._racing.pop(lane, None):
            exchange.fail(failure)
            exchange.finish()
