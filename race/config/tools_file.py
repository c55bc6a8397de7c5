"""Reads tool definitions and reply schemas, in OpenAI's shapes, Anthropic's or MCP's."""

import re
from pathlib import Path
from typing import Any

import msgspec

from ...common.errors import InputError, did_you_mean, located
from ...common.files import read_json
from ...common.limits import MAX_TOOLS_BYTES
from ...common.text import excerpt
from ...providers.request import Tool
from .expectations import checked_schema
from .fields import Fields

_SCHEMA_FIELDS = ("parameters", "input_schema", "inputSchema")
_NOT_SENT = ("type", "cache_control", "title", "annotations", "outputSchema", "icons", "execution", "_meta")
_FIELDS = ("name", "description", "strict", *_SCHEMA_FIELDS, *_NOT_SENT)
_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


def read_tools(path: Path) -> tuple[Tool, ...]:
    document = read_json(path, MAX_TOOLS_BYTES)
    try:
        return tools_in(document)
    except InputError as error:
        raise InputError(f"{path}{', ' if str(error).startswith('tool ') else ': '}{error}") from None


def tools_in(document: Any, record: Fields | None = None) -> tuple[Tool, ...]:
    """An unknown field is an error, except in a `record` of a cases file, which lists it as not used."""
    match document:
        case {"tools": entries} | {"result": {"tools": entries}} | entries:
            entries = [entries] if isinstance(entries, dict) else entries
    if not isinstance(entries, list) or not entries:
        raise InputError('it holds no tools. Write one tool, a list of them, or {"tools": [...]}.')
    tools: dict[str, Tool] = {}
    for number, entry in enumerate(entries, 1):
        try:
            tool = _read_tool(entry, record)
            if tool.name in tools:
                raise InputError(f"there is already a tool named {tool.name!r}.")
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"tool {number}: {error}") from None
        tools[tool.name] = tool
    return tuple(tools.values())


def tool_fields(entry: dict[str, Any]) -> dict[str, Any]:
    """A tool's fields under the names that `Tool` has for them."""
    fields = dict(entry)
    if isinstance(entry.get("function"), dict):
        fields |= fields.pop("function")
    schemas = (fields[name] for name in _SCHEMA_FIELDS if fields.get(name) is not None)
    fields["parameters"] = next(schemas, None)
    return {name: value for name, value in fields.items() if value is not None}


def _read_tool(entry: Any, record: Fields | None) -> Tool:
    if not isinstance(entry, dict):
        raise InputError("a tool is an object with a name.")
    if entry.get("type", "function") not in ("function", "custom"):
        raise InputError(f"only function tools can be raced, not {entry['type']!r}.")
    fields = tool_fields(entry)
    unknown = {name: value for name, value in fields.items() if name not in _FIELDS}
    if record:
        record.inner(unknown, "tools.")
    elif field := next(iter(unknown), None):
        raise InputError(f"unknown field {field!r}.{did_you_mean(field, (*_FIELDS, 'function'))}")
    tool = msgspec.convert(fields, Tool)
    if not _NAME.fullmatch(tool.name):
        raise InputError(
            f"the name {tool.name!r} may hold only letters, digits, dots, dashes and underscores."
        )
    return tool


def tool_choice_of(given: Any) -> str | None:
    match given:
        case None:
            return None
        case "any" | {"type": "any"}:
            return "required"
        case (
            str(choice) | {"function": {"name": str(choice)}} | {"name": str(choice)} | {"type": str(choice)}
        ):
            return choice
    raise InputError("tool_choice must be auto, none, required or a tool's name.")


def read_schema(path: Path) -> bool | dict[str, Any]:
    document = read_json(path, MAX_TOOLS_BYTES)
    with located(str(path)):
        return json_output_of(document)


def json_output_of(given: Any) -> bool | dict[str, Any]:
    """Takes true, a JSON Schema, or OpenAI's `response_format` or its `json_schema`."""
    match given:
        case bool():
            return given
        case str() if given.strip().lower() in ("true", "false"):
            return given.strip().lower() == "true"
        case {"type": "text" | "json_object" as kind}:
            return kind == "json_object"
        case {"json_schema": {"schema": schema}} | {"schema": dict(schema)} | dict(schema):
            return checked_schema(schema) or True
    raise InputError(f"expected a JSON Schema, or true for any JSON object, not {excerpt(str(given), 40)!r}.")
