"""A load test's caveats."""

import math
from collections.abc import Iterator

from ....common.text import counted, listed
from ...runs.load_run import LoadRun
from . import caveats
from .finding import Finding, Name, Quoted


def _of_lane(run: LoadRun, lane: int) -> Iterator[Finding]:
    name, cells = Name(lane), sorted(run.cells_of(lane), key=lambda cell: cell.flow.step.index)
    tallies = [cell.tally for cell in cells]
    failures = {code: failure for tally in tallies for code, failure in tally.first_failures.items()}
    for code, failure in list(failures.items())[:3]:
        count = counted(sum(tally.errors[code] for tally in tallies), "failure")
        yield caveats.failed("caveat", (name, f", {count} (", Quoted(code), ")"), failure)
    if wrong := sum(tally.flaws["wrong"] for tally in tallies):
        first = Quoted(next(tally.first_wrong for tally in tallies if tally.flaws["wrong"]))
        claim = (name, f", {counted(wrong, 'wrong answer')}")
        yield Finding("note", claim, ", ", "which goodput leaves out.", ("The first: ", first))
    served = (model for tally in tallies for model in tally.served_models)
    yield from caveats.other_model(lane, run.header.lanes[lane].model, served)
    measured, answered = (
        sum(len(cell.values(run.metric)) for cell in cells),
        sum(t.answered - t.backchannels for t in tallies),
    )
    if measured < answered and not run.metric.of_some_turns and not run.running:
        among = f"{measured:,} of {counted(answered, 'answer')}"
        yield Finding("caveat", (name, f" has a figure for {run.metric.label} in {among}"))
    if unjudged := sum(cell.flow.unjudged for cell in cells):
        claim = (name, f" has no figure for a --goodput limit in {counted(unjudged, 'answer')}")
        yield Finding("caveat", claim, ", ", "judged without it.")
    if cached := sum(tally.cached for tally in tallies):
        yield Finding(
            "caveat", (name, f" took part of the prompt from a cache in {counted(cached, 'request')}")
        )
    if (retried := sum(tally.retried for tally in tallies)) and not run.from_due(lane):
        claim = (name, f" retried {counted(retried, 'request')}")
        yield Finding("caveat", claim, ", ", "and its latencies leave that wait out.")
    yield from caveats.estimated([lane] if any(tally.counts_estimated for tally in tallies) else [])
    yield from caveats.dropped_settings(cells)
    for note in dict.fromkeys(note for tally in tallies for note in tally.notes):
        yield Finding("caveat", name, ": ", Quoted(note))


def _ending(run: LoadRun) -> Iterator[Finding]:
    if run.unfinished:
        yield caveats.UNFINISHED
    if run.save_error:
        claim = f"The run could not be saved ({run.save_error})"
        yield Finding("caveat", claim, ", ", "so single requests' results are missing.")
    if run.stopped and run.steps:
        yield Finding("caveat", Quoted(run.stopped.cause), "")
    for lost in run.lost:
        claim = (f"Worker {lost.worker + 1} was lost (", Quoted(lost.cause), ")")
        yield Finding("caveat", claim, "; ", "the others' results are kept.")
    if run.steps and run.steps[-1].ended and run.steps[-1].ended.cut_short:
        yield Finding("caveat", f"The step at {run.steps[-1].label()} was cut short")


def load_caveats(run: LoadRun) -> Iterator[Finding]:
    lanes, cells, shape = range(len(run.names)), run.cells, run.shape
    yield from _ending(run)
    for lane in lanes:
        yield from _of_lane(run, lane)
    counts = {lane: sum(cell.tally.capped for cell in run.cells_of(lane)) for lane in lanes}
    cut = {lane: f" in {counted(count, 'request')}" for lane, count in counts.items() if count}
    yield from (*caveats.capped(cut, run.header), *caveats.thinking(cells, len(lanes)))
    levels = {cell.label: cell.at.level or 0 for cell in cells if shape.by == "concurrency"}
    if short := [label for label, level in levels.items() if level > (shape.requests_at(level) or math.inf)]:
        yield Finding("caveat", f"Too few requests to reach {listed(short)}", ": ", "raise --requests.")
    yield from (*caveats.sharing(enumerate(run.shared)), *caveats.token_cap(run.header))
    yield from caveats.lag(ended.late_ms for c in cells if (ended := c.flow.step.ended) and not c.limited)
