"""What a load test shows: each step's rates, the knee and the verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...common.text import percent, rate
from ..metrics.definitions import METRICS, NOTABLY_LONGER, PASS_RATE
from ..metrics.metric import Metric
from ..metrics.sample import FAILED
from ..runs.load_run import LoadRun, Step, StepStats
from .caveats import Quote
from .eligibility import Faults, faults_of
from .lead import PRACTICAL_LEAD
from .standings import sort_key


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


def faults_at(run: LoadRun, step: Step) -> list[Faults]:
    return faults_of([stats.sample for stats in step.lane_stats], run.header.workload.require)


def _leader(run: LoadRun, step: Step, metric: Metric) -> tuple[int | None, bool]:
    """The qualifying lane with the best median, and whether its interval is clear of every other's."""
    fit = (lane for lane, faults in enumerate(faults_at(run, step)) if not faults.total)
    samples = {lane: step.lane_stats[lane].sample(metric) for lane in fit}
    lane = min(samples, key=lambda lane: sort_key(metric, samples[lane].median), default=None)
    if lane is None or (ours := samples[lane]).median is None:
        return None, False
    for sample in samples.values():
        if sample is ours or sample.percentile(50) == FAILED:
            continue
        if not (ours.interval and sample.interval) or ours.failures > sample.failures:
            return lane, False
        lower, upper = sorted([ours.interval, sample.interval])
        if lower[1] * PRACTICAL_LEAD >= upper[0]:
            return lane, False
    return lane, True


def winner(run: LoadRun) -> int | None:
    """The clear leader at the last complete step."""
    step = _last_whole(run)
    lane, clear = _leader(run, step, METRICS[run.header.metric]) if step else (None, False)
    return lane if clear else None


def _comparison(run: LoadRun, step: Step, quote: Quote) -> str:
    metric, names, at = METRICS[run.header.metric], list(map(quote, run.names)), run.shape.label(step.index)
    lane, clear = _leader(run, step, metric)
    faults = faults_at(run, step)
    if lane is None:
        if not any(stats.ok for stats in step.lane_stats):
            return f"No winner: no lane answered a request at {at}."
        if all(each.total for each in faults):
            return f"No lane qualifies at {at}."
        return f"No winner: no lane has a median for {metric.label} at {at}."
    if not clear:
        return f"Too close to call on {metric.label} at {at}."
    fit = {each: stats for each, stats in enumerate(step.lane_stats) if not faults[each].total}
    if len(fit) == 1:
        return f"{names[lane]} is the only lane that qualifies at {at}."
    at += " among the lanes that qualify" if len(fit) < len(faults) else ""
    lengths = {each: stats.characters / stats.ok for each, stats in fit.items() if stats.ok}
    longest = max(lengths, key=lengths.__getitem__)
    if metric.field != "total_ms" or lengths[longest] <= lengths[lane] * NOTABLY_LONGER:
        return f"{names[lane]} has the best {metric.label} at {at}."
    quickest, clear = _leader(run, step, METRICS["same_length_ms"])
    at_same_length = (
        f"{names[quickest]} is quickest" if clear and quickest is not None else "no lane is clearly quickest"
    )
    return (
        f"{names[lane]} finishes first at {at}, but writes less: {lengths[lane]:,.0f} characters against "
        f"{lengths[longest]:,.0f} for {names[longest]}. At the same length, {at_same_length}."
    )


def _right(stats: StepStats) -> str:
    return "right" if stats.expected else "valid"


def _barred(run: LoadRun, step: Step, quote: Quote) -> Iterator[str]:
    for name, stats, faults in zip(run.names, step.lane_stats, faults_at(run, step), strict=True):
        causes = [f"misses a limit ({limit.in_words})" for limit in faults.missed[:2]]
        if faults.too_often_wrong:
            failed = f" ({stats.failed:,} failed)" if stats.failed else ""
            causes.insert(0, f"has {percent(stats.sample(PASS_RATE).mean or 0)} {_right(stats)}{failed}")
        if causes and stats.ok:
            yield f"{quote(name)} cannot win, since it {' and '.join(causes)}."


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
    if (share := peak.stats.sample(PASS_RATE).mean) is not None:
        words += f", with {percent(share)} {_right(peak.stats)}"
    if knee_step := knee(run, lane):
        or_less = "" if knee_step.index else " or less"
        return f"{words}; its knee is at {run.shape.label(knee_step.index)}{or_less}."
    return words + (", with no knee yet." if len(found) > 1 else ".")


def sentences(run: LoadRun, quote: Quote = str) -> list[str]:
    if not run.steps:
        return [quote(run.stopped.cause) if run.stopped else "No request was sent."]
    found = [_lane_sentence(run, lane, quote) for lane in range(len(run.names))]
    if len(found) > 1 and (step := _last_whole(run)):
        return [_comparison(run, step, quote), *_barred(run, step, quote), *found]
    return found
