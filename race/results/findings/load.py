"""A load test's decisions in words: how much each lane holds, who leads, and where each has its knee."""

from collections.abc import Iterator, Sequence

from ....common.text import counted, listed, percent, rate
from ...figures.capacity import Capacity, Judged, knee_of
from ...figures.cell import Cell
from ...figures.definitions import PASS_RATE, SHARE_WITHIN_LIMITS, THROUGHPUT, TOKEN_THROUGHPUT
from ...figures.figure import summing_up
from ...figures.requirements import Requirement
from ...metrics.statistics import Share
from ...plan.workload import length_label
from ...runs.load_run import LoadRun
from ..decision import Decision, Outcome
from ..gaps import Entrant
from .close_calls import trade_off, undecided
from .finding import Finding, Name, Quoted, series
from .lengths import lead_by_length, slowing
from .margins import right_or_valid
from .race import Choice, faults_in_words


def amount_held(*capacities: Capacity, briefly: bool = False) -> str:
    """Such as "16 users", or "12 to 16 users" where a step was too near the line to call."""
    least, most = min(each.least for each in capacities), max(each.most for each in capacities)
    by_rate = capacities[0].steps[0].cell.flow.step.shape.by == "rate"
    top = f"{most:g} req/s" if by_rate else counted(int(most), "user")
    is_bounded = all(each.missed for each in capacities)
    if least == most:
        return top if is_bounded else f"{'≥' if briefly else 'at least'} {top}"
    if not least:
        return f"up to {top}"
    return f"{least:g} to {top}" + ("" if is_bounded or briefly else " or more")


def _measured(step: Judged, limits: Sequence[Requirement]) -> str:
    """How far a step was from its limits: by the tail that they guard, or with few requests by the median."""
    cell, failed = step.cell, Share(step.cell.tally.failures, step.cell.tally.finished)
    found = [f"{failed} requests failed"] if failed.count > step.excused.count else []
    for metric in dict.fromkeys(each.figure.metric for each in limits if each.figure.metric):
        figures = summing_up(metric, "p95"), summing_up(metric)
        if figure := next((each for each in figures if each.number(cell) is not None), None):
            found.append(f"its {'' if figure.is_tail else 'median '}{figure.label} was {figure.stated(cell)}")
    return f" There, {listed(found, len(found))}." if found else ""


def _holds(capacity: Capacity, limits: str, goodput: Sequence[Requirement]) -> tuple[str, str]:
    """What follows the lane's name, and the grounds for it."""
    held, missed = capacity.held, capacity.missed
    if missed:
        # Never rounded up to the share that it missed.
        met = percent(min(1 - missed.misses.rate, SHARE_WITHIN_LIMITS - 0.01))
        beyond = f"at {missed.cell.flow.step.shape.in_words(missed.level)}, {met} of requests met "
        beyond += f"{'them' if len(goodput) > 1 else 'it'}, and {SHARE_WITHIN_LIMITS:.0%} must"
    else:
        beyond = "this machine could not send more" if capacity.above else "no more was tried"
    if not (held or missed):
        return "has no step that shows how much it holds", f"{limits}."
    rate_held = f", at {THROUGHPUT.stated(held)}" if held and held.flow.step.shape.by != "rate" else ""
    grounds = f"{limits}{rate_held}{';' if held else ':'} {beyond}."
    if missed and not held:
        grounds += _measured(missed, goodput)
    if capacity.least < capacity.most:
        grounds += " It came too near the line to say exactly."
    if capacity.failures.count:
        grounds += f" That leaves out {capacity.failures} requests that failed, no more often under load."
    if not capacity.most:
        return "holds no load", grounds
    return f"{'holds' if capacity.least else 'may hold'} {amount_held(capacity)}", grounds


def _with_no_winner(decision: Decision, limits: str) -> Finding:
    level = {cell.lane: decision.capacities[cell.lane] for cell in decision.level}
    amounts = {Name(lane): amount_held(capacity) for lane, capacity in level.items()}
    if decision.outcome == "none":
        return Finding("verdict", "No lane qualifies" if decision.out else f"No lane holds any step {limits}")
    if decision.outcome == "trade-off":
        return trade_off(decision, f" holds {next(iter(amounts.values()))}")
    names = series(list(amounts), len(amounts))
    if len({each.level for each in level.values()}) > 1 or not all(each.least for each in level.values()):
        each = series([(f"{amount} for ", name) for name, amount in amounts.items()], len(amounts))
        claim = "It is not clear which of ", names, f" holds {'more' if len(amounts) == 2 else 'most'}"
        return undecided(decision, claim, ": ", (each, f", {limits}"))
    hold = f" {'both' if len(amounts) == 2 else 'all'} hold {amount_held(*level.values())}"
    found = undecided(decision, (names, hold), " ", limits)
    if any(each.missed for each in level.values()):
        return found._replace(advice="To choose, add a --require, such as one on cost.")
    return found._replace(advice="To part them, try a heavier load, or add a --require.")


