"""A load test's figures as rows of text, for the terminal, the dashboard and exports alike."""

from typing import NamedTuple

from ...common.text import DASH, amount, figure, rate
from ..runs.load_run import LoadRun
from .load_verdict import LaneStep, all_outcomes, knee

KNEE = "◆"
_ALWAYS = ("load", "done", "req/s", "tok/s", "first p50", "total p50", "failed")


class Table(NamedTuple):
    headings: list[str]
    outcomes: list[LaneStep]
    rows: list[list[str]]


def _row(run: LoadRun, outcome: LaneStep, at_knee: bool) -> dict[str, str]:
    """In order of importance, since a narrow screen leaves off the last."""
    stats, about = outcome.stats, "~" * bool(outcome.stats.estimated)

    def per(count: float, seconds: int = 1, mark: str = "") -> str:
        value = outcome.per_s(count)
        return DASH if value is None else mark + (rate if seconds == 1 else amount)(value * seconds)

    def latency(name: str, percent: int) -> str:
        return stats.sample(name).shown(stats.sample(name).percentile(percent))

    any_throttled = any(each.throttled for step in run.steps for each in step.lane_stats)
    utilization = outcome.utilization_percent
    return {
        "load": f"{KNEE} " * at_knee + run.shape.label(outcome.step.index),
        "done": f"{stats.finished:,}",
        "req/s": per(stats.ok),
        "tok/s": per(stats.output_tokens, mark=about),
        "first p50": latency("ttft_ms", 50),
        "total p50": latency("total_ms", 50),
        "failed": f"{stats.failed:,}",
        "good/s": per(stats.good) if run.limits else DASH,
        "throttled": f"{stats.throttled:,}" if any_throttled else DASH,
        "first p95": latency("ttft_ms", 95),
        "total p95": latency("total_ms", 95),
        "first p99": latency("ttft_ms", 99),
        "total p99": latency("total_ms", 99),
        "utilization": DASH if utilization is None else f"{utilization:.0f}%",
        "cost": figure(stats.cost_usd, "usd"),
        "req/min": per(stats.ok, 60),
        "tok/min": per(stats.output_tokens, 60, about),
    }


def table_of(run: LoadRun) -> Table:
    found = all_outcomes(run)
    knees = [knee(run, lane) for lane in range(len(run.names))]
    rows = [_row(run, o, at_knee=(bend := knees[o.lane]) is not None and bend.step is o.step) for o in found]
    headings = [
        name
        for name in (rows[0] if rows else _ALWAYS)
        if name in _ALWAYS or any(row[name] != DASH for row in rows)
    ]
    return Table(headings, found, [[row[name] for name in headings] for row in rows])
