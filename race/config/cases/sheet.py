"""Reads a spreadsheet. Its heading is the first row to name a prompt column, and shows the separator."""

import contextlib
import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ....common.errors import InputError
from ....common.files import nested_too_deep
from ....common.limits import MAX_TEXT_BYTES
from ..fields import plain_key
from .records import EXPECT_KEYS, KNOWN_KEYS, QUESTION_KEYS, Row

# "text" is too usual a value of a cell to show that its row is the heading.
_PROMPT_COLUMNS = frozenset(QUESTION_KEYS) - {"text"}
_MOST_TITLE_LINES = 20
_NO_SEPARATOR = "\0"
_SENTENCE = re.compile(r"\s\S+\s.*[.?!]$")
_BROKEN_QUOTE = (
    "a quote is left open, or has text after it. Put quotes around the cell, and double those in it."
)


class _Heading(NamedTuple):
    line: int
    separator: str
    cells: list[str]

    @property
    def names(self) -> list[str]:
        return [plain_key(cell) for cell in self.cells if cell.strip()]

    @property
    def is_certain(self) -> bool:
        """It names two columns that a case can have."""
        return len(KNOWN_KEYS.intersection(self.names)) > 1


def sheet_rows(path: Path, text: str) -> Iterator[Row]:
    lines = text.split("\n")
    if not (heading := _find_heading(lines)):
        raise InputError(
            f"{path}, line 1: there is no column headed 'prompt'. Add that heading, or use a .txt file."
        )
    return _rows(lines, heading)


def text_rows(text: str) -> Iterator[Row]:
    """Each line is a prompt, unless the file is a spreadsheet that was saved as text."""
    lines = text.split("\n")
    heading = _find_heading(lines)
    is_first = heading and not "".join(lines[: heading.line - 1]).strip()
    has_tabs = heading and heading.separator == "\t" and (is_first or len(heading.names) > 1)
    if heading and (has_tabs or (is_first and heading.is_certain)):
        return _rows(lines, heading)
    start = heading.line if heading and is_first and len(heading.cells) == 1 else 0
    return enumerate(map(str.strip, lines[start:]), start=start + 1)


def _find_heading(lines: list[str]) -> _Heading | None:
    """A lone name, such as "Prompts", is only a title if another heading follows."""
    found, above = None, []
    for number, line in enumerate(lines[:_MOST_TITLE_LINES], start=1):
        separator = max(_NO_SEPARATOR + "\t;,|", key=line.count)
        cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
        row = _Heading(number, separator, cells)
        if not _PROMPT_COLUMNS.isdisjoint(row.names) and (row.is_certain or not _is_data(row, above)):
            follows_found = found and not any(each.names for each in above[found.line :])
            # Further down a sheet of one column, "input, output" is a prompt.
            replaces_found = found and row.is_certain and (follows_found or found.names != ["prompt"])
            is_prose = found and ", " in line and not replaces_found
            if len(row.names) > 1 and not is_prose:
                return row
            if len(row.names) == 1 and (follows_found or not found):
                found = row
        above.append(row)
    return found


def _is_data(row: _Heading, above: list[_Heading]) -> bool:
    """In a sheet with no heading, a row may have a cell such as "question" too."""
    return (
        row.names[0].isdecimal()
        or any(_SENTENCE.search(cell.strip()) for cell in row.cells)
        or any(name.endswith("?") for each in above for name in each.names)
        or any(len(each.names) >= max(len(row.names), 2) for each in above[-1:])
    )


def _rows(lines: list[str], heading: _Heading) -> Iterator[Row]:
    csv.field_size_limit(MAX_TEXT_BYTES)
    body = (f"{line}\n" for line in lines[heading.line :])
    reader = csv.reader(body, delimiter=heading.separator, skipinitialspace=True, strict=True)
    names = [
        cell if cell.strip() and cell not in heading.cells[:column] else f"column {column + 1}"
        for column, cell in enumerate(heading.cells)
    ]
    first = heading.line + 1
    try:
        for cells in reader:
            last = heading.line + reader.line_num
            if cause := _fault(cells, lines[first - 1 : last], heading):
                yield first, InputError(cause)
            # Files that were joined together repeat the heading, and one from a chat ends with its fence.
            elif cells != ["```"] and (cells != heading.cells or len(names) == 1):
                yield first, {name: _value(name, cell) for name, cell in zip(names, cells, strict=False)}
            first = last + 1
    except csv.Error as error:
        yield first, InputError("a cell is too long." if "limit" in str(error) else _BROKEN_QUOTE)


def _fault(cells: list[str], lines: list[str], heading: _Heading) -> str | None:
    """Why a row that CSV allows cannot be what its writer meant."""
    width, separator = len(heading.cells), heading.separator
    unnamed = any(cell.strip() and not name.strip() for name, cell in zip(heading.cells, cells, strict=False))
    if "".join(cells[width:]).strip() or ((unnamed or len(cells) > width) and _is_cut(cells, lines, heading)):
        return f"more cells than headings; put quotes around a cell that holds {separator!r}."
    if len(lines) > 1 and width > 1 and _holds_rows(cells, lines, heading):
        return "a quote is left open, so the rows below would join this one. If they should, use JSON Lines."
    return None


def _holds_rows(cells: list[str], lines: list[str], heading: _Heading) -> bool:
    """Two stray quotes make one cell of all between them. Each of its lines then looks like a row."""
    # The commas in "a, b", "1,000" and "f(a,b)" are a cell's own, as is one that ends a line.
    separator = re.escape(heading.separator) + r"(?! |$|(?<=\d,)\d{3}\b|[^(\[{]{0,80}[)\]}])"
    rows = [re.split(separator, line) for line in lines if line.strip()]
    id_shapes = {re.sub(r"\d+", "0", re.sub(r"[A-Za-z_-]+", "a", row[0])) for row in rows}
    if len(id_shapes) == 1 and all(len(row) > 1 for row in rows):
        return True
    return "\n" not in cells[-1] and all(len(row) == len(heading.cells) for row in rows)


def _is_cut(cells: list[str], lines: list[str], heading: _Heading) -> bool:
    """Whether the prompt ends at a separator in a sentence, or in a number such as 1,000."""
    prompts = (
        cell for name, cell in zip(heading.cells, cells, strict=False) if plain_key(name) in _PROMPT_COLUMNS
    )
    prompt = next(prompts, "")
    _, _, rest = "\n".join(lines).partition(prompt + heading.separator)
    return bool(re.match(r" \w", rest) or (prompt[-1:].isdecimal() and re.match(r"\d{3}", rest)))


def _value(name: str, cell: str) -> Any:
    """An expectation means what it would in JSON. Space around a cell of one line is only padding."""
    is_word = cell.strip("- ") in ("NaN", "Infinity")
    if plain_key(name) in EXPECT_KEYS and not (is_word or nested_too_deep(cell)):
        with contextlib.suppress(ValueError):
            return json.loads(cell)
    return cell if "\n" in cell.strip() else cell.strip()
