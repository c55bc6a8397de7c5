"""Runs the steps of a load test, from this process or from a Ray cluster."""

import asyncio
from functools import partial

from ...providers.errors import LaneError
from ...providers.lane import Lane, now
from ..plan.plan import Plan
from ..records import StepBegan, StepEnded, Stopped
from .budget import Budget
from .lane_pool import LanePool
from .load_traffic import RecordEvent, StepAssignment, StepTotals, Traffic, allow_many_sockets
from .recorder import Recorder


class LocalSender:
    """Sends a step's requests from this process. `Cluster` has the same methods."""

    def __init__(self, plan: Plan, pool: LanePool, record: RecordEvent) -> None:
        self._plan, self._pool, self._record = plan, pool, record
        self._lanes: list[Lane] = []
        self._traffic: Traffic | None = None

    async def open(self) -> None:
        allow_many_sockets()
        self._lanes = await self._pool.lanes_for(self._plan.lanes, self._plan.conditions)
        for index, lane in enumerate(self._lanes):
            await lane.load(partial(self._record, 0, index))

    async def send(self, assignment: StepAssignment) -> StepTotals:
        self._traffic = Traffic(self._plan, self._lanes, assignment, self._record)
        return await self._traffic.run()

    def cancel(self) -> None:
        if self._traffic:
            self._traffic.cancel()

    def close(self) -> None:
        pass


class LoadTest:
    def __init__(self, plan: Plan, pool: LanePool, recorder: Recorder, budget: Budget) -> None:
        assert plan.load
        self._plan = plan
        self._steps, self._budget = len(plan.load.steps), budget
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
            self._sender.close()

    async def _run_steps(self) -> None:
        budget, next_number = self._budget, 1
        for step in range(self._steps):
            self._record(now(), StepBegan())
            left = budget.limit_usd and budget.limit_usd - budget.spent_usd
            totals = await self._sender.send(StepAssignment(step, next_number, left))
            self._record(now(), StepEnded(totals.late_ms, self._cancelled or totals.out_of_budget))
            budget.spent_usd += totals.spent_usd
            # The next step opens a new conversation, wherever this one left off.
            next_number = totals.last_number + self._plan.position(totals.last_number).turns_after + 1
            if budget.limit_usd and totals.out_of_budget:
                self._record(now(), Stopped.by_budget(budget.spent_usd, budget.limit_usd))
            if self._cancelled or totals.out_of_budget:
                return
