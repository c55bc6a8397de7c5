"""Which plots a run gets, and their points."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import permutations, product
from statistics import median

from ...common.text import figure_with_unit, listed, sentence_case
from ..figures.capacity import knee_of
from ..figures.cell import Cell
from ..figures.definitions import (
    COST_PER_1K,
    CURVES,
    FIGURES,
    PASS_RATE,
    SHARE_WITHIN_LIMITS,
    THROUGHPUT,
    TOKEN_THROUGHPUT,
    WITHIN_LIMITS,
    figure_for,
    parse_figure,
)
from ..figures.figure import Figure
from ..figures.requirements import Requirement
from ..metrics.definitions import first_audible_ms
from ..metrics.metric import Metric
from ..metrics.token_counts import token_counter, visible_stream
from ..metrics.trace import Trace
from ..plan.workload import length_label
from ..runs.base import BaseRun
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun
from .plot import Axis, Limit, Plot, Point, Series

_LEVEL_TITLES = {
    "concurrency": "Requests at once",
    "rate": "Requests started each second",
    "length": "Input tokens",
}
_BETTER = {"lower": "Lower is better.", "higher": "Higher is better.", "neither": ""}
_Reading = Callable[[Cell], float | None]
_MOST_STEPS = 400
_FARTHEST_LIMIT = 5
"""A limit that is more times than this above every point would flatten the lines, and is not drawn."""


def levels_axis(by: str, levels: Iterable[float]) -> Axis:
    labels = {each: length_label(int(each)) if by == "length" else f"{each:g}" for each in sorted(levels)}
    return Axis(title=_LEVEL_TITLES[by], levels=labels)


def _title(figure: Figure) -> str:
    title = f"Median {figure.label}" if figure.statistic == "median" else sentence_case(figure.label)
    return f"{title}, {figure.unit}" if "/s" in figure.unit else title


def _limit_on(figure: Figure, limits: Iterable[Requirement], series: Sequence[Series]) -> Limit | None:
    top = max((y for each in series for _, y in each.points), default=0)
    for each in limits:
        if 0 < each.limit <= top * _FARTHEST_LIMIT and each.figure is figure:
            return Limit(each.limit, "<" in each.sign, f"limit {figure_with_unit(each.limit, figure.unit)}")
    return None


def _unbeaten(points: dict[int, Point], x_sign: int) -> list[int]:
    """The lanes that no other matches on both figures and beats on one."""
    good = {lane: (x * x_sign, y) for lane, (x, y) in points.items()}
    beaten = {(x, y) for (x, y), (x2, y2) in permutations(set(good.values()), 2) if x2 >= x and y2 >= y}
    return [lane for lane in good if good[lane] not in beaten]


def trade_off(cells: Sequence[Cell], figure: Figure, require: Sequence[Requirement] = ()) -> Plot:
    """The pass rate against another figure, with a point for each lane."""
    figures = {cell.lane: (figure.of(cell), PASS_RATE.of(cell)) for cell in cells}
    points = {lane: (x, y) for lane, (x, y) in figures.items() if x is not None and y is not None}
    sign, corner = (-1, "left") if figure.better == "lower" else (1, "right")
    unbeaten = _unbeaten(points, sign)
    floor = max((limit.limit for limit in require if limit.figure is PASS_RATE), default=None)
    note = f"Top {corner} is best. A solid dot is a lane that no other beats on both."
    return Plot(
        f"Right answers against {'cost' if figure is COST_PER_1K else figure.label}",
        Axis(figure.unit, _title(figure)),
        Axis("share", from_zero=False),
        [Series(lane, [point], hollow=lane not in unbeaten) for lane, point in points.items()],
        note + (" The shaded part is under your limit." if floor else ""),
        frontier=sorted((points[lane] for lane in unbeaten), key=lambda point: point[1]),
        limit=Limit(floor) if floor else None,
    )


def trade_offs(cells: Sequence[Cell], deciding: Metric, require: Sequence[Requirement]) -> list[Plot]:
    """Against time and against cost, if several answers of each lane were checked."""
    if not any(cell.tally.checked > 1 for cell in cells):
        return []
    fast = FIGURES["total_ms" if deciding.unit == "usd" or deciding.better == "neither" else deciding.field]
    return [plot for each in (fast, COST_PER_1K) if len((plot := trade_off(cells, each, require)).series) > 1]


def wait_by_turn(run: RaceRun) -> Plot:
    """Whether the silence before a reply grows as a call goes on."""
    waits: defaultdict[int, defaultdict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for round_ in run.counted_rounds if any(lane.speaks for lane in run.header.lanes) else ():
        for lane, trace in enumerate(round_.traces):
            if trace.answered and (ms := first_audible_ms(trace)) is not None:
                waits[lane][round_.question.turn].append(ms)
    turns = sorted({1, *(turn for each in waits.values() for turn in each)})
    series = [
        Series(lane, [(n, median(ms)) for n, ms in sorted(each.items())]) for lane, each in waits.items()
    ]
    x = Axis(title="Turn of the call", levels={turn: str(turn) for turn in turns})
    return Plot("First sound by turn", x, Axis("ms"), series, _BETTER["lower"])


def token_curves(traces: Sequence[Trace], span_s: float) -> Plot | None:
    series: list[Series] = []
    for lane, trace in enumerate(traces):
        moments = [at for step in (*trace.steps, trace) for at in visible_stream(step).chunks.at]
        tokens_by, points = token_counter(trace), [(0.0, 0.0)]
        if moments:
            for moment in [*moments[: -1 : -(-len(moments) // _MOST_STEPS)], moments[-1]]:
                at = min(max(moment - trace.began_at, 0), span_s)
                # Drawn as steps, because a chunk's tokens arrive together: a slope would hide bursts.
                points += [(at, points[-1][1]), (at, tokens_by(moment))]
            series.append(Series(lane, points))
    x, y = Axis("s", end=span_s), Axis("tok", end=20)
    return Plot("Tokens over time", x, y, series, "Steeper is faster.", dots=False) if series else None


def _line(cells: Sequence[Cell], x: _Reading, y: _Reading, knee: Cell | None = None) -> list[Series]:
    """One lane's line, or none if no cell has both values."""
    points = {cell: (at, value) for cell in cells if (at := x(cell)) and (value := y(cell)) is not None}
    return [Series(cells[0].lane, list(points.values()), ringed=knee and points.get(knee))] if points else []


