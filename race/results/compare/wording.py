"""The sentences that lead a comparison, and the advice that follows it."""

from collections.abc import Iterator

from ....common.text import counted, listed, sentence_case
from ...figures.definitions import CAPACITY, PASS_RATE
from ..findings.finding import Finding, Name, Quoted, Words, series
from .changes import MOVED, Change, Changes, LaneChanges
from .gates import MIN_ROUNDS, MIN_TAIL_ROUNDS

_FIGURES_NAMED = 3
_CASES_NAMED = 6
_CASE_VERBS = {True: ("now fails", "does worse on"), False: ("now passes", "does better on")}


def _moves(lane: LaneChanges, finding: str) -> list[Change]:
    """The main figures with this finding, largest first."""
    moved = (each for each in lane.changes.values() if each.main and each.finding == finding)
    return sorted(filter(lane.moved_alone, moved), key=lambda c: (c.figure.unit != "share", -_size(c)))


def _size(change: Change) -> float:
    low, high = sorted((change.before or 0, change.after or 0))
    return 1 - low / high if high else 0


def _direction(steps: list[LaneChanges], finding: str) -> Iterator[Finding]:
    if not (moves := {lane.step: found for lane in steps if (found := _moves(lane, finding))}):
        return
    step = max(moves, key=lambda step: max(map(_size, moves[step])))
    figures = ", ".join("{} {} → {}".format(c.figure.label, *c.shown) for c in moves[step][:_FIGURES_NAMED])
    claim = Name(steps[0].lane), f" got {finding}"
    if len(moves) > 1:
        count = "every step" if len(moves) == len(steps) else f"{len(moves)} of {len(steps)} steps"
        yield Finding("verdict", (claim, f" at {count}"), ". ", f"At {step}: {figures}.")
    else:
        yield Finding("verdict", (claim, step and f" at {step}"), ": ", f"{figures}.")


def _cases(lane: LaneChanges) -> Iterator[Finding]:
    is_sure = (rate := lane.changes.get(PASS_RATE.key)) and rate.finding in MOVED
    doubt = "" if is_sure else ", which could be chance"
    for worse, (wholly, partly) in _CASE_VERBS.items():
        if cases := [each for each in lane.cases if (each.after < each.before) == worse]:
            verb = wholly if all({each.before, each.after} == {0, 1} for each in cases) else partly
            names = series([Quoted(each.case) for each in cases], _CASES_NAMED)
            if len(cases) == 1:
                yield Finding("verdict", (lane.title, f" {verb} case ", names, doubt))
            else:
                claim = lane.title, f" {verb} {len(cases):,} cases{doubt}"
                yield Finding("verdict", claim, ": ", (names, "."))


def _of_lane(steps: list[LaneChanges]) -> Iterator[Finding]:
    for lane in [lane for lane in steps if lane.fails_more][-1:]:
        claim = Name(lane.lane), " fails more often", lane.step and f" at {lane.step}"
        yield Finding("verdict", claim, ": ", "{} → {}.".format(*lane.failed))
    if steps and all(lane.failures == lane.requests for lane in steps):
        yield Finding("verdict", (Name(steps[0].lane), " answered no request in either run"))
    yield from (*_direction(steps, "worse"), *_direction(steps, "better"))
    for lane in steps:
        yield from _cases(lane)


def lead(changes: Changes) -> list[Finding]:
    """What changed, lane by lane. The first sentence is the headline, so bad news comes first."""
    found: list[Finding] = []
    steady: list[Words] = []
    names = dict.fromkeys([*changes.capacity, *(lane.name for lane in changes.lanes)])
    for name in sorted(names, key=lambda name: ("worse", "better", "").index(changes.direction(name))):
        steps, said = [lane for lane in changes.lanes if lane.name == name], len(found)
        if (capacity := changes.capacity.get(name)) and capacity.finding in MOVED:
            claim = capacity.title, f" now holds {capacity.shown[1]} at once"
            found.append(Finding("verdict", claim, ", ", f"against {capacity.shown[0]} before."))
        found += _of_lane(steps)
        amounts = (each for lane in steps for each in lane.changes.values() if each.figure.unit != "share")
        if len(found) == said and any(each.finding != "undecided" for each in amounts):
            steady.append(Name(steps[0].lane))
    if steady:
        some = series(steady), " did not change beyond noise"
        found.append(Finding("verdict", some if found else "No main figure changed beyond noise"))
    return found or [Finding("verdict", f"There are too few {changes.trial}s to tell what changed")]


def gate_findings(changes: Changes, ruled: dict[Finding, str]) -> Iterator[Finding]:
    """How the check went and, if it passed, what it could not rule on or did not look at."""
    if breached := dict.fromkeys(key for each, key in ruled.items() if each.kind == "breach"):
        failed = ", ".join(filter(None, breached))
        yield Finding("doubt", ("Failed the check", failed and (" on ", Quoted(failed))))
    elif changes.gates:
        keys = Quoted(", ".join(each.key for each in changes.gates))
        though = f", but could not rule on {counted(len(ruled), 'drop')}" if ruled else ""
        yield from (Finding("doubt", ("Passed the check on ", keys, though)), *ruled, *_unchecked(changes))


def _unchecked(changes: Changes) -> Iterator[Finding]:
    worse = (each.figure for lane in changes.lanes for each in _moves(lane, "worse"))
    if unwatched := [each for each in dict.fromkeys(worse) if each not in changes.gates]:
        flags = (f"--fail-if {each.key}:{5 if each.unit == 'share' else 20}%" for each in unwatched)
        advice = ("To catch that, add ", Quoted(" ".join(flags)), ".")
        labels = listed([each.label for each in unwatched], len(unwatched))
        yield Finding("doubt", f"No gate watches {labels}", ", ", "which got worse.", advice)
    for lane in changes.lanes:
        checked = {CAPACITY, *(each.figure for each in lane.changes.values() if each.before is not None)}
        if labels := [each.label for each in dict.fromkeys(changes.gates) if each not in checked]:
            claim = lane.title, f" is not checked on {listed(labels)}"
            yield Finding("doubt", claim, ": ", "the first run has no figure.")


def advice(changes: Changes) -> Iterator[Finding]:
    """What the comparison could not tell."""
    trial, fewest = changes.trial, min(min(lane.requests) for lane in changes.lanes)
    if fewest < MIN_ROUNDS:
        claim = f"Telling a change from noise takes {counted(MIN_ROUNDS, trial)} in each run"
        yield Finding("note", claim, ": ", f"use --{trial}s 5.")
    elif fewest < MIN_TAIL_ROUNDS:
        needs = f"p95 takes {MIN_TAIL_ROUNDS} {trial}s in each run."
        yield Finding("note", "A few slow requests can hide behind a median", advice=needs)
    for change in (each for lane in changes.lanes for each in lane.changes.values()):
        if change.figure.is_tail and change.finding == "within noise" and change.worsening >= 1:
            claim = f"{sentence_case(change.figure.label)} doubled on too few {trial}s to rule out chance"
            yield Finding("note", claim, advice="Run more.")
