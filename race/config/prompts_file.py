"""Reads many prompts from a text, JSON Lines or CSV file."""

import csv
import io
from pathlib import Path

import msgspec

from ...common.errors import InputError
from ...common.files import as_json, read_text
from ...common.limits import MAX_TEXT_BYTES

_NAMES = ("prompt", "prompts", "question", "text", "input")


def _prompt_field(names: list[str]) -> int | None:
    plain = [name.strip().lower() for name in names]
    return next((plain.index(name) for name in _NAMES if name in plain), None)


def _json_prompt(value: object, place: str) -> str:
    if isinstance(value, dict) and (field := _prompt_field(list(value))) is not None:
        value = list(value.values())[field]
    if not isinstance(value, str):
        raise InputError(f'{place}: expected a string, or an object with a "prompt" string.')
    return value


def _json_lines(path: Path, text: str) -> list[str]:
    prompts: list[str] = []
    for number, line in enumerate(text.split("\n"), start=1):
        place = f"{path}, line {number}"
        try:
            prompts.append(_json_prompt(msgspec.json.decode(line.strip() or '""'), place))
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{place}: not JSON ({error}). Put one value on each line.") from error
    return prompts


def _json_list(path: Path, text: str) -> list[str]:
    items = as_json(text, path)
    return [_json_prompt(item, f"{path}, item {number}") for number, item in enumerate(items, start=1)]


def _table(path: Path, text: str) -> list[str]:
    """Reads a spreadsheet's prompt column. The heading row shows the separator; rows above it are skipped."""
    lines = text.split("\n")
    for above, line in enumerate(lines[:20]):
        for separator in ",;\t|":
            headings = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if (column := _prompt_field(headings)) is not None:
                return _column(
                    path, "\n".join(lines[above + 1 :]), above + 1, separator, column, len(headings)
                )
    raise InputError(f"{path} has no column headed 'prompt'. Add that heading, or use a .txt file.")


def _column(path: Path, text: str, above: int, separator: str, column: int, columns: int) -> list[str]:
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    prompts: list[str] = []
    try:
        for row in rows:
            if columns == 1:
                # With one column, a comma in a prompt separates nothing.
                row = [(separator + " ").join(filter(None, row))]
            elif any(cell.strip() for cell in row[columns:]):
                raise csv.Error(
                    f"more cells than headings; put quotes around a prompt that holds {separator!r}"
                )
            prompts += row[column : column + 1]
    except csv.Error as error:
        raise InputError(f"{path}, line {above + rows.line_num}: {error}.") from error
    return prompts


def read_prompts(path: Path) -> tuple[str, ...]:
    text, suffix = read_text(path), path.suffix.lower()
    csv.field_size_limit(MAX_TEXT_BYTES)
    if suffix in (".jsonl", ".ndjson", ".json"):
        found = (_json_list if text.lstrip().startswith("[") else _json_lines)(path, text)
    else:
        found = _table(path, text) if suffix in (".csv", ".tsv") else text.split("\n")
    prompts = tuple(filter(None, map(str.strip, found)))
    if not prompts:
        raise InputError(f"{path} holds no prompt.")
    return prompts
