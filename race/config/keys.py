"""The table of race-file keys, which race files, flags, the dashboard and the API all set through."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

import msgspec
from msgspec.structs import replace

from ...common.errors import InputError, did_you_mean
from ...providers.lane import Conditions
from ...providers.request import Settings
from ...providers.spec import LaneEntry, LaneOptions
from ..figures.requirements import parse_requirement
from ..plan.workload import Workload
from .expectations import read_expect, tool_names
from .fields import plain_key
from .key_value import Source, Value, convert
from .setup import Setup

_Struct = TypeVar("_Struct", bound=msgspec.Struct)
_PARTS = {"workload": Workload, "conditions": Conditions, "settings": Settings, "options": LaneOptions}
# Race files that earlier releases took may hold these.
_OLDER_NAMES = {"lane": "lanes", "file": "files", "expected": "expect", "schema": "json_output"}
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


class Key(NamedTuple):
    part: str | None
    """The part of a `Setup` or a `LaneEntry` that holds the field, or None for the setup itself."""
    field: str
    read: Callable[[Value], Any] = lambda v: v.given
    """What it returns is then checked against the field's type."""
    displaces: str | None = None
    """A field that cannot be set as well, so that the later of the two wins."""


def _lanes(value: Value) -> list[LaneEntry]:
    tables = [{"lane": lane} if isinstance(lane, str) else lane for lane in value.each(str | dict[str, Any])]
    return [with_lane_keys(LaneEntry(""), table, value.source) for table in tables]


def _judge(value: Value) -> LaneEntry | None:
    return _lanes(Value([value.given], value.source))[0] if value.given else None


# Every field of a part is a key. It needs a row only if its type does not say how to read it.
KEYS = {field: Key(part, field) for part, kind in _PARTS.items() for field in kind.__struct_fields__} | {
    "lanes": Key(None, "lanes", _lanes),
    "prompt": Key(None, "cases", Value.prompts),
    "prompts": Key(None, "cases", Value.prompts),
    "prompts_file": Key(None, "cases", lambda v: v.cases_in_file("prompts_file")),
    "cases": Key(None, "cases", Value.cases),
    "cases_file": Key(None, "cases", Value.cases_in_file),
    # It sets nothing, but race files that the dashboard saved hold it.
    "prompt_per_round": Key(None, "cases", lambda v: v.current),
    "files": Key(None, "files", lambda v: [Value(each, v.source).path() for each in v.each(Any)]),
    "rounds": Key(None, "rounds"),
    "metric": Key(None, "metric", Value.metric),
    "tool_results": Key(None, "tool_results", Value.tool_results),
    "judge": Key(None, "judge", _judge),
    "against": Key(None, "against", lambda v: None if v.given in (None, "") else str(v.given)),
    "vary": Key(None, "vary", Value.variations),
    "vendors": Key(None, "vendors", lambda v: v.current | convert(v.given, dict[str, Any])),
    "input_tokens": Key("workload", "input_tokens", Value.length, displaces="lengths"),
    "lengths": Key("workload", "lengths", Value.lengths, displaces="input_tokens"),
    "output_tokens": Key("workload", "output_tokens", Value.length),
    "cache": Key("workload", "cache", Value.word),
    "allow_cache": Key("workload", "cache", Value.cache_if_allowed),
    "expect": Key("workload", "expect", lambda v: read_expect(v.given, v.source.notices)),
    "may_call": Key("workload", "may_call", lambda v: tool_names(() if v.given is None else v.given)),
    "require": Key("workload", "require", lambda v: [parse_requirement(text).text for text in v.each(str)]),
    "system_file": Key("settings", "system", Value.text_in_file),
    "stop": Key("settings", "stop", lambda v: [v.given] if isinstance(v.given, str) else v.given),
    "reasoning_effort": Key("settings", "reasoning_effort", Value.word),
    "effort": Key("settings", "reasoning_effort", Value.word),
    "logit_bias": Key("settings", "logit_bias", Value.by_token),
    "tools": Key("settings", "tools", Value.tools),
    "json_output": Key("settings", "json_output", Value.json_output),
    "image_detail": Key("settings", "image_detail", Value.word),
    "precision": Key("options", "precision", Value.word),
}
_RACE_KEYS = {name: key for name, key in KEYS.items() if key.part != "options"}
_LANE_KEYS = {name: key for name, key in KEYS.items() if key.part in ("options", "settings")}
_LANE_KEYS["lane"] = Key(None, "lane", lambda v: convert(v.given, str).strip())


@cache
def _types(kind: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(kind)}


def _choices(kind: Any) -> list[str]:
    return [word for part in get_args(kind) for word in ([part] if isinstance(part, str) else _choices(part))]


def _in_plain_words(error: msgspec.ValidationError, value: Any, kind: Any) -> str:
    if str(error).startswith("Invalid enum"):
        return f"expected one of {', '.join(_choices(kind))}, got {value!r}"
    cause = re.sub(r" \| null| - at `\$\.?\w*`", "", str(error))
    cause = re.sub(r"`\w+`", lambda word: _PLAIN_WORDS.get(word[0], word[0]), cause)
    return cause[0].lower() + cause[1:]


def _with_key(owner: _Struct, keys: Mapping[str, Key], written: str, value: Any, source: Source) -> _Struct:
    name = plain_key(written)
    if not (key := keys.get(name) or keys.get(_OLDER_NAMES.get(name, name))):
        raise BadKey(written, f"unknown key {written!r}.{did_you_mean(name, tuple(keys))}")
    holder = getattr(owner, key.part) if key.part else owner
    kind = _types(type(holder))[key.field]
    try:
        read = convert(key.read(Value(value, source, getattr(holder, key.field))), kind)
    except msgspec.ValidationError as error:
        raise BadKey(name, f"{name}: {_in_plain_words(error, value, kind)}.") from error
    except BadKey:
        raise  # It names a key of one of the lanes.
    except InputError as error:
        raise BadKey(name, str(error)) from error
    holder = replace(holder, **{key.field: read})
    if read and key.displaces:
        holder = replace(holder, **{key.displaces: getattr(type(holder)(), key.displaces)})
    return replace(owner, **{key.part: holder}) if key.part else holder


def with_lane_keys(entry: LaneEntry, given: Mapping[str, Any], source: Source | None = None) -> LaneEntry:
    for written, value in given.items():
        if plain_key(written) in ("key", "api_key"):
            cause = "keys are never kept in a race. Name its variable with key_env."
            raise BadKey(written, f"{written}: {cause}")
        entry = _with_key(entry, _LANE_KEYS, written, value, source or Source())
    if not entry.lane:
        raise BadKey("lanes", 'a lane needs its address, as in lane = "groq:MODEL".')
    return entry


def with_keys(setup: Setup, given: Mapping[str, Any], folder: Path = Path()) -> Setup:
    """A copy of the setup with these race-file keys applied. Relative paths start at `folder`."""
    source = Source(folder)
    for written, value in given.items():
        if (name := plain_key(written)) in LaneOptions.__struct_fields__:
            where = f"in its [[lanes]] table, or as --set 1.{name}=…"
            raise BadKey(written, f"{written} belongs to one lane. Give it {where}")
        setup = _with_key(setup, _RACE_KEYS, written, value, source)
    return setup.read_from(*source.files).replace(notices=(*setup.notices, *source.notices))
