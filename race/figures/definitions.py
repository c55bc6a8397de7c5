"""Every figure that a cell can have, and the parser of their names for limits, gates and trends."""

import math
import statistics
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from ...common.errors import InputError, did_you_mean
from ...common.text import listed, percent
from ..metrics import definitions as metrics
from ..metrics.metric import Metric, Priority
from ..metrics.statistics import Share
from .cell import Cell
from .figure import Figure, summing_up
from .sample import PERCENTS
from .traffic import LaneTraffic

SHARE_WITHIN_LIMITS = 0.95
"""A lane holds a step if this share of its requests meet every limit."""


def _share(key: str, label: str, count: Callable[[Cell], int | None], **rest: Any) -> Figure:
    """A share of the requests that finished. `count` is None where there is no such thing."""

    def share(cell: Cell) -> Share:
        return Share() if (found := count(cell)) is None else Share(found, cell.tally.finished)

    return Figure(key, label, "share", lambda c: s.rate if (s := share(c)).of else None, share=share, **rest)


def _of_step(
    key: str, label: str, unit: str, of: Callable[[LaneTraffic], float | None], **rest: Any
) -> Figure:
    """A figure that only a step of a load test has."""
    usual = {"in_json": ("steps",), "compared": False, "digits": 3, "needs": "a load test"}
    return Figure(key, label, unit, lambda cell: cell.traffic and of(cell.traffic), **usual | rest)


def _per_minute(traffic: LaneTraffic, count: int) -> float | None:
    return (rate := traffic.per_s(count)) and rate * 60


def _good(cell: Cell) -> int | None:
    return cell.traffic.good if cell.traffic and cell.traffic.has_goodput() else None


def _with_limits(count: Callable[[LaneTraffic], int]) -> Callable[[Cell], int | None]:
    return lambda cell: count(cell.traffic) if cell.traffic and cell.traffic.step.shape.goodput else None


def _rounded_down(cell: Cell) -> str:
    """A step that just missed the share that it must reach never seems to reach it."""
    share = (_good(cell) or 0) / cell.tally.finished
    return percent(share and max(math.floor(round(share * 100, 6)), 1) / 100)


def _tokens_are_estimated(cell: Cell) -> bool:
    return cell.tally.counts_estimated > 0


def _cost_per_right(cell: Cell) -> float | None:
    return cell.tally.cost_usd and cell.tally.cost_usd / cell.tally.passed if cell.tally.passed else None


def _median_input(cell: Cell) -> int | None:
    return round(statistics.median(counts)) if (counts := cell.tally.input_counts) else None


_UNLISTED: dict[str, Any] = {"priority": Priority.NONE, "in_json": (), "compared": False}
_OF_GOODPUT: dict[str, Any] = {"needs": "--goodput, or checks"}
_JSON_ONLY: dict[str, Any] = {"priority": Priority.NONE}

# fmt: off
PASS_RATE = replace(
    summing_up(metrics.PASS_RATE), digits=None,
    share=lambda cell: Share(cell.tally.passed, cell.tally.checked),
    interval=lambda cell: cell.pass_interval() if len(cell.traces) > 1 else None,
    text=lambda cell: f"{cell.tally.passed:,}/{cell.tally.checked:,}" if cell.traces else None)
COST_PER_1K = summing_up(metrics.COST_PER_1K)
COST_PER_RIGHT = Figure("cost_per_right_usd", "cost of a right answer", "usd", _cost_per_right,
                        better="lower", headings=("per right", "per right"), priority=Priority.MEDIUM,
                        compared=False, per=" for each right answer")
THROUGHPUT = _of_step("requests_per_s", "throughput", "req/s", lambda t: t.per_s(t.tally.answered),
                      headings=("req/s", "req/s"), priority=Priority.HIGH, compared=True)
TOKEN_THROUGHPUT = _of_step("output_tokens_per_s", "token throughput", "tok/s",
                            lambda t: t.per_s(t.tally.output_tokens), headings=("tok/s", "tok/s"),
                            priority=Priority.HIGH, compared=True, is_estimated=_tokens_are_estimated)
RATES = (THROUGHPUT, TOKEN_THROUGHPUT)
"""Those of a step's figures whose change can be told from noise, though they are no share or metric."""
FAILURE_RATE = _share("failure_rate", "failure rate", lambda cell: cell.tally.failures, better="lower",
                      priority=Priority.NONE, in_json=("lanes",), digits=None, compared=False)
WITHIN_LIMITS = _share("within_limits_share", "requests within limits",
                       _with_limits(lambda t: t.within_limits), needs="--goodput", **_UNLISTED)
CAPACITY = Figure("capacity", "capacity", "count", lambda cell: None, **_UNLISTED)
"""No one cell has it: `capacity.py` finds it among a lane's steps."""

