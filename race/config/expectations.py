"""Reads `expect`, and refuses a pattern or schema that could never be applied."""

import math
import re
import warnings
from functools import lru_cache
from typing import Any

import msgspec

from ...common.errors import InputError, did_you_mean
from ...common.text import excerpt
from ...providers.protocols.base.json_fields import encode_json
from ..metrics.checks.reading import last_number
from ..plan.case import Expect, ExpectedCall
from .fields import as_text, plain_key, unpacked

_KEYS = Expect.__struct_fields__


def read_expect(given: Any) -> Expect | None:
    """Text is what the answer must contain, and a number is what its last number must be."""
    if isinstance(table := unpacked(given), dict) and any(plain_key(key) in _KEYS for key in table):
        given = table
    if not isinstance(given, dict):
        given = {"number" if type(given) in (int, float) else "contains": given}
    found: dict[str, Any] = {}
    for written, value in given.items():
        if (key := plain_key(written)) not in _KEYS:
            advice = did_you_mean(key, _KEYS) or ' To expect a JSON object, write {"json": {…}}.'
            raise InputError(f"expect has no check named {excerpt(str(written), 40)!r}.{advice}")
        if value is not None:
            try:
                found[key] = _checked(key, value)
            except InputError as error:
                raise InputError(f"expect.{key}: {error}") from None
    return expect if (expect := Expect(**found)) != Expect() else None


def _checked(key: str, value: Any) -> Any:
    several = value if isinstance(value, list | tuple) else [value]
    match key:
        case "contains" | "not_contains":
            return tuple(text for each in several if (text := as_text(each, "each value")).strip())
        case "equals":
            return as_text(value, "it")
        case "regex":
            return _pattern(as_text(value, "it"))
        case "number":
            return _number(value)
        case "schema":
            return checked_schema(unpacked(value))
        case "tool":
            return () if value is False else tuple(map(_expected_call, several))
    return value


def _pattern(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"the pattern is not valid ({error}).") from None
    return text


def _number(value: Any) -> float:
    number = last_number(str(value)) if type(value) in (int, float, str) else None
    if number is None or not math.isfinite(number):
        raise InputError(f"{excerpt(str(value), 40)!r} is not a number.")
    return number


def _expected_call(given: Any) -> ExpectedCall:
    match given:
        case str() if given.strip():
            return ExpectedCall(given.strip())
        case {"name": str(name), **rest} if rest.keys() <= {"arguments"}:
            if isinstance(arguments := unpacked(rest.get("arguments") or {}), dict):
                return ExpectedCall(name, arguments)
    raise InputError('give a name, {"name": …, "arguments": {…}}, a list of those, or false for no call.')


def checked_schema(schema: Any) -> dict[str, Any]:
    if not isinstance(schema, dict):
        raise InputError("a schema is a JSON object.")
    _check_schema_text(encode_json(schema))
    return schema


@lru_cache(maxsize=256)
def _check_schema_text(text: str) -> None:
    from ..metrics.checks.schemas import validator_of  # jsonschema takes a tenth of a second to import.

    validator_of(msgspec.json.decode(text))
