"""Runs written event by event, with exact times and no engine."""

from msgspec.structs import replace

from streamrace.providers.events import Attempt, End, Ready, Sent, Text, Usage
from streamrace.providers.spec import LaneEntry, LaneSpec
from streamrace.race.metrics.trace import Trace
from streamrace.race.plan.load_shape import LoadShape
from streamrace.race.plan.token_cap import TokenCap
from streamrace.race.plan.workload import Workload
from streamrace.race.records import (
    Header,
    LaneFinished,
    Record,
    Released,
    RequestDue,
    RoundBegan,
    RoundEnded,
    RunEnded,
    StepBegan,
    StepEnded,
)
from streamrace.race.runs.load_run import LoadRun
from streamrace.race.runs.race_run import RaceRun

SENT = [(0, Ready()), (0, Attempt()), (0, Sent())]


def reply(first=0.1, gap=0.01, texts=(" word",) * 10, usage=True):
    """A complete, successful reply as (seconds, event) pairs."""
    last = first + gap * (len(texts) - 1)
    chunks = [(first + gap * index, Text(text)) for index, text in enumerate(texts)]
    counts = [(last, Usage(12, len(texts)))] if usage else []
    return [*SENT, *chunks, (last, End()), *counts, (last, LaneFinished())]


def failed(failure, at=0.05):
    return [*SENT, (at, failure), (at, LaneFinished())]


def trace_of(events):
    trace = Trace()
    for at, event in events:
        trace.apply(at, event)
    return trace


def header_of(names, **fields):
    lanes = tuple(
        LaneSpec(entry=LaneEntry("openai:m"), name=name, provider="openai", model="m") for name in names
    )
    usual = {
        "id": "1",
        "created": "2026-01-02T03:04:05+00:00",
        "version": "0",
        "machine": {},
        "prompt": "Why?",
    }
    header = Header(lanes=lanes, **(usual | fields))
    cap = TokenCap.of(header.settings.max_tokens, header.workload.output_tokens)
    return replace(header, cap=fields.get("cap", cap))


def records_of(*rounds, ended=True, case_per_round=False):
    """Builds a race's records. A round holds one list of events per lane; rounds start 100 s apart."""
    records = []
    for number, lanes in enumerate(rounds, start=1):
        start = (number - 1) * 100
        events = [Record(start + at, number, lane, e) for lane, each in enumerate(lanes) for at, e in each]
        records += [
            Record(start, number, None, RoundBegan(len(rounds), case=(number - 1) * case_per_round)),
            Record(start, number, None, Released()),
        ]
        records += sorted(events, key=lambda record: record.at)
        if ended:
            records.append(Record(records[-1].at, number, None, RoundEnded()))
    return [*records, Record(records[-1].at, 0, None, RunEnded())] if ended else records


def load_of(*steps, names=("one",), by="concurrency", workload=None, **shape):
    """Builds a load test. A step holds each lane's requests, as lists of events, all due at its start."""
    levels = tuple(len(lanes[0]) for lanes in steps)
    shape = LoadShape(by=by, steps=levels, **shape)
    run = LoadRun(header_of(names, load=shape, workload=workload or Workload()))
    for index, lanes in enumerate(steps):
        start = run.last_at
        run.apply(Record(start, 0, None, StepBegan((levels[index],) * len(names))))
        records = [
            Record(start + at, sum(levels[:index]) + number, lane, event)
            for lane, requests in enumerate(lanes)
            for number, events in enumerate(requests, start=1)
            for at, event in [(0, RequestDue()), *events]
        ]
        for record in sorted(records, key=lambda record: record.at):
            run.apply(record)
        run.apply(Record(run.last_at, 0, None, StepEnded()))
    run.apply(Record(run.last_at, 0, None, RunEnded()))
    return run


def run_of(*rounds, names=None, ended=True, case_per_round=False, **fields):
    run = RaceRun(header_of(names or [f"lane-{index}" for index in range(len(rounds[0]))], **fields))
    for record in records_of(*rounds, ended=ended, case_per_round=case_per_round):
        run.apply(record)
    return run
