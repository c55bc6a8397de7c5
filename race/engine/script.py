"""Keeps a lane's own replies to a scripted conversation, since its later turns send them back."""

from ...providers.events import Event, Failure
from ..metrics.trace import Trace
from ..plan.case import Messages

NOT_SENT = Failure(
    "Not sent, since an earlier turn of the conversation got no answer.", code="earlier_turn_failed"
)


class Script:
    def __init__(self) -> None:
        self.replies: list[Messages] = []
        self.events: list[Event] = []
        """Of the open turn. They are read only once it is over, so that no timestamp waits for that."""
        self.broken = False

    def end_turn(self) -> None:
        trace = Trace()
        for event in self.events:
            trace.apply(0, event)
        self.events.clear()
        self.replies.append(trace.as_history(len(self.replies) + 1))
        self.broken = self.broken or trace.failure is not None or not self.replies[-1]
