"""What changed between two runs, lane by lane, and which changes are more than noise."""

import math
import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import msgspec

from ...common.errors import InputError
from ...common.text import counted, figure_with_unit, listed
from ...providers.spec import LaneSpec
from ..metrics.definitions import METRICS, metric_named
from ..metrics.metric import Metric
from ..metrics.statistics import t_95
from ..runs.base import shown_name
from ..runs.race_run import RaceRun
from .lead import PRACTICAL_LEAD
from .standings import Standing, counted_rounds, rank

Finding = Literal["better", "worse", "changed", "within noise", "undecided"]

# Two rounds can agree by luck, and then look as if they had no noise at all.
MIN_ROUNDS = 3
# About the error of one timestamp.
_RESOLUTION_MS = 1.0
_GATE = re.compile(r"(?P<metric>\w+)(?::(?P<percent>\d{1,6}(?:\.\d+)?)%?)?", re.ASCII)


@dataclass(frozen=True)
class Change:
    metric: Metric
    before: float | None
    after: float | None
    """Medians, as in the standings."""
    estimated: tuple[bool, bool]
    finding: Finding

    @property
    def fraction(self) -> float | None:
        """0.25 for a figure that rose by a quarter, and infinite for one that rose from nothing."""
        if self.before is None or self.after is None:
            return None
        return self.after / self.before - 1 if self.before else math.inf if self.after else 0

    @property
    def worsening(self) -> float:
        return (self.fraction or 0) * (-1 if self.metric.largest_first else 1)


@dataclass(frozen=True)
class LaneChanges:
    name: str
    before: Standing
    after: Standing
    changes: dict[str, Change]
    """By field, for each metric that either run has a figure for."""

    @property
    def fails_more(self) -> bool:
        return self.after.failures / len(self.after.traces) > self.before.failures / len(self.before.traces)

    @property
    def failures(self) -> str:
        before, after = (f"{side.failures} of {len(side.traces)}" for side in (self.before, self.after))
        return f"failed {before} before and {after} after"


@dataclass(frozen=True)
class Comparison:
    before: RaceRun
    after: RaceRun
    lanes: list[LaneChanges]
    removed: list[str]
    added: list[str]
    warnings: list[str]


def differ(first: list[float], second: list[float]) -> bool:
    """Whether two samples differ, by Welch's t test at 95%. The rounds of separate runs do not pair up.

    It is taken on logarithms, as the verdict's is, unless a figure is zero.
    """
    if min(first + second) > 0:
        first, second = list(map(math.log, first)), list(map(math.log, second))
    gap = abs(statistics.fmean(first) - statistics.fmean(second))
    errors = [(statistics.variance(sample) / len(sample), len(sample) - 1) for sample in (first, second)]
    variance = sum(error for error, _ in errors)
    if not variance:
        return gap > 0
    degrees = 1 / sum((error / variance) ** 2 / free for error, free in errors)
    return gap > t_95(max(int(degrees), 1)) * math.sqrt(variance)


def _finding(metric: Metric, before: float, after: float, samples: list[list[float]]) -> Finding:
    if min(map(len, samples)) < MIN_ROUNDS:
        return "undecided"
    low, high = sorted((before, after))
    unresolved = metric.unit == "ms" and not metric.averaged and high - low < _RESOLUTION_MS
    if unresolved or high <= low * PRACTICAL_LEAD or not differ(*samples):
        return "within noise"
    if metric.better == "neither":
        return "changed"
    return "better" if (after > before) == metric.largest_first else "worse"


def _change(metric: Metric, *sides: Standing) -> Change:
    samples = [side.scores(metric) for side in sides]
    before, after = (
        side.value(metric) if sample else None for side, sample in zip(sides, samples, strict=True)
    )
    finding = "undecided" if before is None or after is None else _finding(metric, before, after, samples)
    return Change(
        metric, before, after, (sides[0].is_estimated(metric), sides[1].is_estimated(metric)), finding
    )


def _pairs(before: tuple[LaneSpec, ...], after: tuple[LaneSpec, ...]) -> dict[int, int]:
    """Matches lanes by name, then by what they ran, since a lane's name depends on the other lanes."""
    if len(before) == len(after) == 1:
        return {0: 0}
    identities: tuple[Callable[[LaneSpec], object], ...] = (
        shown_name,
        lambda lane: (lane.provider, lane.model, lane.api, lane.url),
        lambda lane: (lane.provider, lane.model, lane.api),
    )
    pairs: dict[int, int] = {}
    for identity in identities:
        for old, lane in enumerate(before):
            alike = (new for new, other in enumerate(after) if identity(other) == identity(lane))
            new = next((new for new in alike if new not in pairs.values()), None)
            if old not in pairs and new is not None:
                pairs[old] = new
    return dict(sorted(pairs.items(), key=lambda pair: pair[1]))


def _configuration(run: RaceRun, lane: int) -> dict[str, object]:
    header, spec = run.header, run.header.lanes[lane]
    options = msgspec.structs.asdict(spec.entry.options)
    return {
        "provider": spec.provider,
        "model": spec.model,
        "api": spec.api,
        "address": spec.url,
        "runtime": run.label(lane) or None,
        "conversation": header.history(lane),
        "cache": header.workload.cache_mode,
        **header.settings.overridden_by(spec.entry.settings).given(),
        "max_tokens": str(spec.entry.settings.max_tokens or header.cap.of_lane(lane)),
        **msgspec.structs.asdict(header.conditions),
        **{name: value for name, value in options.items() if name not in ("name", "key_env")},
    }


