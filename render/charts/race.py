"""The four charts of a race, and the order in which they are shown."""

from collections.abc import Callable

from ...race.metrics.definitions import ttft_ms
from ...race.metrics.token_counts import visible_stream
from ..lines import Line
from ..view import LaneView, View
from .axes import time_span
from .gap_histogram import draw_gaps
from .plot import POINT, Series, axis_labels, chart_panel, dot_columns, plot

Chart = Callable[[View, int, int], list[Line]]
_Sampler = Callable[[LaneView, list[float]], list[float | None]]
_ROLLING_S = 1.0


def _over_time(view: View, width: int, height: int, sample: _Sampler) -> list[Line]:
    span, dots = time_span(view.elapsed, view.finished), dot_columns(width)
    step = span / (dots - 1)
    series: list[Series] = []
    for lane in view.lanes:
        if lane.trace.chunks:
            times = [lane.began + dot * step for dot in range(min(round(lane.elapsed / step) + 1, dots))]
            series.append(Series(lane.letter, lane.colour, list(enumerate(sample(lane, times)))))
    return plot(view.styles, series, width, height, axis_labels(span, width))


def _tokens(view: View, width: int, height: int) -> list[Line]:
    def sample(lane: LaneView, times: list[float]) -> list[float | None]:
        return list(map(visible_stream(lane.trace).tokens_by, times))

    return _over_time(view, width, height, sample)


def _speed(view: View, width: int, height: int) -> list[Line]:
    def sample(lane: LaneView, times: list[float]) -> list[float | None]:
        stream = visible_stream(lane.trace)
        if len(stream.chunks) < 2:
            return []
        # As in the metric, the first chunk only starts the clock.
        first = stream.chunks.at[0]
        window = max(_ROLLING_S, view.elapsed / 20)
        speeds: list[float | None] = []
        for at in times:
            since = max(at - window, first)
            span = at - since
            measurable = at >= stream.chunks.at[1] and span >= min(window, lane.elapsed) / 5 > 0
            speeds.append((stream.tokens_by(at) - stream.tokens_by(since)) / span if measurable else None)
        return speeds

    return _over_time(view, width, height, sample)


def _first_tokens(view: View, width: int, height: int) -> list[Line]:
    dots = dot_columns(width)
    rounds = view.run.timed_rounds[-(dots // 4) :] if view.run else []
    first = rounds[0].number if rounds else 1
    slots = view.run.planned_rounds - view.run.header.workload.warmup - first + 1 if view.run else 1
    slots = min(max(slots, 1), dots // 4)
    columns = [int((slot + 0.5) / slots * dots) for slot in range(slots)]
    series: list[Series] = []
    for lane in view.lanes:
        points = [(x, ttft_ms(round_.traces[lane.index])) for x, round_ in zip(columns, rounds, strict=False)]
        series.append(Series(lane.letter, lane.colour, points, POINT * len(points)))
    return plot(view.styles, series, width, height, [(x, str(first + n)) for n, x in enumerate(columns)])


_CHARTS: list[tuple[str, str, Chart]] = [
    ("tokens over time", "", _tokens),
    ("rolling speed", "tok/s", _speed),
    ("gaps between chunks", "", draw_gaps),
    ("first token by round", "ms", _first_tokens),
]


def draw_chart(view: View, slot: int, width: int, height: int) -> list[Line]:
    """Draws the chart in `slot`. In a run of several rounds, the chart by round comes second."""
    order = [0, 3, 1, 2] if view.run and view.run.planned_rounds > 1 else [0, 1, 2, 3]
    number = (view.options.first_chart + slot) % len(order)
    title, unit, draw = _CHARTS[order[number]]
    corner = f"{number + 1}/{len(order)}" if view.options.shows_controls else ""
    return chart_panel(view.styles, title, unit, draw(view, width - 4, height - 2), width, corner)
