"""Reads the values of the race-file keys that take a path, a short form or several forms."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ...common.errors import InputError
from ...common.files import read_text, user_path
from ..figures.requirements import parse_requirement
from ..metrics.definitions import metric_named
from ..plan.case import Expect
from ..plan.workload import Length, parse_lengths
from .cases.given import GivenCases, typed
from .cases.reading import from_file, from_records
from .expectations import read_expect
from .tools_file import read_schema, read_tools, tool_fields

_NOT_PATHS = ("true", "false", "1", "0", "null")


def convert(value: Any, kind: Any) -> Any:
    """It is lenient, since flags and form fields give numbers as text."""
    return msgspec.convert(value, kind, strict=False)


class Given(NamedTuple):
    value: Any
    folder: Path
    """Where relative paths start."""
    current: Any
    """What earlier sources left in the key's field."""

    def each(self, kind: Any) -> tuple[Any, ...]:
        """The items of a list, or a lone value."""
        return convert(self.value if isinstance(self.value, list | tuple) else [self.value], tuple[kind, ...])

    def path(self) -> Path:
        return self.folder / user_path(
            self.value if isinstance(self.value, Path) else convert(self.value, str)
        )


def as_given(given: Given) -> Any:
    return given.value


def word(given: Given) -> Any:
    return given.value.lower() if isinstance(given.value, str) else given.value


def stripped(given: Given) -> str:
    return convert(given.value, str).strip()


def paths(given: Given) -> list[Path]:
    return [given._replace(value=each).path() for each in given.each(Any)]


def prompts(given: Given) -> GivenCases | None:
    texts = [text for text in given.each(str) if text.strip()]
    return typed(*texts) if texts else None


def _without_cases(current: GivenCases | None) -> GivenCases | None:
    return current if current and current.are_typed else None


def prompts_file(given: Given) -> GivenCases | None:
    return _without_cases(given.current) if given.value is None else from_file("prompts_file", given.path())


def cases_file(given: Given) -> GivenCases | None:
    return _without_cases(given.current) if given.value is None else from_file("cases_file", given.path())


def cases(given: Given) -> GivenCases | None:
    return cases_file(given) if isinstance(given.value, str | Path | None) else from_records(given.value)


def metric(given: Given) -> str | None:
    name = convert(given.value, str | None)
    return metric_named(name).field if name else None


def vendors(given: Given) -> dict[str, dict[str, Any]]:
    return given.current | convert(given.value, dict[str, dict[str, Any]])


def length(given: Given) -> str | None:
    if given.value is None:
        return None
    Length.parse(text := str(given.value))
    return text


def lengths(given: Given) -> tuple[int, ...]:
    return parse_lengths(given.each(Any)) if given.value else ()


def allow_cache(given: Given) -> str | None:
    if convert(given.value, bool):
        return "all"
    return None if given.current == "all" else given.current


def expect(given: Given) -> Expect | None:
    return read_expect(given.value)


def requirements(given: Given) -> list[str]:
    return [parse_requirement(text).text for text in given.each(str)]


def system_file(given: Given) -> str:
    if not (text := read_text(given.path()).strip()):
        raise InputError(f"{given.path()} is empty.")
    return text


def stop(given: Given) -> Any:
    return [given.value] if isinstance(given.value, str) else given.value


def logit_bias(given: Given) -> Any:
    if not isinstance(given.value, dict):
        return given.value
    return {convert(token, int): bias for token, bias in given.value.items()}


def tools(given: Given) -> Any:
    if isinstance(given.value, str | Path):
        return read_tools(given.path())
    if isinstance(given.value, list | tuple):
        return [tool_fields(each) if isinstance(each, dict) else each for each in given.value]
    return given.value


def json_output(given: Given) -> Any:
    is_path = isinstance(given.value, str | Path) and str(given.value).lower() not in _NOT_PATHS
    return read_schema(given.path()) if is_path else given.value
