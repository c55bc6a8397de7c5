"""Applies `key = value` pairs to a setup, for race files, flags, the dashboard and the API alike."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import msgspec
from msgspec import Meta

from ...common.errors import InputError, did_you_mean
from ...common.files import read_text, user_path
from ...common.limits import MAX_ROUNDS
from ...providers.lane import Conditions
from ...providers.request import Settings
from ...providers.spec import LaneEntry, LaneOptions
from ..figures.requirements import parse_requirement
from ..metrics.definitions import metric_named
from ..plan.workload import Length, Workload, parse_lengths
from .cases.source import CaseSource, from_file, from_records
from .expectations import read_expect
from .fields import plain_key
from .setup import Setup
from .tools_file import read_schema, read_tools, tool_fields

_Parsed = TypeVar("_Parsed")
_Struct = TypeVar("_Struct", bound=msgspec.Struct)
_Rounds = Annotated[int, Meta(ge=1, le=MAX_ROUNDS)] | None

_CASE_KEYS = ("cases", "cases_file", "prompts_file")
RACE_KEYS = ("lanes", "prompt", "prompts", *_CASE_KEYS, "system_file", "rounds", "metric", "files", "vendors")
_ALIASES = {
    "effort": "reasoning_effort",
    "lane": "lanes",
    "file": "files",
    "expected": "expect",
    "schema": "json_output",
}
_SETTINGS_KEYS = (*Settings.__struct_fields__, "system_file")
_NOT_PATHS = ("true", "false", "1", "0", "null")
_PLAIN_WORDS = {
    "`int`": "a whole number",
    "`float`": "a number",
    "`str`": "text",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
}


class BadKey(InputError):
    """A fault in one key. It carries the key, so that the error can name the flag or the file's line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def _choices(kind: Any) -> list[str]:
    return [word for part in get_args(kind) for word in ([part] if isinstance(part, str) else _choices(part))]