def _difference(name: str, old: object, new: object) -> str:
    shown = ["unset" if value is None else str(value) for value in (old, new)]
    simple = all(isinstance(value, str | int | float | None) for value in (old, new))
    return f"{name} ({shown[0]} → {shown[1]})" if simple and max(map(len, shown)) <= 40 else name


def _prompts(run: RaceRun) -> set[bytes]:
    asked = {round_.question for round_ in run.rounds}
    return {msgspec.json.encode([each.asked.messages, each.settings]) for each in asked}


def _warnings(before: RaceRun, after: RaceRun, pairs: dict[int, int]) -> Iterator[str]:
    if _prompts(before) != _prompts(after):
        yield "The prompts differ."
    if [file.sha256 for file in before.header.attachments] != [f.sha256 for f in after.header.attachments]:
        yield "The attached files differ."
    lanes_by_difference: dict[str, list[str]] = {}
    for old_lane, new_lane in pairs.items():
        old, new = _configuration(before, old_lane), _configuration(after, new_lane)
        found = [_difference(k, old.get(k), new.get(k)) for k in old | new if old.get(k) != new.get(k)]
        if found:
            lanes_by_difference.setdefault(", ".join(found), []).append(after.names[new_lane])
    for difference, names in lanes_by_difference.items():
        yield f"Settings differ for {listed(names)}: {difference}."
    if before.header.machine != after.header.machine:
        yield "The runs were made on different machines, or on one that has changed."
    for which, run in (("first", before), ("second", after)):
        if run.unfinished:
            yield f"The {which} run is unfinished."


def compare_runs(before: RaceRun, after: RaceRun) -> Comparison:
    pairs = _pairs(before.header.lanes, after.header.lanes)
    if not pairs:
        raise InputError(
            f"The runs have no lane in common: one has {listed(before.names)}, the other "
            f"{listed(after.names)}. Lanes are matched by name, which --set N.name=NAME gives."
        )
    old, new = (
        {standing.lane: standing for standing in rank(counted_rounds(run), METRICS[run.header.metric])}
        for run in (before, after)
    )
    lanes: list[LaneChanges] = []
    for old_lane, new_lane in pairs.items():
        changes = [_change(metric, old[old_lane], new[new_lane]) for metric in METRICS.values()]
        measured = {c.metric.field: c for c in changes if c.before is not None or c.after is not None}
        lanes.append(LaneChanges(after.names[new_lane], old[old_lane], new[new_lane], measured))
    return Comparison(
        before,
        after,
        lanes,
        removed=[name for lane, name in enumerate(before.names) if lane not in pairs],
        added=[name for lane, name in enumerate(after.names) if lane not in pairs.values()],
        warnings=list(_warnings(before, after, pairs)),
    )


@dataclass(frozen=True)
class Gate:
    metric: Metric
    margin: float | None
    """The worsening that is allowed, as a fraction."""


def parse_gate(text: str) -> Gate:
    parts = _GATE.fullmatch(text)
    if not parts:
        raise InputError(f"--fail-if takes METRIC or METRIC:PERCENT, as in ttft_ms:10%, not {text!r}.")
    return Gate(metric_named(parts["metric"]), float(parts["percent"]) / 100 if parts["percent"] else None)


def _breach(gate: Gate, lane: LaneChanges) -> str | None:
    metric, change = gate.metric, lane.changes.get(gate.metric.field)
    if change is None or change.before is None:
        return None
    if change.after is None:
        return f"{lane.name} no longer has a figure for {metric.label}."
    undecided = change.finding == "undecided"
    # A gate that could never fail would be worse than none.
    if undecided and gate.margin is None and not lane.fails_more:
        raise InputError(
            f"--fail-if {metric.field} cannot tell a change from noise: {lane.name} needs "
            f"{counted(MIN_ROUNDS, 'good round')} in each run. Race with --rounds 5, or give a margin, "
            f"as in {metric.field}:20%."
        )
    if change.finding == "within noise" or change.worsening <= (gate.margin or 0):
        return None
    old, new = (figure_with_unit(value, metric.unit) for value in (change.before, change.after))
    basis = "on too few rounds to rule out noise" if undecided else "beyond noise"
    return f"{lane.name}: {metric.label} went from {old} to {new}, {basis}."


def regressions(comparison: Comparison, gates: list[Gate]) -> list[str]:
    """The breaches of the gates. A lane that fails more often, or is missing, breaches any gate."""
    if not gates:
        return []
    found = [f"{name} is missing from the second run." for name in comparison.removed]
    found += [f"{lane.name} {lane.failures}." for lane in comparison.lanes if lane.fails_more]
    found += ["The second run is unfinished."] if comparison.after.unfinished else []
    for gate in gates:
        changes = [lane.changes.get(gate.metric.field) for lane in comparison.lanes]
        if not found and not any(change and change.before is not None for change in changes):
            raise InputError(
                f"--fail-if {gate.metric.field} has nothing to check: the first run has no figure."
            )
        found += filter(None, (_breach(gate, lane) for lane in comparison.lanes))
    return list(dict.fromkeys(found))