def length_plot(run: BaseRun, figure: Figure) -> Plot:
    series: list[Series] = []
    for lane in range(len(run.names)):
        answered = [cell for cell in run.by_length(lane) if cell.tally.answered]
        series += _line(answered, lambda cell: cell.at.length, figure.of)
    x = levels_axis("length", run.header.workload.lengths)
    limit = _limit_on(figure, run.requirements, series)
    return Plot(_title(figure), x, Axis(figure.unit), series, _BETTER[figure.better], limit=limit)


def length_plots(run: BaseRun, deciding: Metric) -> list[Plot]:
    is_sweep = len({cell.at.length for cell in run.cells}) > 1
    figures = dict.fromkeys([figure_for(deciding), *CURVES] if is_sweep else [])
    return [plot for each in figures if (plot := length_plot(run, each)).series]


def latency_by_throughput(run: LoadRun) -> Plot:
    total, series = FIGURES["total_ms"], []
    for lane, length in product(range(len(run.names)), run.lengths):
        sound = [cell for cell in run.curve(lane, length) if cell.is_sound]
        series += _line(sound, THROUGHPUT.number, total.number, knee_of(sound))
    return Plot("total time by requests served", Axis(THROUGHPUT.unit), Axis(total.unit), series)


def load_plots(run: LoadRun, length: int | None) -> list[Plot]:
    """Against the load, at one length. A step that this machine limited says nothing of the lane."""
    curves = [
        [cell for cell in run.curve(lane, length) if cell.tally.finished] for lane in range(len(run.names))
    ]
    drawn = [[cell for cell in curve if not cell.limited] for curve in curves]
    if len(levels := {cell.at.level or 0 for curve in drawn for cell in curve}) < 2:
        return []

    def plot(figure: Figure) -> Plot:
        series: list[Series] = []
        for curve in drawn:
            knee = None if figure is WITHIN_LIMITS else knee_of(curve)
            series += _line(curve, lambda cell: cell.at.level, figure.number, knee)
        # A limit on each request bears on every statistic of its metric.
        on_each = (replace(each, figure=figure) for each in run.limits if each.figure.metric is figure.metric)
        limit = _limit_on(figure, [*on_each, *run.requirements], series)
        y, note = Axis(figure.unit), _BETTER[figure.better]
        if figure is WITHIN_LIMITS:
            y = Axis(figure.unit, end=1)
            limit = Limit(SHARE_WITHIN_LIMITS, label=f"{SHARE_WITHIN_LIMITS:.0%} needed")
            note = f"{sentence_case(listed([each.for_one_request for each in run.limits], 8))}."
            note += f" A lane holds a step at {SHARE_WITHIN_LIMITS:.0%}."
        note += " A ring marks the knee." if any(each.ringed for each in series) else ""
        note += " Steps that this machine limited are left out." if drawn != curves else ""
        title = _title(figure) + (f", with {length_label(length)}-token prompts" if length else "")
        return Plot(title, levels_axis(run.shape.by, levels), y, series, note, limit=limit)

    figures = [*([WITHIN_LIMITS] if run.limits else []), THROUGHPUT, FIGURES["total_ms"]]
    if not length:
        figures += [FIGURES["ttft_ms"], parse_figure("ttft_ms.p95"), TOKEN_THROUGHPUT]
        figures += [each.figure for each in run.limits]
    plots = map(plot, dict.fromkeys(figures))
    return [each for each in plots if any(len(line.points) > 1 for line in each.series)]
