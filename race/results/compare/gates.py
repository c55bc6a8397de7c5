"""Gates such as `ttft_ms.p95:10%`, and the regressions that breach them."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....common.errors import InputError
from ....common.text import counted, percent
from ...figures.definitions import CAPACITY, FAILURE_RATE, PASS_RATE, RATES, parse_figure
from ...figures.figure import Figure
from ...figures.sample import MIN_SAMPLE, PERCENTS
from ...metrics.metric import Priority
from ..findings.finding import Finding, Words, written
from .changes import MOVED, Change, Changes, LaneChanges

# Two rounds can agree by luck, and then look as if they had no noise at all.
MIN_ROUNDS = 3
MIN_TAIL_ROUNDS = 20
_GATE = re.compile(r"(?P<figure>\w+(?:\.\w+)?)(?::(?P<percent>\d{1,6}(?:\.\d+)?)%?)?", re.ASCII)


class Gate(NamedTuple):
    figure: Figure
    margin: float | None
    """The worsening that is allowed, as a fraction."""


def parse_gate(text: str) -> Gate:
    parts = _GATE.fullmatch(text)
    if not parts:
        raise InputError(
            f"--fail-if takes METRIC[.p95][:PERCENT], as in ttft_ms:10% or ttft_ms.p95:25%, not {text!r}."
        )
    return Gate(parse_figure(parts["figure"]), float(parts["percent"]) / 100 if parts["percent"] else None)


def rounds_needed(figure: Figure) -> int:
    return max(MIN_TAIL_ROUNDS, MIN_SAMPLE[PERCENTS[figure.statistic]]) if figure.is_tail else MIN_ROUNDS


def _went(change: Change) -> str:
    return "{} went from {} to {}".format(change.figure.label, *change.shown)


def _ruling(gate: Gate, title: Words, change: Change, lacking: str) -> Iterator[Finding]:
    """A breach, or a doubt for a drop past the margin that could be chance. `lacking` would decide it."""
    figure = gate.figure
    if change.after is None:
        yield Finding("breach", (title, f" no longer has a figure for {figure.label}"))
    if change.worsening <= (gate.margin or 0):
        return
    if change.finding in MOVED:
        yield Finding("breach", title, ": ", f"{_went(change)}, beyond noise.")
    elif gate.margin is not None or change.finding == "undecided":
        advice = f"It would take {change.to_decide or lacking} in each run to decide."
        if figure is PASS_RATE:
            floor = math.floor(round(100 * ((change.before or 0) - (gate.margin or 0)), 6))
            advice += f" If its answers never vary, race with --require 'pass_rate>={max(floor, 1)}%'."
        yield Finding("doubt", title, ": ", f"{_went(change)}, which could be chance.", advice)


def _lane_breach(gate: Gate, lane: LaneChanges, changes: Changes) -> Iterator[Finding]:
    figure, change, trial = gate.figure, lane.changes.get(gate.figure.key), changes.trial
    title, needed = written(lane.title, changes.names), rounds_needed(figure)
    fewest = min(n - failed for n, failed in zip(lane.requests, lane.failures, strict=True))
    # A gate that could never fail would be worse than none.
    if figure.is_tail and fewest < MIN_SAMPLE[PERCENTS[figure.statistic]] and not any(lane.failures):
        raise InputError(
            f"--fail-if {figure.key} needs {counted(needed, trial)} in each run, and {title} has {fewest}. "
            f"Give --{trial}s {max(needed, 50)}."
        )
    if change is None or change.before is None:
        return
    cause = f"--fail-if {figure.key} cannot tell a change from noise"
    undecided = change.finding == "undecided" and change.after is not None
    if undecided and not (figure.metric or figure.share or figure in RATES):
        # A count of one step has no spread to test, so the margin is all that stands for its noise.
        if gate.margin is None:
            raise InputError(f"{cause}: give a margin, as in {figure.key}:20%.")
        if change.worsening > gate.margin:
            yield Finding("breach", lane.title, ": ", f"{_went(change)}.")
        return
    if undecided and gate.margin is None and not (lane.fails_more or figure is PASS_RATE):
        remedy = f"{title} needs {counted(needed, f'good {trial}')} in each run"
        raise InputError(f"{cause}: {remedy}. Race with more --{trial}s.")
    hidden = lane.unjudged * (change.after or 0) if figure is PASS_RATE else 0
    # A judge may fail just where an answer is poor, so the gate must hold even if all of those are wrong.
    if hidden and round(change.worsening + hidden, 9) > (gate.margin or 0):
        claim = lane.title, f" has no verdict from the judge on {percent(lane.unjudged)} of its answers"
        at_worst = percent((change.after or 0) - hidden)
        grounds = f"so its pass rate may have fallen from {change.shown[0]} to {at_worst}."
        yield Finding("breach", claim, ", ", grounds, "To ask the judge again: streamrace grade last")
    yield from _ruling(gate, lane.title, change, counted(needed, f"good {trial}"))


def _more_failures(changes: Changes, gates: Sequence[Gate]) -> Iterator[Finding]:
    """Every gate watches these, unless one is given for them. A margin on the pass rate allows for them."""
    margins = {gate.figure: gate.margin or 0 for gate in gates}
    for lane in changes.lanes if FAILURE_RATE not in margins else ():
        before, after = (count / of for count, of in zip(lane.failures, lane.requests, strict=True))
        if lane.fails_more and round(after - before, 9) > margins.get(PASS_RATE, 0):
            yield Finding("breach", (lane.title, " failed {} before and {} after".format(*lane.failed)))


def _why_unchecked(figure: Figure, changes: Changes) -> str:
    cause, metric = "the first run has no figure", figure.metric
    if changes.trial == "request" and metric and not metric.pooled and metric.priority < Priority.HIGH:
        cause += f". A load test keeps {metric.field} only if a limit names it, or it decides"
    return "it takes two load tests by concurrency with the same --goodput" if figure is CAPACITY else cause


def rule_on(changes: Changes, gates: Sequence[Gate], faults: Sequence[Finding]) -> dict[Finding, str]:
    """The breaches, and the drops that could not be ruled on, each with its gate's key.

    `faults` breach any gate, and so have none.
    """
    found = dict.fromkeys([*faults, *_more_failures(changes, gates)] if gates else [], "")
    for gate in gates:
        if gate.figure is CAPACITY:
            checked = list(changes.capacity.values())
            rulings = (_ruling(gate, each.title, each, "more requests at the same steps") for each in checked)
        else:
            checked = [lane.changes.get(gate.figure.key) for lane in changes.lanes]
            rulings = (_lane_breach(gate, lane, changes) for lane in changes.lanes)
        found |= {each: gate.figure.key for ruling in rulings for each in ruling}
        if not found and not any(change and change.before is not None for change in checked):
            cause = _why_unchecked(gate.figure, changes)
            raise InputError(f"--fail-if {gate.figure.key} has nothing to check: {cause}.")
    return found
