"""`CaseSource`: the cases that a file or a list holds, with what the user should know about them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from ....common.errors import InputError
from ....common.text import counted, excerpt, listed
from ....providers.request import Settings
from ...plan.case import Case, Cases, CaseTurn
from .chat_log import is_chat
from .file import Row, read_rows
from .records import bare_prompt, fields_of, has_question, read_case

Key = Literal["cases", "cases_file", "prompts_file"]
_MOST_CAUSES, _MOST_PLACES = 10, 12


class CaseSource(msgspec.Struct, frozen=True):
    key: Key
    """The race-file key that gave them."""
    value: Any
    """A path, or the records themselves."""
    cases: Cases
    places: tuple[str, ...]
    """Where each case is, for an error."""
    notices: tuple[str, ...]


def from_file(key: Key, path: Path) -> CaseSource:
    rows = read_rows(path, any_name_is_text=key == "prompts_file")
    on_one_line = len(rows) > 1 and rows[0][0] == rows[-1][0]
    rows = [(number, row) for number, (_, row) in enumerate(rows, start=1)] if on_one_line else rows
    return _read(key, path, str(path), "item" if on_one_line else "line", rows)


def from_records(given: Any) -> CaseSource:
    records = list(given) if isinstance(given, list | tuple) and not is_chat(given) else [given]
    try:
        records = msgspec.json.decode(msgspec.json.encode(records))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"cases must hold only what JSON can: {error}.") from None
    return _read("cases", records, "cases", "item", list(enumerate(records, start=1)))


def _read(key: Key, value: Any, name: str, unit: str, rows: Sequence[Row]) -> CaseSource:
    # `--prompts` is older than cases, and still takes every file that it took then.
    lenient = key == "prompts_file"
    cases: dict[str, Case] = {}
    places: list[str] = []
    shared: dict[bytes, tuple[int, Settings]] = {b"{}": (0, Settings())}
    unused: dict[str, None] = {}
    passed_over: list[str] = []
    faults: defaultdict[str, list[int]] = defaultdict(list)
    for number, record in rows:
        place, prompt = f"{name}, {unit} {number}", ""
        try:
            if isinstance(record, InputError):
                raise record
            fields = fields_of(record)
            if not has_question(fields) and (not fields.unused() or (lenient and _has_blank_prompt(record))):
                continue
            prompt = bare_prompt(fields)
            case, settings = read_case(fields, prefer_prompt=lenient)
            msgspec.json.encode(case)
            encoded = msgspec.json.encode(settings)
            unused |= dict.fromkeys(fields.unused())
        except UnicodeEncodeError:
            faults["it holds half of a character, as a lone \\ud83d is."].append(number)
            continue
        except InputError as error:
            if not (lenient and prompt):
                faults[str(error)].append(number)
                continue
            passed_over.append(f"{place}: {error}")
            case, settings, encoded = Case((CaseTurn.asking(prompt),)), Settings(), b"{}"
        position = shared.setdefault(encoded, (len(shared), settings))[0]
        by_number = str(len(cases) + 1)
        known_as = case.id or by_number
        while known_as in cases:
            known_as += f" ({unit} {number})"
        cases[known_as] = replace(case, id="" if known_as == by_number else known_as, settings=position)
        places.append(place)
    if faults:
        raise InputError(_in_words(faults, name, unit))
    if not cases:
        raise InputError(f"{name} holds no prompt.")
    notices = (
        [f"{passed_over[0]} Only the prompt is used, in {counted(len(passed_over), 'case')}."]
        if passed_over
        else []
    )
    if unused:
        keys = listed([repr(excerpt(each, 40)) for each in unused], most=12)
        has_setting = any(each.rpartition(".")[2] in Settings.__struct_fields__ for each in unused)
        advice = " Give a setting to the whole race, with --set KEY=VALUE." if has_setting else ""
        notices.append(f"{name}: {keys} {'is' if len(unused) == 1 else 'are'} not used.{advice}")
    found = Cases(tuple(cases.values()), tuple(settings for _, settings in shared.values()))
    return CaseSource(key, value, found, tuple(places), tuple(notices))


def _in_words(faults: dict[str, list[int]], name: str, unit: str) -> str:
    """A line for each cause, with the places that have it."""
    lines = [
        f"{name}, {unit}{'s' * (len(places) > 1)} {listed(list(map(str, places)), _MOST_PLACES)}: {cause}"
        for cause, places in list(faults.items())[:_MOST_CAUSES]
    ]
    more = sum(map(len, list(faults.values())[_MOST_CAUSES:]))
    return "\n".join(lines + [f"… and {counted(more, 'more bad case')}."] * (more > 0))


def _has_blank_prompt(record: dict[str, Any]) -> bool:
    return any(not str(value or "").strip() for value in record.values())
