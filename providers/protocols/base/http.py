"""`WireProtocol`, which defines an HTTP protocol, and helpers for building request bodies."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...request import Extra, Request, Tool
from ...vendors.table import MediaKind, Vendor
from .json_fields import Json
from .parser import Parser

BASIC_SETTINGS = ("system", "max_tokens", "temperature", "top_p")
_TOOL_SETTINGS = ("tools", "tool_choice", "forced_tool_choice")
CHAT_SETTINGS = (*BASIC_SETTINGS, *_TOOL_SETTINGS, "reasoning_effort", "json_output")


class HttpCall(NamedTuple):
    route: str
    body: Json
    dropped: tuple[str, ...] = ()
    """Settings that the protocol supports, but not with the requested value."""
    note: str = ""


class WireProtocol(NamedTuple):
    title: str
    build: Callable[[Request, str, Vendor], HttpCall]
    """Takes the request (with unsupported settings already removed), the model and the vendor."""
    parser: type[Parser]
    settings: tuple[str, ...] = ()
    """The supported settings, which may include "strict" and "forced_tool_choice"."""
    attachments: tuple[MediaKind, ...] = ()
    extras: tuple[Extra, ...] = ()
    history_needs_tools: bool = False
    """Earlier tool calls are refused or lost unless the request offers tools."""
    closes_schemas: bool = False
    """It has no JSON mode without a schema, and takes only Claude's part of JSON Schema."""
    models_route: str = "/models"
    headers: Mapping[str, str] = {}


def non_empty(**fields: Any) -> Json:
    """Builds a dict without the fields that are None or empty, so that unset options are not sent."""
    return {name: value for name, value in fields.items() if value not in (None, "", {}, [], ())}


def merged(base: Json, extra: Json) -> Json:
    """Deep-merges `extra` into a copy of `base`."""
    result = dict(base)
    for name, value in extra.items():
        both_dicts = isinstance(value, dict) and isinstance(base.get(name), dict)
        result[name] = merged(base[name], value) if both_dicts else value
    return result


def tool_schema(parameters: Json | None) -> Json:
    return parameters or {"type": "object", "properties": {}}


def tool_fields(tool: Tool, **others: Any) -> Json:
    """A tool's definition. Each protocol has its own field for the schema, and only some have `strict`."""
    return non_empty(name=tool.name, description=tool.description, **others)


def function_fields(tool: Tool) -> Json:
    return tool_fields(tool, parameters=tool_schema(tool.parameters))
