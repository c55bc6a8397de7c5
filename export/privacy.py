"""What `--numbers-only` keeps: numbers, switches and the fields listed here. Any other is emptied."""

import dataclasses
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from ..providers import events
from ..providers.lane import Conditions
from ..providers.request import Settings
from ..providers.spec import LaneEntry, LaneOptions, LaneSpec, Price
from ..race import records
from ..race.plan.case import Case, Cases, CaseTurn
from ..race.plan.load_shape import LoadShape
from ..race.plan.token_cap import TokenCap
from ..race.plan.workload import Workload
from ..race.records import Header, Record
from ..race.results.compare.changes import CaseChange, Changes
from ..race.results.findings.finding import Finding, Quoted, Words, pieces
from ..race.results.result import Result, results_of
from ..race.runs.load_run import LoadRun
from ..race.runs.playback import LazyRecords, Playback
from ..race.runs.race_run import RaceRun

WITHHELD = "The message is left out."

_Struct = TypeVar("_Struct", bound=msgspec.Struct)

# A kind of record that is not here keeps only its numbers. A nested struct that is not here is removed.
_KEPT: dict[type, tuple[str, ...]] = {
    Header: ("id", "created", "version", "machine", "metric", "lanes"),
    LaneSpec: ("name", "provider", "model", "api", "url", "machine"),
    LaneEntry: ("lane",),
    LaneOptions: ("name", "device", "precision", "voice", "whisper", "reply", "audio_format", "language"),
    Settings: ("reasoning_effort", "image_detail"),
    Workload: ("input_tokens", "lengths", "output_tokens", "cache", "require"),
    LoadShape: ("by", "steps", "arrivals", "goodput", "ray"),
    TokenCap: ("thinking_lanes",),
    Cases: ("items",),
    Case: ("turns",),
    CaseTurn: (),
    Conditions: (),
    Price: (),
    records.StepBegan: ("levels",),
    records.ToolsAnswered: ("unmatched",),
    events.Progress: ("stage",),
    events.Ready: ("label", "device", "dropped"),
    events.Adapted: ("dropped",),
    events.Stage: ("name",),
    events.Identified: ("response_id",),
    events.ServedBy: ("model",),
    events.Usage: ("source", "service_tier"),
    events.End: ("reason",),
    events.Failure: ("status",),
    records.Grade: ("checked",),
}
_ONLY_TEXT = (events.Heard, events.Note, records.Named)
_KEPT_IN_RESULTS = (
    *("lane", "model", "served_model", "provider", "label", "case", "mark", "response_id", "status"),
    *("error", "advice", "error_code", "finish_reason", "token_source", "stage_ms", "dropped_settings"),
    *("server_timings", "facts", "chunk_ms"),
)
NO_REPLY: dict[str, Any] = {
    field.name: "" if field.type is str else None if field.type == str | None else []
    for field in dataclasses.fields(Result)
    if field.name not in _KEPT_IN_RESULTS
    and field.type not in (bool, int, float, bool | None, int | None, float | None)
}
"""The values that replace every other field of a result."""

_fields_of = cache(msgspec.structs.fields)


def _empty(value: Any) -> Any:
    return WITHHELD if isinstance(value, str) else type(value)()


def _stripped(struct: _Struct) -> _Struct:
    kept, changes = _KEPT.get(type(struct), ()), {}
    for field in _fields_of(type(struct)):
        value = getattr(struct, field.name)
        if type(value) in _KEPT:
            changes[field.name] = _stripped(value)
        elif field.name in kept and isinstance(value, tuple):
            changes[field.name] = tuple(
                _stripped(each) if isinstance(each, msgspec.Struct) else each for each in value
            )
        elif not (field.name in kept or isinstance(value, int | float | None)):
            changes[field.name] = _empty(value) if field.default is msgspec.NODEFAULT else field.default
    if isinstance(struct, CaseTurn) and struct.words:
        changes["words"] = WITHHELD  # That a turn was spoken bears on its times.
    return replace(struct, **changes)


def _stripped_event(event: Any) -> Any:
    match event:
        case events.Content():
            return event
        case events.Facts():
            return events.Facts(
                {name: each for name, each in event.values.items() if not isinstance(each, str)}
            )
        case records.Grade(failed=[_, *_]):
            return replace(_stripped(event), failed=(WITHHELD,))
        case records.Judged():
            return replace(event, reason=WITHHELD)
        case records.RoundBegan(follows=int(), prompt=str()):
            return replace(_stripped(event), prompt="")
    return _stripped(event)


def redacted(playback: Playback) -> Playback:
    """The run with only what is listed above, and its replies.

    Counts and speeds are computed from the replies, so each format must leave them out itself.
    """
    header = replace(_stripped(playback.header), prompt="")
    if header.cases:
        header = replace(header, cases=Cases(tuple(replace(case, settings=0) for case in header.cases.items)))

    def each_record() -> Iterator[Record]:
        # Nothing is left to grade an answer against, so its grade is worked out first and goes with it.
        whole, grades = (LoadRun if header.load else RaceRun)(playback.header), []
        whole.on_graded = grades.append
        for record in playback.records:
            whole.apply(record)
            graded = grades if type(record.event) is records.LaneFinished else []
            for event in (*graded, record.event):
                if not isinstance(event, _ONLY_TEXT):
                    yield replace(record, event=_stripped_event(event))
            grades.clear()

    return Playback(header, LazyRecords(each_record))


def redacted_changes(changes: Changes, cases: Cases) -> Changes:
    """A comparison in which the second run's `cases` go by their numbers.

    It is made from the whole runs, since cases are matched by their words.
    """
    numbers = {cases.name(index): str(index + 1) for index in range(len(cases.items))}

    def finding(whole: Finding) -> Finding:
        def words(given: Words) -> Words:
            known = numbers if whole.kind == "verdict" else {}
            return tuple(known.get(p.text, "left out") if isinstance(p, Quoted) else p for p in pieces(given))

        # All that a doubt quotes is the names of figures.
        if whole.kind == "doubt":
            return whole
        return Finding(whole.kind, words(whole.claim), whole.link, words(whole.grounds), words(whole.advice))

    def case(whole: CaseChange) -> CaseChange:
        return CaseChange(case=numbers[whole.case], before=whole.before, after=whole.after, reason="")

    lanes = [dataclasses.replace(each, cases=list(map(case, each.cases))) for each in changes.lanes]
    return dataclasses.replace(changes, lanes=lanes, findings=list(map(finding, changes.findings)))


def results_to_export(playback: Playback, numbers_only: bool) -> Iterator[dict[str, Any]]:
    left_out = NO_REPLY if numbers_only else {}
    for each in results_of(playback.final, playback.records):
        steps = [step | {"tool_calls": []} for step in each.steps] if numbers_only else each.steps
        yield vars(each) | left_out | {"steps": steps}
