"""Gates such as `ttft_ms.p95:10%`, and the regressions that breach them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....common.errors import InputError
from ....common.text import counted
from ...figures.definitions import CAPACITY, PASS_RATE, parse_figure
from ...figures.figure import Figure
from ...figures.sample import MIN_SAMPLE, PERCENTS
from ...metrics.metric import Priority
from ..findings.finding import Finding, Words, written
from .changes import Change, Changes, LaneChanges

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


def _breach(gate: Gate, title: Words, change: Change, doubt: str) -> Iterator[Finding]:
    if change.after is None:
        yield Finding("breach", (title, f" no longer has a figure for {gate.figure.label}"))
    elif change.finding != "within noise" and change.worsening > (gate.margin or 0):
        basis = doubt if change.finding == "undecided" else "beyond noise"
        yield Finding(
            "breach",
            title,
            ": ",
            "{} went from {} to {}, {}.".format(gate.figure.label, *change.shown, basis),
        )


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
    undecided = change.finding == "undecided" and change.after is not None
    if undecided and gate.margin is None and not (lane.fails_more or figure is PASS_RATE):
        remedy = "give"
        if figure.metric or fewest < needed:
            remedy = f"{title} needs {counted(needed, f'good {trial}')} in each run. "
            remedy += f"Race with more --{trial}s, or give"
        cause = f"--fail-if {figure.key} cannot tell a change from noise"
        raise InputError(f"{cause}: {remedy} a margin, as in {figure.key}:20%.")
    doubt = (
        "on too few cases to rule out chance"
        if figure is PASS_RATE
        else f"on too few {trial}s to rule out noise"
    )
    yield from _breach(gate, lane.title, change, doubt)


def _why_no_figure(figure: Figure, changes: Changes) -> str:
    cause, metric = "the first run has no figure", figure.metric
    if changes.trial == "request" and metric and not metric.pooled and metric.priority < Priority.HIGH:
        return f"{cause}. A load test keeps {metric.field} only if a limit names it, or it decides"
    return cause


def breaches(changes: Changes, gates: Sequence[Gate], faults: Sequence[Finding]) -> list[Finding]:
    """`faults` breach any gate."""
    found = list(faults) if gates else []
    for gate in gates:
        if gate.figure is CAPACITY:
            checked, cause = (
                list(changes.capacity.values()),
                "it takes two load tests by concurrency with the same --goodput",
            )
            for each in checked:
                found += _breach(gate, each.title, each, "and the second run did not try as many")
        else:
            checked = [lane.changes.get(gate.figure.key) for lane in changes.lanes]
            cause = _why_no_figure(gate.figure, changes)
            found += [each for lane in changes.lanes for each in _lane_breach(gate, lane, changes)]
        if not found and not any(change and change.before is not None for change in checked):
            raise InputError(f"--fail-if {gate.figure.key} has nothing to check: {cause}.")
    return list(dict.fromkeys(found))
