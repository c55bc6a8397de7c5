"""How many users each lane holds within the limits of a good request, in words and as data."""

from collections.abc import Iterator
from typing import Any

from ....common.text import counted, listed, percent, rate
from ...metrics.definitions import PASS_RATE
from ...plan.workload import length_label
from ...runs.capacity import SHARE_WITHIN_LIMITS, Capacity, capacity_of
from ...runs.load_run import LoadRun
from ..eligibility import Faults, faults_of


def _capacities(run: LoadRun, length: int | None) -> list[Capacity]:
    return [capacity_of(run, lane, length) for lane in range(len(run.names))]


def faults_where_held(run: LoadRun, capacities: list[Capacity]) -> dict[int, Faults]:
    """Of the lanes that hold a step, each judged at the highest that it holds."""
    held = [each.held for each in capacities if each.held]
    faults = faults_of([each.stats.sample for each in held], run.header.workload.require)
    return {each.lane: fault for each, fault in zip(held, faults, strict=True)}


def holds_most(run: LoadRun, length: int | None) -> int | None:
    """The lane that holds a level at which every other that qualifies was seen to fall short."""
    capacities = _capacities(run, length)
    faults = faults_where_held(run, capacities)
    fit = [lane for lane, fault in faults.items() if not fault.total]
    if (best := max(fit, key=lambda lane: capacities[lane].level, default=None)) is None:
        return None
    rivals = [each for lane, each in enumerate(capacities) if lane != best and (lane in fit or not each.held)]
    level = capacities[best].level
    return best if all(each.missed and each.missed.level <= level for each in rivals) else None


def capacity_sentences(run: LoadRun, length: int | None, names: list[str]) -> Iterator[str]:
    """The lane that holds most comes first."""
    if not run.limits or not any(step.length == length for step in run.steps):
        return
    capacities = _capacities(run, length)
    faults = faults_where_held(run, capacities)
    plural = "s" * (len(run.limits) > 1)
    limits = f"your limit{plural} ({listed([limit.for_one_request for limit in run.limits])})"
    opening = f"With {length_label(length)}-token prompts, " if length else ""
    for lane in sorted(
        range(len(names)), key=lambda n: (n in faults and faults[n].total, -capacities[n].level)
    ):
        against = _against(capacities[lane], faults.get(lane))
        yield f"{opening}{names[lane]} {_holds(capacities[lane], limits)}.{against}"
        limits = f"your limit{plural}"


def _holds(capacity: Capacity, limits: str) -> str:
    held, missed = capacity.held, capacity.missed
    if not (held or missed):
        return f"has no step that shows how much it holds within {limits}"
    if missed:
        # Never rounded up to the share that it missed.
        met = percent(min(missed.share(missed.stats.within_limits) or 0, SHARE_WITHIN_LIMITS - 0.01))
        beyond = f"at {missed.step.shape.in_words(missed.level)}, {met} of requests met"
        beyond += (
            f" {'them' if limits.startswith('your limits') else 'it'}, and {SHARE_WITHIN_LIMITS:.0%} must"
        )
    else:
        beyond = "this machine could not send more" if capacity.above else "no more was tried"
    if held is None:
        return f"holds no load within {limits}: {beyond}"
    at_least = "" if missed else "at least "
    if held.step.shape.by == "rate":
        return f"holds {at_least}{held.level:g} req/s within {limits}; {beyond}"
    served = rate(held.per_s(held.stats.ok) or 0)
    return (
        f"holds {at_least}{counted(int(capacity.level), 'user')} within {limits}, at {served} req/s; {beyond}"
    )


def _against(capacity: Capacity, faults: Faults | None) -> str:
    if not (capacity.held and faults and faults.total):
        return ""
    score = f"{percent(capacity.held.stats.sample(PASS_RATE).mean or 0)} right"
    return f" It cannot win, since it {faults.in_words(score)}."


def capacity_data(run: LoadRun) -> list[dict[str, Any]]:
    """By lane, and then by length in a sweep. Empty without limits."""
    found = []
    for lane, name in enumerate(run.names if run.limits else ()):
        for length in run.lengths:
            capacity = capacity_of(run, lane, length)
            held, by_rate = capacity.held, run.shape.by == "rate"
            served = held and round(held.per_s(held.stats.ok) or 0, 3)
            entry = {"lane": name, "concurrency": int(capacity.level) if held and not by_rate else None}
            entry |= {"requests_per_s": served} | ({"rate": held and held.level} if by_rate else {})
            found.append(entry | ({"length": length} if length else {}))
    return found
