"""Reads tool definitions from a JSON file, written in OpenAI's shapes or in Anthropic's."""

import re
from pathlib import Path
from typing import Any

import msgspec

from ...common.errors import InputError, did_you_mean
from ...common.files import as_json, read_text
from ...common.limits import MAX_TOOLS_BYTES
from ...providers.request import Tool

_FIELDS = ("name", "description", "parameters", "input_schema", "strict", "type", "cache_control")
_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


def read_tools(path: Path) -> tuple[Tool, ...]:
    document = as_json(read_text(path, MAX_TOOLS_BYTES), path)
    entries = document["tools"] if isinstance(document, dict) and "tools" in document else document
    entries = [entries] if isinstance(entries, dict) else entries
    if not isinstance(entries, list) or not entries:
        raise InputError(f'{path} holds no tools. Write one tool, a list of them, or {{"tools": [...]}}.')
    tools: dict[str, Tool] = {}
    for number, entry in enumerate(entries, 1):
        try:
            tool = _read_tool(entry)
            if tool.name in tools:
                raise InputError(f"there is already a tool named {tool.name!r}.")
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"{path}, tool {number}: {error}") from None
        tools[tool.name] = tool
    return tuple(tools.values())


def _read_tool(entry: Any) -> Tool:
    if not isinstance(entry, dict):
        raise InputError("a tool is an object with a name.")
    if entry.get("type", "function") not in ("function", "custom"):
        raise InputError(f"only function tools can be raced, not {entry['type']!r}.")
    fields = dict(entry)
    if isinstance(entry.get("function"), dict):
        fields |= fields.pop("function")
    for field in fields:
        if field not in _FIELDS:
            raise InputError(f"unknown field {field!r}.{did_you_mean(field, (*_FIELDS, 'function'))}")
    fields.setdefault("parameters", fields.get("input_schema"))
    tool = msgspec.convert({name: value for name, value in fields.items() if value is not None}, Tool)
    if not _NAME.fullmatch(tool.name):
        raise InputError(
            f"the name {tool.name!r} may hold only letters, digits, dots, dashes and underscores."
        )
    return tool
