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
        yield caveats.failed((name, f", {count} (", Quoted(code), ")"), failure)
    if wrong := sum(tally.flaws["wrong"] for tally in tallies):
        first = Quoted(next(tally.first_wrong for tally in tallies if tally.flaws["wrong"]))
        claim = (name, f", {counted(wrong, 'wrong answer')}")
        yield Finding("note", claim, ", ", "which goodput leaves out.", ("The first: ", first))
    measured = sum(len(cell.values(run.metric)) for cell in cells)
    answered = sum(tally.answered - tally.backchannels for tally in tallies)
    if measured < answered and not run.metric.of_some_turns and not run.running:
        among = f"{measured:,} of {counted(answered, 'answer')}"
        yield Finding("caveat", (name, f" has a figure for {run.metric.label} in {among}"))
    if unjudged := sum(cell.flow.unjudged for cell in cells):
        claim = (name, f" has no figure for a --goodput limit in {counted(unjudged, 'answer')}")
        yield Finding("caveat", claim, ", ", "judged without it.")
    if cached := sum(tally.cached for tally in tallies):
        yield Finding("caveat", (name, " took part of the prompt from a cache", caveats.when(cells, cached)))
    if (retried := sum(tally.retried for tally in tallies)) and not run.from_due(lane):
        claim = (name, f" retried {counted(retried, 'request')}")
        yield Finding("caveat", claim, ", ", "and its latencies leave that wait out.")


def load_caveats(run: LoadRun) -> Iterator[Finding]:
    cells, shape = run.cells, run.shape
    yield from caveats.ending(run)
    for lost in run.lost:
        claim = (f"Worker {lost.worker + 1} was lost (", Quoted(lost.cause), ")")
        yield Finding("caveat", claim, "; ", "the others' results are kept.")
    if run.steps and run.steps[-1].ended and run.steps[-1].ended.cut_short:
        yield Finding("caveat", f"The step at {run.steps[-1].label()} was cut short")
    for lane in range(len(run.names)):
        yield from _of_lane(run, lane)
    yield from (*caveats.unlike_replies(run), *caveats.remarks_of_lanes(run))
    yield from caveats.estimated(sorted({cell.lane for cell in cells if cell.tally.counts_estimated}))
    levels = {cell.label: cell.at.level or 0 for cell in cells if shape.by == "concurrency"}
    if short := [label for label, level in levels.items() if level > (shape.requests_at(level) or math.inf)]:
        yield Finding("caveat", f"Too few requests to reach {listed(short)}", ": ", "raise --requests.")
    yield from caveats.sharing(enumerate(run.shared))
    yield from caveats.lag(ended.late_ms for c in cells if (ended := c.flow.step.ended) and not c.limited)
