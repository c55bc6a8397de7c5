"""The charts of a race, and the order in which they are shown."""

from collections.abc import Callable
from functools import partial
from math import ceil

from ...race.figures.definitions import COST_PER_1K, CURVES, figure_for
from ...race.figures.figure import Figure
from ...race.figures.tally import score
from ...race.metrics.token_counts import token_counter, visible_stream
from ...race.results.plot import Axis, Plot, Series
from ...race.results.plots import length_plot, trade_off, wait_by_turn
from ..lines import Line
from ..view import LaneView, View
from .axes import time_span
from .gap_histogram import draw_gaps
from .plot import chart_panel, draw_plot, plot_columns

Chart = Callable[[View, int, int], list[Line]]
_Sampler = Callable[[LaneView, list[float]], list[float | None]]
_ROLLING_S = 1.0


def _draw(view: View, plot: Plot, width: int, height: int) -> list[Line]:
    return draw_plot(view.styles, plot, width, height, view.positions)


def _over_time(view: View, width: int, height: int, sample: _Sampler, fine: bool = False) -> list[Line]:
    span, cells = time_span(view.elapsed, view.settled), plot_columns(width)
    step = span / (cells - 1)
    series: list[Series] = []
    for lane in view.lanes:
        if lane.trace.first_step.chunks:
            times = [lane.began + n * step for n in range(min(ceil(lane.elapsed / step) + 1, cells))]
            times[-1] = min(times[-1], lane.began + lane.elapsed)
            points = [(n * step, y) for n, y in enumerate(sample(lane, times)) if y is not None]
            series.append(Series(lane.index, points))
    return _draw(view, Plot("", Axis("s", end=span), Axis(), series, dots=False, fine=fine), width, height)


def _tokens(view: View, width: int, height: int) -> list[Line]:
    def sample(lane: LaneView, times: list[float]) -> list[float | None]:
        return list(map(token_counter(lane.trace), times))

    return _over_time(view, width, height, sample, fine=True)


def _speed(view: View, width: int, height: int) -> list[Line]:
    def sample(lane: LaneView, times: list[float]) -> list[float | None]:
        stream, tokens_by = visible_stream(lane.trace.first_step), token_counter(lane.trace)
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
            speeds.append((tokens_by(at) - tokens_by(since)) / span if measurable else None)
        return speeds

    return _over_time(view, width, height, sample)


def _by_round(view: View, width: int, height: int) -> list[Line]:
    """The deciding metric in each round. If they do not all fit, it ends near the round that is drawn."""
    cells, timed = plot_columns(width), view.run.timed_rounds if view.run else []
    slots = min(max(view.planned_rounds, 1), cells // 2)
    last = min(len(timed), max((view.options.round or len(timed)) + slots // 2, slots))
    rounds = timed[max(last - slots, 0) : last]
    first = rounds[0].number if rounds else 1

    def line(lane: int) -> Series:
        scores = (score(view.metric, round_.traces[lane]) for round_ in rounds)
        return Series(lane, [(number, y) for number, y in enumerate(scores, first) if y is not None])

    x, y = (
        Axis(levels={n: str(n) for n in range(first, first + slots)}),
        Axis(view.metric.unit, from_zero=False),
    )
    return _draw(view, Plot("", x, y, [line(lane.index) for lane in view.lanes]), width, height)


def _by_turn(view: View, width: int, height: int) -> list[Line]:
    assert view.run
    return _draw(view, wait_by_turn(view.run), width, height)


def _by_length(figure: Figure, view: View, width: int, height: int) -> list[Line]:
    assert view.run
    return _draw(view, length_plot(view.run, figure), width, height)


def _pass_rate(figure: Figure, view: View, width: int, height: int) -> list[Line]:
    return _draw(view, trade_off([each.cell for each in view.results.standings], figure), width, height)


def _charts(view: View) -> list[tuple[str, str, Chart]]:
    """Each chart's title, unit and drawing, with those about the whole run first."""
    charts: list[tuple[str, str, Chart]] = [
        ("tokens over time", "", _tokens),
        ("rolling speed", "tok/s", _speed),
        ("gaps between chunks", "", draw_gaps),
    ]
    if view.run and view.run.header.workload.lengths:
        return [
            *((f"{each.heading} by length", "", partial(_by_length, each)) for each in CURVES),
            *charts,
        ]
    if view.planned_rounds < 2:
        return charts
    against = [
        each for each in dict.fromkeys([figure_for(view.metric), COST_PER_1K]) if each in view.results.figures
    ]
    rates = [(f"pass rate by {each.label}", "", partial(_pass_rate, each)) for each in against]
    is_call = view.has_speech and view.run and any(len(case.turns) > 1 for case in view.run.cases.items)
    return [
        *([("first sound by turn", "", _by_turn)] if is_call else []),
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
