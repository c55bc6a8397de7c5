"""Reads the cases that a file or a list holds, and collects what the user should know about them."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ....common.errors import InputError, did_you_mean
from ....common.text import counted, excerpt, listed
from ....providers.request import Settings
from ...plan.case import Case
from .chat_log import is_chat
from .file import read_rows
from .given import GivenCases, Origin
from .records import Row, fields_of, read_case, with_whole_paths

_MOST_CAUSES, _MOST_PLACES = 10, 12
_MISSPELT = ("expect", "tool_results", "barge_in_ms")
"""The keys whose loss changes a result unseen."""


def from_file(origin: Origin, path: Path, recordings: list[Path]) -> GivenCases:
    """The path of each recording that the cases name is added to `recordings`."""
    rows = [(line, with_whole_paths(row, path.parent, recordings)) for line, row in read_rows(path)]
    if len(rows) > 1 and rows[0][0] == rows[-1][0]:  # They are all on one line.
        return _read(origin, path, str(path), "item", list(enumerate((row for _, row in rows), start=1)))
    return _read(origin, path, str(path), "line", rows)


def from_records(given: Any, folder: Path, recordings: list[Path]) -> GivenCases:
    records = list(given) if isinstance(given, list | tuple) and not is_chat(given) else [given]
    try:
        # msgspec alone would turn a NaN into null, and so skip its check.
        records = json.loads(json.dumps(msgspec.to_builtins(records)))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"cases must hold only what JSON can: {error}.") from None
    records = [with_whole_paths(record, folder, recordings) for record in records]
    return _read("cases", records, "cases", "item", list(enumerate(records, start=1)))


def _read(origin: Origin, written: Any, name: str, unit: str, rows: Sequence[Row]) -> GivenCases:
    cases: dict[str, Case] = {}
    places: list[str] = []
    shared: dict[bytes, tuple[int, Settings]] = {b"{}": (0, Settings())}
    unused: dict[str, None] = {}
    faults, doubts = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for number, record in rows:
        try:
            if isinstance(record, InputError):
                raise record
            fields = fields_of(record)
            if not fields.unused():
                continue
            case, settings = read_case(fields)
            msgspec.json.encode(case)
            encoded = msgspec.json.encode(settings)
        except UnicodeEncodeError:
            faults["it holds half of a character, as a lone \\ud83d is."].append(number)
            continue
        except InputError as error:
            faults[str(error)].append(number)
            continue
        unused |= dict.fromkeys(fields.unused())
        for doubt in dict.fromkeys(fields.notices):
            doubts[doubt].append(number)
        position = shared.setdefault(encoded, (len(shared), settings))[0]
        by_number = str(len(cases) + 1)
        known_as = case.id or by_number
        while known_as in cases:
            known_as += f" ({unit} {number})"
        cases[known_as] = replace(case, id="" if known_as == by_number else known_as, settings=position)
        places.append(f"{name}, {unit} {number}")
    if faults:
        raise InputError("\n".join(_by_cause(faults, name, unit)))
    if not cases:
        raise InputError(f"{name} holds no prompt.")
    notices = _by_cause(doubts, name, unit)
    if unused:
        keys = listed([repr(excerpt(each, 40)) for each in unused], most=12)
        has_setting = any(each.rpartition(".")[2] in Settings.__struct_fields__ for each in unused)
        advice = " Give a setting to the whole race, with --set KEY=VALUE." if has_setting else ""
        last_parts = (each.rpartition(".")[2] for each in unused if each.rpartition(".")[2] not in _MISSPELT)
        advice = advice or next(filter(None, (did_you_mean(each, _MISSPELT) for each in last_parts)), "")
        notices.append(f"{name}: {keys} {'is' if len(unused) == 1 else 'are'} not used.{advice}")
    return GivenCases(
        items=tuple(cases.values()),
        settings=tuple(settings for _, settings in shared.values()),
        origin=origin,
        written=written,
        places=tuple(places),
        notices=tuple(notices),
    )


def _by_cause(faults: dict[str, list[int]], name: str, unit: str) -> list[str]:
    """A line for each cause, with the places that have it."""
    lines: list[str] = []
    for cause, places in list(faults.items())[:_MOST_CAUSES]:
        units = f"{unit}s" if len(places) > 1 else unit
        lines.append(f"{name}, {units} {listed(list(map(str, places)), _MOST_PLACES)}: {cause}")
    if more := sum(map(len, list(faults.values())[_MOST_CAUSES:])):
        lines.append(f"… and {counted(more, 'more bad case')}.")
    return lines