def _capacities(run: LoadRun, decision: Decision) -> Iterator[Finding]:
    """The lane that holds most comes first, after a sentence on them all if it is no winner."""
    length, limits = decision.at.length, "within your limits" if len(run.limits) > 1 else "within your limit"
    spelt_out = f" ({listed([limit.for_one_request for limit in run.limits])})"
    opening = f"With {length_label(length)}-token prompts, " if length else ""
    if decision.winner is None and len(run.names) > 1:
        found, spelt_out = _with_no_winner(decision, limits + spelt_out), ""
        yield found._replace(claim=(found.claim, f" at {length_label(length)} tokens")) if length else found
    out = {each.lane: each for each in decision.out}
    for lane in decision.lanes:
        capacity = decision.capacities[lane]
        (claim, grounds), spelt_out = _holds(capacity, limits + spelt_out, run.limits), ""
        if lane in out:
            score = f"{percent(1 - Entrant(capacity.cells_held).share('wrong').rate)} right"
            grounds += f" It cannot win, since it {faults_in_words(out[lane].faults, score)}."
        yield Finding("verdict", (opening, Name(lane), f" {claim}"), " ", grounds)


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
    words += f", with {percent(PASS_RATE.of(peak) or 0)} {right_or_valid(peak)}" if peak.tally.checked else ""
    if knee := knee_of(curve):
        # The steps only sample the curve, so its true knee is anywhere between this one's neighbours.
        level, levels = knee.at.level or 0, [cell.at.level or 0 for cell in curve if cell.is_sound]
        below = max((each for each in levels if each < level), default=None)
        above = min((each for each in levels if each > level), default=level)
        if below:
            where = f"its knee is near {knee.label} (between {below:g} and {above:g})."
        else:
            where = f"latency already grows faster than throughput from the lightest step, {knee.label}."
        return Finding("detail", (name, words), "; ", where)
    if len(found) > 1 and peak is found[-1]:
        return Finding("detail", (name, words), ", ", "with no knee yet.")
    return Finding("detail", (name, words))


def _limited(run: LoadRun) -> Iterator[Finding]:
    if limited := list({cell.flow.step: cell for cell in run.cells if cell.limited}.values()):
        reached = f"{rate(max(cell.flow.started_per_s or 0 for cell in limited))} req/s"
        claim = f"At {listed([cell.label for cell in limited])} the test was limited by this machine"
        grounds = f"which started at most {reached}{' in a lane' if len(run.names) > 1 else ''}."
        advice = "No knee, capacity or winner is drawn from that. To send more, use --ray."
        yield Finding("doubt", claim, ", ", grounds, advice)


def load_findings(run: LoadRun, decisions: Sequence[Decision], outcome: Outcome) -> Iterator[Finding]:
    lanes = range(len(run.names))
    if not decisions:
        cause = run.stopped and Quoted(run.stopped.cause)
        yield Finding("verdict", cause, "") if cause else Finding("verdict", "No request was sent")
        return
    # The first sentence is the headline, so it is about the longest prompts, which a lane holds fewest of.
    for decision in reversed(decisions) if run.limits else ():
        yield from _capacities(run, decision)
    if run.header.workload.lengths:
        if len(lanes) > 1:
            # The scoreboard has the lightest step, where the lanes may stand in another order.
            where = " under the heaviest load" if len(run.shape.steps) > 1 else ""
            yield lead_by_length(decisions, outcome, "users held" if run.limits else run.metric.label + where)
        yield from (slowing(lane, run.by_length(lane)) for lane in lanes)
    else:
        if len(lanes) > 1 and not run.limits and decisions[0].standings:
            yield from Choice(decisions[0], run.requirements).findings()
        yield from (_peak(lane, run.cells_of(lane)) for lane in lanes)
    yield from _limited(run)
