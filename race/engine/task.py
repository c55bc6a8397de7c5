"""Runs a task: answers the lane's calls, and asks it again until it is done."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from ...common.text import excerpt
from ...providers.errors import LaneError
from ...providers.events import Carried, End, Failure, LaneEvent, Ready
from ...providers.lane import Lane, Launch, now
from ...providers.request import CalledTool, Message
from ...providers.steps import reply_as_message
from ..metrics.checks.json_values import includes
from ..plan.case import ToolResult
from ..records import ToolsAnswered, ToolsCalled
from .budget import Budget, RequestCost

OUT_OF_BUDGET = Failure("Not carried on, since its next step could pass the budget.", status="cancelled")
TaskEvent = LaneEvent | ToolsCalled | ToolsAnswered


def _take_entry(call: CalledTool, results: list[ToolResult]) -> ToolResult | None:
    fitting = (
        each for each in results if each.tool == call.name and includes(call.arguments, each.arguments)
    )
    entry = None if call.is_malformed else next(fitting, None)
    if entry and entry.once:
        results.remove(entry)
    return entry


def _result_of(call: CalledTool, entry: ToolResult | None) -> Message:
    cause = "its arguments are not a JSON object" if call.is_malformed else "nothing matches those arguments"
    text = entry.result if entry else f"Error: the call of {excerpt(call.name, 60)} failed: {cause}."
    return Message("tool", text, call_id=call.id, name=call.name, is_error=entry is None)


class Task:
    def __init__(
        self, results: Sequence[ToolResult], max_steps: int, emit: Callable[[float, TaskEvent], None]
    ) -> None:
        self._results, self._max_steps, self._emit = list(results), max_steps, emit
        self._events: list[LaneEvent] = []
        """Of the open step."""
        self._is_first_step = True

    def emit(self, at: float, event: LaneEvent) -> None:
        """For the lane to emit through."""
        self._events.append(event)
        if type(event) is not Carried and (self._is_first_step or type(event) is not Ready):
            self._emit(at, event)

    async def run(self, first_step: Launch, lane: Lane, cost: RequestCost, budget: Budget) -> None:
        """`cost` is always the open step's."""
        await first_step()
        request = cost.request
        if request.settings.forces_call:
            # A call that is forced at every step would never let the task end.
            request = replace(request, settings=replace(request.settings, tool_choice=None))
        for _ in range(self._max_steps - 1):
            reply = reply_as_message(self._events)
            is_cut = any(
                type(each) is End and each.reason not in ("stop", "tool_call") for each in self._events
            )
            if is_cut or not reply.calls:
                return
            self._events, self._is_first_step = [], False
            if priced := cost.priced():
                self._emit(now(), priced)
            self._emit(called_at := now(), ToolsCalled())
            entries = [_take_entry(call, self._results) for call in reply.calls]
            results = list(map(_result_of, reply.calls, entries))
            request = replace(request, messages=(*request.messages, reply, *results))
            budget.settle(cost)
            cost.begin(request)
            if not budget.reserve(cost):
                raise LaneError(OUT_OF_BUDGET)
            if delay_s := max(each.delay_ms if each else 0 for each in entries) / 1000:
                await asyncio.sleep(called_at + delay_s - now())
            unmatched = tuple(index for index, each in enumerate(entries) if each is None)
            self._emit(now(), ToolsAnswered(tuple(each.text for each in results), unmatched))
            await (await lane.prepare(request, self.emit))()
