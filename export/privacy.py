"""Redaction for `--numbers-only`: removes everything that reveals what was asked or answered."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from ..providers.events import Adapted, Facts, Failure, Heard, Note, Ready, Retrying, Spoke
from ..providers.request import Settings
from ..providers.spec import LaneSpec
from ..race.records import Named, Record, RoundBegan, Stopped
from ..race.results.report import Report, report_of
from ..race.runs.playback import LazyRecords, Playback
from ..race.runs.race_run import RaceRun

WITHHELD = "The message is left out."
NO_REPLY: dict[str, Any] = {"text": "", "reasoning": "", "tool_calls": [], "logprobs": [], "heard": ""}


def _redact_settings(settings: Settings) -> Settings:
    text_fields = dict.fromkeys(("system", "stop", "tools", "tool_choice", "logit_bias"))
    return replace(settings, **text_fields, json_output=settings.json_output and True)


def _redact_lane(lane: LaneSpec) -> LaneSpec:
    options = replace(lane.entry.options, headers=None, extra_body=None)
    entry = replace(lane.entry, options=options, settings=_redact_settings(lane.entry.settings))
    return replace(lane, entry=entry, vendor_row=None)


def _redact_record(record: Record) -> Record:
    """Removes a record's text. That includes server messages, which may quote the prompt."""
    match event := record.event:
        case Ready() | Adapted():
            return replace(record, event=replace(event, request=None))
        case Spoke():
            return replace(record, event=replace(event, levels=b""))
        case RoundBegan():
            return replace(record, event=replace(event, prompt=None, prefix=""))
        case Retrying() | Stopped():
            return replace(record, event=replace(event, cause=WITHHELD))
        case Failure():
            return replace(record, event=Failure(WITHHELD, status=event.status))
        case Facts():
            numbers = {name: value for name, value in event.values.items() if not isinstance(value, str)}
            return replace(record, event=replace(event, values=numbers))
    return record


def redacted(playback: Playback) -> Playback:
    """The run without its prompts and messages.

    The replies are kept, because counts and speeds are computed from them. Each format must leave them out.
    """
    header = playback.header
    lanes, settings = tuple(map(_redact_lane, header.lanes)), _redact_settings(header.settings)
    header = replace(header, prompt="", lanes=lanes, settings=settings, attachments=(), histories=())

    def records() -> Iterator[Record]:
        return (_redact_record(r) for r in playback.records if not isinstance(r.event, Heard | Note | Named))

    return Playback(header, LazyRecords(records))


def report_to_export(run: RaceRun, numbers_only: bool) -> Report:
    report = report_of(run)
    if not numbers_only:
        return report
    return dataclasses.replace(report, results=[dataclasses.replace(r, **NO_REPLY) for r in report.results])
