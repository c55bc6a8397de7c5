"""Lanes in order of one metric, over the rounds that count."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...common.text import figure, figure_with_unit, ordinal
from ..metrics.definitions import COST_PER_1K, METRICS, PASS_RATE
from ..metrics.metric import Metric, Priority
from ..metrics.sample import Sample
from ..metrics.statistics import share_interval
from ..metrics.trace import Trace
from ..runs.race_run import RaceRun, Round
from .eligibility import Faults, faults_of
from .status_text import activity, flaw


def counted_rounds(run: RaceRun) -> list[Round]:
    """The timed rounds that ran to their end or, if there are none, the latest round."""
    ended = [round_ for round_ in run.timed_rounds if round_.ended and not round_.ended.cancelled]
    return ended or run.rounds[-1:]


def sort_key(metric: Metric, value: float | None) -> float:
    """A sort key: lower is better, and having no value is worst."""
    if value is None:
        return math.inf
    return -value if metric.largest_first else value


def score(metric: Metric, trace: Trace) -> float | None:
    return metric.of(trace) if trace.answered or metric.pooled else None


@dataclass
class Standing:
    """A lane's results as they stood when it was made. Each figure is worked out once."""

    lane: int
    rounds: list[Round]
    traces: list[Trace]
    place: int | None = None
    faults: Faults = field(default_factory=Faults)
    _scores: dict[Metric, list[float]] = field(default_factory=dict, repr=False)
    _samples: dict[Metric, Sample] = field(default_factory=dict, repr=False)
    _estimated: dict[Metric, bool] = field(default_factory=dict, repr=False)

    @cached_property
    def failures(self) -> int:
        return sum(trace.status is not None and not trace.answered for trace in self.traces)

    @property
    def unchecked_failures(self) -> int:
        """The failures that have not already counted against its pass rate."""
        return self.failures - sum(trace.passed is False and not trace.answered for trace in self.traces)

    @cached_property
    def characters(self) -> float | None:
        """The median length of its answers."""
        lengths = [trace.answer_length for trace in self.traces if trace.answered]
        return statistics.median(lengths) if lengths else None

    @cached_property
    def tally(self) -> tuple[int, int]:
        """How many of its requests passed their checks, and how many were checked."""
        passes = self.scores(PASS_RATE)
        return round(sum(passes)), len(passes)

    @property
    def outcome(self) -> str:
        """Its place or why it has none, and how many of its replies were wrong or not whole."""
        place, rounds = [ordinal(self.place)] if self.place else [], len(self.traces)
        place += ["misses a limit"] if self.faults.missed else []
        flaws = Counter(filter(None, ("wrong" if t.mark == "wrong" else flaw(t) for t in self.traces)))
        if rounds == 1:
            return (
                ", ".join([*place, *flaws])
                if self.traces[0].answered and (place or flaws)
                else activity(self.traces[0], 0)
            )
        # With checks, the column of right answers already says out of how many.
        out_of = "" if self.tally[1] else f"/{rounds}"
        counts = [f"{count}{out_of} {name}" for name, count in flaws.items()]
        return ", ".join(place + counts) or activity(self.traces[-1], 0)

    def scores(self, metric: Metric) -> list[float]:
        if metric not in self._scores:
            self._scores[metric] = [
                value for each in self.traces if (value := score(metric, each)) is not None
            ]
        return self._scores[metric]

    def value(self, metric: Metric) -> float | None:
        """One round's own value, or the median with each failed round counted as the worst."""
        if metric.pooled:
            return self.sample(metric).mean
        return metric.of(self.traces[0]) if len(self.traces) == 1 else self.sample(metric).median

    @cached_property
    def conversations(self) -> list[list[Trace]]:
        """Its traces by conversation. The turns of one are alike, so together they are a single sample."""
        found: defaultdict[int, list[Trace]] = defaultdict(list)
        for round_, trace in zip(self.rounds, self.traces, strict=True):
            found[round_.conversation].append(trace)
        return list(found.values())

    def sample(self, metric: Metric) -> Sample:
        if metric not in self._samples:
            self._samples[metric] = self._sample(metric)
        return self._samples[metric]

    def _sample(self, metric: Metric) -> Sample:
        sample = Sample.of(metric, self.scores(metric), self.failures)
        if metric.pooled or all(round_.number == round_.conversation for round_ in self.rounds):
            return sample
        each = [Standing(self.lane, [], traces).sample(metric) for traces in self.conversations]
        medians = [value for one in each if (value := one.median) is not None]
        failures = sum(bool(one.ranked) for one in each) - len(medians)
        return replace(sample, independent=Sample.of(metric, medians, failures))

    @cached_property
    def passes_by_case(self) -> dict[object, float]:
        """The share of passes in each case. With only one case, each time it was asked stands alone."""
        several = len({round_.question.case for round_ in self.rounds}) > 1
        found: defaultdict[object, list[bool]] = defaultdict(list)
        for round_, trace in zip(self.rounds, self.traces, strict=True):
            if trace.passed is not None:
                found[round_.question.case if several else round_.conversation].append(trace.passed)
        return {case: sum(passes) / len(passes) for case, passes in found.items()}

    @property
    def pass_interval(self) -> tuple[float, float] | None:
        rate = self.value(PASS_RATE)
        return None if rate is None else share_interval(rate, len(self.passes_by_case))

    def is_estimated(self, metric: Metric) -> bool:
        if metric not in self._estimated:
            self._estimated[metric] = any(map(metric.is_estimated, self.traces))
        return self._estimated[metric]

    def shown(self, metric: Metric, with_unit: bool = False) -> str:
        if metric is PASS_RATE and self.tally[1]:
            return "{:,}/{:,}".format(*self.tally)
        show = figure_with_unit if with_unit else figure
        return show(self.value(metric), metric.unit, self.is_estimated(metric))


