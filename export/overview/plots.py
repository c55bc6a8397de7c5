"""Which plots a run gets, and their points."""

import math
from collections import defaultdict
from collections.abc import Callable

from ...common.text import amount, listed, percent
from ...race.metrics.definitions import COST_PER_1K, METRICS, PASS_RATE
from ...race.metrics.metric import Metric
from ...race.metrics.requirements import parse_requirement
from ...race.metrics.token_counts import visible_stream
from ...race.metrics.trace import Trace
from ...race.plan.workload import length_label
from ...race.results.lengths import CURVES, Point
from ...race.results.load.verdict import all_lane_steps, knee
from ...race.results.standings import Standing
from ...race.runs.capacity import SHARE_WITHIN_LIMITS
from ...race.runs.load_run import LoadRun
from ...race.runs.load_step import LaneStep
from ...render.charts.axes import number_label
from .charts import Axis, Plot, Series, from_zero, of_levels, of_shares
from .scoreboard import heading_of, sentence_case

LEVEL_TITLES = {
    "concurrency": "Requests at once",
    "rate": "Requests started each second",
    "length": "Input tokens",
}
_BETTER = {"lower": "Lower is better.", "higher": "Higher is better.", "neither": ""}
_MOST_STEPS = 400


def tick_label(unit: str) -> Callable[[float], str]:
    if unit == "ms":
        return lambda ms: f"{ms:g} ms" if ms < 1000 else f"{ms / 1000:g} s"
    if unit in ("usd", "usd/1k"):
        return lambda usd: f"${usd:.2f}" if round(usd, 2) == round(usd, 9) else f"${usd:f}".rstrip("0")
    if unit == "share":
        return percent
    return lambda value: f"{value:,g}" if value < 10_000 else f"{value / 1000:,g}k"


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


def length_label_of(level: float) -> str:
    return length_label(int(level))


def length_plots(points: list[Point], deciding: Metric) -> list[Plot]:
    if len(lengths := {each.length for each in points}) < 2:
        return []
    x, plots = of_levels(LEVEL_TITLES["length"], lengths, length_label_of), []
    for metric in dict.fromkeys([deciding, *CURVES]):
        lines: defaultdict[int, list[tuple[float, float]]] = defaultdict(list)
        for point in points:
            if (median := point.median(metric)) is not None:
                lines[point.lane].append((point.length, median))
        y = from_zero("", (y for line in lines.values() for _, y in line), tick_label(metric.unit))
        title = f"Median {metric.label}" + (f", {metric.unit}" if "/s" in metric.unit else "")
        plots.append(Plot(title, _BETTER[metric.better], x, y, [Series(*line) for line in lines.items()]))
    return [each for each in plots if each.series]


def load_plots(run: LoadRun, length: int | None) -> list[Plot]:
    """Against the load, at one length. A step that this machine limited says nothing of the lane."""
    steps = [each for each in all_lane_steps(run) if each.step.length == length and each.stats.finished]
    drawn = [each for each in steps if not each.limited]
    if len(levels := {each.level for each in drawn}) < 2:
        return []
    x = of_levels(LEVEL_TITLES[run.shape.by], levels, number_label)
    knees = [knee(run, lane, length) for lane in range(len(run.names))]

    def plot(title: str, note: str, unit: str, figure_of: Callable[[LaneStep], float | None]) -> Plot:
        series: list[Series] = []
        for lane, at_knee in enumerate(knees):
            found = ((each, figure_of(each)) for each in drawn if each.lane == lane)
            points = {
                each.step.index: (each.level, y) for each, y in found if y is not None and math.isfinite(y)
            }
            ringed = points.get(at_knee.index) if at_knee and unit != "share" else None
            series += [Series(lane, sorted(points.values()), ringed=ringed)] if points else []
        note += " A ring marks the knee." if any(each.ringed for each in series) else ""
        note += " Steps that this machine limited are left out." if len(drawn) < len(steps) else ""
        values = [1] if unit == "share" else (y for each in series for _, y in each.points)
        title += f", with {length_label(length)}-token prompts" if length else ""
        return Plot(title, note, x, from_zero("", values, tick_label(unit)), series)

    def latency(field: str, rank: int) -> Plot:
        metric, name = METRICS[field], "Median" if rank == 50 else f"{rank}th percentile of"
        return plot(
            f"{name} {metric.label}",
            _BETTER["lower"],
            "ms",
            lambda each: each.stats.sample(metric).percentile(rank),
        )

    def tokens_per_s(each: LaneStep) -> float | None:
        return each.per_s(each.stats.output_tokens) or None

    plots = [
        plot("Requests answered each second", _BETTER["higher"], "", lambda each: each.per_s(each.stats.ok)),
        latency("total_ms", 50),
    ]
    if run.limits:
        note = f"{sentence_case(listed([limit.for_one_request for limit in run.limits], 8))}."
        note += f" A lane holds a step at {SHARE_WITHIN_LIMITS:.0%}."
        plots.insert(
            0,
            plot("Requests within limits", note, "share", lambda each: each.share(each.stats.within_limits)),
        )
    if not length:
        plots += [latency("ttft_ms", 50), latency("ttft_ms", 95)]
        plots.append(plot("Output tokens each second", "Over all requests.", "", tokens_per_s))
    return [each for each in plots if each.series]
