"""Conversations as a chat log holds them, with everything in them that some vendor refuses."""

from streamrace.providers.request import CalledTool, Message, Tool

ORDER = Tool("order", "Looks an order up", {"type": "object", "properties": {"id": {"type": "string"}}})
# No vendor but the one that made them takes these ids.
FIRST = CalledTool("functions.order:0", "order", {"id": "A1"})
SECOND = CalledTool("fc_" + "9" * 70, "order", {"id": "B2"})


def user(text, **fields):
    return Message("user", text, **fields)


def assistant(text, *calls):
    return Message("assistant", text, calls=calls)


def chat(*texts):
    """The user and the assistant take turns, and the user begins."""
    return tuple(Message("assistant" if at % 2 else "user", text) for at, text in enumerate(texts))


def result(call, text):
    return Message("tool", text, call_id=call.id, name=call.name)


LOOKED_UP = (
    user("Where are A1 and B2?"),
    assistant("Let me look.", FIRST, SECOND),
    result(FIRST, "A1 is in Lisbon"),
    result(SECOND, "B2 is in Oslo"),
)
AWKWARD = (
    assistant("Welcome to the shop."),
    user("Hello."),
    user("Where are A1 and B2?", name="Ann Lee"),
    assistant("Let me look.", FIRST, SECOND),
    result(SECOND, "B2 is in Oslo"),
    Message("system", "She is a member."),
    result(FIRST, "A1 is in Lisbon"),
    user("Are you there?"),
    assistant(" "),
    user("Try A1 again."),
    assistant("", FIRST),
    result(FIRST, ""),
    assistant("", SECOND),
    user("Which city has A1?"),
)
"""A greeting first, two messages in a row, results out of order, a late system message, empty messages,
ids that are used twice, and a call that was never answered."""
