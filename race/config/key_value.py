"""`Value`: what the user gave for a race-file key, with the ways in which a key may read it."""

import contextlib
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from ...common.errors import InputError
from ...common.files import read_text, user_path
from ..metrics.definitions import metric_named
from ..plan.case import ToolResult
from ..plan.workload import Length, parse_lengths
from .cases.file import json_rows
from .cases.given import GivenCases, Origin, typed
from .cases.reading import from_file, from_records
from .cases.tool_results import GivenResults, read_entries, read_entry
from .fields import plain_key
from .tools_file import read_schema, read_tools, tool_fields

_NOT_PATHS = ("true", "false", "1", "0", "null")


def convert(value: Any, kind: Any) -> Any:
    """It is lenient, since flags and form fields give numbers as text."""
    return msgspec.convert(value, kind, strict=False)


def _values_in(text: str) -> list[Any]:
    """TOML where it can be, so that a value may be a table or hold a comma."""
    with contextlib.suppress(ValueError, RecursionError):
        return tomllib.loads(f"values = [{text}]")["values"]
    return [each.strip() for each in text.split(",") if each.strip()]


@dataclass(frozen=True)
class Value:
    given: Any
    folder: Path
    """Where relative paths start."""
    current: Any = None
    """What earlier sources left in the key's field."""

    def each(self, kind: Any) -> tuple[Any, ...]:
        """The items of a list, or a lone value."""
        return convert(self.given if isinstance(self.given, list | tuple) else [self.given], tuple[kind, ...])

    def word(self) -> Any:
        return self.given.lower() if isinstance(self.given, str) else self.given

    def path(self) -> Path:
        return self.folder / user_path(
            self.given if isinstance(self.given, Path) else convert(self.given, str)
        )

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
        return from_file(origin, self.path())

    def cases(self) -> GivenCases | None:
        return (
            self.cases_in_file()
            if isinstance(self.given, str | Path | None)
            else from_records(self.given, self.folder)
        )

    def tool_results(self) -> GivenResults | None:
        if not isinstance(self.given, str | Path):
            entries = read_entries(self.given)
            places = tuple(f"tool_results, entry {number + 1}" for number in range(len(entries)))
            return GivenResults(entries, places, self.given) if entries else None
        path, found, places = self.path(), list[ToolResult](), list[str]()
        for line, record in json_rows(path, "tool_results"):
            places.append(f"{path}, line {line}")
            try:
                if isinstance(record, InputError):
                    raise record
                found.append(read_entry(record, found))
            except InputError as error:
                raise InputError(f"{places[-1]}: {error}") from None
        if not found:
            raise InputError(f"{path} holds no tool result.")
        return GivenResults(tuple(found), tuple(places), path)

    def variations(self) -> dict[str, list[Any]]:
        """A table of lists, or texts such as "effort=low,high"."""
        found = dict(self.current)
        for each in () if self.given is None else self.each(str | dict[str, Any]):
            key, _, text = each.partition("=") if isinstance(each, str) else ("", "", "")
            for name, values in (each if isinstance(each, dict) else {key: _values_in(text)}).items():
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
