"""A race's decision in words that claim no more than the rounds can support."""

import math
from collections.abc import Iterator, Sequence

from ....common.text import counted, duration, listed
from ...figures.cell import Cell
from ...figures.definitions import COST_PER_1K, FIGURES, PASS_RATE, figure_for
from ...figures.figure import Figure
from ...figures.requirements import Requirement
from ...figures.significance import PRACTICAL_LEAD, could_be_chance
from ...metrics.definitions import retry_wait_ms
from ..decision import Decision, unmeasured, wrote_less
from ..lead import Lead, lead_over
from ..standings import Faults, Standing, sort_key
from .finding import Finding, Name, Words, series, spaced

_IN_TIMES_FROM = 1.5
_NOTABLY_CHEAPER = 1.1
_MOST_RIVALS_NAMED = 3
_FEW_CASES = 10
_TIME_WORDS = {"total_ms": "whole answer", "same_length_ms": "the same length"}


def faults_in_words(faults: Faults, score: str) -> str:
    """To follow a lane's name. `score` is how often it was right, such as "6 of 15 right"."""
    wrong = [f"has {score}"] if faults.too_often_wrong else []
    return " and ".join([*wrong, *(f"misses a limit ({limit.in_words})" for limit in faults.missed[:2])])


def _factor(ratio: float) -> str:
    if ratio >= _IN_TIMES_FROM:
        return f"{ratio:.1f}×"
    return "less than 1%" if 1 < ratio < 1.01 else f"{ratio - 1:z.0%}"


def _interval(lead: Lead) -> str:
    """The ratio's interval in brackets, as a factor or as a percentage to match the lead."""
    if not (ratio := lead.ratio) or lead.samples == 1:
        return ""
    if ratio.value >= _IN_TIMES_FROM:
        low, high = f"{ratio.low:.1f}", f"{ratio.high:.1f}"
        return "" if low == high else f" ({low} to {high}×)"
    return f" ({ratio.low - 1:z.0%} to {ratio.high - 1:z.0%})"


def _basis(lead: Lead) -> str:
    """The end of a sentence, which says how many rounds counted."""
    if lead.samples == 1:
        return ", in one sample"
    every = counted(lead.samples, "round" if lead.samples == len(lead.leader.traces) else "conversation")
    return f" over {every}" if lead.paired == lead.samples else f" over {lead.paired} of {every}"


def _both_figures(lead: Lead) -> str:
    figure = figure_for(lead.metric)
    return f"{figure.shown(lead.leader, with_unit=True)} against {figure.stated(lead.rival)}"


def _lengths(lane: Cell, other: Cell) -> str:
    return f"{lane.answer_length:,.0f} characters against {other.answer_length:,.0f}"


def _on_metric(decision: Decision) -> Finding:
    """Who leads on the metric, among the lanes that qualify."""
    metric, lead, lacking = decision.metric, decision.lead, unmeasured(decision.fit, decision.metric)
    if not decision.placed:
        often = "" if all(each.cell.tally.all_failed for each in decision.fit) else " often enough"
        why = f"has a figure for {metric.label}" if lacking else f"finished with an answer{often}"
        return Finding("verdict", "No winner", ": ", f"no lane {why}.")
    leader = decision.placed[0].cell
    name, shown = Name(leader.lane), figure_for(metric).stated(leader)
    if lead and decision.outcome == "unreliable":
        failed = f"{leader.tally.failures} of {counted(leader.tally.requests, 'round')}"
        return Finding(
            "verdict", "No winner", ": ", (name, f" leads on {metric.label}, but failed {failed}.")
        )
    if lead:
        return _win(decision, lead) if lead.clear else _too_close(lead)
    if len(decision.fit) == 1:
        return Finding("verdict", (name, " ran alone"), ", ", f"with {metric.label} {shown}.")
    if lacking:
        others = series([Name(each.lane) for each in lacking])
        grounds = (name, f" has {metric.label} {shown}, and ", others, " no figure for it.")
        return Finding("verdict", "No winner", ": ", grounds)
    claim = (name, f" wins as the only lane to finish with a figure for {metric.label}")
    return Finding("verdict", claim, ": ", f"{shown}.")


