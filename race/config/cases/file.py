"""Splits a JSON, JSON Lines, CSV or text file into the records of its cases, each with its line."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ....common.errors import InputError
from ....common.files import nested_too_deep, read_text
from ....common.limits import MAX_CASES_BYTES, MAX_JSON_DEPTH, MAX_TEXT_BYTES
from ..fields import plain_key
from .chat_log import is_chat
from .records import QUESTION_KEYS

Row = tuple[int, Any]

_JSON, _TABLES, _TEXT = (".jsonl", ".ndjson", ".json"), (".csv", ".tsv"), (".txt",)
_LIST_KEYS = ("cases", "data", "examples", "tests")
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
# pandas writes NaN for an empty cell.
_decode = json.JSONDecoder(parse_constant=lambda _: None).raw_decode


class _Value(NamedTuple):
    value: Any
    line: int
    start: int
    end: int


def read_rows(path: Path, any_name_is_text: bool) -> list[Row]:
    text, suffix = read_text(path, MAX_CASES_BYTES), path.suffix.lower()
    if suffix in _JSON:
        return [(each.line, each.value) for each in _json_records(path, text)]
    if suffix in _TABLES:
        return list(_table(path, text))
    if suffix in _TEXT or any_name_is_text:
        return list(enumerate(text.split("\n"), start=1))
    raise InputError(f"Cannot read cases from {path}: its name must end in .jsonl, .json, .csv or .txt.")


def _values(path: Path, text: str, start: int, end: int, line: int) -> Iterator[_Value]:
    """The JSON values that follow one another in a stretch of the text."""
    counted_to = start
    while (gap := _BETWEEN_VALUES.match(text, start, end)) and (at := gap.end()) < end:
        line, counted_to = line + text.count("\n", counted_to, at), at
        try:
            value, start = _decode(text, at)
            if nested_too_deep(text[at:start]):
                raise RecursionError
        except json.JSONDecodeError as error:
            # The parser notices a line that was cut short only on the next one.
            is_whole_file = not text[:at].strip() and (path.suffix.lower() == ".json" or text[at] == "[")
            line = error.lineno if is_whole_file else line
            raise InputError(f"{path}, line {line}: not valid JSON ({error.msg}).") from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: nested more than {MAX_JSON_DEPTH} levels deep.") from None
        except ValueError:
            raise InputError(f"{path}, line {line}: a number has too many digits.") from None
        yield _Value(value, line, at, start)


def _json_records(path: Path, text: str) -> list[_Value]:
    """The file's values or, if it has just one that is a list of records, that list's."""

    def inside(outer: _Value) -> list[_Value]:
        return list(_values(path, text, outer.start + 1, outer.end - 1, outer.line))

    found = list(_values(path, text, 0, len(text), line=1))
    if len(found) != 1:
        return found
    whole = found[0]
    if isinstance(whole.value, dict) and not any(plain_key(key) in QUESTION_KEYS for key in whole.value):
        parts = inside(whole)
        lists = (each for key, each in zip(parts[::2], parts[1::2], strict=True) if key.value in _LIST_KEYS)
        whole = next((each for each in lists if isinstance(each.value, list)), whole)
    return inside(whole) if isinstance(whole.value, list) and not is_chat(whole.value) else [whole]


def _table(path: Path, text: str) -> Iterator[Row]:
    """Reads a spreadsheet. The heading row shows the separator, and the rows above it are skipped."""
    csv.field_size_limit(MAX_TEXT_BYTES)
    lines = text.split("\n", 20)
    for above, line in enumerate(lines[:20], start=1):
        for separator in ",;\t|":
            headings = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            if any(plain_key(heading) in QUESTION_KEYS for heading in headings):
                return _table_rows(path, "\n".join(lines[above:]), above, separator, headings)
    raise InputError(f"{path} has no column headed 'prompt'. Add that heading, or use a .txt file.")


def _table_rows(path: Path, text: str, above: int, separator: str, headings: list[str]) -> Iterator[Row]:
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    names = [
        heading if heading.strip() and heading not in headings[:column] else f"column {column + 1}"
        for column, heading in enumerate(headings)
    ]
    line = above + 1
    try:
        for row in rows:
            if len(names) == 1:
                # With one column, a comma in a prompt separates nothing.
                row = [(separator + " ").join(filter(None, row))]
            elif any(cell.strip() for cell in row[len(names) :]):
                raise csv.Error(
                    f"more cells than headings; put quotes around a cell that holds {separator!r}"
                )
            # Files that were joined together repeat the heading row.
            if row != headings or len(names) == 1:
                yield line, {name: cell.strip() for name, cell in zip(names, row, strict=False)}
            line = above + rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}.") from error
