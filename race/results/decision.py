"""Which lane to pick once wrong answers and missed limits count, and what speaks against the others."""

import math
from collections import Counter
from collections.abc import Iterator

from ...common.text import counted, duration, listed
from ..metrics.definitions import COST_PER_1K, METRICS, PASS_RATE, retry_wait_ms
from ..metrics.metric import Metric
from ..metrics.requirements import parse_requirement, status_of
from ..metrics.statistics import could_be_chance
from ..runs.race_run import RaceRun
from .lead import PRACTICAL_LEAD, in_words
from .lengths import lead_by_length, points_of, rounds_by_length, slowing, winner_at_every_length
from .standings import Standing, rank, sort_key, standings_of
from .verdict import Verdict, by_metric

_NOTABLY_CHEAPER = 1.1
_MOST_RIVALS_NAMED = 3
_FEW_CASES = 10
_TIME_WORDS = {"total_ms": "whole answer", "same_length_ms": "the same length"}


def judge(
    run: RaceRun,
    metric: Metric | None = None,
    names: list[str] | None = None,
    standings: list[Standing] | None = None,
) -> Verdict:
    """`standings` are the run's own, if the caller has them already."""
    metric, names = metric or METRICS[run.header.metric], names or run.names
    if not run.timed_rounds:
        return Verdict(None, "No winner: the race ended while warming up.")
    require = run.header.workload.require
    if not (swept := rounds_by_length(run)):
        return _judge(standings or standings_of(run, metric), metric, names, require)
    lanes = slowing(names, points_of(run))
    ranked = {length: rank(rounds, metric, require) for length, rounds in swept.items()}
    winners = {length: _judge(each, metric, names, require).winner for length, each in ranked.items()}
    if len(names) == 1:
        return Verdict(winner_at_every_length(winners), lanes[0])
    ahead = winner_at_every_length({n: each[0].lane if each[0].place else None for n, each in ranked.items()})
    doubts: tuple[str, ...] = ()
    if ahead is not None and None in winners.values():
        doubts = (f"{names[ahead]} was ahead at every length, but it takes more --rounds to be sure.",)
    elif set(winners.values()) != {None} and all(len(rounds) == 1 for rounds in swept.values()):
        doubts = ("Each length was raced once: add --rounds 5 to be sure.",)
    sentence = lead_by_length(winners, metric.label, names)
    return Verdict(winner_at_every_length(winners), sentence, (*doubts, *lanes), doubts)


def _judge(standings: list[Standing], metric: Metric, names: list[str], require: tuple[str, ...]) -> Verdict:
    decision = _Decision(standings, metric, names, require)
    answered = any(trace.answered for standing in standings for trace in standing.traces)
    if answered and (decision.has_expectations or any(standing.faults.total for standing in standings)):
        return decision.verdict()
    return by_metric(standings, metric, names)


def _times_better(metric: Metric, lane: Standing, other: Standing) -> float:
    """By their figures in the table. 1 where either has none."""
    ours, theirs = lane.value(metric), other.value(metric)
    if ours is None or theirs is None or ours == theirs:
        return 1
    high, low = (ours, theirs) if metric.largest_first else (theirs, ours)
    return high / low if low else math.inf


def _by(ratio: float, metric: Metric) -> str:
    return f"{in_words(ratio)} {metric.comparative}" if math.isfinite(ratio) else metric.comparative


