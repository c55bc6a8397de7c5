"""Reads `tool_results`, and refuses an entry that could not work."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from ....common.errors import InputError, did_you_mean
from ....common.limits import MAX_TEXT_BYTES, MB
from ....common.text import excerpt
from ....providers.protocols.base.json_fields import encode_json
from ....providers.request import Tool
from ...metrics.checks.json_values import includes
from ...plan.case import ToolResult
from ..fields import plain_key, unpacked

_KEYS = ("tool", "result", "arguments", "delay_ms")
_LONGEST_DELAY_MS = 3_600_000


class GivenResults(msgspec.Struct, frozen=True):
    """Those for the whole race."""

    entries: tuple[ToolResult, ...]
    places: tuple[str, ...]
    written: Any
    """A path, or the entries as they were given."""


def read_entry(given: Any, earlier: Sequence[ToolResult]) -> ToolResult:
    if not isinstance(given, dict):
        raise InputError('an entry is an object with a "tool" and a "result".')
    fields = {plain_key(key): value for key, value in given.items() if value is not None or key == "result"}
    if unknown := next((key for key in fields if key not in _KEYS), None):
        raise InputError(f"an entry has no key {excerpt(unknown, 40)!r}.{did_you_mean(unknown, _KEYS)}")
    tool, arguments = fields.get("tool"), unpacked(fields.get("arguments", {}))
    if not (isinstance(tool, str) and tool.strip() and "result" in fields):
        raise InputError('an entry needs a "tool" and a "result".')
    if not isinstance(arguments, dict):
        raise InputError('"arguments" is an object, such as {"order_id": "K-1042"}.')
    delay: Any = fields.get("delay_ms", 0)
    if type(delay) not in (int, float) or not (math.isfinite(delay) and 0 <= delay <= _LONGEST_DELAY_MS):
        raise InputError(
            f'"delay_ms" is a number from 0 to {_LONGEST_DELAY_MS:,}, not {excerpt(repr(delay), 40)}.'
        )
    result = fields["result"] if isinstance(fields["result"], str) else encode_json(fields["result"])
    if len(result) > MAX_TEXT_BYTES:
        raise InputError(f"the result is too long: the limit is {MAX_TEXT_BYTES // MB} MB.")
    for number, other in enumerate(earlier, start=1):
        if other.tool == tool.strip() and includes(arguments, other.arguments):
            raise InputError(f"it can never match, since entry {number} takes every such call. Put it first.")
    return ToolResult(tool.strip(), result, arguments, delay)


def read_entries(given: Any) -> tuple[ToolResult, ...]:
    given, found = unpacked(given), list[ToolResult]()
    for each in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        try:
            found.append(read_entry(each, found))
        except InputError as error:
            raise InputError(f"tool_results, entry {len(found) + 1}: {error}") from None
    return tuple(found)


def check_entry(entry: ToolResult, offered: Iterable[Tool]) -> None:
    """A lane can call only a tool that it is offered, with arguments that fit its schema."""
    tools = list(offered)
    schemas = [tool.parameters or {} for tool in tools if tool.name == entry.tool]
    if not schemas:
        advice = did_you_mean(entry.tool, [tool.name for tool in tools]) or " Give the tools with --tools."
        raise InputError(
            f"there is a result for {excerpt(entry.tool, 60)!r}, but no such tool is offered.{advice}"
        )
    if entry.arguments and all(misfits := [_misfit(entry.arguments, schema) for schema in schemas]):
        raise InputError(f"a result for {entry.tool} can never match: {misfits[0]}")


def _misfit(arguments: dict[str, Any], schema: dict[str, Any]) -> str:
    from ...metrics.checks.schemas import misfit_of_part

    known = schema.get("properties")
    is_closed = isinstance(known, dict) and not (
        schema.get("additionalProperties") or schema.get("patternProperties")
    )
    if (
        known is not None
        and is_closed
        and (name := next((key for key in arguments if key not in known), None))
    ):
        return f"the tool has no argument {excerpt(name, 40)!r}.{did_you_mean(name, list(known))}"
    return (cause := misfit_of_part(encode_json(schema), arguments)) and f"{cause}."
