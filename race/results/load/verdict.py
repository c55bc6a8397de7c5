"""What a load test shows: each step's rates, the knee and the verdict."""

from collections.abc import Iterator

from ....common.text import listed, percent, rate
from ...metrics.definitions import METRICS, NOTABLY_LONGER, PASS_RATE
from ...metrics.metric import Metric
from ...metrics.sample import FAILED
from ...runs.capacity import capacity_of
from ...runs.load_run import LoadRun
from ...runs.load_step import LaneStep, Step, StepStats
from ..caveats import Quote
from ..eligibility import Faults, faults_of
from ..lead import PRACTICAL_LEAD
from ..lengths import lead_by_length, points_of, slowing, winner_at_every_length
from ..standings import sort_key
from .capacity import capacity_sentences, holds_most


def all_lane_steps(run: LoadRun) -> list[LaneStep]:
    return [each for lane in range(len(run.names)) for each in run.lane_steps(lane)]


def knee(run: LoadRun, lane: int, length: int | None = None) -> Step | None:
    """The step with the most throughput for its latency (Kleinrock's power), if a later one has less."""

    def power(outcome: LaneStep) -> float:
        latency = outcome.median_total_ms
        return (outcome.per_s(outcome.stats.ok) or 0) / latency if latency else 0

    steps = [each for each in run.lane_steps(lane) if each.counts and each.step.length == length]
    most = max(map(power, steps), default=0)
    best = next((each for each in steps if power(each) * PRACTICAL_LEAD >= most), None)
    return best.step if best and power(best) > power(steps[-1]) * PRACTICAL_LEAD else None


def completed(run: LoadRun) -> bool:
    """Whether every step ran, or the budget ended the test, with some answers and no failure.

    A search goes past a lane's capacity on purpose, so there only the steps that the lane held must be clean.
    """
    found = all_lane_steps(run)
    within_budget = run.stopped is not None and not run.stopped.failed
    whole = within_budget or (len(run.steps) >= run.planned_steps and all(each.whole for each in found))
    if run.shape.search_up_to:
        found = [
            each
            for each in found
            if each.level <= max(capacity_of(run, each.lane, each.step.length).level, 1)
        ]
    clean = not (run.unfinished or run.lost or run.save_error or any(each.stats.failed for each in found))
    return whole and clean and any(each.stats.ok for each in found)


def deciding_step(run: LoadRun, length: int | None) -> Step | None:
    """The heaviest step that counts, with every lane at one level."""
    steps = (step for step in run.steps if step.length == length and len(set(step.levels)) == 1)
    limited = {each.step.index for each in all_lane_steps(run) if not each.counts}
    return max((s for s in steps if s.index not in limited), key=lambda step: step.levels[0], default=None)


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


def _winner_at(run: LoadRun, length: int | None) -> int | None:
    """With limits, the lane that holds the most users. Otherwise, the clear leader at the heaviest step."""
    if run.limits:
        return holds_most(run, length)
    step = deciding_step(run, length)
    lane, clear = _leader(run, step, METRICS[run.header.metric]) if step else (None, False)
    return lane if clear else None


def winner(run: LoadRun) -> int | None:
    return winner_at_every_length({length or 0: _winner_at(run, length) for length in run.lengths})


def _comparison(run: LoadRun, step: Step, quote: Quote) -> str:
    metric, names, at = METRICS[run.header.metric], list(map(quote, run.names)), step.label()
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
        if faults.total and stats.ok:
            failed = f" ({stats.failed:,} failed)" if stats.failed else ""
            score = f"{percent(stats.sample(PASS_RATE).mean or 0)} {_right(stats)}{failed}"
            yield f"{quote(name)} cannot win, since it {faults.in_words(score)}."


def _lane_sentence(run: LoadRun, lane: int, quote: Quote) -> str:
    name, answered = quote(run.names[lane]), [each for each in run.lane_steps(lane) if each.stats.ok]
    if not answered:
        return f"{name} answered no request."
    if not (found := [each for each in answered if not each.limited]):
        return f"There is no result for {name}, since this machine was the limit."
    peak = max(found, key=lambda outcome: outcome.per_s(outcome.stats.ok) or 0)
    tokens = peak.per_s(peak.stats.output_tokens)
    # The last step may have had no more to give only because it was asked for no more.
    verb = "reached" if peak is found[-1] else "peaked at"
    words = f"{name} {verb} {rate(peak.per_s(peak.stats.ok) or 0)} req/s"
    words += f" and {'~' if peak.stats.estimated else ''}{rate(tokens)} tok/s" if tokens else ""
    if (share := peak.stats.sample(PASS_RATE).mean) is not None:
        words += f", with {percent(share)} {_right(peak.stats)}"
    if knee_step := knee(run, lane):
        # The steps only sample the curve, so its true knee is anywhere between this one's neighbours.
        level, levels = knee_step.levels[lane], [each.level for each in run.lane_steps(lane) if each.counts]
        below = max((each for each in levels if each < level), default=None)
        above = min((each for each in levels if each > level), default=level)
        span = f"between {below:g} and {above:g}" if below else f"below {above:g}"
        return f"{words}; its knee is near {knee_step.label(lane)} ({span})."
    return words + (", with no knee yet." if len(found) > 1 else ".")


def sentences(run: LoadRun, quote: Quote = str) -> list[str]:
    if not run.steps:
        return [quote(run.stopped.cause) if run.stopped else "No request was sent."]
    names = list(map(quote, run.names))
    # The first sentence is the headline, so it is about the longest prompts, which a lane holds fewest of.
    found = [each for length in reversed(run.lengths) for each in capacity_sentences(run, length, names)]
    if run.header.workload.lengths:
        winners = {step.length or 0: _winner_at(run, step.length) for step in run.steps}
        what = "users held" if run.limits else METRICS[run.header.metric].label
        found += [lead_by_length(winners, what, names)] * (len(names) > 1)
        return found + slowing(names, points_of(run)) + _limited_sentences(run)
    if len(names) > 1 and not run.limits and (step := deciding_step(run, None)):
        found += [_comparison(run, step, quote), *_barred(run, step, quote)]
    return found + [_lane_sentence(run, lane, quote) for lane in range(len(names))] + _limited_sentences(run)


def _limited_sentences(run: LoadRun) -> list[str]:
    limited = list({each.step.index: each for each in all_lane_steps(run) if each.limited}.values())
    if not limited:
        return []
    reached = rate(max(each.started_per_s or 0 for each in limited))
    return [
        f"At {listed([each.label for each in limited])} the test was limited by this machine, which started "
        f"at most {reached} req/s{' in a lane' * (len(run.names) > 1)}. No knee, capacity or winner is drawn "
        "from that. To send more, use --ray."
    ]
