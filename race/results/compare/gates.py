"""Gates such as `ttft_ms.p95:10%`, and the regressions that breach them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ....common.errors import InputError, did_you_mean
from ....common.text import counted, listed
from ...metrics.definitions import METRICS, POOLED
from ...metrics.sample import MIN_SAMPLE
from .changes import Change, Changes, LaneChanges
from .sides import STEP_FIGURES

# Two rounds can agree by luck, and then look as if they had no noise at all.
MIN_ROUNDS = 3
MIN_TAIL_ROUNDS = 20
CAPACITY = "capacity"
_NOT_TRIED = "and the second run did not try as many"
_GATE = re.compile(r"(?P<figure>\w+(?:\.\w+)?)(?::(?P<percent>\d{1,6}(?:\.\d+)?)%?)?", re.ASCII)
_PERCENTS = {"median": 50} | {f"p{percent}": percent for percent in MIN_SAMPLE}


class Figure(NamedTuple):
    field: str
    percent: int = 50

    @property
    def key(self) -> str:
        return self.field if self.percent == 50 else f"{self.field}.p{self.percent}"

    @property
    def label(self) -> str:
        metric = (METRICS | POOLED).get(self.field)
        label = metric.label if metric else STEP_FIGURES.get(self.field, (CAPACITY,))[0]
        return label if self.percent == 50 else f"{label} p{self.percent}"


class Gate(NamedTuple):
    figure: Figure
    margin: float | None
    """The worsening that is allowed, as a fraction."""


def parse_figure(text: str) -> Figure:
    field, dot, statistic = text.lower().partition(".")
    known = [*METRICS, *POOLED, *STEP_FIGURES, CAPACITY]
    if field not in known:
        raise InputError(
            f"There is no metric {field!r}.{did_you_mean(field, known)} The metrics: {', '.join(known)}."
        )
    if dot and field not in METRICS:
        raise InputError(f"{text!r}: {field} is one figure for a lane, so it takes no percentile.")
    if dot and statistic not in _PERCENTS:
        raise InputError(f"{text!r}: the statistics are {listed(list(_PERCENTS), 5)}.")
    return Figure(field, _PERCENTS.get(statistic, 50))


def parse_gate(text: str) -> Gate:
    parts = _GATE.fullmatch(text)
    if not parts:
        raise InputError(
            f"--fail-if takes METRIC[.p95][:PERCENT], as in ttft_ms:10% or ttft_ms.p95:25%, not {text!r}."
        )
    return Gate(parse_figure(parts["figure"]), float(parts["percent"]) / 100 if parts["percent"] else None)


def _rounds_needed(figure: Figure) -> int:
    return MIN_ROUNDS if figure.percent == 50 else max(MIN_TAIL_ROUNDS, MIN_SAMPLE[figure.percent])


def _breach(gate: Gate, title: str, change: Change, doubt: str) -> Iterator[str]:
    if change.after is None:
        yield f"{title} no longer has a figure for {change.label}."
    elif change.finding != "within noise" and change.worsening > (gate.margin or 0):
        basis = doubt if change.finding == "undecided" else "beyond noise"
        yield f"{title}: {change.label} went from {change.row.before} to {change.row.after}, {basis}."


def _lane_breach(gate: Gate, lane: LaneChanges, trial: str) -> Iterator[str]:
    figure, change = gate.figure, lane.changes.get(gate.figure.key)
    is_share = figure.field == "pass_rate"
    too_few = min(n - failed for n, failed in zip(lane.requests, lane.failures, strict=True))
    no_tail = figure.percent != 50 and too_few < MIN_SAMPLE[figure.percent]
    # A gate that could never fail would be worse than none.
    if no_tail and not any(lane.failures):
        raise InputError(
            f"--fail-if {figure.key} needs {counted(_rounds_needed(figure), trial)} in each run, and "
            f"{lane.title} has {too_few}. Give --{trial}s {max(_rounds_needed(figure), 50)}."
        )
    if change is None or change.before is None:
        return
    undecided = change.finding == "undecided" and change.after is not None
    if undecided and gate.margin is None and not (lane.fails_more or is_share):
        raise InputError(
            f"--fail-if {figure.key} cannot tell a change from noise: {lane.title} needs "
            f"{counted(_rounds_needed(figure), f'good {trial}')} in each run. Race with more --{trial}s, or "
            f"give a margin, as in {figure.key}:20%."
        )
    doubt = (
        f"on too few {'cases' if is_share else f'{trial}s'} to rule out {'chance' if is_share else 'noise'}"
    )
    yield from _breach(gate, lane.title, change, doubt)


def regressions(changes: Changes, gates: list[Gate], faults: list[str]) -> list[str]:
    """The breaches of the gates. `faults` breach any gate, as does a lane that is missing or fails more."""
    if not gates:
        return []
    found = [f"{name} is missing from the second run." for name in changes.removed]
    for lane in changes.lanes:
        if lane.fails_more:
            found.append("{} failed {} before and {} after.".format(lane.title, *lane.failed))
    found += faults
    trial = "request" if changes.by in ("concurrency", "rate") else "round"
    for gate in gates:
        if gate.figure.field == CAPACITY:
            checked = list(changes.capacity.values())
            found += [text for each in changes.capacity.items() for text in _breach(gate, *each, _NOT_TRIED)]
        else:
            checked = [lane.changes.get(gate.figure.key) for lane in changes.lanes]
            found += [text for lane in changes.lanes for text in _lane_breach(gate, lane, trial)]
        if not found and not any(change and change.before is not None for change in checked):
            cause = (
                "it takes two load tests by concurrency with the same --goodput"
                if gate.figure.field == CAPACITY
                else "the first run has no figure"
            )
            raise InputError(f"--fail-if {gate.figure.key} has nothing to check: {cause}.")
    return list(dict.fromkeys(found))
