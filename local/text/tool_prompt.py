"""Writes tools and tool calls as plain text in Hermes format, for chat templates without tool support."""

import json
from collections.abc import Sequence
from typing import Any

from ...providers.protocols.base.http import tool_schema
from ...providers.request import Message, Tool
from .reply_parser import CALL_OPENERS, END_CALL

CALL = CALL_OPENERS[0]
NOTE = "The model's chat template does not support tools, so they were described in its prompt."


def function_schema(tool: Tool) -> dict[str, Any]:
    # Templates expect every field, even an empty description.
    return {"name": tool.name, "description": tool.description, "parameters": tool_schema(tool.parameters)}


def describe_tools(tools: Sequence[Tool]) -> str:
    listed = "\n".join(json.dumps(function_schema(tool), ensure_ascii=False) for tool in tools)
    example = f'{CALL}\n{{"name": "the function", "arguments": {{"a parameter": "its value"}}}}\n{END_CALL}'
    return f"You can call these functions:\n{listed}\n\nTo call one, write:\n{example}"


def as_plain_text(message: Message) -> Message:
    """Rewrite a tool call as assistant text, or a tool result as user text."""
    if message.role == "tool":
        return Message("user", f"<tool_response>\n{message.text}\n</tool_response>")
    if not message.calls:
        return message
    calls = (
        json.dumps({"name": c.name, "arguments": c.arguments}, ensure_ascii=False) for c in message.calls
    )
    lines = [message.text, *(f"{CALL}\n{call}\n{END_CALL}" for call in calls)]
    return Message(message.role, "\n".join(filter(None, lines)), name=message.name)
