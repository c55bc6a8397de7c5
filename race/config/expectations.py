"""Reads `expect`, and refuses a check that could not work."""

import json
import math
import re
import warnings
from functools import lru_cache
from typing import Any

from ...common.errors import InputError, did_you_mean, located
from ...common.text import excerpt
from ...providers.protocols.base.json_fields import encode_json
from ..plan.case import LETTERS, Expect, ExpectedCall
from .fields import as_text, plain_key, unpacked

_KEYS = tuple(key for key in Expect.__struct_fields__ if key != "options")
_strict_json = json.JSONEncoder(allow_nan=False, default=str, skipkeys=True).encode
_FIRST_KEY = re.compile(r"""\s*\{\s*["'“‘]?([\w -]+)["'”’]?\s*[:=]""")


def read_expect(given: Any, notices: list[str] | None = None) -> Expect | None:
    """Text is what the answer must contain, a number is its number, and a bare capital is its choice.

    An empty check would pass every answer, so it counts as none, and `notices` gets a word about it.
    """
    if isinstance(given, str):
        given = _checks_in(given)
    if given is None or given in ("", {}, []):
        return None
    if not isinstance(given, dict):
        kind = "number" if type(given) in (int, float) else "choice" if given in LETTERS else "contains"
        given = {kind: given}
    found: dict[str, Any] = {}
    for written, value in given.items():
        if (key := plain_key(written)) not in _KEYS:
            advice = did_you_mean(key, _KEYS) or ' To expect a JSON object, write {"json": {…}}.'
            raise InputError(f"expect has no check named {excerpt(str(written), 40)!r}.{advice}")
        # A dataset gives every case the same keys, with null for those that it does not use.
        if value is not None:
            with located(f"expect.{key}"):
                found[key] = _checked(key, value)
    if (expect := Expect(**found)) == Expect():
        if notices is not None:
            notices.append(f"expect.{plain_key(next(iter(given)))} is empty, so it checks nothing.")
        return None
    called = {call.name for call in expect.tool or ()}
    if both := {*expect.contains} & {*expect.not_contains} or called & {*expect.not_tool}:
        raise InputError(
            f"expect both asks for {excerpt(min(both), 40)!r} and forbids it, so no answer can pass."
        )
    return expect


def _checks_in(text: str) -> Any:
    """A flag or a cell holds checks as JSON text. Any other text is what the answer must contain."""
    table, first = unpacked(text), _FIRST_KEY.match(text)
    if isinstance(table, dict):
        return table if any(plain_key(key) in _KEYS for key in table) else text
    if first and plain_key(first[1]) in _KEYS:
        raise InputError(f"expect is not valid JSON: {excerpt(text, 60)}")
    return text.strip()


def _checked(key: str, value: Any) -> Any:
    try:
        _strict_json(value)
    except ValueError:
        raise InputError("no answer can match NaN or an infinity.") from None
    several = value if isinstance(value, list | tuple) else [value]
    match key:
        case "contains" | "not_contains":
            texts = (as_text(each, "each value") for each in several if each is not None)
            return tuple(filter(str.strip, texts))
        case "equals":
            return as_text(value, "it")
        case "judge":
            return as_text(value, "it").strip() or None
        case "regex":
            return _pattern(as_text(value, "it")) or None
        case "number":
            return _number(value)
        case "yields" if type(value) is not bool:
            raise InputError("it is true or false.")
        case "choice":
            if not (letter := letter_in(str(value))):
                raise InputError(f"{excerpt(str(value), 40)!r} is not a letter from A to J.")
            return letter
        case "schema":
            return checked_schema(unpacked(value))
        case "tool":
            return () if value is False else tuple(map(_expected_call, several))
        case "may_call" | "not_tool":
            return tool_names(value)
    return value


def letter_in(text: str) -> str | None:
    """The option that "C", "c", "(C)" or "C." names."""
    return letter if (letter := text.strip().strip("().").upper()) in LETTERS else None


def tool_names(given: Any) -> tuple[str, ...]:
    names = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str) and len(name.split()) == 1 and "," not in name for name in names):
        raise InputError(f"{excerpt(str(given), 60)!r} is not a tool's name, or a list of them.")
    return tuple(name.strip() for name in names)


def _pattern(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"the pattern is not valid ({error}).") from None
    return text


def _number(value: Any) -> float:
    from ..metrics.checks.numbers import whole_number

    number = whole_number(str(value)) if type(value) in (int, float, str) else None
    if number is None or not math.isfinite(number):
        raise InputError(f"{excerpt(str(value), 40)!r} is not a number. To expect text, use contains.")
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
    if fault := schema_fault(schema):
        raise InputError(fault)
    return schema


def schema_fault(schema: Any) -> str:
    """Why a schema cannot be applied. Empty if it can, or if there is none."""
    return _fault_in(encode_json(schema)) if schema and isinstance(schema, dict) else ""


@lru_cache(maxsize=256)
def _fault_in(text: str) -> str:
    from ..metrics.checks.schemas import validator_of  # jsonschema takes a tenth of a second to import.

    try:
        validator_of(json.loads(text))
    except InputError as error:
        return str(error)
    return ""
