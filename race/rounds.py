"""Runs the rounds of one race, one after another."""

import asyncio

from ..providers.lane import now
from .bill import budget_reached
from .commands import Start
from .heat import Heat
from .recorder import Recorder
from .stable import Stable


class Rounds:
    def __init__(self, start: Start, stable: Stable, recorder: Recorder) -> None:
        self._start, self._stable, self._recorder = start, stable, recorder
        self._heat: Heat | None = None
        self._cancelled = False

    def cancel(self, lane: int | None = None) -> None:
        self._cancelled |= lane is None
        if self._heat:
            self._heat.cancel(lane)

    async def run(self) -> None:
        plan, first = self._start.plan, self._start.first_round
        lanes = await self._stable.lanes_for(plan.lanes, plan.conditions)
        last = max(first - 1, plan.workload.warmup) + plan.rounds
        spent, dearest, budget = 0.0, 0.0, plan.workload.budget
        for number in range(first, last + 1):
            if budget and spent + dearest > budget:
                self._recorder.record(0, None, now(), budget_reached(spent, budget))
                return
            self._heat = Heat(plan, lanes, number, self._recorder)
            if self._cancelled:
                # Cancelled before it began: the round is still recorded, with every lane cancelled.
                asyncio.get_running_loop().call_soon(self._heat.cancel)
            await self._heat.run(last, plan.countdown_s if number == first else 0)
            if self._cancelled:
                return
            cost = self._heat.cost_usd
            spent, dearest = spent + cost, max(dearest, cost)
