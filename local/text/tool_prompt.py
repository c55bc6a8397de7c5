"""Describes tools as plain text in Hermes format, for chat templates without tool support."""

import json
from collections.abc import Sequence
from typing import Any

from ...providers.conversation import CALL, END_CALL
from ...providers.protocols.base.http import tool_schema
from ...providers.request import Tool

NOTE = "The model's chat template does not support tools, so they were described in its prompt."


def function_schema(tool: Tool) -> dict[str, Any]:
    # Templates expect every field, even an empty description.
    return {"name": tool.name, "description": tool.description, "parameters": tool_schema(tool.parameters)}


def describe_tools(tools: Sequence[Tool]) -> str:
    listed = "\n".join(json.dumps(function_schema(tool), ensure_ascii=False) for tool in tools)
    example = f'{CALL}\n{{"name": "the function", "arguments": {{"a parameter": "its value"}}}}\n{END_CALL}'
    return f"You can call these functions:\n{listed}\n\nTo call one, write:\n{example}"
