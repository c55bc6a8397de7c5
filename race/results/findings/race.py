"""A decision by a metric, in a race or at one step of a load test, in words that the samples support."""

import math
from collections.abc import Iterator, Sequence

from ....common.text import listed
from ...figures.cell import Cell
from ...figures.definitions import COST_PER_1K, COST_PER_RIGHT, FIGURES, PASS_RATE, figure_for
from ...figures.figure import Figure
from ...figures.requirements import Requirement
from ...figures.significance import PRACTICAL_LEAD
from ..decision import Decision, unmeasured
from ..standings import Faults, Standing, sort_key
from .close_calls import tie, trade_off
from .finding import Finding, Name, Words, series
from .margins import at_step, basis, by_brevity, factor, margin, right_or_valid

NOTABLY_CHEAPER = 1.1
_MOST_RIVALS_NAMED = 3
_TOTAL = FIGURES["total_ms"]
_TIME_WORDS = {"total_ms": "whole answer", "same_length_ms": "the same length"}


def faults_in_words(faults: Faults, score: str) -> str:
    """To follow a lane's name. `score` is how often it was right, such as "6 of 15 right"."""
    if gap := faults.unreliable:
        return f"{'failed' if gap.trouble == 'failed' else 'had to be asked again in'} {gap.ours} requests"
    wrong = [f"has {score}"] if faults.too_often_wrong else []
    return " and ".join([*wrong, *(f"misses a limit ({limit.in_words})" for limit in faults.missed[:2])])


def other_misses(cell: Cell) -> str:
    """Such as " (2 cut off)": the answers that did not pass, and yet were not wrong."""
    others = ", ".join(f"{n:,} {mark}" for mark in ("cut off", "failed") if (n := cell.tally.misses[mark]))
    return others and f" ({others})"


def _no_figure(decision: Decision) -> Finding:
    metric, lacking = decision.metric, unmeasured(decision.fit, decision.metric)
    at = at_step(decision.standings[0].cell)
    if not decision.placed:
        often = "" if all(each.cell.tally.all_failed for each in decision.fit) else " often enough"
        why = f"has a figure for {metric.label}" if lacking else f"finished with an answer{often}"
        return Finding("verdict", "No winner", ": ", f"no lane {why}{at}.")
    leader, others = decision.placed[0].cell, series([Name(each.lane) for each in lacking])
    has = f" has {metric.label} {figure_for(metric).stated(leader)}{at}, and "
    return Finding("verdict", "No winner", ": ", (Name(leader.lane), has, others, " no figure for it."))


def _times_better(figure: Figure, lane: Cell, other: Cell) -> float:
    """1 where either has no figure."""
    ours, theirs = figure.of(lane), figure.of(other)
    if ours is None or theirs is None or ours == theirs:
        return 1
    high, low = (theirs, ours) if figure.better == "lower" else (ours, theirs)
    return high / low if low else math.inf


def _by(ratio: float, comparative: str = "cheaper") -> str:
    return f"{factor(ratio)} {comparative}" if math.isfinite(ratio) else comparative


def _distance_from_qualifying(lane: Standing) -> tuple[float, ...]:
    cell, faults, distance = lane.cell, lane.faults, 0
    for each in faults.missed:
        # A tail may be undefined or fall on a failure, where a median still says how far off a lane is.
        usual = FIGURES[each.figure.metric.field] if each.figure.metric else each.figure
        distance += abs((usual.of(cell) or 0) - each.limit) / (each.limit or 1)
    wrong_share = 1 - (PASS_RATE.of(cell) or 0) if faults.too_often_wrong else 0
    return cell.tally.all_failed, faults.total, wrong_share, distance