def _convert(key: str, value: Any, kind: Any) -> Any:
    """Converts a value to the key's type, leniently, since flags and form fields give numbers as text."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        cause = re.sub(r" \| null| - at `\$\.?\w*`", "", str(error))
        cause = re.sub(r"`\w+`", lambda word: _PLAIN_WORDS.get(word[0], word[0]), cause)
        if cause.startswith("Invalid enum"):
            cause = f"Expected one of {', '.join(_choices(kind))}, got {value!r}"
        raise BadKey(key, f"{key}: {cause[0].lower()}{cause[1:]}.") from error


def _parsed(key: str, parse: Callable[[Any], _Parsed], value: Any) -> _Parsed:
    try:
        return parse(value)
    except InputError as error:
        raise BadKey(key, str(error)) from error


def _path(key: str, value: Any, folder: Path) -> Path:
    return folder / user_path(value if isinstance(value, Path) else _convert(key, value, str))


def _read_system_prompt(path: Path) -> str:
    if not (text := read_text(path).strip()):
        raise InputError(f"{path} is empty.")
    return text


def _with_field(struct: _Struct, key: str, value: Any, folder: Path) -> _Struct:
    if key == "tools" and isinstance(value, str | Path):
        value = msgspec.to_builtins(read_tools(_path(key, value, folder)))
    elif key == "tools" and isinstance(value, list | tuple):
        value = [tool_fields(each) if isinstance(each, dict) else each for each in value]
    elif key == "system_file":
        key, value = "system", _read_system_prompt(_path(key, value, folder))
    elif key == "json_output" and isinstance(value, str | Path) and str(value).lower() not in _NOT_PATHS:
        value = read_schema(_path(key, value, folder))
    elif key == "expect":
        return msgspec.structs.replace(struct, expect=_parsed(key, read_expect, value))
    elif key == "stop" and isinstance(value, str):
        value = [value]
    elif key == "require":
        value = [_parsed(key, parse_requirement, text).text for text in _one_or_many(key, value, str)]
    elif key == "lengths":
        value = _parsed(key, parse_lengths, value if isinstance(value, list | tuple) else [value or ""])
    elif key in ("input_tokens", "output_tokens") and value is not None:
        _parsed(key, Length.parse, value := str(value))
    elif key in ("reasoning_effort", "image_detail", "precision", "cache") and isinstance(value, str):
        value = value.lower()
    elif key == "logit_bias" and isinstance(value, dict):
        value = {_convert(key, token, int): bias for token, bias in value.items()}
    kind = next(field.type for field in msgspec.structs.fields(struct) if field.name == key)
    return msgspec.structs.replace(struct, **{key: _convert(key, value, kind)})


def _unknown(key: str, known: tuple[str, ...]) -> BadKey:
    return BadKey(key, f"unknown key {key!r}.{did_you_mean(plain_key(key), known)}")


def with_lane_keys(entry: LaneEntry, values: Mapping[str, Any], folder: Path = Path()) -> LaneEntry:
    lane, options, settings = entry.lane, entry.options, entry.settings
    for written, value in values.items():
        key = plain_key(written)
        if key == "lane":
            lane = _convert(key, value, str).strip()
        elif key in LaneOptions.__struct_fields__:
            options = _with_field(options, key, value, folder)
        elif _ALIASES.get(key, key) in _SETTINGS_KEYS:
            settings = _with_field(settings, _ALIASES.get(key, key), value, folder)
        elif key in ("key", "api_key"):
            raise BadKey(
                written, f"{written}: keys are never kept in a race. Name its variable with key_env."
            )
        else:
            raise _unknown(written, ("lane", *LaneOptions.__struct_fields__, *_SETTINGS_KEYS))
    if not lane:
        raise BadKey("lanes", 'a lane needs its address, as in lane = "groq:MODEL".')
    return LaneEntry(lane, options, settings)


def _one_or_many(key: str, value: Any, kind: Any) -> tuple[Any, ...]:
    return _convert(key, value if isinstance(value, list | tuple) else [value], tuple[kind, ...])


def _case_source(key: Any, value: Any, folder: Path) -> CaseSource:
    if key == "cases" and not isinstance(value, str | Path):
        return _parsed(key, from_records, value)
    return from_file("cases_file" if key == "cases" else key, _path(key, value, folder))


def _with_workload_key(workload: Workload, key: str, value: Any, folder: Path) -> Workload:
    workload = _with_field(workload, key, value, folder)
    # Of two ways to set the prompt's length, the later one wins.
    if key == "lengths" and workload.lengths:
        return msgspec.structs.replace(workload, input_tokens=None)
    if key == "input_tokens" and workload.input_tokens:
        return msgspec.structs.replace(workload, lengths=())
    # These two say the same thing, so the later one wins.
    if key == "cache":
        return msgspec.structs.replace(workload, allow_cache=workload.cache == "all")
    if key == "allow_cache" and (workload.allow_cache or workload.cache == "all"):
        return msgspec.structs.replace(workload, cache=None)
    return workload


def with_keys(setup: Setup, values: Mapping[str, Any], folder: Path = Path()) -> Setup:
    """A copy of the setup with these race-file keys applied. Relative paths start at `folder`."""
    for written, value in values.items():
        key = _ALIASES.get(plain_key(written), plain_key(written))
        if key == "lanes":
            given = _one_or_many(key, value, str | dict[str, Any])
            tables = [{"lane": lane} if isinstance(lane, str) else lane for lane in given]
            setup = setup.replace(
                lanes=tuple(with_lane_keys(LaneEntry(""), table, folder) for table in tables)
            )
        elif key in ("prompt", "prompts"):
            setup = setup.replace(
                prompts=tuple(text for text in _one_or_many(key, value, str) if text.strip())
            )
        elif key == "files":
            setup = setup.replace(
                files=tuple(_path(key, path, folder) for path in _one_or_many(key, value, Any))
            )
        elif key == "rounds":
            setup = setup.replace(rounds=_convert(key, value, _Rounds))
        elif key == "metric":
            field = _convert(key, value, str | None)
            setup = setup.replace(metric=field and _parsed(key, metric_named, field).field)
        elif key in _CASE_KEYS:
            setup = setup.with_cases(None if value is None else _case_source(key, value, folder))
        elif key in Workload.__struct_fields__:
            setup = setup.replace(workload=_with_workload_key(setup.workload, key, value, folder))
        elif key == "vendors":
            setup = setup.replace(vendors=setup.vendors | _convert(key, value, dict[str, dict[str, Any]]))
        elif key in Conditions.__struct_fields__:
            setup = setup.replace(conditions=_with_field(setup.conditions, key, value, folder))
        elif key in _SETTINGS_KEYS:
            setup = setup.replace(settings=_with_field(setup.settings, key, value, folder))
        elif key in LaneOptions.__struct_fields__:
            where = f"in its [[lanes]] table, or as --set 1.{key}=…"
            raise BadKey(written, f"{written} belongs to one lane. Give it {where}")
        else:
            fields = (name for kind in (Workload, Conditions, Settings) for name in kind.__struct_fields__)
            raise _unknown(written, (*RACE_KEYS, *fields))
    return setup
