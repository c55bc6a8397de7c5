"""The tables of a summary, as rows of formatted figures."""

from dataclasses import dataclass
from math import floor
from typing import NamedTuple

from ...common.text import DASH, amount, counted, dollars, figure, percent, rate
from ..metrics.definitions import COST_PER_1K, METRICS, PASS_RATE, POOLED
from ..metrics.metric import Metric
from ..metrics.token_counts import cached_share
from ..plan.workload import length_label
from ..runs.load_run import LoadRun
from ..runs.load_step import LaneStep
from .lengths import CURVES, Point
from .load.verdict import all_lane_steps, knee
from .standings import Standing, best_lanes, by_lane, has_figure, shown_metrics

KNEE, LIMITED = "◆", "△"
_TURNS_SHOWN = 8


class Column(NamedTuple):
    heading: str
    metric: Metric | None = None


class Cell(NamedTuple):
    text: str
    best: bool = False


class Row(NamedTuple):
    lane: int
    cells: list[Cell]
    place: str = ""
    """In standings: "1st", or why the lane has no place."""
    failed: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    """The heading above the lanes' names."""
    columns: list[Column]
    rows: list[Row]
    note: str = ""

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    @property
    def ranked(self) -> bool:
        return any(row.place for row in self.rows)


def standings_table(
    standings: list[Standing], deciding: Metric, every_metric: bool = False, cost_usd: float | None = None
) -> Table:
    if every_metric:
        metrics = [metric for metric in (METRICS | POOLED).values() if has_figure(standings, metric)]
    else:
        metrics = shown_metrics(standings, deciding)
        metrics = [each for each in metrics if each.unit != "usd" or COST_PER_1K not in metrics]
    fit = [each for each in standings if not each.faults.total]
    best = {metric: best_lanes(fit, metric) for metric in metrics}
    rows = [
        Row(
            each.lane,
            [Cell(each.shown(m), each.lane in best[m]) for m in metrics],
            each.outcome,
            each.failures > 0 or each.faults.total > 0,
        )
        for each in standings
    ]
    rounds = len(standings[0].traces) if standings else 0
    basis = f"Medians of {counted(rounds, 'round')}" if rounds > 1 else "One round"
    note = f"{basis}, ranked by {deciding.label}"
    note += " among the lanes that qualify" if any(each.faults.total for each in standings) else ""
    if cost_usd and rounds > 1:
        priced = all(each.scores(COST_PER_1K) or each.failures == rounds for each in standings)
        note += f". {'The run' if priced else 'The lanes that have a price'} cost {dollars(cost_usd)}"
    return Table("lane", [Column(m.heading, m) for m in metrics], rows, note)


def spread_table(standings: list[Standing], metric: Metric) -> Table:
    """How one metric varied over the rounds."""
    # One request often costs less than the last digit shown.
    metric = COST_PER_1K if metric.unit == "usd" else metric
    rows, partial = [], any(len(each.sample(metric).ranked) < len(each.traces) for each in standings)
    for standing in standings:
        sample = standing.sample(metric)
        figures = {name: sample.shown(value) for name, value in sample.figures().items()}
        figures["median, 95% sure"] = " to ".join(map(sample.shown, sample.interval or ())) or DASH
        figures["rounds"] = f"{len(sample.ranked):,}" if partial else DASH
        figures["failed"] = f"{standing.failures / len(standing.traces):.0%}"
        figures["right, 95% sure"] = " to ".join(map(percent, standing.pass_interval or ())) or DASH
        rows.append((standing.lane, figures))
    return _table(metric.label, rows)


def turns_table(standings: list[Standing]) -> Table:
    """How each lane fares as a conversation grows."""
    rounds = standings[0].rounds
    last = min(max(round_.question.turn for round_ in rounds), _TURNS_SHOWN)
    groups = {turn: [r for r in rounds if min(r.question.turn, last) == turn] for turn in range(1, last + 1)}
    by_turn = {turn: by_lane(group, len(standings)) for turn, group in groups.items() if group}
    rows = []
    for lane in (standing.lane for standing in standings):
        for turn, each in ((turn, lanes[lane]) for turn, lanes in by_turn.items()):
            later = "+" if any(round_.question.turn > turn for round_ in each.rounds) else ""
            times = (METRICS["first_answer_ms"], METRICS["total_ms"])
            figures = {"turn": f"{turn}{later}"} | {m.heading: each.shown(m) for m in (PASS_RATE, *times)}
            figures["cached"] = figure(cached_share(each.traces), "share")
            rows.append((lane, figures | {COST_PER_1K.heading: each.shown(COST_PER_1K)}))
    return _table("by turn", rows)