class Choice:
    """Which lane to pick once wrong answers and missed limits count, and what speaks against the others."""

    def __init__(self, decision: Decision, require: Sequence[Requirement]) -> None:
        self._decision, self._metric, self._require = decision, decision.metric, require
        self._right = right_or_valid(*(each.cell for each in decision.standings))
        self._expected = self._right == "right"
        self._of_tasks = any(each.cell.tally.tasks for each in decision.standings)
        self._cost = COST_PER_RIGHT if self._of_tasks and self._expected else COST_PER_1K

    def findings(self) -> Iterator[Finding]:
        decision, placed = self._decision, [each.cell for each in self._decision.placed]
        answered = [each for each in decision.standings if each.cell.tally.answered]
        if answered and all(each.faults.total for each in answered):
            yield from self._nobody_qualifies()
            return
        yield self._headline()
        if placed and (self._expected or decision.out):
            yield from (*self._cheaper_rival(placed), *self._rivals_that_are_out(placed[0]))

    def _headline(self) -> Finding:
        decision = self._decision
        if decision.outcome == "none":
            return _no_figure(decision)
        cell, lead, is_first = decision.level[0], decision.lead, decision.outcome == "first"
        if lead and decision.outcome == "tie":
            return tie(decision, lead)
        if lead and decision.outcome == "trade-off":
            return trade_off(decision, f" is {_by(lead.size, lead.metric.comparative)}{at_step(cell)}")
        name = Name(cell.lane)
        if len(decision.standings) == 1:
            return self._about((name, " ran alone"), cell)
        claim = (name, self._came_first(), ", in one sample") if is_first else ("Pick ", name)
        if not lead:
            return self._about(claim, cell)
        score = f"{self._score(cell)}, and " if self._expected and cell.tally.checked > 1 else ""
        if not decision.brevity:
            return Finding("verdict", claim, ": ", (score, margin(lead)))
        why = by_brevity(cell, decision.brevity)
        if score and not is_first:
            return Finding("verdict", claim, ": ", (f"{score}it finished first{basis(lead)}, ", why))
        return Finding("verdict", claim if is_first else (name, f" finished first{basis(lead)}"), ", ", why)

    def _came_first(self) -> str:
        decision, lead = self._decision, self._decision.lead
        if not lead:
            if any(each.faults.missed for each in decision.out):
                return " is the only lane that qualifies"
            whole = "" if decision.level[0].tally.capped else "whole "
            return f" gave the only {f'{self._right} ' if decision.out else whole}answer"
        came = " finished first" if self._metric.field in _TIME_WORDS else " came first"
        ends_later = (_times_better(_TOTAL, lead.leader, each.cell) < 1 for each in decision.placed)
        if self._metric.field == "same_length_ms" and any(ends_later):
            came = " got to the same length first"
        among = " of the lanes that qualify" if decision.out else ""
        return came + among + (" by a whisker" if lead.size < PRACTICAL_LEAD else "")

    def _about(self, claim: Words, cell: Cell, missed: Sequence[Requirement] = ()) -> Finding:
        first = FIGURES["first_audible_ms" if cell.tally.speaks else "first_answer_ms"]
        facts = [self._score(cell)] if cell.tally.checked else []
        figures = [first] if self._expected and not self._of_tasks else []
        figures += [*(limit.figure for limit in missed), figure_for(self._metric), self._cost]
        for figure in dict.fromkeys(each for each in figures if each.number(cell) is not None):
            is_time = figure.metric and figure.metric.since_t0
            what = _TIME_WORDS.get(figure.key, figure.label) + (" in " if is_time else " ")
            what = (
                "cut off after " if figure is _TOTAL and cell.tally.capped * 2 > cell.tally.requests else what
            )
            facts.append(("" if figure is self._cost else what) + figure.stated(cell))
        return Finding("verdict", claim, ": ", f"{', '.join(facts) or 'no figures'}{at_step(cell)}.")

    def _score(self, cell: Cell) -> str:
        """Such as "6 of 15 right (2 cut off)". The rest were wrong."""
        tally = cell.tally
        if tally.requests == 1 and tally.passed:
            return f"a {self._right} answer"
        if tally.requests == 1:
            return "a wrong answer" if tally.misses["wrong"] else "no whole answer"
        return f"{tally.passed:,} of {tally.checked:,} {self._right}{other_misses(cell)}"

    def _against(self, lane: Standing) -> str:
        only = "only " if lane.cell.tally.passed else ""
        return faults_in_words(lane.faults, only + self._score(lane.cell))

    def _cheaper_rival(self, placed: list[Cell]) -> Iterator[Finding]:
        def price(cell: Cell) -> float:
            return sort_key(self._cost, self._cost.of(cell))

        if self._metric.unit == "usd":
            return
        # With no clear lead, price decides among the lanes that are too close to call.
        first, *others = sorted(self._decision.level or placed[:1], key=price)
        if others and (ratio := _times_better(self._cost, first, others[0])) >= NOTABLY_CHEAPER:
            rival = Name(others[0].lane), ", the next cheapest of the leaders" * (len(others) > 1)
            yield Finding("verdict", (Name(first.lane), f" is {_by(ratio)} than ", rival))
        cheapest = min(placed, key=price)
        if (ratio := _times_better(self._cost, cheapest, first)) >= NOTABLY_CHEAPER:
            yield self._about(("If cost matters more, ", Name(cheapest.lane), f" is {_by(ratio)}"), cheapest)

    def _advantages(self, lane: Cell, over: Cell) -> Iterator[str]:
        metric = self._metric
        if not lane.tally.all_failed:
            if (ratio := _times_better(figure_for(metric), lane, over)) >= PRACTICAL_LEAD:
                yield _by(ratio, metric.comparative)
            if metric.unit != "usd" and (ratio := _times_better(self._cost, lane, over)) >= NOTABLY_CHEAPER:
                yield _by(ratio)
        if _times_better(PASS_RATE, lane, over) > 1:
            yield f"more often {self._right}"

    def _rivals_that_are_out(self, pick: Cell) -> list[Finding]:
        """A sentence on each lane that someone might choose by its speed, price or pass rate alone."""
        out, named = self._decision.out, list[Finding]()
        for lane in out:
            if better := list(self._advantages(lane.cell, pick)):
                claim = Name(lane.lane), f" is {listed(better)}"
                named.append(Finding("verdict", claim, ", ", f"but {self._against(lane)}."))
        if not named and out and len(self._decision.fit) == 1:
            return [Finding("verdict", ("The next best, ", Name(out[0].lane), f", {self._against(out[0])}"))]
        return named[:_MOST_RIVALS_NAMED]

    def _nobody_qualifies(self) -> Iterator[Finding]:
        out = self._decision.out
        tallies = [each.cell.tally for each in self._decision.standings]
        if any(each.checked for each in tallies) and not any(each.passed for each in tallies):
            yield Finding("verdict", "No winner", ": ", f"no answer was {self._right}.")
            return
        closest = min(out, key=_distance_from_qualifying)
        floors = [limit for limit in self._require if limit.figure is PASS_RATE]
        missed = [*(floors if closest.faults.too_often_wrong else ()), *closest.faults.missed]
        none = "No lane meets your limits; " if missed else "No lane qualifies; "
        claim = none, Name(closest.lane), " is closest"
        needs = f"It would need {listed([limit.in_words for limit in missed])}." if missed else ""
        yield self._about(claim, closest.cell, closest.faults.missed)._replace(advice=needs)
        lane = next((each for each in out if not each.faults.missed and each.cell.tally.passed), None)
        if lane and not floors:
            floor = math.floor(100 * lane.cell.tally.passed / lane.cell.tally.checked)
            advice = f"To accept that, add --require 'pass_rate>={floor}%'."
            claim = Name(lane.lane), " misses no limit"
            yield Finding("verdict", claim, ", ", f"but {self._against(lane)}.", advice)
