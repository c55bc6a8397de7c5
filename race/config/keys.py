"""Applies `key = value` pairs to a setup, for race files, flags, the dashboard and the API alike."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import msgspec
from msgspec import Meta

from ...common.errors import InputError, did_you_mean
from ...common.files import user_path
from ...common.limits import MAX_ROUNDS
from ...providers.lane import Conditions
from ...providers.request import Settings
from ...providers.spec import LaneEntry, LaneOptions
from ..metrics.definitions import metric_named
from ..metrics.requirements import parse_requirement
from ..plan.workload import Length, Workload
from .prompts_file import read_prompts
from .setup import Setup
from .tools_file import read_tools

_Parsed = TypeVar("_Parsed")
_Struct = TypeVar("_Struct", bound=msgspec.Struct)
_Rounds = Annotated[int, Meta(ge=1, le=MAX_ROUNDS)] | None

RACE_KEYS = ("lanes", "prompt", "prompts", "prompts_file", "rounds", "metric", "files", "vendors")
_ALIASES = {"effort": "reasoning_effort", "lane": "lanes", "file": "files"}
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


def _normalize(key: str) -> str:
    return key.strip().lower().replace("-", "_")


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


def _parsed(key: str, parse: Callable[[str], _Parsed], text: str) -> _Parsed:
    try:
        return parse(text)
    except InputError as error:
        raise BadKey(key, str(error)) from error


def _path(key: str, value: Any, folder: Path) -> Path:
    return folder / user_path(value if isinstance(value, Path) else _convert(key, value, str))


def _with_field(struct: _Struct, key: str, value: Any, folder: Path) -> _Struct:
    if key == "tools" and isinstance(value, str | Path):
        value = msgspec.to_builtins(read_tools(_path(key, value, folder)))
    elif key == "stop" and isinstance(value, str):
        value = [value]
    elif key == "require":
        value = [_parsed(key, parse_requirement, text).text for text in _one_or_many(key, value, str)]
    elif key in ("input_tokens", "output_tokens") and value is not None:
        _parsed(key, Length.parse, value := str(value))
    elif key in ("reasoning_effort", "image_detail", "precision") and isinstance(value, str):
        value = value.lower()
    elif key == "logit_bias" and isinstance(value, dict):
        value = {_convert(key, token, int): bias for token, bias in value.items()}
    kind = next(field.type for field in msgspec.structs.fields(struct) if field.name == key)
    return msgspec.structs.replace(struct, **{key: _convert(key, value, kind)})


def _unknown(key: str, known: tuple[str, ...]) -> BadKey:
    return BadKey(key, f"unknown key {key!r}.{did_you_mean(_normalize(key), known)}")


def with_lane_keys(entry: LaneEntry, values: Mapping[str, Any], folder: Path = Path()) -> LaneEntry:
    lane, options, settings = entry.lane, entry.options, entry.settings
    for written, value in values.items():
        key = _normalize(written)
        if key == "lane":
            lane = _convert(key, value, str).strip()
        elif key in LaneOptions.__struct_fields__:
            options = _with_field(options, key, value, folder)
        elif _ALIASES.get(key, key) in Settings.__struct_fields__:
            settings = _with_field(settings, _ALIASES.get(key, key), value, folder)
        elif key in ("key", "api_key"):
            raise BadKey(
                written, f"{written}: keys are never kept in a race. Name its variable with key_env."
            )
        else:
            raise _unknown(written, ("lane", *LaneOptions.__struct_fields__, *Settings.__struct_fields__))
    if not lane:
        raise BadKey("lanes", 'a lane needs its address, as in lane = "groq:MODEL".')
    return LaneEntry(lane, options, settings)


def _one_or_many(key: str, value: Any, kind: Any) -> tuple[Any, ...]:
    return _convert(key, value if isinstance(value, list | tuple) else [value], tuple[kind, ...])


def with_keys(setup: Setup, values: Mapping[str, Any], folder: Path = Path()) -> Setup:
    """A copy of the setup with these race-file keys applied. Relative paths start at `folder`."""
    for written, value in values.items():
        key = _ALIASES.get(_normalize(written), _normalize(written))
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
        elif key == "prompts_file":
            prompts = read_prompts(_path(key, value, folder))
            setup = with_keys(setup.replace(prompts=prompts), {"prompt_per_round": True})
        elif key in Workload.__struct_fields__:
            setup = setup.replace(workload=_with_field(setup.workload, key, value, folder))
        elif key == "vendors":
            setup = setup.replace(vendors=setup.vendors | _convert(key, value, dict[str, dict[str, Any]]))
        elif key in Conditions.__struct_fields__:
            setup = setup.replace(conditions=_with_field(setup.conditions, key, value, folder))
        elif key in Settings.__struct_fields__:
            setup = setup.replace(settings=_with_field(setup.settings, key, value, folder))
        elif key in LaneOptions.__struct_fields__:
            where = f"in its [[lanes]] table, or as --set 1.{key}=…"
            raise BadKey(written, f"{written} belongs to one lane. Give it {where}")
        else:
            fields = (name for kind in (Workload, Conditions, Settings) for name in kind.__struct_fields__)
            raise _unknown(written, (*RACE_KEYS, *fields))
    return setup
