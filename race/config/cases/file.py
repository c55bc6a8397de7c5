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
"""A line, and the record that starts there or the `InputError` that says why it cannot be read."""

_JSON, _TABLES, _TEXT = (".jsonl", ".ndjson", ".json"), (".csv", ".tsv"), (".txt",)
_LIST_KEYS = ("cases", "data", "examples", "tests")
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_NEXT_RECORD = re.compile(r'\n(?=[{\["])')
# The parser counts the lines before each fault, which takes long in a large file.
_MOST_UNREADABLE = 100
# pandas writes NaN for an empty cell.
_decode = json.JSONDecoder(parse_constant=lambda _: None).raw_decode


class _Value(NamedTuple):
    value: Any
    line: int
    start: int
    end: int


def read_rows(path: Path) -> list[Row]:
    text, suffix = read_text(path, MAX_CASES_BYTES), path.suffix.lower()
    if suffix in _JSON:
        return [(each.line, each.value) for each in _json_records(path, text)]
    if suffix in _TABLES:
        return list(_table(path, text))
    if suffix in _TEXT:
        return list(enumerate(text.split("\n"), start=1))
    raise InputError(f"Cannot read cases from {path}: its name must end in .jsonl, .json, .csv or .txt.")


def _values(path: Path, text: str, start: int, end: int, line: int) -> Iterator[_Value]:
    """The JSON values that follow one another in a stretch of the text."""
    counted_to, unreadable = start, 0
    while (gap := _BETWEEN_VALUES.match(text, start, end)) and (at := gap.end()) < end:
        line, counted_to = line + text.count("\n", counted_to, at), at
        try:
            value, start = _decode(text, at)
            if nested_too_deep(text[at:start]):
                raise RecursionError
        except (ValueError, RecursionError) as error:
            is_whole_file = not text[:at].strip() and (path.suffix.lower() == ".json" or text[at] == "[")
            # In JSON Lines, the parser notices a line that was cut short only on the next one.
            where = getattr(error, "lineno", line) if is_whole_file else line
            yield _Value(InputError(_cause(error)), where, at, at)
            unreadable, following = unreadable + 1, _NEXT_RECORD.search(text, at, end)
            if is_whole_file or not following or unreadable == _MOST_UNREADABLE:
                return
            start = following.end()
        else:
            yield _Value(value, line, at, start)


def _cause(error: ValueError | RecursionError) -> str:
    if isinstance(error, RecursionError):
        return f"nested more than {MAX_JSON_DEPTH} levels deep."
    if not isinstance(error, json.JSONDecodeError):
        return "a number has too many digits."
    is_cut = error.doc[error.pos : error.pos + 1] in ("", "\n") or error.msg.startswith("Unterminated")
    return f"not valid JSON ({'it stops short' if is_cut else error.msg.removesuffix(' at')})."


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
                return _table_rows("\n".join(lines[above:]), above, separator, headings)
    raise InputError(f"{path} has no column headed 'prompt'. Add that heading, or use a .txt file.")


def _table_rows(text: str, above: int, separator: str, headings: list[str]) -> Iterator[Row]:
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
            if any(cell.strip() for cell in row[len(names) :]):
                remedy = f"put quotes around a cell that holds {separator!r}"
                yield line, InputError(f"more cells than headings; {remedy}.")
            # Files that were joined together repeat the heading row.
            elif row != headings or len(names) == 1:
                yield line, {name: cell.strip() for name, cell in zip(names, row, strict=False)}
            line = above + rows.line_num + 1
    except csv.Error as error:
        yield line, InputError(f"{error}.")
