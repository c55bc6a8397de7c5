"""The charts of a race, and the order in which they are shown."""

from collections.abc import Callable
from functools import partial
from math import ceil

from ...race.metrics.definitions import COST_PER_1K, PASS_RATE
from ...race.metrics.metric import Metric
from ...race.metrics.token_counts import visible_stream
from ...race.results.lengths import CURVES
from ...race.results.standings import score
from ..lines import Line
from ..results import lengths_so_far
from ..view import LaneView, View
from .axes import headroom, label_for, time_span
from .gap_histogram import draw_gaps
from .lengths import plot_lengths
from .plot import POINT, Scale, Series, axis_labels, chart_panel, plot, plot_columns

Chart = Callable[[View, int, int], list[Line]]
_Sampler = Callable[[LaneView, list[float]], list[float | None]]
_ROLLING_S = 1.0


def _over_time(view: View, width: int, height: int, sample: _Sampler, fine: bool = False) -> list[Line]:
    span, cells = time_span(view.elapsed, view.settled), plot_columns(width)
    step = span / (cells - 1)
    series: list[Series] = []
    for lane in view.lanes:
        if lane.trace.chunks:
            times = [lane.began + n * step for n in range(min(ceil(lane.elapsed / step) + 1, cells))]
            times[-1] = min(times[-1], lane.began + lane.elapsed)
            series.append(Series(lane.letter, lane.colour, list(enumerate(sample(lane, times)))))
    return plot(view.styles, series, width, height, axis_labels(span, width), Scale(fine=fine))


def _tokens(view: View, width: int, height: int) -> list[Line]:
    def sample(lane: LaneView, times: list[float]) -> list[float | None]:
        return list(map(visible_stream(lane.trace).tokens_by, times))

    return _over_time(view, width, height, sample, fine=True)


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


def _by_round(view: View, width: int, height: int) -> list[Line]:
    """The deciding metric in each round. If they do not all fit, it ends near the round that is drawn."""
    cells, timed = plot_columns(width), view.run.timed_rounds if view.run else []
    slots = min(max(view.planned_rounds, 1), cells // 2)
    last = min(len(timed), max((view.options.round or len(timed)) + slots // 2, slots))
    rounds = timed[max(last - slots, 0) : last]
    columns = [int((slot + 0.5) / slots * cells) for slot in range(slots)]
    series: list[Series] = []
    for lane in view.lanes:
        scores = [score(view.metric, round_.traces[lane.index]) for round_ in rounds]
        series.append(
            Series(lane.letter, lane.colour, list(zip(columns, scores, strict=False)), POINT * slots)
        )
    first = rounds[0].number if rounds else 1
    labels = [(x, str(first + slot)) for slot, x in enumerate(columns)]
    return plot(
        view.styles, series, width, height, labels, Scale(label_for(view.metric.unit), from_zero=False)
    )


def _by_length(metric: Metric, view: View, width: int, height: int) -> list[Line]:
    assert view.run
    lanes = {lane.index: (lane.letter, lane.colour) for lane in view.lanes}
    points = lengths_so_far(view.run)
    return plot_lengths(view.styles, points, view.run.header.workload.lengths, lanes, metric, width, height)


def _pass_rate(metric: Metric, view: View, width: int, height: int) -> list[Line]:
    """A point for each lane. The best are at the top, and on the side where the metric is better."""
    points = [
        (view.by_index[each.lane], value, rate)
        for each in view.results.standings
        if (value := each.value(metric)) is not None and (rate := each.value(PASS_RATE)) is not None
    ]
    span, last = headroom(max((value for _, value, _ in points), default=0) or 1), plot_columns(width) - 1
    series = [Series(lane.letter, lane.colour, [(round(x / span * last), y)], POINT) for lane, x, y in points]
    labels = axis_labels(span, width, label_for(metric.unit))
    return plot(view.styles, series, width, height, labels, Scale(lambda rate: f"{rate:.0%}", top=1))


def _charts(view: View) -> list[tuple[str, str, Chart]]:
    """Each chart's title, unit and drawing, with those about the whole run first."""
    charts: list[tuple[str, str, Chart]] = [
        ("tokens over time", "", _tokens),
        ("rolling speed", "tok/s", _speed),
        ("gaps between chunks", "", draw_gaps),
    ]
    if view.run and view.run.header.workload.lengths:
        return [
            *((f"{metric.heading} by length", "", partial(_by_length, metric)) for metric in CURVES),
            *charts,
        ]
    if view.planned_rounds < 2:
        return charts
    against = [view.metric, *([COST_PER_1K] if COST_PER_1K in view.results.metrics else [])]
    rates = [(f"pass rate by {metric.label}", "", partial(_pass_rate, metric)) for metric in against]
    return [
        *(rates if view.results.checked else []),
        (f"{view.metric.heading} by round", "", _by_round),
        *charts,
    ]


def draw_chart(view: View, slot: int, width: int, height: int, focused: bool = False) -> list[Line]:
    charts = _charts(view)
    number = (view.options.first_chart + slot) % len(charts)
    title, unit, draw = charts[number]
    corner = f"{number + 1}/{len(charts)}" if view.options.shows_controls else ""
    return chart_panel(view.styles, title, unit, draw(view, width - 4, height - 2), width, corner, focused)
