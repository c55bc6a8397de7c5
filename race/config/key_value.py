"""`Value`: what the user gave for a race-file key, with the ways in which a key may read it."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from ...common.errors import InputError
from ...common.files import read_text, user_path
from ..figures.definitions import metric_named
from ..plan.workload import Length, parse_lengths
from .cases.file import json_rows
from .cases.given import GivenCases, Origin, typed
from .cases.reading import from_file, from_records
from .cases.tool_results import GivenResults, read_results
from .fields import plain_key
from .tools_file import read_schema, read_tools, tool_fields

_NOT_PATHS = ("true", "false", "1", "0", "null")


def convert(value: Any, kind: Any) -> Any:
    """It is lenient, since flags and form fields give numbers as text."""
    return msgspec.convert(value, kind, strict=False)


def as_toml(text: str, otherwise: Any) -> Any:
    """A flag's value is TOML where it can be, so that it may be a list or a table."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return otherwise


@dataclass(frozen=True)
class Source:
    """Where some keys were given, and what reading them turns up."""

    folder: Path = Path()
    """Where relative paths start."""
    files: list[Path] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Value:
    given: Any
    source: Source
    current: Any = None
    """What earlier sources left in the key's field."""

    def each(self, kind: Any) -> tuple[Any, ...]:
        """The items of a list, or a lone value."""
        return convert(self.given if isinstance(self.given, list | tuple) else [self.given], tuple[kind, ...])

    def word(self) -> Any:
        return self.given.lower() if isinstance(self.given, str) else self.given

    def path(self) -> Path:
        given = self.given if isinstance(self.given, Path) else convert(self.given, str)
        self.source.files.append(path := self.source.folder / user_path(given))
        return path

    def text_in_file(self) -> str:
        if not (text := read_text(self.path()).strip()):
            raise InputError(f"{self.path()} is empty.")
        return text

    def metric(self) -> str | None:
        name = convert(self.given, str | None)
        return metric_named(name).field if name else None

    def length(self) -> str | None:
        if self.given is None:
            return None
        Length.parse(text := str(self.given))
        return text

    def lengths(self) -> tuple[int, ...]:
        return parse_lengths(self.each(Any)) if self.given else ()

    def prompts(self) -> GivenCases | None:
        texts = [text for text in self.each(str) if text.strip()]
        return typed(*texts) if texts else None

    def cases_in_file(self, origin: Origin = "cases_file") -> GivenCases | None:
        """None takes away any cases, and leaves plain prompts."""
        if self.given is None:
            return self.current if self.current and self.current.are_typed else None
        return from_file(origin, self.path(), self.source.files)

    def cases(self) -> GivenCases | None:
        if isinstance(self.given, str | Path | None):
            return self.cases_in_file()
        return from_records(self.given, self.source.folder, self.source.files)

    def tool_results(self) -> GivenResults | None:
        given, rows = self.given, []
        if isinstance(given, str | Path) and not (rows := json_rows(given := self.path(), "tool_results")):
            raise InputError(f"{given} holds no tool result.")
        return results if (results := read_results(given, self.source.notices, rows)).entries else None

    def variations(self) -> dict[str, list[Any]]:
        """A table of lists, or texts such as "effort=low,high"."""
        found = dict(self.current)
        for each in () if self.given is None else self.each(str | dict[str, Any]):
            if isinstance(each, str):
                key, _, text = each.partition("=")
                each = {key: as_toml(f"[{text}]", [word.strip() for word in text.split(",") if word.strip()])}
            for name, values in each.items():
                if not (name.strip() and isinstance(values, list | tuple) and values):
                    raise InputError("vary: give a lane's key and its values, as in effort=low,high.")
                found[plain_key(name)] = [v for index, v in enumerate(values) if v not in values[:index]]
        return found

    def cache_if_allowed(self) -> str | None:
        if convert(self.given, bool):
            return "all"
        return None if self.current == "all" else self.current

    def by_token(self) -> Any:
        if not isinstance(self.given, dict):
            return self.given
        return {convert(token, int): each for token, each in self.given.items()}

    def tools(self) -> Any:
        if isinstance(self.given, str | Path):
            return read_tools(self.path())
        if isinstance(self.given, list | tuple):
            return [tool_fields(each) if isinstance(each, dict) else each for each in self.given]
        return self.given

    def json_output(self) -> Any:
        is_path = isinstance(self.given, str | Path) and str(self.given).lower() not in _NOT_PATHS
        return read_schema(self.path()) if is_path else self.given
