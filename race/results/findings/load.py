"""A load test's decisions in words: how much each lane holds, who leads, and where each has its knee."""

from collections.abc import Iterator, Sequence

from ....common.text import counted, listed, percent, rate
from ...figures.capacity import Capacity, knee_of
from ...figures.cell import Cell
from ...figures.definitions import PASS_RATE, SHARE_WITHIN_LIMITS, THROUGHPUT, TOKEN_THROUGHPUT, WITHIN_LIMITS
from ...plan.workload import length_label
from ...runs.load_run import LoadRun
from ..decision import Decision
from .finding import Finding, Name, Quoted
from .lengths import lead_by_length, slowing
from .race import faults_in_words


def _score(cell: Cell) -> str:
    return f"{percent(PASS_RATE.of(cell) or 0)} {'right' if cell.tally.expected else 'valid'}"


def _holds(capacity: Capacity, limits: str, several: bool) -> tuple[str, str]:
    """What follows the lane's name, and the grounds for it."""
    held, missed = capacity.held, capacity.missed
    if missed:
        # Never rounded up to the share that it missed.
        met = percent(min(WITHIN_LIMITS.of(missed) or 0, SHARE_WITHIN_LIMITS - 0.01))
        beyond = f"at {missed.flow.step.shape.in_words(missed.at.level or 0)}, {met} of requests met "
        beyond += f"{'them' if several else 'it'}, and {SHARE_WITHIN_LIMITS:.0%} must"
    else:
        beyond = "this machine could not send more" if capacity.above else "no more was tried"
    if not held:
        return (
            ("holds no load", f"{limits}: {beyond}")
            if missed
            else ("has no step that shows how much it holds", limits)
        )
    holds = "holds" if missed else "holds at least"
    if held.flow.step.shape.by == "rate":
        return f"{holds} {capacity.level:g} req/s", f"{limits}; {beyond}"
    return (
        f"{holds} {counted(int(capacity.level), 'user')}",
        f"{limits}, at {THROUGHPUT.stated(held)}; {beyond}",
    )


def _capacities(run: LoadRun, decision: Decision) -> Iterator[Finding]:
    """The lane that holds most comes first."""
    several, length = len(run.limits) > 1, decision.at.length
    limits = "within your limits" if several else "within your limit"
    spelt_out = f" ({listed([limit.for_one_request for limit in run.limits])})"
    opening = f"With {length_label(length)}-token prompts, " if length else ""
    out = {each.lane: each for each in decision.out}
    for lane in decision.lanes:
        claim, grounds = _holds(decision.capacities[lane], limits + spelt_out, several)
        grounds, spelt_out = f"{grounds}.", ""
        if lane in out:
            score = f"{percent(PASS_RATE.of(out[lane].cell) or 0)} right"
            grounds += f" It cannot win, since it {faults_in_words(out[lane].faults, score)}."
        yield Finding("verdict", (opening, Name(lane), f" {claim}"), " ", grounds)


def _leader(decision: Decision) -> Finding:
    leader, label = decision.standings[0].cell, decision.metric.label
    name, at = Name(leader.lane), leader.label
    if not any(each.cell.tally.answered for each in decision.standings):
        return Finding("verdict", "No winner", ": ", f"no lane answered a request at {at}.")
    if not decision.fit:
        return Finding("verdict", f"No lane qualifies at {at}")
    if not decision.placed:
        return Finding("verdict", "No winner", ": ", f"no lane has a median for {label} at {at}.")
    if decision.winner is None:
        return Finding("verdict", f"Too close to call on {label} at {at}")
    if decision.outcome == "only":
        return Finding("verdict", (name, f" is the only lane that qualifies at {at}"))
    at += " among the lanes that qualify" if decision.out else ""
    if not decision.brevity:
        return Finding("verdict", (name, f" has the best {label} at {at}"))
    longer, same = decision.brevity
    less = f"but writes less: {leader.answer_length:,.0f} characters against {longer.answer_length:,.0f} for "
    quickest = (Name(same.leader.lane), " is quickest") if same.clear else "no lane is clearly quickest"
    grounds = (less, Name(longer.lane), ". At the same length, ", quickest, ".")
    return Finding("verdict", (name, f" finishes first at {at}"), ", ", grounds)


def _out(decision: Decision) -> Iterator[Finding]:
    for cell, _, faults in sorted(decision.out, key=lambda each: each.lane):
        if cell.tally.answered:
            failed = f" ({cell.tally.failures:,} failed)" if cell.tally.failures else ""
            grounds = f"since it {faults_in_words(faults, _score(cell) + failed)}."
            yield Finding("verdict", (Name(cell.lane), " cannot win"), ", ", grounds)


def _peak(lane: int, curve: Sequence[Cell]) -> Finding:
    name, answered = Name(lane), [cell for cell in curve if cell.tally.answered]
    if not answered:
        return Finding("detail", (name, " answered no request"))
    if not (found := [cell for cell in answered if not cell.limited]):
        return Finding("detail", ("There is no result for ", name), ", ", "since this machine was the limit.")
    peak = max(found, key=lambda cell: THROUGHPUT.of(cell) or 0)
    # The last step may have had no more to give only because it was asked for no more.
    words = f" {'reached' if peak is found[-1] else 'peaked at'} {rate(THROUGHPUT.of(peak) or 0)} req/s"
    words += f" and {TOKEN_THROUGHPUT.stated(peak)}" if TOKEN_THROUGHPUT.of(peak) else ""
    words += f", with {_score(peak)}" if peak.tally.checked else ""
    if knee := knee_of(curve):
        # The steps only sample the curve, so its true knee is anywhere between this one's neighbours.
        level, levels = knee.at.level or 0, [cell.at.level or 0 for cell in curve if cell.is_sound]
        below = max((each for each in levels if each < level), default=None)
        above = min((each for each in levels if each > level), default=level)
        span = f"between {below:g} and {above:g}" if below else f"below {above:g}"
        return Finding("detail", (name, words), "; ", f"its knee is near {knee.label} ({span}).")
    return Finding("detail", (name, words), *((", ", "with no knee yet.") if len(found) > 1 else (".", "")))


def _limited(run: LoadRun) -> Iterator[Finding]:
    if limited := list({cell.flow.step: cell for cell in run.cells if cell.limited}.values()):
        reached = f"{rate(max(cell.flow.started_per_s or 0 for cell in limited))} req/s"
        yield Finding(
            "doubt",
            f"At {listed([cell.label for cell in limited])} the test was limited by this machine",
            ", ",
            f"which started at most {reached}{' in a lane' if len(run.names) > 1 else ''}.",
            "No knee, capacity or winner is drawn from that. To send more, use --ray.",
        )


def load_findings(run: LoadRun, decisions: Sequence[Decision]) -> Iterator[Finding]:
    lanes = range(len(run.names))
    if not decisions:
        yield (
            Finding("verdict", Quoted(run.stopped.cause), "")
            if run.stopped
            else Finding("verdict", "No request was sent")
        )
        return
    # The first sentence is the headline, so it is about the longest prompts, which a lane holds fewest of.
    for decision in reversed(decisions) if run.limits else ():
        yield from _capacities(run, decision)
    if run.header.workload.lengths:
        if len(lanes) > 1:
            yield lead_by_length(decisions, "users held" if run.limits else run.metric.label)
        yield from (slowing(lane, run.by_length(lane)) for lane in lanes)
    else:
        if len(lanes) > 1 and not run.limits and decisions[0].standings:
            yield from (_leader(decisions[0]), *_out(decisions[0]))
        yield from (_peak(lane, run.cells_of(lane)) for lane in lanes)
    yield from _limited(run)
