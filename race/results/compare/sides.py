"""`Side`: one lane in one step of one run, in the same form for a race, a length sweep and a load test."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...metrics.definitions import METRICS, POOLED
from ...metrics.metric import Metric
from ...metrics.sample import Sample
from ...plan.workload import length_label
from ...runs import capacity
from ...runs.load_run import LoadRun
from ...runs.load_step import LaneStep
from ...runs.race_run import RaceRun, Round
from ..case_grid import reasons
from ..lengths import rounds_by_length
from ..standings import Standing, counted_rounds

Run = RaceRun | LoadRun
STEP_FIGURES = {
    "requests_per_s": ("throughput", "req/s"),
    "output_tokens_per_s": ("token throughput", "tok/s"),
    "good_rate": ("good requests", "share"),
}
"""The label and unit of each figure that belongs to a whole step of a load test."""


class Marks(NamedTuple):
    case: str
    passes: list[bool]
    reasons: list[str]


@dataclass(frozen=True, kw_only=True)
class Side:
    step: str
    level: float | None = None
    """Its concurrency, rate or length."""
    requests: int
    failures: int
    values: dict[str, Sequence[float]]
    """By field, in the order in which the requests ended."""
    estimated: set[str]
    cases: dict[object, Marks] = field(default_factory=dict)
    load: LaneStep | None = None
    has_limits: bool = False

    def figure(self, field: str, percent: int = 50) -> float | None:
        """A median is as in the standings. A tail leaves out failures, which have their own test."""
        if field in STEP_FIGURES:
            return self._of_step(field)
        if not (values := self.values.get(field)):
            return None
        sample = Sample.of((METRICS | POOLED)[field], values, self.failures if percent == 50 else 0)
        return (
            sample.mean if field in POOLED else sample.median if percent == 50 else sample.percentile(percent)
        )

    def _of_step(self, field: str) -> float | None:
        if not (self.load and self.requests):
            return None
        stats = self.load.stats
        if field == "good_rate":
            return stats.good / self.requests if self.has_limits else None
        return self.load.per_s(stats.ok if field == "requests_per_s" else stats.output_tokens)


def stepped_by(run: Run) -> Literal["concurrency", "rate", "length"] | None:
    if isinstance(run, LoadRun):
        return run.shape.by
    return "length" if run.header.workload.lengths else None


def _marks(rounds: list[Round], lane: int) -> dict[object, Marks]:
    found: dict[object, Marks] = {}
    keys: dict[str, object] = {}
    for round_ in rounds:
        question, trace = round_.question, round_.traces[lane]
        # A number changes when a case is added above it, so a case with no id goes by what it asks.
        if question.case not in keys:
            asked = repr((question.asked.messages, question.settings))
            keys[question.case] = asked if question.case.isdigit() else question.case
        if trace.passed is not None:
            marks = found.setdefault(keys[question.case], Marks(question.case, [], []))
            marks.passes.append(trace.passed)
            marks.reasons.extend([] if trace.passed else reasons(trace))
    return found


def _of_rounds(rounds: list[Round], lane: int, length: int | None) -> Side:
    standing = Standing(lane, rounds, [round_.traces[lane] for round_ in rounds])
    metrics: dict[str, Metric] = METRICS | POOLED
    return Side(
        step=f"{length_label(length)} tokens" if length else "",
        level=length,
        requests=len(rounds),
        failures=standing.failures,
        values={name: standing.scores(metric) for name, metric in metrics.items()},
        estimated={name for name, metric in metrics.items() if standing.is_estimated(metric)},
        cases=_marks(rounds, lane),
    )


def _of_step(run: LoadRun, outcome: LaneStep) -> Side:
    stats = outcome.stats
    return Side(
        step=outcome.label,
        level=outcome.level,
        requests=stats.finished,
        failures=stats.failed,
        values={metric.field: values for metric, values in stats.values.items()},
        estimated={"tokens_per_s", "output_tokens_per_s"} if stats.estimated else set(),
        load=outcome,
        has_limits=bool(run.limits),
    )


def sides_of(run: Run, lane: int) -> dict[str, Side]:
    """A lane's steps by their labels, from the lightest. A plain race has one, with no label."""
    if isinstance(run, LoadRun):
        steps = (each for each in run.lane_steps(lane) if each.stats.finished and not each.limited)
        sides = [_of_step(run, each) for each in steps]
    else:
        by_length = rounds_by_length(run) or {None: counted_rounds(run)}
        sides = [_of_rounds(rounds, lane, length) for length, rounds in by_length.items() if rounds]
    return {side.step: side for side in sides}


def capacity_of(run: Run, lane: int, length: int | None = None) -> float | None:
    """The most requests at once that met the limits: 0 if no step did, and None if the run cannot say."""
    if not (isinstance(run, LoadRun) and run.limits and run.shape.by == "concurrency"):
        return None
    found = capacity.capacity_of(run, lane, length)
    return found.level if found.held or found.missed else None
