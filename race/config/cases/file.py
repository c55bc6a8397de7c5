"""Splits a JSON, JSON Lines, CSV or text file into the records of its cases, each with its line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ....common.errors import InputError
from ....common.files import nested_too_deep, read_text
from ....common.limits import MAX_CASES_BYTES, MAX_JSON_DEPTH
from ..fields import plain_key
from .chat_log import is_chat
from .records import QUESTION_KEYS, Row
from .sheet import sheet_rows, text_rows

_LIST_KEYS = ("cases", "data", "examples", "tests")
# A record starts at the margin, or where the line above ends a value and has no comma.
_NEXT_RECORD = re.compile(r'\n(?=[^\s}\]])|(?<=[}\]"])[ \t]*+\n(?=\s*+[{\["])')
_NEXT_ITEM = re.compile(r"\s*[\[,]\s*")


def read_rows(path: Path) -> list[Row]:
    text, suffix = read_text(path, MAX_CASES_BYTES), path.suffix.lower()
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _json_rows(text, is_one_value=suffix == ".json")
    if suffix in (".csv", ".tsv"):
        return list(sheet_rows(path, text))
    if suffix == ".txt":
        return list(text_rows(text))
    raise InputError(f"Cannot read cases from {path}: its name must end in .jsonl, .json, .csv or .txt.")


def json_rows(path: Path, list_key: str) -> list[Row]:
    """The records of a file of JSON that are not cases. They may be a list under this key."""
    return _json_rows(read_text(path, MAX_CASES_BYTES), path.suffix.lower() == ".json", (list_key,))


def _json_rows(text: str, is_one_value: bool, list_keys: tuple[str, ...] = _LIST_KEYS) -> list[Row]:
    """The records of one list or, if the file is not one value, those that follow one another."""
    line, whole = _parsed(text, 1)
    if isinstance(whole, InputError):
        rows = list(_each_record(text))
        is_broken_value = rows and isinstance(rows[0][1], InputError) and (is_one_value or _is_list(text))
        return [(line, whole)] if is_broken_value else rows
    if isinstance(whole, dict) and not any(plain_key(key) in QUESTION_KEYS for key in whole):
        for key, records in whole.items():
            if plain_key(key) in list_keys and isinstance(records, list):
                return [(line, record) for record in records]
    if isinstance(whole, list) and not is_chat(whole):
        return list(zip(_item_lines(text), whole, strict=False)) if whole else []
    return [(line, whole)]


def _is_list(text: str) -> bool:
    return text.lstrip().partition("\n")[0].strip() == "["


def _each_record(text: str) -> Iterator[Row]:
    line = 1
    for piece in _NEXT_RECORD.split(text):
        if piece.strip():
            yield _parsed(piece.rstrip().removesuffix(","), line, own_line=True)
        line += piece.count("\n") + 1


def _parsed(text: str, line: int, own_line: bool = False) -> Row:
    """The value of a text that starts at this line. `own_line` puts a fault where its record starts."""
    start = line + text[: len(text) - len(text.lstrip())].count("\n")
    if nested_too_deep(text):
        return start, InputError(f"nested more than {MAX_JSON_DEPTH} levels deep.")
    try:
        return start, json.loads(text)
    except json.JSONDecodeError as error:
        is_cut = text[error.pos : error.pos + 1] in ("", "\n") or error.msg.startswith("Unterminated")
        cause = f"not valid JSON ({'it stops short' if is_cut else error.msg.removesuffix(' at')})."
        return start if own_line else line + error.lineno - 1, InputError(cause)
    except ValueError:
        return start, InputError("a number has too many digits.")


def _item_lines(text: str) -> Iterator[int]:
    """The line of each item of a valid list."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while gap := _NEXT_ITEM.match(text, end):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        yield line
        end = decoder.raw_decode(text, start)[1]
