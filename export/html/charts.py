"""The page's charts, as coordinates from 0 to 100 that the CSS scales to any screen."""

import math
from itertools import pairwise
from typing import NamedTuple

from ...common.text import amount
from ...race.metrics.metric import Metric, Priority
from ...race.metrics.token_counts import visible_stream
from ...race.metrics.trace import Trace
from ...race.results.standings import Standing, best_lanes, has_figure, shown_metrics
from ...render.charts.axes import ticks
from .keyframes import duration_of

_MAX_POINTS = 400


class Tick(NamedTuple):
    position: float
    label: str


class PhaseSpan(NamedTuple):
    phase: str
    start: float
    width: float


class Curve(NamedTuple):
    lane: int
    points: str
    end_x: float
    end_y: float


class Bar(NamedTuple):
    lane: int
    width: float
    text: str
    best: bool
    rounds: list[float]


def percent(value: float, whole: float) -> float:
    return round(100 * value / whole, 2) if whole else 0


def time_ticks(span_s: float) -> list[Tick]:
    return [Tick(percent(at, span_s), f"{at:g} s" if at else "0") for at in ticks(span_s, 6)]


def phase_spans(trace: Trace, span_s: float) -> list[PhaseSpan]:
    return [
        PhaseSpan(phase, percent(start - trace.began_at, span_s), percent(max(end - start, 0), span_s))
        for (start, phase), (end, _) in pairwise(trace.phases)
    ]


def token_curves(traces: list[Trace], span_s: float) -> tuple[list[Curve], list[Tick]]:
    streams = [visible_stream(trace) for trace in traces]
    top = max(5, *(stream.tokens_by(math.inf) for stream in streams)) * 1.06
    curves: list[Curve] = []
    for lane, (trace, stream) in enumerate(zip(traces, streams, strict=True)):
        if not (count := len(stream.chunks)):
            continue
        points = [(0.0, 100.0)]
        for index in [*range(0, count - 1, -(-count // _MAX_POINTS)), count - 1]:
            x = percent(min(stream.chunks.at[index] - trace.began_at, duration_of(trace)), span_s)
            # Drawn as steps, because a chunk's tokens arrive together: a slope would hide bursts and stalls.
            points += [(x, points[-1][1]), (x, 100 - percent(stream.tokens_through(index), top))]
        curves.append(Curve(lane, " ".join(f"{x:g},{y:g}" for x, y in points), *points[-1]))
    return curves, [Tick(100 - percent(tokens, top), amount(tokens)) for tokens in ticks(top, 5)]


def _bars(standings: list[Standing], metric: Metric) -> list[Bar]:
    scores = [standing.scores(metric) for standing in standings]
    top = max(max([s.value(metric) or 0, *values]) for s, values in zip(standings, scores, strict=True))
    best = best_lanes(standings, metric)
    return [
        Bar(
            s.lane,
            percent(s.value(metric) or 0, top),
            s.shown(metric, with_unit=True),
            s.lane in best,
            sorted({percent(value, top) for value in values}) if len(s.traces) > 1 else [],
        )
        for s, values in zip(standings, scores, strict=True)
    ]


def bar_charts(standings: list[Standing], deciding: Metric) -> dict[Metric, list[Bar]]:
    metrics = shown_metrics(standings, deciding, Priority.HIGH)
    return {metric: _bars(standings, metric) for metric in metrics if has_figure(standings, metric)}