def by_lane(rounds: list[Round], lanes: int) -> list[Standing]:
    """Each lane's traces in these rounds, in the lanes' own order and with no places."""
    return [Standing(lane, rounds, [round_.traces[lane] for round_ in rounds]) for lane in range(lanes)]


def rank(rounds: list[Round], metric: Metric, require: Sequence[str] = ()) -> list[Standing]:
    """The standings, best first. A lane that may win is placed once it has answered; equals share a place."""
    standings = by_lane(rounds, len(rounds[0].traces) if rounds else 0)
    for standing, faults in zip(standings, faults_of([s.sample for s in standings], require), strict=True):
        standing.faults = faults
    keys = {standing.lane: sort_key(metric, standing.value(metric)) for standing in standings}
    fit = [standing for standing in standings if not standing.faults.total]
    placed = [s for s in fit if math.isfinite(keys[s.lane]) and any(t.answered for t in s.traces)]
    # A lane that is still going may already have beaten the time of one that has finished.
    going = [s for s in fit if metric.since_t0 and all(trace.status is None for trace in s.traces)]
    for standing in placed:
        standing.place = 1 + sum(keys[other.lane] < keys[standing.lane] for other in placed + going)

    def order(s: Standing) -> tuple[float, ...]:
        return s.place or math.inf, s.faults.total, -(s.value(PASS_RATE) or 0), s.failures, keys[s.lane]

    return sorted(standings, key=order)


def standings_of(run: RaceRun, metric: Metric) -> list[Standing]:
    """The standings of the whole run, under its requirements."""
    return rank(counted_rounds(run), metric, run.header.workload.require)


def has_figure(standings: list[Standing], metric: Metric) -> bool:
    return any(standing.value(metric) is not None for standing in standings)


def best_lanes(standings: list[Standing], metric: Metric) -> set[int]:
    """The lanes with the best value of a metric. Empty if all are equal, or no value is better."""
    values = {s.lane: s.value(metric) for s in standings if s.failures < len(s.traces)}
    keys = {lane: sort_key(metric, value) for lane, value in values.items() if value is not None}
    if len(set(keys.values())) < 2 or metric.better == "neither":
        return set()
    return {lane for lane, key in keys.items() if key == min(keys.values())}


def shown_metrics(
    standings: list[Standing], deciding: Metric, min_priority: Priority = Priority.LOW
) -> list[Metric]:
    """The columns of a table: the deciding metric, and those of at least this priority that suit the race."""
    traces = [trace for standing in standings for trace in standing.traces]
    kind = "speech" if deciding.of_speech or any(trace.speaks for trace in traces) else "text"

    def suits(metric: Metric) -> bool:
        return kind in metric.races or (metric.shown_if is not None and any(map(metric.shown_if, traces)))

    metrics = [PASS_RATE, *METRICS.values()]
    if len(traces) > len(standings):
        metrics = [each for each in metrics if each.unit != "usd" or each is deciding] + [COST_PER_1K]
    return [each for each in metrics if each is deciding or (each.priority >= min_priority and suits(each))]
