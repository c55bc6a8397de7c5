"""Numbers only: what is taken out of a run so that it tells nothing of what was asked or answered."""

import dataclasses
from typing import Any

from msgspec.structs import replace

from ..providers.events import Facts, Failure, Heard, Note, Ready, Retrying, Spoke
from ..providers.request import Settings
from ..providers.spec import LaneSpec
from ..race.records import Named, Record, RoundBegan, Stopped
from ..race.results.report import Report, report_of
from ..race.runs.playback import LazyRecords, Playback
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


def without_words(playback: Playback) -> Playback:
    """The run without its prompts and messages.

    The replies stay, because counts and speeds are worked out from them. No format may show them.
    """
    header = playback.header
    lanes, settings = tuple(map(_lane, header.lanes)), _settings(header.settings)
    header = replace(header, prompt="", lanes=lanes, settings=settings, attachments=(), histories=())
    records = LazyRecords(
        lambda: (
            _record(each) for each in playback.records if not isinstance(each.event, Heard | Note | Named)
        )
    )
    return Playback(header, records)


def shared_report(run: Run, numbers_only: bool) -> Report:
    report = report_of(run)
    if not numbers_only:
        return report
    return dataclasses.replace(report, results=[dataclasses.replace(r, **NO_REPLY) for r in report.results])
