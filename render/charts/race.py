"""The charts of a race, and the order in which they are shown."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import ceil

from ...race.figures.definitions import COST_PER_1K, figure_for
from ...race.figures.tally import score
from ...race.metrics.token_counts import token_counter, visible_stream
from ...race.results.plot import Axis, Plot, Series
from ...race.results.plots import trade_off, wait_by_turn
from ..lines import Line
from ..view import LaneView, View
from .axes import time_span
from .chart import Chart, length_charts
from .gap_histogram import draw_gaps
from .plot import plot_columns

_Sampler = Callable[[View, LaneView, list[float]], Iterable[float | None]]
_ROLLING_S = 1.0


def _over_time(view: View, sample: _Sampler, width: int) -> Plot:
    span, cells = time_span(view.elapsed, view.settled), plot_columns(width)
    step = span / (cells - 1)
    series: list[Series] = []
    for lane in view.lanes:
        if lane.trace.first_step.chunks:
            times = [lane.began + n * step for n in range(min(ceil(lane.elapsed / step) + 1, cells))]
            times[-1] = min(times[-1], lane.began + lane.elapsed)
            points = [(n * step, y) for n, y in enumerate(sample(view, lane, times)) if y is not None]
            series.append(Series(lane.index, points))
    return Plot("", Axis("s", end=span), Axis(), series, dots=False, fine=sample is _tokens)


def _tokens(view: View, lane: LaneView, times: list[float]) -> Iterator[float]:
    return map(token_counter(lane.trace), times)


def _speeds(view: View, lane: LaneView, times: list[float]) -> Iterator[float | None]:
    arrivals, tokens_by = visible_stream(lane.trace.first_step).chunks.at, token_counter(lane.trace)
    window = max(_ROLLING_S, view.elapsed / 20)
    for at in times if len(arrivals) > 1 else ():
        # As in the metric, the first chunk only starts the clock.
        since = max(at - window, arrivals[0])
        measurable = at >= arrivals[1] and at - since >= min(window, lane.elapsed) / 5 > 0
        yield (tokens_by(at) - tokens_by(since)) / (at - since) if measurable else None


def _by_round(view: View, width: int) -> Plot:
    """The deciding metric in each round. If they do not all fit, it ends near the round that is drawn."""
    cells, timed = plot_columns(width), view.run.timed_rounds if view.run else []
    slots = min(max(view.planned_rounds, 1), cells // 2)
    last = min(len(timed), max((view.options.round or len(timed)) + slots // 2, slots))
    rounds = timed[max(last - slots, 0) : last]
    first = rounds[0].number if rounds else 1

    def line(lane: int) -> Series:
        scores = (score(view.metric, round_.traces[lane]) for round_ in rounds)
        return Series(lane, [(number, y) for number, y in enumerate(scores, first) if y is not None])

    x = Axis(levels={n: str(n) for n in range(first, first + slots)})
    return Plot("", x, Axis(view.metric.unit, from_zero=False), [line(lane.index) for lane in view.lanes])


def _of_whole_run(view: View) -> Iterator[Chart]:
    if not (run := view.run) or view.planned_rounds < 2:
        return
    if view.has_speech and any(len(case.turns) > 1 for case in run.cases.items):
        yield Chart("first sound by turn", lambda *_: wait_by_turn(run))
    cells = [each.cell for each in view.results.standings]
    for each in dict.fromkeys([figure_for(view.metric), COST_PER_1K]):
        if view.results.checked and each in view.results.figures:
            yield Chart(f"pass rate by {each.label}", lambda *_, each=each: trade_off(cells, each))
    yield Chart(f"{view.metric.heading} by round", lambda width, _: _by_round(view, width))


def draw_chart(view: View, slot: int, width: int, height: int, focused: bool = False) -> list[Line]:
    charts = [
        *((view.run and length_charts(view.run)) or _of_whole_run(view)),
        Chart("tokens over time", lambda width, _: _over_time(view, _tokens, width)),
        Chart("rolling speed", lambda width, _: _over_time(view, _speeds, width), "tok/s"),
        Chart("gaps between chunks", partial(draw_gaps, view)),
    ]
    number = (view.options.first_chart + slot) % len(charts)
    corner = f"{number + 1}/{len(charts)}" if view.options.shows_controls else ""
    return charts[number].draw(view.styles, width, height, view.positions, corner, focused)
