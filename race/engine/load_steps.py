"""Runs the steps of a load test, from this process or from a Ray cluster."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from ...common.limits import allow_many_files
from ...providers.errors import LaneError
from ...providers.lane import Lane, now
from ...providers.resolve.machines import shared_under_load
from ..plan.plan import Plan
from ..records import StepBegan, StepEnded, Stopped, record_decoder
from ..runs.load_run import LoadRun
from ..runs.run_file import new_header
from .budget import Budget
from .exchange import RecordEvent
from .lane_pool import LanePool
from .load_traffic import StepAssignment, StepTotals, Traffic
from .recorder import Recorder


class LocalSender:
    """Sends a step's requests from this process. `Cluster` has the same methods."""

    def __init__(self, plan: Plan, pool: LanePool, record: RecordEvent) -> None:
        self._plan, self._pool, self._record = plan, pool, record
        self._lanes: list[Lane] = []
        self._traffic: Traffic | None = None

    async def open(self) -> None:
        allow_many_files()  # A Ray worker has not been through the engine's start.
        self._lanes = await self._pool.lanes_for(self._plan.lanes, self._plan.conditions)
        for index, lane in enumerate(self._lanes):
            await lane.load(partial(self._record, 0, index))

    async def send(self, assignment: StepAssignment) -> StepTotals:
        self._traffic = Traffic(self._plan, self._lanes, assignment, self._record)
        return await self._traffic.totals()

    def cancel(self) -> None:
        if self._traffic:
            self._traffic.cancel()

    def close(self) -> None:
        pass


class LoadTest:
    def __init__(self, plan: Plan, pool: LanePool, recorder: Recorder, budget: Budget) -> None:
        assert plan.load
        self._plan = plan
        self._shape, self._budget, self._recorder = plan.load, budget, recorder
        self._next_number = 1
        self._record = partial(recorder.record, 0, None)
        self._cancelled = False
        self._sender = LocalSender(plan, pool, recorder.record)
        if plan.load.ray:
            from .ray_cluster import Cluster

            self._sender = Cluster(plan, recorder)
        self._opening = asyncio.create_task(self._sender.open())

    def cancel(self, lane: int | None = None) -> None:
        self._cancelled = True
        self._opening.cancel()
        self._sender.cancel()

    async def run(self) -> None:
        try:
            await asyncio.wait([self._opening])
            if not self._cancelled:
                self._opening.result()
                await self._run_steps()
        except LaneError as error:
            self._record(now(), Stopped(error.failure.full_message, failed=True))
        finally:
            self._recorder.copy = None
            self._sender.close()

    async def _run_steps(self) -> None:
        workload, lanes = self._plan.workload, len(self._plan.lanes)
        if workload.warmup:
            totals = await self._send(None, (1,) * lanes, None)
            self._next_number = workload.warmup + 1
            if self._is_over(totals):
                return
        step = 0
        async for began in self._steps():
            if self._cancelled and step:
                return
            self._record(now(), began)
            totals = await self._send(step, began.levels, began.length)
            cut_short = self._cancelled or totals.ended_early or totals.lost_a_worker
            self._record(now(), StepEnded(totals.late_ms, cut_short, totals.usual_late_ms))
            if self._is_over(totals):
                return
            step += 1

    async def _steps(self) -> AsyncIterator[StepBegan]:
        lanes, copy = len(self._plan.lanes), list[bytes]()
        run = LoadRun(new_header(self._plan))

        def fold() -> None:
            while copy:
                for record in record_decoder.decode_lines(copy.pop()):
                    run.apply(record)

        for length in run.lengths:
            for level in self._shape.steps:
                yield StepBegan((level,) * lanes, length)
            while self._shape.search_up_to and (began := run.next_in_search(length)):
                # A search judges a step as its reader will, and only once nothing is being timed.
                self._recorder.copy = copy
                yield began
                copy.reverse()
                await asyncio.to_thread(fold)

    async def _send(self, step: int | None, levels: tuple[float, ...], length: int | None) -> StepTotals:
        budget, parts = self._budget, list[StepTotals]()
        for turn in self._turns(levels):
            left = budget.limit_usd and budget.limit_usd - budget.spent_usd
            parts.append(await self._sender.send(StepAssignment(step, self._next_number, left, turn, length)))
            budget.spent_usd += parts[-1].spent_usd
            if self._cancelled or parts[-1].ended_early:
                break
        totals = StepTotals.combined(parts)
        # The next step opens a new conversation, wherever this one left off.
        self._next_number = totals.last_number + self._plan.position(totals.last_number).turns_after + 1
        return totals

    def _turns(self, levels: tuple[float, ...]) -> list[tuple[float, ...]]:
        """The levels to send, one lot after another. Under `solo`, no lot has two lanes of one machine."""
        shared = shared_under_load(self._plan.lanes)
        places = [
            place if level and self._plan.conditions.solo else None
            for place, level in zip(shared, levels, strict=True)
        ]
        turns = [places[:lane].count(place) if place else 0 for lane, place in enumerate(places)]
        return [
            tuple(level if own == turn else 0 for level, own in zip(levels, turns, strict=True))
            for turn in range(max(turns) + 1)
        ]

    def _is_over(self, totals: StepTotals) -> bool:
        if totals.failure:
            self._record(now(), Stopped(totals.failure.full_message, failed=True))
        elif (limit := self._budget.limit_usd) and totals.out_of_budget:
            self._record(now(), Stopped.by_budget(self._budget.spent_usd, limit))
        return self._cancelled or totals.ended_early