def _too_close(lead: Lead) -> Finding:
    metric, name, rival = lead.metric, Name(lead.leader.lane), Name(lead.rival.lane)
    if lead.paired < 2 and lead.samples > 1:
        grounds = (name, " and ", rival, " have too few rounds to compare.")
        return Finding("verdict", "Too close to call", ": ", grounds)
    if lead.leader.values(metric) == lead.rival.values(metric):
        claim = (name, " and ", rival, f" tie on {metric.label}")
        return Finding("verdict", claim, ", ", f"at {figure_for(metric).stated(lead.leader)}.")
    by = (
        (" leads ", rival, f" by {_factor(lead.size)}")
        if lead.ratio
        else (f" has {_both_figures(lead)} for ", rival)
    )
    grounds = (name, by, f"{_interval(lead)}{_basis(lead)}.")
    return Finding("verdict", f"Too close to call on {metric.label}", ": ", grounds)


def _win(decision: Decision, lead: Lead) -> Finding:
    metric, leader = lead.metric, lead.leader
    if decision.brevity:
        longer, same = decision.brevity
        return _first_by_brevity(lead if longer is lead.rival else lead_over(leader, longer, metric), same)
    margin = (
        f"{_factor(lead.size)} {metric.comparative} than " if lead.ratio else f"{_both_figures(lead)} for "
    )
    grounds: Words = (margin, Name(lead.rival.lane), f"{_interval(lead)}{_basis(lead)}.")
    if metric.favours_short_answers and lead.ratio and wrote_less(leader, lead.rival):
        grounds = (grounds, f" Its answer was shorter: {_lengths(leader, lead.rival)}.")
    return Finding("verdict", (Name(leader.lane), f" wins on {metric.label}"), ", ", grounds)


def _first_by_brevity(lead: Lead, same: Lead) -> Finding:
    leader, ahead, behind = lead.leader, Name(same.leader.lane), Name(same.rival.lane)
    if is_quicker := same.clear and same.size >= 1.01:
        at_same_length = (ahead, f" was {_factor(same.size)} quicker than ", behind, _interval(same))
    else:
        at_same_length = (ahead, " and ", behind, " were too close to call")
    cut = leader.tally.capped * 2 > leader.tally.requests and not lead.rival.traces[-1].capped
    because = "partly because" if is_quicker and same.leader is leader else "because"
    cause = f"{because} {'the token cap cut it short' if cut else 'it wrote less'}"
    why = (f"{cause}: {_lengths(leader, lead.rival)} for ", Name(lead.rival.lane))
    grounds, name = (why, ". At the same length, ", at_same_length, "."), Name(leader.lane)
    if lead.samples == 1:
        return Finding("verdict", (name, " finished first"), ", ", ("in one sample, ", grounds))
    return Finding("verdict", (name, f" finished first{_basis(lead)}"), ", ", grounds)


def _times_better(figure: Figure, lane: Cell, other: Cell) -> float:
    """1 where either has no figure."""
    ours, theirs = figure.of(lane), figure.of(other)
    if ours is None or theirs is None or ours == theirs:
        return 1
    high, low = (theirs, ours) if figure.better == "lower" else (ours, theirs)
    return high / low if low else math.inf


def _by(ratio: float, comparative: str = "cheaper") -> str:
    return f"{_factor(ratio)} {comparative}" if math.isfinite(ratio) else comparative


def _could_be_chance(lane: Cell, other: Cell) -> bool:
    """By the cases on which the two differ, since both were asked the same ones."""
    ours, theirs = lane.passes_by_case(), other.passes_by_case()
    gaps = [ours[case] - theirs[case] for case in ours.keys() & theirs.keys()]
    return bool(gaps) and could_be_chance(sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps))


def _distance_from_qualifying(lane: Standing) -> tuple[float, ...]:
    cell, faults = lane.cell, lane.faults
    wrong_share = 1 - (PASS_RATE.of(cell) or 0) if faults.too_often_wrong else 0
    misses = (abs((_usual(each).of(cell) or 0) - each.limit) / (each.limit or 1) for each in faults.missed)
    return cell.tally.all_failed, faults.total, wrong_share, sum(misses)


def _usual(limit: Requirement) -> Figure:
    """A tail may be undefined or fall on a failure, where a median still says how far off a lane is."""
    return FIGURES[limit.figure.metric.field] if limit.figure.metric else limit.figure


