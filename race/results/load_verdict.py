"""What a load test shows: each step's rates, the knee, the verdict and its caveats."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ...common.text import counted, listed, rate
from ..metrics.definitions import METRICS
from ..metrics.sample import FAILED
from ..runs.load_run import LoadRun, Step, StepStats
from .caveats import UNFINISHED, dropped_setting_caveats, estimate_caveats, lag_caveats, token_cap_caveats
from .standings import sort_key
from .verdict import PRACTICAL_LEAD

_NOTABLE_SHORTFALL = 0.1
# Any request takes a moment to begin, which against an instant server is a large share.
_NOTABLE_WAIT_S = 0.01

Quote = Callable[[str], str]
"""Wraps text that is not ours, for a format in which it could act."""


@dataclass(frozen=True)
class LaneStep:
    """One lane in one step, with its rates."""

    step: Step
    lane: int
    stats: StepStats
    seconds: float
    """From the step's start to the lane's last reply."""

    def per_s(self, count: float) -> float | None:
        return count / self.seconds if self.seconds > 0 and self.stats.finished else None

    @property
    def utilization_percent(self) -> float | None:
        return (
            self.stats.utilization_sum / self.stats.utilization_count
            if self.stats.utilization_count
            else None
        )

    @property
    def median_total_ms(self) -> float | None:
        return self.stats.sample(METRICS["total_ms"]).percentile(50)

    @property
    def whole(self) -> bool:
        return self.step.ended is not None and not self.step.ended.cut_short


def outcomes(run: LoadRun, lane: int) -> list[LaneStep]:
    return [
        LaneStep(step, lane, step.lane_stats[lane], step.lane_stats[lane].last_at - step.began_at)
        for step in run.steps
    ]


def all_lane_steps(run: LoadRun) -> list[LaneStep]:
    return [outcome for lane in range(len(run.names)) for outcome in outcomes(run, lane)]


def knee(run: LoadRun, lane: int) -> Step | None:
    """The step with the most throughput for its latency (Kleinrock's power), if a later one has less."""

    def power(outcome: LaneStep) -> float:
        latency = outcome.median_total_ms
        return (outcome.per_s(outcome.stats.ok) or 0) / latency if latency else 0

    whole = [outcome for outcome in outcomes(run, lane) if outcome.whole]
    best = max(whole, key=power, default=None)
    return best.step if best and power(best) > power(whole[-1]) * PRACTICAL_LEAD else None


def completed(run: LoadRun) -> bool:
    """Whether every step ran, or the budget ended the test, with some answers and no failure."""
    found = all_lane_steps(run)
    within_budget = run.stopped is not None and not run.stopped.failed
    whole = within_budget or (len(run.steps) == len(run.shape.steps) and all(each.whole for each in found))
    clean = not (run.unfinished or run.lost or any(each.stats.failed for each in found))
    return whole and clean and any(each.stats.ok for each in found)


def _last_whole(run: LoadRun) -> Step | None:
    return next((step for step in reversed(run.steps) if step.ended and not step.ended.cut_short), None)


def winner(run: LoadRun) -> int | None:
    """At the last complete step, the lane whose median's interval is clear of every other's."""
    if (step := _last_whole(run)) is None:
        return None
    metric = METRICS[run.header.metric]
    samples = [stats.sample(metric) for stats in step.lane_stats]
    medians = [None if (median := sample.percentile(50)) == FAILED else median for sample in samples]
    leader = min(range(len(samples)), key=lambda lane: sort_key(metric, medians[lane]))
    ours = samples[leader]
    for sample, median in zip(samples, medians, strict=True):
        if sample is ours or median is None:
            continue
        if not (ours.interval and sample.interval) or ours.failures > sample.failures:
            return None
        lower, upper = sorted([ours.interval, sample.interval])
        if lower[1] * PRACTICAL_LEAD >= upper[0]:
            return None
    return None if medians[leader] is None else leader


def _lane_sentence(run: LoadRun, lane: int, quote: Quote) -> str:
    name, found = quote(run.names[lane]), [outcome for outcome in outcomes(run, lane) if outcome.stats.ok]
    if not found:
        return f"{name} answered no request."
    peak = max(found, key=lambda outcome: outcome.per_s(outcome.stats.ok) or 0)
    tokens = peak.per_s(peak.stats.output_tokens)
    # The last step may have had no more to give only because it was asked for no more.
    verb = "reached" if peak is found[-1] else "peaked at"
    words = f"{name} {verb} {rate(peak.per_s(peak.stats.ok) or 0)} req/s"
    words += f" and {'~' if peak.stats.estimated else ''}{rate(tokens)} tok/s" if tokens else ""
    if knee_step := knee(run, lane):
        or_less = "" if knee_step.index else " or less"
        return f"{words}; its knee is at {run.shape.label(knee_step.index)}{or_less}."
    return words + (", with no knee yet." if len(found) > 1 else ".")


def sentences(run: LoadRun, quote: Quote = str) -> list[str]:
    if not run.steps:
        return [quote(run.stopped.cause) if run.stopped else "No request was sent."]
    found = [_lane_sentence(run, lane, quote) for lane in range(len(run.names))]
    if len(found) > 1 and (step := _last_whole(run)):
        label, best = f"{METRICS[run.header.metric].label} at {run.shape.label(step.index)}", winner(run)
        lead = "Too close to call on" if best is None else f"{quote(run.names[best])} has the best"
        found.insert(0, f"{lead} {label}.")
    return found


def _shortfall_caveats(run: LoadRun) -> list[str]:
    """A caveat if this machine was slow to start requests, unless the latencies include that wait."""
    shares = [
        (each.stats.held_s / each.stats.open_s, each.step.index)
        for each in all_lane_steps(run)
        if each.stats.held_s > _NOTABLE_WAIT_S * each.stats.finished
        and each.stats.open_s > 0
        and not run.from_due(each.lane)
    ]
    share, step = max(shares, default=(0, 0))
    waiting = f"at {run.shape.label(step)}, {share:.0%} were waiting"
    caveat = f"This machine could not start requests fast enough: {waiting}."
    return [caveat] if share > _NOTABLE_SHORTFALL else []


def caveats(run: LoadRun, quote: Quote = str) -> list[str]:
    found = [UNFINISHED] if run.unfinished else []
    found += [quote(run.stopped.cause)] if run.stopped and run.steps else []
    found += [
        f"Worker {lost.worker + 1} was lost ({quote(lost.cause)}); the others' results are kept."
        for lost in run.lost
    ]
    if run.steps and run.steps[-1].ended and run.steps[-1].ended.cut_short:
        found.append(f"The step at {run.shape.label(len(run.steps) - 1)} was cut short.")
    for lane, name in enumerate(map(quote, run.names)):
        lane_stats = [step.lane_stats[lane] for step in run.steps]
        failures = {code: failure for stats in lane_stats for code, failure in stats.first_failures.items()}
        for code, failure in list(failures.items())[:3]:
            count = counted(sum(stats.errors[code] for stats in lane_stats), "failure")
            found.append(f"{name}, {count} ({quote(code)}): {quote(failure.full_message)}")
        if cached := sum(stats.cached for stats in lane_stats):
            found.append(f"{name} took part of the prompt from a cache in {counted(cached, 'request')}.")
        if (retried := sum(stats.retried for stats in lane_stats)) and not run.from_due(lane):
            found.append(
                f"{name} retried {counted(retried, 'request')}, and its latencies leave that wait out."
            )
        found += estimate_caveats([name] if any(stats.estimated for stats in lane_stats) else [])
        found += dropped_setting_caveats(name, (setting for stats in lane_stats for setting in stats.dropped))
    short = [
        run.shape.label(step.index)
        for step in run.steps
        if run.shape.by == "concurrency" and run.shape.steps[step.index] > (run.shape.requests or math.inf)
    ]
    found += [f"Too few requests to reach {listed(short)}: raise --requests."] if short else []
    return (
        found
        + token_cap_caveats(run.header)
        + _shortfall_caveats(run)
        + lag_caveats(step.ended.late_ms for step in run.steps if step.ended)
    )
