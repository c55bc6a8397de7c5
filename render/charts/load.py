"""The charts of a load test."""

from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate

from ...race.metrics.sample import FAILED
from ...race.results.load_verdict import knee, outcomes
from ...race.results.tables import KNEE
from ...race.runs.load_run import TICK_S, LoadRun
from ..lines import Line, Styles
from ..palette import lane_letter
from .axes import headroom, number_label, time_span
from .plot import POINT, Series, axis_labels, dot_columns, plot

LoadChart = Callable[[Styles, LoadRun, float, int, int], list[Line]]
_SMOOTH_S = 2.0


def _over_time(
    styles: Styles,
    run: LoadRun,
    at: float,
    width: int,
    height: int,
    value: Callable[[int, range], float | None],
) -> list[Line]:
    """`value` gives a lane's figure over a stretch of ticks."""
    start = run.steps[0].began_at if run.steps else at
    span, dots = time_span(at - start, not run.running), dot_columns(width)
    first, last = int(start / TICK_S), int(at / TICK_S)
    stride = max(round(span / dots / TICK_S), 1)
    window = max(round(min(_SMOOTH_S, span / 16) / TICK_S), stride)
    # A tick that is only partly over would read as a drop.
    ends = range(first + 2, last + 1, stride)
    series = [
        Series(
            lane_letter(lane),
            styles.palette.lane(lane),
            [
                (
                    round((end * TICK_S - start) / span * (dots - 1)),
                    value(lane, range(max(end - window, first + 1), end)),
                )
                for end in ends
            ],
        )
        for lane in range(len(run.names))
    ]
    return plot(styles, series, width, height, axis_labels(span, width))


def _throughput(styles: Styles, run: LoadRun, at: float, width: int, height: int) -> list[Line]:
    streaming: list[defaultdict[int, float]] = [defaultdict(float) for _ in run.names]
    for request in run.open.values():
        request.spread_tokens(streaming[request.lane])

    def value(lane: int, stretch: range) -> float:
        done = run.histories[lane].tokens
        return (
            sum(done.get(tick, 0) + streaming[lane].get(tick, 0) for tick in stretch) / len(stretch) / TICK_S
        )

    return _over_time(styles, run, at, width, height, value)


def _first_token(styles: Styles, run: LoadRun, at: float, width: int, height: int) -> list[Line]:
    def value(lane: int, stretch: range) -> float | None:
        found = list(filter(None, map(run.histories[lane].first_tokens.get, stretch)))
        return sum(total for total, _ in found) / sum(count for _, count in found) if found else None

    return _over_time(styles, run, at, width, height, value)


def _open(styles: Styles, run: LoadRun, at: float, width: int, height: int) -> list[Line]:
    counts = [
        list(accumulate(each.opened[tick] for tick in range(int(at / TICK_S) + 1))) for each in run.histories
    ]
    return _over_time(styles, run, at, width, height, lambda lane, stretch: counts[lane][stretch[-1]])


def _trade_off(styles: Styles, run: LoadRun, at: float, width: int, height: int) -> list[Line]:
    measured = [
        [
            (served, latency, KNEE if bend is outcome.step else POINT)
            for outcome in outcomes(run, lane)
            if outcome.whole
            and (served := outcome.per_s(outcome.stats.ok))
            and (latency := outcome.median_total_ms)
            and latency != FAILED
        ]
        for lane in range(len(run.names))
        for bend in [knee(run, lane)]
    ]
    span, dots = (
        headroom(max((point[0] for lane in measured for point in lane), default=1)),
        dot_columns(width),
    )
    series = [
        Series(
            lane_letter(lane),
            styles.palette.lane(lane),
            [(round(served / span * (dots - 1)), latency) for served, latency, _ in points],
            "".join(mark for _, _, mark in points),
        )
        for lane, points in enumerate(measured)
    ]
    return plot(
        styles, series, width, height, axis_labels(span, width, lambda tick: f"{number_label(tick)}/s")
    )


LOAD_CHARTS: list[tuple[str, str, LoadChart]] = [
    ("throughput", "tok/s", _throughput),
    ("total time by requests served", "ms", _trade_off),
    ("mean first token", "ms", _first_token),
    ("open requests", "", _open),
]
