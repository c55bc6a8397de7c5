"""One request in one lane, for either scheduler: what is recorded of it, what it costs, and how it ends."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from ...providers.events import Adapted, Failure, LaneEvent, Ready
from ...providers.lane import Lane, Launch, now
from ..metrics.messages import as_history
from ..metrics.trace import Trace
from ..plan.case import Messages
from ..plan.plan import Plan
from ..records import LaneFinished, RunEvent
from .budget import Budget, RequestCost
from .task import Task, TaskEvent

CANCELLED = Failure("Cancelled.", status="cancelled")
MOST_TIMEOUTS = 3
_LONGEST_TEXT = 200

RecordEvent = Callable[[int, int | None, float, LaneEvent | RunEvent], None]
"""Takes a request's number, its lane, the moment and the event."""


def _shortened(value: Any) -> Any:
    """The example of a lane's request needs no long texts, since the run's header holds them."""
    if isinstance(value, dict):
        return {key: _shortened(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_shortened, value))
    return f"<{len(value):,} characters>" if isinstance(value, str) and len(value) > _LONGEST_TEXT else value


class Exchange:
    def __init__(
        self,
        plan: Plan,
        number: int,
        lane: int,
        replies: list[Messages],
        record: RecordEvent,
        length: int | None = None,
    ) -> None:
        """`replies` are the lane's own in this conversation. It adds its own, which is empty if it fails."""
        self._plan, self._number, self._replies = plan, number, replies
        self._record = partial(record, number, lane)
        self.request = plan.request(lane, number, replies, length)
        self.cost = RequestCost(plan.lanes[lane], self.request)
        self.device: str | None = None
        self.failure: Failure | None = None
        self._events: list[TaskEvent] | None = [] if plan.needs_reply(number) else None

    def emit(self, at: float, event: TaskEvent) -> None:
        if type(event) is Ready or type(event) is Adapted:
            event = self._as_stored(event)
        self._record(at, event)
        self.cost.observe(event)
        if self._events is not None:
            self._events.append(event)

    async def prepare(self, lane: Lane, budget: Budget) -> Launch:
        if not self.request.in_task:
            return await lane.prepare(self.request, self.emit)
        task = Task(self._plan.tool_results(self._number), self._plan.workload.max_steps, self.emit)
        return partial(task.run, await lane.prepare(self.request, task.emit), lane, self.cost, budget)

    def fail(self, failure: Failure | None) -> None:
        if failure:
            self.failure = failure
            self.emit(now(), failure)

    def finish(self) -> None:
        self._record(now(), LaneFinished())

    def settle(self, budget: Budget) -> None:
        """Prices the request and reads its reply. Both are slow enough to delay another lane's timestamp."""
        if not self.failure and (priced := self.cost.priced()):
            self.emit(now(), priced)
        budget.settle(self.cost)
        if self._events is not None:
            trace = Trace()
            for event in self._events:
                trace.apply(0, event)
            self._replies.append(() if trace.failure else as_history(trace, len(self._replies) + 1))

    def _as_stored(self, event: Ready | Adapted) -> Ready | Adapted:
        is_example = self._number == self._plan.first_round
        if isinstance(event, Ready):
            self.device = event.device
        else:
            is_example |= not self._plan.load
        return replace(event, request=_shortened(event.request) if is_example else None)
