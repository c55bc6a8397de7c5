"""Reads a JSON value out of an answer, and compares values."""

import re
from typing import Any

import msgspec

from ....common.files import nested_too_deep

_FENCE = re.compile(r"```[A-Za-z\d]*(.*)```", re.DOTALL)


def json_in(answer: str, fence_allowed: bool) -> Any:
    """Raises ValueError if the answer is not JSON."""
    fenced = _FENCE.fullmatch(answer.strip()) if fence_allowed else None
    text = fenced[1] if fenced else answer
    if nested_too_deep(text):
        raise ValueError("nested too deep")
    return msgspec.json.decode(text.strip())


def includes(actual: Any, wanted: Any) -> bool:
    """An object may have more keys than are wanted, but a list has the same items, in their order."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(
            key in actual and includes(actual[key], value) for key, value in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and all(map(includes, actual, wanted))
    return actual == wanted and isinstance(actual, bool) == isinstance(wanted, bool)
