"""Which plots a run gets, and their points."""

import math
from collections.abc import Callable

from ...common.text import amount, figure, listed
from ...race.metrics.definitions import COST_PER_1K, METRICS, PASS_RATE
from ...race.metrics.metric import Metric
from ...race.metrics.requirements import parse_requirement
from ...race.metrics.token_counts import visible_stream
from ...race.metrics.trace import Trace
from ...race.results.load_verdict import LaneStep, knee, outcomes
from ...race.results.standings import Standing
from ...race.runs.load_run import LoadRun
from ...render.charts.axes import number_label
from .charts import Axis, Plot, Series, from_zero, of_levels, of_shares
from .scoreboard import heading_of

LEVEL_TITLES = {
    "concurrency": "Requests at once",
    "rate": "Requests started each second",
    "length": "Input tokens",
}
_MOST_STEPS = 400


def tick_label(unit: str) -> Callable[[float], str]:
    if unit == "ms":
        return lambda ms: f"{ms:g} ms" if ms < 1000 else f"{ms / 1000:g} s"
    if unit in ("usd", "usd/1k"):
        return lambda usd: f"${usd:.2f}" if round(usd, 2) == round(usd, 9) else f"${usd:f}".rstrip("0")
    return (lambda share: figure(share, unit)) if unit == "share" else number_label


def _unbeaten(points: dict[int, tuple[float, float]], x_sign: int) -> list[int]:
    """The lanes that no other matches on both figures and beats on one."""
    good = {lane: (x * x_sign, y) for lane, (x, y) in points.items()}
    return [
        lane
        for lane, ours in good.items()
        if not any(
            theirs != ours and theirs[0] >= ours[0] and theirs[1] >= ours[1] for theirs in good.values()
        )
    ]


def _trade_off(standings: list[Standing], metric: Metric, floor: float | None) -> Plot | None:
    figures = {each.lane: (each.value(metric), each.value(PASS_RATE)) for each in standings}
    points = {lane: (x, y) for lane, (x, y) in figures.items() if x is not None and y is not None}
    if len(points) < 2:
        return None
    unbeaten = sorted(_unbeaten(points, 1 if metric.largest_first else -1))
    corner = "right" if metric.largest_first else "left"
    note = f"Top {corner} is best. A solid dot is a lane that no other beats on both."
    unit = f", {metric.unit}" if "/s" in metric.unit else ""
    title = heading_of(metric) if metric.pooled else f"Median {metric.label}{unit}"
    return Plot(
        f"Right answers against {'cost' if metric is COST_PER_1K else metric.label}",
        note + (" The shaded part is under your limit." if floor else ""),
        from_zero(title, (x for x, _ in points.values()), tick_label(metric.unit)),
        of_shares([floor or 1, *(y for _, y in points.values())]),
        [Series(lane, [point], hollow=lane not in unbeaten) for lane, point in points.items()],
        sorted((points[lane] for lane in unbeaten), key=lambda point: point[1]),
        limit=floor,
    )


def trade_offs(standings: list[Standing], deciding: Metric, require: tuple[str, ...]) -> list[Plot]:
    """The pass rate against time and against cost, if several answers of each lane were checked."""
    if not any(each.tally[1] > 1 for each in standings):
        return []
    floors = [limit.limit for limit in map(parse_requirement, require) if limit.metric is PASS_RATE]
    fast = METRICS["total_ms"] if deciding.unit == "usd" or deciding.better == "neither" else deciding
    plots = (_trade_off(standings, metric, max(floors, default=None)) for metric in (fast, COST_PER_1K))
    return list(filter(None, plots))


def token_curves(traces: list[Trace], span_s: float) -> Plot | None:
    series: list[Series] = []
    for lane, trace in enumerate(traces):
        stream, points = visible_stream(trace), [(0.0, 0.0)]
        if count := len(stream.chunks):
            for index in [*range(0, count - 1, -(-count // _MOST_STEPS)), count - 1]:
                at = min(max(stream.chunks.at[index] - trace.began_at, 0), span_s)
                # Drawn as steps, because a chunk's tokens arrive together: a slope would hide bursts.
                points += [(at, points[-1][1]), (at, stream.tokens_through(index))]
            series.append(Series(lane, points))
    if not series:
        return None
    tokens = from_zero("", [10, *(each.points[-1][1] for each in series)], amount)
    return Plot("Tokens over time", "Steeper is faster.", time_axis(span_s), tokens, series, dots=False)


def time_axis(span_s: float) -> Axis:
    """An axis that ends with the round, so that the replay's position is a share of it."""
    rounded = from_zero("", [span_s], lambda at: tick_label("ms")(at * 1000), most=5)
    return Axis("", [tick for tick in rounded.ticks if tick[0] <= span_s], lambda at: at / span_s)


def load_plots(run: LoadRun) -> list[Plot]:
    lanes = [[each for each in outcomes(run, lane) if each.stats.finished] for lane in range(len(run.names))]
    knees = [knee(run, lane) for lane in range(len(lanes))]
    levels = {run.shape.steps[each.step.index] for steps in lanes for each in steps}
    if len(levels) < 2:
        return []
    load = of_levels(LEVEL_TITLES[run.shape.by], levels, number_label)

    def plot(
        title: str, note: str, unit: str, figure_of: Callable[[LaneStep], float | None], ring: bool = False
    ) -> Plot:
        series: list[Series] = []
        for lane, steps in enumerate(lanes):
            found = ((each.step, run.shape.steps[each.step.index], figure_of(each)) for each in steps)
            points = {step.index: (x, y) for step, x, y in found if y is not None and math.isfinite(y)}
            at_knee = points.get(step.index) if ring and (step := knees[lane]) else None
            series += [Series(lane, sorted(points.values()), ringed=at_knee)] if points else []
        note += " A ring marks the knee." if any(each.ringed for each in series) else ""
        values = (y for each in series for _, y in each.points)
        return Plot(
            title, note, load, from_zero("", [1] if unit == "share" else values, tick_label(unit)), series
        )

    def latency(field: str, rank: int) -> Plot:
        metric, name = METRICS[field], "Median" if rank == 50 else f"{rank}th percentile of"
        return plot(
            f"{name} {metric.label}",
            "Lower is better.",
            "ms",
            lambda each: each.stats.sample(metric).percentile(rank),
            ring=field == "total_ms",
        )

    plots = [
        plot(
            "Requests answered each second",
            "Higher is better.",
            "",
            lambda each: each.per_s(each.stats.ok),
            True,
        ),
        latency("total_ms", 50),
        latency("ttft_ms", 50),
        latency("ttft_ms", 95),
    ]
    if run.has_goodput:
        limits = [limit.in_words.removeprefix("median ") for limit in run.limits]
        note = f"Answered, not wrong{', and with ' + listed(limits, 8) if limits else ''}."
        plots.append(plot("Good requests", note, "share", lambda each: each.stats.good / each.stats.finished))
    plots.append(
        plot(
            "Output tokens each second",
            "Over all requests.",
            "",
            lambda e: e.per_s(e.stats.output_tokens) or None,
        )
    )
    return [each for each in plots if each.series]