class _Choice:
    """Which lane to pick once wrong answers and missed limits count, and what speaks against the others."""

    def __init__(self, decision: Decision, require: Sequence[Requirement]) -> None:
        self._decision, self._metric, self._require = decision, decision.metric, require
        self._expected = any(each.cell.tally.expected for each in decision.standings)
        # A well-formed call or JSON reply may still be the wrong one.
        self._right = "right" if self._expected else "valid"

    def findings(self) -> Iterator[Finding]:
        decision, placed = self._decision, [each.cell for each in self._decision.placed]
        if decision.outcome == "unqualified":
            yield from self._nobody_qualifies()
            return
        on_metric = _on_metric(decision)
        if not (placed and (self._expected or decision.out)):
            yield on_metric
            return
        pick = placed[0]
        if len(decision.standings) == 1:
            yield self._about((Name(pick.lane), " ran alone"), pick)
        elif decision.winner is None:
            yield on_metric
            yield from (self._about(Name(cell.lane), cell) for cell in placed[:2])
        else:
            yield self._about(("Pick ", Name(pick.lane)), pick)
            if len(placed) > 1:
                yield on_metric._replace(claim=("Of the lanes that qualify, ", on_metric.claim))
        yield from self._cheaper_rival(placed)
        rivals = self._rivals_that_are_out(pick)
        yield from (finding for _, finding in rivals)
        yield from self._chance(pick, [lane for lane, _ in rivals])
        yield from self._doubts(pick)

    def _about(self, claim: Words, cell: Cell) -> Finding:
        first = FIGURES["first_audible_ms" if cell.tally.speaks else "first_answer_ms"]
        facts = [self._score(cell)] if cell.tally.checked else []
        for figure in dict.fromkeys([first, figure_for(self._metric), COST_PER_1K]):
            if figure.of(cell) is None:
                continue
            is_time = figure.metric and figure.metric.since_t0
            what = _TIME_WORDS.get(figure.key, figure.label) + (" in " if is_time else " ")
            facts.append(("" if figure is COST_PER_1K else what) + figure.stated(cell))
        return Finding("verdict", claim, ": ", f"{', '.join(facts) or 'no figures'}.")

    def _score(self, cell: Cell) -> str:
        """Such as "6 of 15 right (2 cut off)". The rest were wrong."""
        tally = cell.tally
        if tally.requests == 1 and tally.passed:
            return f"a {self._right} answer"
        if tally.requests == 1:
            return "a wrong answer" if tally.misses["wrong"] else "no whole answer"
        others = ", ".join(f"{n:,} {mark}" for mark in ("cut off", "failed") if (n := tally.misses[mark]))
        return f"{tally.passed:,} of {tally.checked:,} {self._right}" + (f" ({others})" if others else "")

    def _against(self, lane: Standing) -> str:
        return faults_in_words(
            lane.faults, ("only " if lane.cell.tally.passed else "") + self._score(lane.cell)
        )

    def _cheaper_rival(self, placed: list[Cell]) -> Iterator[Finding]:
        def price(cell: Cell) -> float:
            return sort_key(COST_PER_1K, COST_PER_1K.of(cell))

        if self._metric.unit == "usd":
            return
        # With no clear lead, price decides between the two that are too close to call.
        leaders = sorted(placed[: 2 if self._decision.winner is None else 1], key=price)
        if (ratio := _times_better(COST_PER_1K, leaders[0], leaders[-1])) >= _NOTABLY_CHEAPER:
            yield Finding("verdict", ("Of those two, ", Name(leaders[0].lane), f" is {_by(ratio)}"))
        cheapest = min(placed, key=price)
        if (ratio := _times_better(COST_PER_1K, cheapest, leaders[0])) >= _NOTABLY_CHEAPER:
            claim = ("If cost matters more, pick ", Name(cheapest.lane), f", which is {_by(ratio)}")
            yield self._about(claim, cheapest)

    def _advantages(self, lane: Cell, over: Cell) -> Iterator[str]:
        metric = self._metric
        if not lane.tally.all_failed:
            if (ratio := _times_better(figure_for(metric), lane, over)) >= PRACTICAL_LEAD:
                yield _by(ratio, metric.comparative)
            if metric.unit != "usd" and (ratio := _times_better(COST_PER_1K, lane, over)) >= _NOTABLY_CHEAPER:
                yield _by(ratio)
        if _times_better(PASS_RATE, lane, over) > 1:
            yield f"more often {self._right}"

    def _rivals_that_are_out(self, pick: Cell) -> list[tuple[Standing, Finding]]:
        """A sentence on each lane that someone might choose by its speed, price or pass rate alone."""
        out = self._decision.out
        named = [
            (
                lane,
                Finding(
                    "verdict", (Name(lane.lane), f" is {listed(better)}"), ", ", f"but {self._against(lane)}."
                ),
            )
            for lane in out
            if (better := list(self._advantages(lane.cell, pick)))
        ]
        if not named and out and len(self._decision.fit) == 1:
            return [
                (
                    out[0],
                    Finding("verdict", ("The next best, ", Name(out[0].lane), f", {self._against(out[0])}")),
                )
            ]
        return named[:_MOST_RIVALS_NAMED]

    def _chance(self, pick: Cell, named: list[Standing]) -> Iterator[Finding]:
        close = [
            Name(each.lane) for each in named if not each.faults.missed and _could_be_chance(pick, each.cell)
        ]
        if close and pick.tally.requests == 1:
            yield Finding("doubt", "One answer each says little", ": ", "race more cases, or more rounds.")
        elif close:
            gap = (
                f"The gap in {self._right} answers between ",
                Name(pick.lane),
                " and ",
                spaced(close, " or "),
            )
            yield Finding("doubt", (gap, " could be chance"), ": ", "race more cases to be sure.")
        elif self._expected and len(self._decision.fit) > 1 and 1 < len(pick.passes_by_case()) < _FEW_CASES:
            claim = "So few cases say little about which lane is right more often"
            yield Finding("doubt", claim, ": ", "race more to be sure.")

    def _doubts(self, pick: Cell) -> Iterator[Finding]:
        rates = [rate for each in self._decision.standings if (rate := PASS_RATE.of(each.cell)) is not None]
        if rates and max(rates) < 0.5:
            claim = f"No lane was {self._right} even half the time"
            yield Finding("doubt", claim, ", ", "so none may be good enough.")
        if waits := [wait for trace in pick.traces if (wait := retry_wait_ms(trace))]:
            when = f"in {len(waits):,} of {counted(pick.tally.requests, 'request')}"
            claim = ("Beware that ", Name(pick.lane), f" had to be asked again after an error {when}")
            yield Finding("doubt", claim, ". ", f"Its times leave out {duration(sum(waits))} lost.")
        for limit in self._require:
            if limit.status(pick) == "undecided":
                yield Finding(
                    "doubt",
                    ("It is not yet sure that ", Name(pick.lane), f" meets a limit ({limit.in_words})"),
                )

    def _nobody_qualifies(self) -> Iterator[Finding]:
        out = self._decision.out
        tallies = [each.cell.tally for each in self._decision.standings]
        if any(each.checked for each in tallies) and not any(each.passed for each in tallies):
            yield Finding("verdict", "No winner", ": ", f"no answer was {self._right}.")
            return
        closest = min(out, key=_distance_from_qualifying)
        floors = [limit for limit in self._require if limit.figure is PASS_RATE]
        yield Finding("verdict", "No lane qualifies")
        yield self._about((Name(closest.lane), " came closest"), closest.cell)
        if missed := [*(floors if closest.faults.too_often_wrong else ()), *closest.faults.missed]:
            yield Finding("verdict", f"It would need {listed([limit.in_words for limit in missed])}")
        lane = next((each for each in out if not each.faults.missed and each.cell.tally.passed), None)
        if lane and not floors:
            floor = math.floor(100 * lane.cell.tally.passed / lane.cell.tally.checked)
            advice = f"To accept that, add --require 'pass_rate>={floor}%'."
            yield Finding(
                "verdict", (Name(lane.lane), " misses no limit"), ", ", f"but {self._against(lane)}.", advice
            )


def race_findings(decision: Decision, require: Sequence[Requirement]) -> list[Finding]:
    return list(_Choice(decision, require).findings())
