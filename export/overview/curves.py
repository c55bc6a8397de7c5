"""The scoreboards of load tests and of sweeps over the prompt's length."""

from collections.abc import Sequence

from ...common.text import counted, rate
from ...race.metrics.definitions import METRICS, PASS_RATE
from ...race.metrics.metric import Metric
from ...race.plan.workload import length_label
from ...race.results.lengths import Point
from ...race.results.load import verdict as load_verdict
from ...race.results.load.capacity import faults_where_held
from ...race.results.summary import Summary
from ...race.runs.capacity import Capacity, capacity_of
from ...race.runs.load_run import LoadRun
from ...race.runs.load_step import LaneStep
from .scoreboard import (
    DIRECTIONS,
    MOST_COLUMNS,
    NO_MEASURE,
    Column,
    Limit,
    Measure,
    Row,
    Scoreboard,
    heading_of,
    limits_of,
    measure_of,
)

_WORST_FIRST = ("fail", "undecided", "pass")


def _spread(lengths: Sequence[int]) -> list[int]:
    """The shortest, a middle one and the longest."""
    return sorted({lengths[0], lengths[len(lengths) // 2], lengths[-1]})


def _on_one_scale(columns: list[Column]) -> list[Column]:
    top = max(column.top for column in columns)
    return [column._replace(whole=top) for column in columns]


def _with_figures(columns: list[Column]) -> list[Column]:
    return [each for each in columns if set(each.measures) != {NO_MEASURE}][:MOST_COLUMNS]


def _throughput(steps: Sequence[LaneStep | None]) -> Column:
    served = (each.per_s(each.stats.ok) if each else None for each in steps)
    measures = [NO_MEASURE if each is None else Measure(f"{rate(each)} req/s", each) for each in served]
    return Column("Requests answered", DIRECTIONS["higher"], measures)


def _column(steps: Sequence[LaneStep | None], metric: Metric, rank: int = 50) -> Column:
    measures = [measure_of(each.stats.sample(metric), rank) if each else NO_MEASURE for each in steps]
    heading = heading_of(metric, any(each and each.stats.expected for each in steps))
    whole = 1 if metric is PASS_RATE else None
    return Column(heading + (f", p{rank}" if rank != 50 else ""), DIRECTIONS[metric.better], measures, whole)


def _held(run: LoadRun, capacity: Capacity) -> Measure:
    held, known = capacity.held, capacity.missed is not None
    if not held:
        return Measure("none", 0) if known else NO_MEASURE
    words = f"{held.level:g} req/s" if run.shape.by == "rate" else counted(int(capacity.level), "user")
    return Measure(words if known else f"≥ {words}", capacity.level)


def _by_capacity(run: LoadRun) -> Scoreboard:
    lanes, what = range(len(run.names)), "Rate held" if run.shape.by == "rate" else "Users held"
    if lengths := sorted({step.length for step in run.steps if step.length}):
        columns = [
            Column(
                f"{what} at {length_label(n)}", "", [_held(run, capacity_of(run, lane, n)) for lane in lanes]
            )
            for n in _spread(lengths)
        ]
        note = "The highest step that each lane holds, by the prompt's length in tokens"
        return Scoreboard([Row(lane, "") for lane in lanes], _on_one_scale(columns), note)
    capacities = [capacity_of(run, lane) for lane in lanes]
    barred = {lane for lane, faults in faults_where_held(run, capacities).items() if faults.total}
    order = sorted(lanes, key=lambda lane: (lane in barred, -capacities[lane].level))
    steps, require = [capacities[lane].held for lane in order], run.header.workload.require
    columns = [
        Column(what, DIRECTIONS["higher"], [_held(run, capacities[lane]) for lane in order]),
        _throughput(steps),
        _column(steps, run.limits[0].metric, 95),
        _column(steps, METRICS[run.header.metric]),
    ]

    def row(lane: int) -> Row:
        held, missed = capacities[lane].held, capacities[lane].missed
        beyond = f"falls short at {missed.label}" if missed else ""
        return Row(
            lane, beyond, lane not in barred, limits_of(require, held.stats.sample, "request") if held else ()
        )

    return Scoreboard(
        list(map(row, order)), _with_figures(columns), "Each lane at the highest step that it holds"
    )


def _at_heaviest_step(run: LoadRun) -> Scoreboard:
    if not (step := load_verdict.deciding_step(run, None)):
        return Scoreboard([], [], "")
    steps = [each for each in load_verdict.all_lane_steps(run) if each.step is step]
    faults, require = load_verdict.faults_at(run, step), run.header.workload.require
    metrics = dict.fromkeys([METRICS[run.header.metric], PASS_RATE, METRICS["ttft_ms"], METRICS["total_ms"]])

    def row(each: LaneStep) -> Row:
        knee, failed = load_verdict.knee(run, each.lane), each.stats.failed
        facts = [f"knee at {knee.label(each.lane)}{'' if knee.index else ' or less'}"] if knee else []
        facts += [f"{failed:,} failed"] if failed else []
        limits = limits_of(require, each.stats.sample, "request")
        return Row(each.lane, ", ".join(facts), not faults[each.lane].total, limits)

    columns = _with_figures([_throughput(steps), *(_column(steps, metric) for metric in metrics)])
    return Scoreboard(list(map(row, steps)), columns, f"At {step.label()}, with median times")


def length_scoreboard(summary: Summary) -> Scoreboard:
    """The deciding metric at a few lengths. Each limit is shown where the lane did worst on it."""
    run, metric, loaded = summary.run, summary.metric, isinstance(summary.run, LoadRun)
    points, lanes = {(each.lane, each.length): each for each in summary.lengths}, range(len(run.names))

    def column(length: int) -> Column:
        found = (points.get((lane, length)) for lane in lanes)
        measures = [measure_of(each.sample(metric)) if each else NO_MEASURE for each in found]
        return Column(f"{heading_of(metric)} at {length_label(length)}", DIRECTIONS[metric.better], measures)

    def limits_at(point: Point) -> list[Limit]:
        found = limits_of(run.header.workload.require, point.sample, "request" if loaded else "round")
        at = f"at {length_label(point.length)}"
        return [each._replace(evidence=f"{at}: {each.evidence}".removesuffix(": ")) for each in found]

    def row(lane: int) -> Row:
        longest_first = [limits_at(each) for each in reversed(summary.lengths) if each.lane == lane]
        by_limit = zip(*longest_first, strict=True)
        return Row(
            lane, "", True, [min(each, key=lambda at: _WORST_FIRST.index(at.status)) for each in by_limit]
        )

    columns = _on_one_scale(list(map(column, _spread(sorted({length for _, length in points})))))
    note = "Medians at the lightest step of each length" if loaded else summary.tables[0].note
    return Scoreboard(list(map(row, lanes)), columns, note)


def load_scoreboard(run: LoadRun, summary: Summary) -> Scoreboard:
    if run.limits and run.steps:
        return _by_capacity(run)
    return length_scoreboard(summary) if summary.lengths else _at_heaviest_step(run)
