"""The answer to "can another lane replace this one?", and the cases that break."""

import math
from collections.abc import Iterator

from ....common.text import counted, listed, percent
from ...figures.cell import Cell
from ...figures.definitions import COST_PER_1K, PASS_RATE
from ...figures.significance import PRACTICAL_LEAD
from ...metrics.definitions import METRICS
from ...metrics.statistics import Share
from ...runs.race_run import RaceRun
from ..decision import Decision
from ..lead import lead_over
from ..replacing import bar_of, cases_to_tell, fitness_of, right_in_both, same_answers
from ..standings import Standing
from .finding import Finding, Name, Quoted, Words, series
from .margins import factor
from .race import NOTABLY_CHEAPER, Choice, faults_in_words, other_misses

_ORDER = ("can", "too few", "unjudged", "cannot", "unmarked")
_CASES_NAMED = 6


def _gains_and_losses(cell: Cell, incumbent: Cell, decision: Decision) -> str:
    """Such as ", 10.0× cheaper, 1.8× sooner". A time is named only if its lead is clear."""
    gains: list[str] = []
    losses: list[str] = []
    ours, theirs = COST_PER_1K.of(cell), COST_PER_1K.of(incumbent)
    if ours is not None and theirs is not None and max(ours, theirs) > min(ours, theirs) * NOTABLY_CHEAPER:
        by = f"{factor(max(ours, theirs) / min(ours, theirs))} " if ours and theirs else ""
        (gains if ours < theirs else losses).append(by + ("cheaper" if ours < theirs else "dearer"))
    metric = decision.metric if decision.metric.since_t0 else METRICS["total_ms"]
    for lead, found, word in (
        (lead_over(cell, incumbent, metric), gains, "sooner"),
        (lead_over(incumbent, cell, metric), losses, "later"),
    ):
        if lead.clear and lead.ratio and lead.size >= PRACTICAL_LEAD:
            found.append(f"{factor(lead.size)} {word}")
    return "".join(f", {each}" for each in gains) + (f", but {listed(losses)}" if losses else "")


def _of_incumbent(run: RaceRun, cell: Cell, incumbent: Cell) -> Iterator[Words]:
    """How it fared itself, without which a rival's score could mislead."""
    name, bar = Name(incumbent.lane), bar_of(run.requirements)
    own = Share(incumbent.tally.passed, incumbent.tally.checked)
    if own.of and own.rate < bar:
        too = " too" if (PASS_RATE.of(cell) or 0) < bar else ""
        yield name, f" itself is under {percent(bar)}{too}, with {own} right."
    ours, theirs = right_in_both(cell, incumbent)
    if run.header.judge and 0 < ours.of < cell.tally.checked and theirs.count < theirs.of:
        both = f", and in the {counted(ours.of, 'turn')} checked in both, "
        yield "The judge does not mark ", name, both, Name(cell.lane), f" has {ours.count:,} right."


def _of_lane(run: RaceRun, lane: Standing, incumbent: Cell, decision: Decision, is_first: bool) -> Finding:
    cell, tally, name = lane.cell, lane.cell.tally, Name(lane.lane)
    fitness, other = fitness_of(cell, run.requirements), Name(incumbent.lane)
    turns = f"of {counted(tally.checked, 'task' if tally.tasks == tally.requests else 'turn')}"
    # Where the incumbent fails a check too, a wrong answer is no worse than its own.
    is_standard = run.header.judge and not incumbent.tally.flaws["wrong"]
    good, bad = ("as good", "worse") if is_standard else ("right", "wrong")
    cannot = (name, " cannot replace ", other) if is_first else (name, " cannot")
    bar = percent(bar_of(run.requirements))
    if lane.faults.too_often_wrong:
        others = other_misses(cell)
        missed = f"{f'not {good}' if others else bad} in {tally.checked - tally.passed:,} {turns}{others}"
        return Finding("verdict", cannot, ": ", f"{missed}, so it misses the bar of {bar}.")
    if other_faults := faults_in_words(lane.faults, ""):
        return Finding("verdict", cannot, ": ", f"it {other_faults}.")
    if fitness == "unmarked":
        return Finding("verdict", ("No answer of ", name, " was marked"))
    facts = f"{good} in {tally.passed:,} {turns}{_gains_and_losses(cell, incumbent, decision)}."
    if fitness == "can":
        return Finding("verdict", (name, " can replace ", other), ": ", facts)
    if fitness == "cannot":
        claim = name, " is no less often right than ", other, f", but misses the bar of {bar}"
        floor = math.floor(round(100 * (PASS_RATE.of(incumbent) or 0), 6))
        return Finding(
            "verdict", claim, ": ", facts, f"To lower the bar, use --require 'pass_rate>={floor or 1}%'."
        )
    if fitness == "unjudged":
        claim = "Too few verdicts to tell if ", name, " can replace ", other
        return Finding("verdict", claim, ": ", facts, "To ask the judge again: streamrace grade last")
    needed = cases_to_tell(cell, run.requirements)
    way = "misses" if (PASS_RATE.of(cell) or 0) < bar_of(run.requirements) else "reaches"
    advice = (
        f"At that rate, about {needed:,} cases would show that it {way} the bar of {bar}." if needed else ""
    )
    claim = "Too few cases to tell if ", name, " can replace ", other
    return Finding("verdict", claim, ": ", facts, advice or f"It is very near the bar of {bar}.")


def _breaks(run: RaceRun, lane: int, incumbent: int) -> Iterator[Finding]:
    sound = (each for each in run.counted_rounds if each.traces[incumbent].passed is not False)
    broken = (each.question for each in sound if each.traces[lane].passed is False)
    names = dict.fromkeys(f"{each.case} turn {each.turn}" if each.turn > 1 else each.case for each in broken)
    if names:
        claim = Name(lane), f" breaks on case{'s' * (len(names) > 1)} "
        yield Finding("verdict", (claim, series(list(map(Quoted, names)), _CASES_NAMED)))


def replacing_findings(run: RaceRun, decision: Decision, incumbent: Cell) -> Iterator[Finding]:
    others = [each for each in decision.standings if each.cell is not incumbent]
    fitness = {each.lane: fitness_of(each.cell, run.requirements) for each in others}
    if all(fitness[each.lane] == "unmarked" for each in others):
        same = [(f"{same_answers(each.cell, incumbent)} for ", Name(each.lane)) for each in others]
        claim = "Nothing was marked, so no lane is known to replace ", Name(incumbent.lane)
        advice = "" if run.header.judge else "To mark them: streamrace grade last --judge LANE"
        yield Finding("verdict", claim, ". ", ("Answers that equal its own: ", series(same, 8), "."), advice)
        return
    others.sort(key=lambda s: (bool(s.faults.missed or s.faults.unreliable), _ORDER.index(fitness[s.lane])))
    first, *rest = (_of_lane(run, each, incumbent, decision, each is others[0]) for each in others)
    yield from (first.adding(list(_of_incumbent(run, others[0].cell, incumbent))), *rest)
    # The first sentence has already said as much of a lane that can replace it, and wins.
    if decision.lead and decision.winner != others[0].lane:
        yield next(Choice(decision, run.requirements).findings())
    for each in others:
        yield from _breaks(run, each.lane, incumbent.lane)
