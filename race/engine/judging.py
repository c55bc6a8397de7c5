"""Sends answers to the judge, several at once, and records what it says of each."""

import asyncio
from collections.abc import Iterator
from itertools import chain

from ...common.text import dollars, excerpt
from ...providers.errors import failure_from
from ...providers.events import LaneEvent
from ...providers.lane import Lane, now
from ..metrics.checks.json_values import json_in
from ..metrics.trace import Trace
from ..plan.judging import JudgingPlan, ToJudge
from ..records import Judged, JudgingBegan, LaneFinished, Stopped
from .budget import Budget, RequestCost
from .lane_pool import LanePool
from .recorder import Recorder

_AT_ONCE = 8
_MOST_FAILURES_IN_A_ROW = 16
_LONGEST_REASON = 600


async def _ask(lane: Lane, cost: RequestCost) -> Judged:
    trace = Trace()

    def emit(at: float, event: LaneEvent) -> None:
        cost.observe(event)
        trace.apply(at, event)

    try:
        await (await lane.prepare(cost.request, emit))()
    except Exception as error:
        emit(now(), failure_from(error))
    if priced := cost.priced():
        emit(now(), priced)
    trace.apply(now(), LaneFinished())
    usd = cost.usd
    if trace.failure:
        return Judged(None, trace.failure.full_message, usd)
    try:
        reply = json_in(trace.text, fence_allowed=True)
    except ValueError:
        reply = None
    if isinstance(reply, dict) and isinstance(passed := reply.get("pass"), bool):
        return Judged(passed, excerpt(str(reply.get("reason") or ""), _LONGEST_REASON), usd)
    return Judged(None, f"Its reply is not a verdict: “{excerpt(trace.text, 80)}”", usd)


class Judging:
    def __init__(self, plan: JudgingPlan, pool: LanePool, recorder: Recorder, budget: Budget) -> None:
        self._plan, self._pool, self._record, self._budget = plan, pool, recorder.record, budget
        self._failures_in_a_row = 0
        self._record(0, None, now(), JudgingBegan(len(plan.answers)))
        self._work = asyncio.create_task(self._judge_all())

    def cancel(self, lane: int | None = None) -> None:
        if lane is None:
            self._work.cancel()

    async def run(self) -> None:
        await asyncio.wait([self._work])
        if not self._work.cancelled() and (error := self._work.exception()):
            cause = f"The judge could not be started. {failure_from(error).full_message}"
            self._record(0, None, now(), Stopped(cause, failed=True))

    async def _judge_all(self) -> None:
        (lane,) = await self._pool.lanes_for([self._plan.judge], self._plan.conditions)
        await lane.load(lambda *_: None)
        answers, budget = iter(self._plan.answers), self._budget
        at_once = 1 if self._plan.judge.local else _AT_ONCE
        left = await asyncio.gather(*(self._judge_each(lane, answers) for _ in range(at_once)))
        # Several requests at their worst may not fit the budget, where one at a time would.
        if await self._judge_each(lane, chain(filter(None, left), answers)):
            cause = f"Judging stopped at {dollars(budget.spent_usd)}, since more could exceed the budget."
            self._record(0, None, now(), Stopped(cause))

    async def _judge_each(self, lane: Lane, answers: Iterator[ToJudge]) -> ToJudge | None:
        """Returns the answer that the budget had no room for, if that is why it stopped."""
        for answer in answers:
            if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                break
            if not self._budget.reserve(cost := RequestCost(self._plan.judge, answer.request)):
                return answer
            try:
                judged = await _ask(lane, cost)
            finally:
                self._budget.settle(cost)
            self._failures_in_a_row = self._failures_in_a_row + 1 if judged.passed is None else 0
            self._record(answer.round, answer.lane, now(), judged)
        return None