def lengths_table(points: list[Point], deciding: Metric, rounds: int) -> Table:
    """A sweep's medians, by lane and then by length."""
    rows = []
    for point in points:
        figures = {"length": length_label(point.length), "input tokens": figure(point.input_tokens, "tok")}
        for metric in (*CURVES, deciding, PASS_RATE):
            sample = point.sample(metric)
            figures[metric.heading] = figure(sample.mean if metric.pooled else sample.median, metric.unit)
        rows.append((point.lane, figures | {"place": point.outcome}))
    basis = f"Medians of {counted(rounds, 'round')}" if rounds > 1 else "One round"
    return _table("lane", rows, f"{basis} at each length, placed by {deciding.label}")


def steps_table(run: LoadRun) -> Table:
    """A load test's figures, by lane and then by step."""
    steps = all_lane_steps(run)
    knees = {
        (lane, length): knee(run, lane, length) for lane in range(len(run.names)) for length in run.lengths
    }
    marks = [
        LIMITED if each.limited else KNEE if each.step is knees.get((each.lane, each.step.length)) else ""
        for each in steps
    ]
    rows = [(each.lane, _step_figures(run, each, mark)) for each, mark in zip(steps, marks, strict=True)]
    notes = [f"{KNEE} marks the knee: past it, latency grows faster than throughput"] * (KNEE in marks)
    notes += [f"{LIMITED} marks a step that this machine limited"] * (LIMITED in marks)
    # These stay even while they are empty, so that a live table does not shift.
    return _table("lane", rows, ". ".join(notes), always=("req/s", "tok/s", "first p50", "total p50"))


def _table(
    title: str, rows: list[tuple[int, dict[str, str]]], note: str = "", always: tuple[str, ...] = ()
) -> Table:
    """Leaves out each column that holds only dashes."""
    headings = [
        heading
        for heading in (rows[0][1] if rows else always)
        if heading in always or any(figures[heading] != DASH for _, figures in rows)
    ]
    cells = [Row(lane, [Cell(figures[heading]) for heading in headings]) for lane, figures in rows]
    return Table(title, list(map(Column, headings)), cells, note)


def _step_figures(run: LoadRun, outcome: LaneStep, mark: str) -> dict[str, str]:
    """The figures by heading, in order of importance, since a narrow screen leaves off the last."""
    stats, utilization, length = outcome.stats, outcome.utilization_percent, outcome.step.length
    load = run.shape.in_words(outcome.level) + (f", {length_label(length)}" if length else "")
    roughly = "~" if stats.estimated else ""
    every = [each for step in run.steps for each in step.lane_stats]
    first_answer = ["first_answer_ms"] if any(each.thought for each in every) else []
    latencies = [METRICS[field] for field in ("ttft_ms", *first_answer, "total_ms")]

    def per(count: float, seconds: int = 1, before: str = "") -> str:
        value = outcome.per_s(count)
        return DASH if value is None else before + (rate if seconds == 1 else amount)(value * seconds)

    def percentiles(rank: int, metrics: list[Metric]) -> dict[str, str]:
        samples = {f"{metric.short_heading} p{rank}": stats.sample(metric) for metric in metrics}
        return {heading: sample.shown(sample.percentile(rank)) for heading, sample in samples.items()}

    return {
        "load": f"{mark} {load}".lstrip(),
        "good": _rounded_down(outcome.share(stats.good)) if run.has_goodput else DASH,
        "req/s": per(stats.ok),
        # A lane holds a step by the p95 of each limit's metric.
        **percentiles(95, [limit.metric for limit in run.limits]),
        **percentiles(50, [METRICS[run.header.metric], *latencies]),
        "tok/s": per(stats.output_tokens, before=roughly),
        "done": f"{stats.finished:,}",
        "failed": f"{stats.failed:,}",
        "right": figure(stats.sample(PASS_RATE).mean, "share"),
        "wrong": f"{stats.wrong:,}" if any(each.wrong for each in every) else DASH,
        "good/s": per(stats.good) if run.has_goodput else DASH,
        "throttled": f"{stats.throttled:,}" if any(each.throttled for each in every) else DASH,
        "cut off": f"{stats.capped:,}" if any(each.capped for each in every) else DASH,
        **percentiles(50, list(CURVES[1:]) if length else []),
        **percentiles(95, latencies),
        **percentiles(99, latencies),
        "utilization": DASH if utilization is None else f"{utilization:.0f}%",
        "cost": figure(stats.cost_usd, "usd"),
        "req/min": per(stats.ok, 60),
        "output tok/min": per(stats.output_tokens, 60, roughly),
    }


def _rounded_down(share: float | None) -> str:
    """A step that just missed the share that it must reach never seems to reach it."""
    return figure(share and max(floor(round(share * 100, 6)), 1) / 100, "share")
