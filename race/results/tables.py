"""The tables of a summary, as rows of formatted figures."""

from dataclasses import dataclass
from typing import NamedTuple

from ...common.text import DASH, amount, counted, dollars, figure, percent, rate
from ..metrics.definitions import COST_PER_1K, METRICS, PASS_RATE, POOLED
from ..metrics.metric import Metric
from ..metrics.token_counts import cached_share
from ..runs.load_run import LoadRun
from .load_verdict import LaneStep, all_lane_steps, knee
from .standings import Standing, best_lanes, by_lane, has_figure, shown_metrics

KNEE = "◆"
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


def steps_table(run: LoadRun) -> Table:
    """A load test's figures, by lane and then by step."""
    knees = [knee(run, lane) for lane in range(len(run.names))]
    rows = [
        (each.lane, _step_figures(run, each, each.step is knees[each.lane])) for each in all_lane_steps(run)
    ]
    note = f"{KNEE} marks the knee: past it, latency grows faster than throughput" if any(knees) else ""
    # These stay even while they are empty, so that a live table does not shift.
    return _table("lane", rows, note, always=("req/s", "tok/s", "first p50", "total p50"))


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


def _step_figures(run: LoadRun, outcome: LaneStep, at_knee: bool) -> dict[str, str]:
    """The figures by heading, in order of importance, since a narrow screen leaves off the last."""
    stats, load, utilization = outcome.stats, run.shape.label(outcome.step.index), outcome.utilization_percent
    roughly = "~" if stats.estimated else ""
    every = [each for step in run.steps for each in step.lane_stats]
    first_answer = ["first_answer_ms"] if any(each.thought for each in every) else []
    latencies = [METRICS[field] for field in ("ttft_ms", *first_answer, "total_ms")]

    def per(count: float, seconds: int = 1, mark: str = "") -> str:
        value = outcome.per_s(count)
        return DASH if value is None else mark + (rate if seconds == 1 else amount)(value * seconds)

    def percentiles(rank: int, metrics: list[Metric]) -> dict[str, str]:
        samples = {f"{metric.short_heading} p{rank}": stats.sample(metric) for metric in metrics}
        return {heading: sample.shown(sample.percentile(rank)) for heading, sample in samples.items()}

    return {
        "load": f"{KNEE} {load}" if at_knee else load,
        "done": f"{stats.finished:,}",
        "req/s": per(stats.ok),
        "tok/s": per(stats.output_tokens, mark=roughly),
        **percentiles(50, [*latencies, METRICS[run.header.metric]]),
        "failed": f"{stats.failed:,}",
        "right": figure(stats.sample(PASS_RATE).mean, "share"),
        "wrong": f"{stats.wrong:,}" if any(each.wrong for each in every) else DASH,
        "good/s": per(stats.good) if run.has_goodput else DASH,
        "throttled": f"{stats.throttled:,}" if any(each.throttled for each in every) else DASH,
        "cut off": f"{stats.capped:,}" if any(each.capped for each in every) else DASH,
        **percentiles(95, latencies),
        **percentiles(99, latencies),
        "utilization": DASH if utilization is None else f"{utilization:.0f}%",
        "cost": figure(stats.cost_usd, "usd"),
        "req/min": per(stats.ok, 60),
        "output tok/min": per(stats.output_tokens, 60, roughly),
    }
