"""The charts of a load test."""

from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate

from ...providers.lane import parsing_delay_s
from ...race.results.plot import Axis, Plot, Series
from ...race.results.plots import latency_by_throughput
from ...race.runs.load_run import TICK_S, LoadRun
from .axes import time_span
from .chart import Chart, length_charts
from .plot import plot_columns

_Sampler = Callable[[int, range], float | None]
"""Returns a lane's value over a range of ticks."""
_SMOOTH_S = 2.0


def _over_time(run: LoadRun, at: float, width: int, sample: _Sampler, unit: str = "") -> Plot:
    start = run.steps[0].began_at if run.steps else at
    span, cells = time_span(at - start, not run.running), plot_columns(width)
    parsed_until = at - parsing_delay_s(len(run.open))
    first, last = int(start / TICK_S), int(parsed_until / TICK_S)
    stride = max(round(span / cells / TICK_S), 1)
    smoothing = max(round(min(_SMOOTH_S, span / 16) / TICK_S), stride)
    # The current tick is left out: it is incomplete, and would look like a drop.
    windows = [range(max(end - smoothing, first + 1), end) for end in range(first + 2, last + 1, stride)]
    series = [
        Series(
            lane,
            [(each.stop * TICK_S - start, y) for each in windows if (y := sample(lane, each)) is not None],
        )
        for lane in range(len(run.names))
    ]
    return Plot("", Axis("s", end=span), Axis(unit), series, dots=False)


def _throughput(run: LoadRun, at: float, width: int) -> Plot:
    streaming: list[defaultdict[int, float]] = [defaultdict(float) for _ in run.names]
    for request in run.open.values():
        request.spread_tokens(streaming[request.lane])

    def sample(lane: int, window: range) -> float:
        done = run.histories[lane].tokens
        tokens = sum(done.get(tick, 0) + streaming[lane].get(tick, 0) for tick in window)
        return tokens / len(window) / TICK_S

    return _over_time(run, at, width, sample)


def _first_token(run: LoadRun, at: float, width: int) -> Plot:
    def sample(lane: int, window: range) -> float | None:
        found = list(filter(None, map(run.histories[lane].first_tokens.get, window)))
        return sum(total for total, _ in found) / sum(count for _, count in found) if found else None

    return _over_time(run, at, width, sample, "ms")


def _open_requests(run: LoadRun, at: float, width: int) -> Plot:
    ticks = range(int(at / TICK_S) + 1)
    counts = [list(accumulate(history.opened[tick] for tick in ticks)) for history in run.histories]
    return _over_time(run, at, width, lambda lane, window: counts[lane][window[-1]])


def load_charts(run: LoadRun, at: float) -> list[Chart]:
    return [
        *length_charts(run),
        Chart("throughput", lambda width, _: _throughput(run, at, width), "tok/s"),
        Chart("total time by requests served", lambda *_: latency_by_throughput(run)),
        Chart("mean first token", lambda width, _: _first_token(run, at, width)),
        Chart("open requests", lambda width, _: _open_requests(run, at, width)),
    ]
