"""Reads `tool_results`, and refuses an entry that could not work."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ....common.errors import InputError, did_you_mean, located
from ....common.limits import MAX_TEXT_BYTES, MB
from ....common.text import excerpt
from ....providers.protocols.base.json_fields import encode_json
from ...metrics.checks.json_values import includes
from ...plan.case import ToolResult
from ..fields import milliseconds, plain_key, unpacked

_KEYS = ("tool", "result", "arguments", "delay_ms")
_USUAL_LEAST_MS, _LONGEST_DELAY_MS = 5, 3_600_000


class GivenResults(msgspec.Struct, frozen=True):
    entries: tuple[ToolResult, ...]
    places: tuple[str, ...]
    written: Any
    """A path, or the entries as they were given."""


def _entry(given: Any, earlier: Sequence[ToolResult], notices: list[str]) -> ToolResult:
    if isinstance(given, InputError):
        raise given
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
    delay = milliseconds(fields.get("delay_ms", 0), '"delay_ms"', _USUAL_LEAST_MS, _LONGEST_DELAY_MS, notices)
    result = fields["result"] if isinstance(fields["result"], str) else encode_json(fields["result"])
    if len(result) > MAX_TEXT_BYTES:
        raise InputError(f"the result is too long: the limit is {MAX_TEXT_BYTES // MB} MB.")
    for number, other in enumerate(earlier, start=1):
        if other.tool == tool.strip() and includes(arguments, other.arguments):
            raise InputError(f"it can never match, since entry {number} takes every such call. Put it first.")
    return ToolResult(tool.strip(), result, arguments, delay)


def read_results(given: Any, notices: list[str], rows: Sequence[tuple[int, Any]] = ()) -> GivenResults:
    """`given` is one entry or a list, or else the path of a file, which has these `rows`."""
    listed = unpacked(given)
    listed = listed if isinstance(listed, list | tuple) else [] if listed is None else [listed]
    placed = [(f"{given}, line {line}", each) for line, each in rows] or [
        (f"tool_results, entry {number}", each) for number, each in enumerate(listed, start=1)
    ]
    entries: list[ToolResult] = []
    for place, each in placed:
        with located(place):
            entries.append(_entry(each, entries, notices))
    return GivenResults(tuple(entries), tuple(place for place, _ in placed), given)
