"""Numbers only: what is taken out of a run so that it tells nothing of what was asked or answered."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from ..providers.events import Facts, Failure, Heard, Note, Ready, Retrying, Spoke
from ..providers.request import Settings
from ..providers.spec import LaneSpec
from ..race.records import Header, Named, Record, RoundBegan, Stopped
from ..race.results.report import Report, report_of
from ..race.runs.race_run import Run

WITHHELD = "The message is left out."
NO_REPLY: dict[str, Any] = {"text": "", "reasoning": "", "tool_calls": [], "logprobs": [], "heard": ""}


def _settings(settings: Settings) -> Settings:
    worded = dict.fromkeys(("system", "stop", "tools", "tool_choice", "logit_bias"))
    return replace(settings, **worded, json_output=settings.json_output and True)


def _lane(lane: LaneSpec) -> LaneSpec:
    options = replace(lane.entry.options, headers=None, extra_body=None)
    entry = replace(lane.entry, options=options, settings=_settings(lane.entry.settings))
    return replace(lane, entry=entry, vendor_row=None)


def _record(record: Record) -> Record:
    """A server's own words may quote the prompt, so none of them are kept."""
    match event := record.event:
        case Ready():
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


def header_without_words(header: Header) -> Header:
    return replace(
        header,
        prompt="",
        lanes=tuple(map(_lane, header.lanes)),
        settings=_settings(header.settings),
        attachments=(),
        histories=(),
    )


def records_without_words(records: Iterable[Record]) -> Iterator[Record]:
    """The replies stay, because counts and speeds are worked out from them. No format may show them."""
    return (_record(record) for record in records if not isinstance(record.event, Heard | Note | Named))


def shared_report(run: Run, numbers_only: bool) -> Report:
    report = report_of(run)
    if not numbers_only:
        return report
    return dataclasses.replace(report, results=[dataclasses.replace(r, **NO_REPLY) for r in report.results])
