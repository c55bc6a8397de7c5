"""A run as CSV: one row for each lane in each round."""

import csv
import io
import json
from dataclasses import fields

from ..race.display import printable
from ..race.report import Result
from ..race.run import Run
from .privacy import shared_report

_WORDS = ("text", "reasoning", "tool_calls")
# A number or an object for every chunk would overflow a cell; the JSON has them.
_TOO_LONG = ("chunk_ms", "logprobs")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False) if value else ""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    # A spreadsheet runs what looks like a formula, unless an apostrophe says that it is text.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def run_to_csv(run: Run, numbers_only: bool) -> str:
    report = shared_report(run, numbers_only)
    numbers = [field.name for field in fields(Result) if field.name not in _WORDS + _TOO_LONG]
    columns = ["run", *numbers, *(() if numbers_only else ("prompt", *_WORDS))]
    sheet = io.StringIO()
    # All text is quoted, so that a program that splits at semicolons finds no new cell inside it.
    writer = csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    for result in report.results:
        values = vars(result) | {"run": report.run_id, "prompt": report.prompt}
        writer.writerow(_cell(values[column]) for column in columns)
    return sheet.getvalue()
