"""Numbers only: what is taken out of a run so that it tells nothing of what was asked or answered."""

import dataclasses

from msgspec.structs import replace

from ..providers.events import Facts, Failure, Note, Ready, Retrying
from ..providers.request import Settings
from ..providers.spec import LaneSpec
from ..race.records import Header, Named, Record
from ..race.report import Report, report_of
from ..race.run import Run

WITHHELD = "The message is left out."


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
        case Retrying():
            return replace(record, event=replace(event, cause=WITHHELD))
        case Failure():
            return replace(record, event=Failure(WITHHELD, status=event.status))
        case Facts():
            numbers = {name: value for name, value in event.values.items() if not isinstance(value, str)}
            return replace(record, event=replace(event, values=numbers))
    return record


def without_words(header: Header, records: list[Record]) -> tuple[Header, list[Record]]:
    """The replies stay, because counts and speeds are worked out from them. No format may show them."""
    header = replace(
        header,
        prompt="",
        lanes=tuple(map(_lane, header.lanes)),
        settings=_settings(header.settings),
        attachments=(),
        histories=(),
    )
    return header, [_record(record) for record in records if not isinstance(record.event, Note | Named)]


def shared_report(run: Run, numbers_only: bool) -> Report:
    report = report_of(run)
    if not numbers_only:
        return report
    blank = {"text": "", "reasoning": "", "tool_calls": [], "logprobs": []}
    return dataclasses.replace(report, results=[dataclasses.replace(r, **blank) for r in report.results])