class _Decision:
    def __init__(
        self, standings: list[Standing], metric: Metric, names: list[str], require: tuple[str, ...]
    ) -> None:
        self._standings, self._metric, self._names = standings, metric, names
        self._limits = list(map(parse_requirement, require))
        self._fit = [standing for standing in standings if not standing.faults.total]
        self._barred = [standing for standing in standings if standing.faults.total]
        self.has_expectations = any(trace.has_expectation for each in standings for trace in each.traces)
        # A well-formed call or JSON reply may still be the wrong one.
        self._right = "right" if self.has_expectations else "valid"

    def verdict(self) -> Verdict:
        placed = [standing for standing in self._fit if standing.place]
        if self._barred and not any(trace.answered for each in self._fit for trace in each.traces):
            first, *more = self._nobody_qualifies()
            return Verdict(None, first, tuple(more))
        on_metric = by_metric(self._fit, self._metric, self._names)
        if not placed:
            return on_metric
        pick = placed[0]
        if len(self._standings) == 1:
            opening = [f"{self._name(pick)} ran alone: {self._facts(pick)}."]
        elif on_metric.winner is None:
            opening = [on_metric.sentence, *(f"{self._name(s)}: {self._facts(s)}." for s in placed[:2])]
        else:
            opening = [f"Pick {self._name(pick)}: {self._facts(pick)}."]
            opening += [f"Of the lanes that qualify, {on_metric.sentence}"] if len(placed) > 1 else []
        rivals = self._barred_rivals(pick)
        more = [*self._cheaper_rival(placed, clear=on_metric.winner is not None), *rivals.values()]
        doubts = (
            *self._chance(pick, [each for each in self._barred if each.lane in rivals]),
            *self._doubts(pick),
        )
        return Verdict(on_metric.winner, opening[0], (*opening[1:], *more, *doubts), doubts)

    def _name(self, lane: Standing) -> str:
        return self._names[lane.lane]

    def _score(self, lane: Standing) -> str:
        """Such as "6 of 15 right (2 cut off)". The rest were wrong."""
        passed, checked = lane.tally
        marks = Counter(trace.mark for trace in lane.traces if trace.passed is False)
        if len(lane.traces) == 1:
            return (
                f"a {self._right} answer"
                if passed
                else "a wrong answer"
                if marks["wrong"]
                else "no whole answer"
            )
        others = ", ".join(f"{marks[mark]:,} {mark}" for mark in ("cut off", "failed") if marks[mark])
        return f"{passed:,} of {checked:,} {self._right}" + (f" ({others})" if others else "")

    def _facts(self, lane: Standing) -> str:
        speaks = any(trace.speaks for trace in lane.traces)
        first = METRICS["first_audible_ms" if speaks else "first_answer_ms"]
        facts = [self._score(lane)] if lane.tally[1] else []
        for metric in dict.fromkeys([first, self._metric]):
            if lane.value(metric) is not None and metric.unit != "usd":
                what = f"{_TIME_WORDS.get(metric.field, metric.label)}{' in' * metric.since_t0}"
                facts.append(f"{what} {lane.shown(metric, with_unit=True)}")
        if lane.value(COST_PER_1K) is not None:
            facts.append(f"{lane.shown(COST_PER_1K)} per 1,000 requests")
        return ", ".join(facts) or "no figures"

    def _advantages(self, lane: Standing, over: Standing) -> list[str]:
        found = {self._metric: PRACTICAL_LEAD} | (
            {} if self._metric.unit == "usd" else {COST_PER_1K: _NOTABLY_CHEAPER}
        )
        ratios = {metric: _times_better(metric, lane, over) for metric in found}
        return [_by(ratio, metric) for metric, ratio in ratios.items() if ratio >= found[metric]]

    def _against(self, lane: Standing) -> str:
        """Why it does not qualify, to follow its name."""
        return lane.faults.in_words(f"{'only ' * (lane.tally[0] > 0)}{self._score(lane)}")

    def _cheaper_rival(self, placed: list[Standing], clear: bool) -> Iterator[str]:
        def price(lane: Standing) -> float:
            return sort_key(COST_PER_1K, lane.value(COST_PER_1K))

        if self._metric.unit == "usd":
            return
        # With no clear lead, price decides between the two that are too close to call.
        leaders = sorted(placed[: 1 if clear else 2], key=price)
        if (ratio := _times_better(COST_PER_1K, leaders[0], leaders[-1])) >= _NOTABLY_CHEAPER:
            yield f"Of those two, {self._name(leaders[0])} is {_by(ratio, COST_PER_1K)}."
        cheapest = min(placed, key=price)
        if (ratio := _times_better(COST_PER_1K, cheapest, leaders[0])) >= _NOTABLY_CHEAPER:
            yield (
                f"If cost matters more, pick {self._name(cheapest)}, which is {_by(ratio, COST_PER_1K)}: "
                f"{self._facts(cheapest)}."
            )

    def _barred_rivals(self, pick: Standing) -> dict[int, str]:
        """A sentence on each lane that someone might choose by its speed, price or pass rate alone."""
        named: dict[int, str] = {}
        for lane in self._barred:
            advantages = self._advantages(lane, pick) if lane.failures < len(lane.traces) else []
            if _times_better(PASS_RATE, lane, pick) > 1:
                advantages.append(f"more often {self._right}")
            if advantages and len(named) < _MOST_RIVALS_NAMED:
                named[lane.lane] = f"{self._name(lane)} is {listed(advantages)}, but {self._against(lane)}."
        if not named and self._barred and len(self._fit) == 1:
            lane = self._barred[0]
            named[lane.lane] = f"The next best, {self._name(lane)}, {self._against(lane)}."
        return named

    def _chance(self, pick: Standing, named: list[Standing]) -> Iterator[str]:
        close = [self._name(s) for s in named if not s.faults.missed and _could_be_chance(pick, s)]
        if close and len(pick.traces) == 1:
            yield "One answer each says little: race more cases, or more rounds."
        elif close:
            yield (
                f"The gap in {self._right} answers between {self._name(pick)} and {' or '.join(close[:3])} "
                "could be chance: race more cases to be sure."
            )
        elif self.has_expectations and 1 < len(pick.passes_by_case) < _FEW_CASES and len(self._fit) > 1:
            yield "So few cases say little about which lane is right more often: race more to be sure."

    def _doubts(self, pick: Standing) -> Iterator[str]:
        rates = [rate for each in self._standings if (rate := each.value(PASS_RATE)) is not None]
        if rates and max(rates) < 0.5:
            yield f"No lane was {self._right} even half the time, so none may be good enough."
        if waits := [wait for trace in pick.traces if (wait := retry_wait_ms(trace))]:
            yield (
                f"Beware that {self._name(pick)} had to be asked again after an error in {len(waits):,} of "
                f"{counted(len(pick.traces), 'request')}. Its times leave out {duration(sum(waits))} lost."
            )
        for limit in self._limits:
            if status_of(limit, pick.sample(limit.metric)) == "undecided":
                yield f"It is not yet sure that {self._name(pick)} meets a limit ({limit.in_words})."

    def _nobody_qualifies(self) -> Iterator[str]:
        checked = [each for each in self._standings if each.tally[1]]
        if checked and not any(each.tally[0] for each in checked):
            yield f"No winner: no answer was {self._right}."
            return
        closest = min(self._barred, key=_distance_from_qualifying)
        floors = [limit for limit in self._limits if limit.metric is PASS_RATE]
        missed = [*(floors if closest.faults.too_often_wrong else ()), *closest.faults.missed]
        yield "No lane qualifies."
        yield f"{self._name(closest)} came closest: {self._facts(closest)}."
        if missed:
            yield f"It would need {listed([limit.in_words for limit in missed])}."
        within_limits = [s for s in self._barred if not s.faults.missed and s.tally[0]]
        if within_limits and not floors:
            lane = within_limits[0]
            floor = math.floor(100 * lane.tally[0] / lane.tally[1])
            yield (
                f"{self._name(lane)} misses no limit, but {self._against(lane)}. "
                f"To accept that, add --require 'pass_rate>={floor}%'."
            )


def _distance_from_qualifying(lane: Standing) -> tuple[float, ...]:
    wrong_share = 1 - (lane.value(PASS_RATE) or 0) if lane.faults.too_often_wrong else 0
    misses = (
        abs((lane.value(each.metric) or 0) - each.limit) / (each.limit or 1) for each in lane.faults.missed
    )
    return lane.failures == len(lane.traces), lane.faults.total, wrong_share, sum(misses)


def _could_be_chance(lane: Standing, other: Standing) -> bool:
    """By the cases on which the two differ, since both were asked the same ones."""
    ours, theirs = lane.passes_by_case, other.passes_by_case
    gaps = [ours[case] - theirs[case] for case in ours.keys() & theirs.keys()]
    return bool(gaps) and could_be_chance(sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps))
