"""A lane's reply as the messages that a later turn, or the judge, is sent."""

from itertools import chain, repeat

from ...providers.conversation import FILLER
from ...providers.request import CalledTool, Message
from ..plan.case import Messages
from .reply import parsed_calls
from .trace import Trace

NOT_RUN = "The tool was not run."


def _messages(step: Trace, label: str) -> Messages:
    """Outside a task no call gets a result, but vendors demand one for each."""
    calls = tuple(
        CalledTool(f"call_{label}_{index}", name, arguments if isinstance(arguments, dict) else {})
        for index, (name, arguments) in enumerate(parsed_calls(step.tool_calls))
    )
    given = chain(step.tools_answered.results if step.tools_answered else (), repeat(NOT_RUN))
    results = (Message("tool", next(given), call_id=call.id, name=call.name) for call in calls)
    if calls or step.text.strip():
        return Message("assistant", step.text, calls=calls), *results
    # A call goes on though its speech has no transcript.
    return (Message("assistant", FILLER),) if step.ready.speaks and step.has_answer else ()


def as_message(trace: Trace) -> Message:
    """The latest step's reply."""
    return next(iter(_messages(trace, "0")), Message("assistant", ""))


def steps_as_history(trace: Trace, turn: int) -> Messages:
    return tuple(each for n, step in enumerate(trace.steps) for each in _messages(step, f"{turn}_{n}"))


def as_history(trace: Trace, turn: int) -> Messages:
    return *steps_as_history(trace, turn), *_messages(trace, str(turn))