# Comparisons and tables list the figures in this order.
FIGURES = {figure.key: figure for figure in (
    PASS_RATE,
    THROUGHPUT,
    TOKEN_THROUGHPUT,
    _share("good_rate", "good requests", _with_limits(lambda t: t.good), priority=Priority.NONE, in_json=(),
           needs="--goodput"),
    *map(summing_up, metrics.METRICS.values()),
    COST_PER_1K,
    COST_PER_RIGHT,
    FAILURE_RATE,
    Figure("input_tokens", "input tokens", "tok", _median_input, better="neither", **_UNLISTED),
    WITHIN_LIMITS,
    CAPACITY,
    _share("good_share", "good", _good, priority=Priority.HIGH, in_json=("steps",), digits=None,
           compared=False, text=_rounded_down, **_OF_GOODPUT),
    _of_step("finished", "done", "count", lambda t: t.tally.finished, in_json=()),
    _of_step("ok", "answered", "count", lambda t: t.tally.answered, **_JSON_ONLY),
    _of_step("failed", "failed", "count", lambda t: t.tally.failures, better="lower"),
    _of_step("cancelled", "cancelled", "count", lambda t: t.tally.cancelled, better="lower", **_JSON_ONLY),
    _of_step("wrong", "wrong", "count", lambda t: t.tally.flaws["wrong"], better="lower"),
    _of_step("throttled", "throttled", "count", lambda t: t.throttled, better="lower",
             priority=Priority.MEDIUM),
    _of_step("cut_off", "cut off", "count", lambda t: t.tally.capped, better="lower",
             priority=Priority.MEDIUM),
    _of_step("retried", "retried", "count", lambda t: t.tally.retried, better="lower", **_JSON_ONLY),
    _of_step("most_open", "most open", "count", lambda t: t.most_open, **_JSON_ONLY),
    _of_step("started_per_s", "started", "req/s", lambda t: t.started_per_s, **_JSON_ONLY),
    _of_step("good_requests_per_s", "goodput", "req/s",
             lambda t: t.per_s(t.good) if t.has_goodput() else None, headings=("good/s", "good/s"),
             **_OF_GOODPUT),
    _of_step("good_tokens_per_s", "token goodput", "tok/s",
             lambda t: t.per_s(t.good_tokens) if t.has_goodput() else None, **_JSON_ONLY, **_OF_GOODPUT),
    _of_step("utilization_percent", "utilization", "%", lambda t: t.utilization_percent, better="lower",
             digits=None, priority=Priority.MEDIUM),
    _of_step("step_cost_usd", "step's cost", "usd", lambda t: t.tally.cost_usd, better="lower", in_json=(),
             priority=Priority.MEDIUM),
    _of_step("requests_per_min", "req/min", "/min", lambda t: _per_minute(t, t.tally.answered)),
    _of_step("output_tokens_per_min", "output tok/min", "/min",
             lambda t: _per_minute(t, t.tally.output_tokens), is_estimated=_tokens_are_estimated),
    _of_step("input_tokens_per_min", "input tok/min", "/min",
             lambda t: _per_minute(t, t.tally.input_tokens) if t.tally.input_tokens else None, **_JSON_ONLY),
)}
# fmt: on
CURVES = tuple(FIGURES[key] for key in ("ttft_ms", "prefill_tokens_per_s", "tokens_per_s"))
"""What a sweep follows as the prompt grows."""


def figure_for(metric: Metric) -> Figure:
    """What stands for a metric wherever lanes are shown. One request's cost is often too small to show."""
    return COST_PER_1K if metric.unit == "usd" else FIGURES[metric.field]


def _no_such_metric(name: str, known: Collection[str]) -> InputError:
    hint = did_you_mean(name, known)
    return InputError(f"There is no metric {name!r}.{hint} The metrics: {', '.join(known)}.")


def metric_named(field: str) -> Metric:
    """One that can decide a race."""
    if metric := metrics.METRICS.get(field.lower()):
        return metric
    if not (figure := FIGURES.get(field.lower())) or figure is CAPACITY:
        raise _no_such_metric(field, metrics.METRICS)
    cheapest = " Use cost_usd to rank by cost."
    instead = {PASS_RATE: " It already decides who may win.", COST_PER_1K: cheapest, COST_PER_RIGHT: cheapest}
    raise InputError(
        f"{field} is one figure for a lane, so only --require takes it.{instead.get(figure, '')}"
    )


def parse_figure(text: str) -> Figure:
    """Reads a name such as `pass_rate`, `ttft_ms` or `ttft_ms.p95`."""
    key, dot, statistic = text.lower().partition(".")
    if not (figure := FIGURES.get(key)):
        raise _no_such_metric(key, FIGURES)
    if not dot:
        return figure
    if not figure.metric or figure.metric.pooled:
        raise InputError(f"{text!r}: {key} is one figure for a lane, so it takes no statistic or percentile.")
    if statistic not in (known := [*PERCENTS, "mean"]):
        raise InputError(f"{text!r}: the statistics are {listed(known, len(known))}.")
    return figure if PERCENTS.get(statistic) == 50 else summing_up(figure.metric, statistic)
