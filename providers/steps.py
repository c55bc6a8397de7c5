"""Turns one step of a task into the message that the next step sends back."""

from collections.abc import Iterable

from .events import Attempt, Carried, LaneEvent, Text, TextWasReasoning, ToolCall
from .protocols.base.json_fields import try_json
from .request import CalledTool, Message


def reply_as_message(events: Iterable[LaneEvent]) -> Message:
    """The last attempt's reply. Its ids differ from each other, and `conversation.py` sees to the rest."""
    text: list[str] = []
    fragments: dict[int, list[ToolCall]] = {}
    carried = Carried()
    for event in events:
        if type(event) is Text:
            text.append(event.text)
        elif type(event) is ToolCall:
            fragments.setdefault(event.index, []).append(event)
        elif type(event) is Carried:
            carried = event
        elif type(event) is TextWasReasoning:
            text = []
        elif type(event) is Attempt:
            text, fragments, carried = [], {}, Carried()
    calls: dict[str, CalledTool] = {}
    own_ids = dict(enumerate(carried.call_ids))
    for index, pieces in sorted(fragments.items()):
        call_id = own_ids.get(index) or f"call{index:05}"
        while call_id in calls:
            call_id += f"_{index}"
        name = next((piece.name for piece in pieces if piece.name), "unnamed")
        written = "".join(piece.arguments for piece in pieces)
        arguments = try_json(written)
        calls[call_id] = CalledTool(call_id, name, arguments if isinstance(arguments, dict) else {}, written)
    # Vendors need their state only to go on from calls.
    return Message("assistant", "".join(text), calls=(*calls.values(),), carried=carried if calls else None)
