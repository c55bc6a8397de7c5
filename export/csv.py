"""A run as CSV: one row for each lane in each round, or for each request of a load test."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import chain
from typing import Any

from ..common.text import printable
from ..race.results.result import LoadResult, Result
from ..race.runs.playback import Playback
from ..race.runs.race_run import RaceRun
from .options import ExportOptions
from .privacy import results_to_export

_TEXT_COLUMNS = (
    "text",
    "reasoning",
    "tool_calls",
    "steps",
    "heard",
    "failed_checks",
    "judge_reason",
    "reference",
)
# Per-chunk values would overflow a cell, so only the JSON export has them.
_PER_CHUNK = ("chunk_ms", "logprobs")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False) if value else ""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    # A spreadsheet evaluates text that looks like a formula, unless it starts with an apostrophe.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _lines(rows: Iterable[dict[str, Any]], kind: type[Result], texts: Iterable[str]) -> Iterator[str]:
    numbers = (each.name for each in fields(kind) if each.name not in _TEXT_COLUMNS + _PER_CHUNK)
    columns = ["run", *numbers, *texts]
    for cells in chain([columns], ([_cell(row[column]) for column in columns] for row in rows)):
        line = io.StringIO()
        # All text is quoted, so that a program that splits at semicolons finds no new cell inside it.
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
        yield line.getvalue()


def export(playback: Playback, options: ExportOptions) -> Iterator[str]:
    run, numbers_only = playback.final, options.numbers_only
    rows = (each | {"run": run.header.id} for each in results_to_export(playback, numbers_only))
    if not isinstance(run, RaceRun):
        return _lines(rows, LoadResult, () if numbers_only else _TEXT_COLUMNS)
    rounds = run.timed_rounds

    asked = (row | {"prompt": rounds[int(row["round"]) - 1].question.asked.prompt} for row in rows)
    return _lines(asked, Result, () if numbers_only else ("prompt", *_TEXT_COLUMNS))
