"""The charts of a load test."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import accumulate

from ...providers.lane import parsing_delay_s
from ...race.metrics.metric import Metric
from ...race.metrics.sample import FAILED
from ...race.results.lengths import CURVES, points_of
from ...race.results.load.verdict import knee
from ...race.results.tables import KNEE
from ...race.runs.load_run import TICK_S, LoadRun
from ..lines import Line, Styles
from ..palette import lane_letter
from .axes import headroom, label_for, number_label, time_span
from .lengths import plot_lengths
from .plot import POINT, Scale, Series, axis_labels, plot, plot_columns

LoadChart = Callable[[Styles, LoadRun, float, int, int], list[Line]]
_Sampler = Callable[[int, range], float | None]
"""Returns a lane's value over a range of ticks."""
_SMOOTH_S = 2.0


def _over_time(
    styles: Styles, run: LoadRun, at: float, width: int, height: int, sample: _Sampler, unit: str = ""
) -> list[Line]:
    start = run.steps[0].began_at if run.steps else at
    span, cells = time_span(at - start, not run.running), plot_columns(width)
    parsed_until = at - parsing_delay_s(len(run.open))
    first, last = int(start / TICK_S), int(parsed_until / TICK_S)
    stride = max(round(span / cells / TICK_S), 1)
    smoothing = max(round(min(_SMOOTH_S, span / 16) / TICK_S), stride)
    # The current tick is left out: it is incomplete, and would look like a drop.
    windows = [range(max(end - smoothing, first + 1), end) for end in range(first + 2, last + 1, stride)]
    columns = [
        min(round((window.stop * TICK_S - start) / span * (cells - 1)), cells - 1) for window in windows
    ]
    series: list[Series] = []
    for lane in range(len(run.names)):
        points = [(x, sample(lane, window)) for x, window in zip(columns, windows, strict=True)]
        series.append(Series(lane_letter(lane), styles.palette.lane(lane), points))
    return plot(styles, series, width, height, axis_labels(span, width), Scale(label_for(unit)))


def _throughput(styles: Styles, run: LoadRun, at: float, width: int, height: int) -> list[Line]:
    streaming: list[defaultdict[int, float]] = [defaultdict(float) for _ in run.names]
    for request in run.open.values():
        request.spread_tokens(streaming[request.lane])

    def sample(lane: int, window: range) -> float:
        done = run.histories[lane].tokens
        tokens = sum(done.get(tick, 0) + streaming[lane].get(tick, 0) for tick in window)
        return tokens / len(window) / TICK_S

    return _over_time(styles, run, at, width, height, sample)


def _first_token(styles: Styles, run: LoadRun, at: float, width: int, height: int) -> list[Line]:
    def sample(lane: int, window: range) -> float | None:
        found = list(filter(None, map(run.histories[lane].first_tokens.get, window)))
        return sum(total for total, _ in found) / sum(count for _, count in found) if found else None

    return _over_time(styles, run, at, width, height, sample, "ms")


def _open_requests(styles: Styles, run: LoadRun, at: float, width: int, height: int) -> list[Line]:
    ticks = range(int(at / TICK_S) + 1)
    counts = [list(accumulate(history.opened[tick] for tick in ticks)) for history in run.histories]
    return _over_time(styles, run, at, width, height, lambda lane, window: counts[lane][window[-1]])


def _step_points(run: LoadRun, lane: int, length: int | None) -> list[tuple[float, float, str]]:
    """The requests served per second, median total time and marker of each step that counts."""
    knee_step = knee(run, lane, length)
    return [
        (served, latency, KNEE if knee_step is outcome.step else POINT)
        for outcome in run.lane_steps(lane)
        if outcome.counts
        and outcome.step.length == length
        and (served := outcome.per_s(outcome.stats.ok))
        and (latency := outcome.median_total_ms)
        and latency != FAILED
    ]


def _latency_by_rate(styles: Styles, run: LoadRun, at: float, width: int, height: int) -> list[Line]:
    measured = [
        (lane, _step_points(run, lane, each)) for lane in range(len(run.names)) for each in run.lengths
    ]
    span = headroom(max((served for _, steps in measured for served, _, _ in steps), default=1))
    series: list[Series] = []
    for lane, steps in measured:
        points = [(round(served / span * (plot_columns(width) - 1)), latency) for served, latency, _ in steps]
        markers = "".join(marker for _, _, marker in steps)
        series.append(Series(lane_letter(lane), styles.palette.lane(lane), points, markers))
    labels = axis_labels(span, width, lambda tick: f"{number_label(tick)}/s")
    return plot(styles, series, width, height, labels, Scale(label_for("ms")))


def _by_length(
    metric: Metric, styles: Styles, run: LoadRun, at: float, width: int, height: int
) -> list[Line]:
    lanes = {lane: (lane_letter(lane), styles.palette.lane(lane)) for lane in range(len(run.names))}
    return plot_lengths(styles, points_of(run), run.header.workload.lengths, lanes, metric, width, height)


def load_charts(run: LoadRun) -> list[tuple[str, str, LoadChart]]:
    """Each chart's title, unit and drawing."""
    curves = CURVES if run.header.workload.lengths else ()
    return [
        *((f"{metric.heading} by length", "", partial(_by_length, metric)) for metric in curves),
        ("throughput", "tok/s", _throughput),
        ("total time by requests served", "", _latency_by_rate),
        ("mean first token", "", _first_token),
        ("open requests", "", _open_requests),
    ]
