"""Lanes in order of one metric, over the rounds that count."""

import math
import statistics
from collections import Counter
from dataclasses import dataclass

from ...common.text import figure, figure_with_unit, ordinal
from ..metrics.definitions import METRICS
from ..metrics.metric import Metric, Priority
from ..metrics.sample import Sample
from ..metrics.trace import Trace
from ..runs.race_run import RaceRun, Round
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
    return metric.of(trace) if trace.can_win else None


@dataclass
class Standing:
    lane: int
    traces: list[Trace]
    place: int | None = None

    @property
    def failures(self) -> int:
        return sum(trace.status is not None and not trace.can_win for trace in self.traces)

    @property
    def characters(self) -> float | None:
        """The median length of its answers."""
        lengths = [trace.answer_length for trace in self.traces if trace.can_win]
        return statistics.median(lengths) if lengths else None

    @property
    def outcome(self) -> str:
        """Its place, and how many of its replies were not whole."""
        place, rounds = [ordinal(self.place)] if self.place else [], len(self.traces)
        flaws = Counter(filter(None, map(flaw, self.traces)))
        if rounds == 1:
            return (
                ", ".join([*place, *flaws])
                if self.traces[0].can_win and (place or flaws)
                else activity(self.traces[0], 0)
            )
        counts = [f"{count}/{rounds} {name}" for name, count in flaws.items()]
        return ", ".join(place + counts) or activity(self.traces[-1], 0)

    def scores(self, metric: Metric) -> list[float]:
        return [value for trace in self.traces if (value := score(metric, trace)) is not None]

    def value(self, metric: Metric) -> float | None:
        """One round's own value, or the median with each failed round counted as the worst."""
        return metric.of(self.traces[0]) if len(self.traces) == 1 else self.sample(metric).median

    def sample(self, metric: Metric) -> Sample:
        return Sample.of(metric, self.scores(metric), self.failures)

    def is_estimated(self, metric: Metric) -> bool:
        return any(metric.is_estimated(trace) for trace in self.traces)

    def shown(self, metric: Metric, with_unit: bool = False) -> str:
        show = figure_with_unit if with_unit else figure
        return show(self.value(metric), metric.unit, self.is_estimated(metric))


def by_lane(rounds: list[Round], lanes: int) -> list[Standing]:
    """Each lane's traces in these rounds, in the lanes' own order and with no places."""
    return [Standing(lane, [round_.traces[lane] for round_ in rounds]) for lane in range(lanes)]


def rank(rounds: list[Round], metric: Metric) -> list[Standing]:
    """The standings, best first. A lane gets a place once it has answered, and equal values share one."""
    standings = by_lane(rounds, len(rounds[0].traces) if rounds else 0)
    keys = {standing.lane: sort_key(metric, standing.value(metric)) for standing in standings}
    placed = [s for s in standings if math.isfinite(keys[s.lane]) and any(t.can_win for t in s.traces)]
    # A lane that is still going may already have beaten the time of one that has finished.
    going = [s for s in standings if metric.since_t0 and all(trace.status is None for trace in s.traces)]
    for standing in placed:
        standing.place = 1 + sum(keys[other.lane] < keys[standing.lane] for other in placed + going)
    return sorted(standings, key=lambda s: (s.place or math.inf, s.failures, keys[s.lane]))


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

    return [
        each
        for each in METRICS.values()
        if each is deciding or (each.priority >= min_priority and suits(each))
    ]
