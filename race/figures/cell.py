"""`Cell`: one lane under one condition. Every figure, verdict, table and plot is made from cells."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..metrics.metric import Metric
from ..metrics.trace import Trace
from ..plan.workload import length_label
from .sample import Sample
from .significance import BATCHES, share_interval
from .tally import Tally, score
from .traffic import LaneTraffic


class At(NamedTuple):
    """A condition. A plain race has neither part, a sweep has a length, and a load test has a level."""

    length: int | None = None
    level: float | None = None


@dataclass(eq=False)
class Cell:
    lane: int
    at: At
    tally: Tally
    traffic: LaneTraffic | None = None
    """Only under load."""
    traces: list[Trace] = field(default_factory=list)
    """Only in a race, which keeps its replies: one for each round, as in the next two."""
    cases: list[str] = field(default_factory=list)
    conversations: list[int] = field(default_factory=list)
    is_incumbent: bool = False
    """It is the lane that the others might replace."""

    def add_round(self, trace: Trace, case: str, conversation: int) -> None:
        self.tally.add(trace, case)
        self.traces.append(trace)
        self.cases.append(case)
        self.conversations.append(conversation)

    @property
    def no_verdicts(self) -> int:
        """The answers that have no mark because the judge failed on them."""
        unmarked = self.traces if self.tally.checked < self.tally.finished else ()
        return sum(trace.judged is not None and trace.passed is None for trace in unmarked)

    @property
    def worst_pass_rate(self) -> float:
        """With those taken as wrong, since a judge may fail just where an answer is poor."""
        return self.tally.passed / max(self.tally.checked + self.no_verdicts, 1)

    @property
    def label(self) -> str:
        """Such as "16 at once" or "4k tokens". Empty in a plain race."""
        if self.traffic:
            return self.traffic.step.label(self.lane)
        return f"{length_label(self.at.length)} tokens" if self.at.length else ""

    @property
    def flow(self) -> LaneTraffic:
        """Its traffic, for code that deals only with load tests."""
        assert self.traffic
        return self.traffic

    @property
    def trial(self) -> str:
        return "request" if self.traffic else "round"

    @property
    def limited(self) -> bool:
        return self.traffic is not None and self.traffic.limited

    @property
    def is_sound(self) -> bool:
        """Whether a knee, a capacity or a winner may be drawn from it."""
        return not self.traffic or (self.traffic.step.whole and not self.limited)

    def values(self, metric: Metric) -> Sequence[float]:
        """A race can go back to its replies for a metric that it was not keeping."""
        if metric not in self.tally.values and self.traces:
            self.tally.values[metric] = []
            for trace in self.traces:
                self.tally.measure(metric, trace)
        return self.tally.values.get(metric, ())

    def steady_values(self, metric: Metric) -> Sequence[float]:
        """Without a step's first wave, which meets an empty queue. Its climb would be taken for noise."""
        values = self.values(metric)
        wave = self.traffic.most_open if self.traffic and self.traffic.step.shape.by != "rate" else 0
        return values[wave:] if len(values) - wave >= max(wave, BATCHES) else values

    def is_estimated(self, metric: Metric) -> bool:
        self.values(metric)
        return metric in self.tally.estimated

    def sample(self, metric: Metric) -> Sample:
        self.values(metric)
        return self.tally.sample(metric)

    def value(self, metric: Metric) -> float | None:
        """One round's own value, or the median with each failure counted as the worst."""
        if metric.pooled:
            return self.sample(metric).mean
        return metric.of(self.traces[0]) if len(self.traces) == 1 else self.sample(metric).median

    @property
    def answer_length(self) -> float | None:
        """The usual one: the median or, where no reply is kept, the mean."""
        if not self.tally.answered:
            return None
        lengths = [trace.answer_length for trace in self.traces if trace.answered]
        return statistics.median(lengths) if lengths else self.tally.characters / self.tally.answered

    def by_conversation(self) -> list[list[Trace]]:
        """The turns of one conversation are alike, so together they are a single sample."""
        found: defaultdict[int, list[Trace]] = defaultdict(list)
        for conversation, trace in zip(self.conversations, self.traces, strict=True):
            found[conversation].append(trace)
        return list(found.values())

    def median_interval(self, metric: Metric) -> tuple[float, float] | None:
        if len(set(self.conversations)) == len(self.traces):
            return self.sample(metric).interval
        samples: list[Sample] = []
        for turns in self.by_conversation():
            scores = (value for trace in turns if (value := score(metric, trace)) is not None)
            failures = sum(trace.status is not None and not trace.answered for trace in turns)
            samples.append(Sample(scores, 0 if metric.pooled else failures, metric.better == "higher"))
        medians = [each.median for each in samples if each.median is not None]
        failed = sum(bool(each.ranked) for each in samples) - len(medians)
        return Sample(medians, failed, metric.better == "higher").interval

    def pass_interval(self) -> tuple[float, float] | None:
        cases = len(passes_by_case([self]))
        return share_interval(self.tally.passed / self.tally.checked, cases) if cases else None


def passes_by_case(cells: Sequence[Cell]) -> dict[object, float]:
    """One lane's share of passes in each case. With only one case, each time that a race asked it counts."""
    checked, passed = Counter[str](), Counter[str]()
    for cell in cells:
        checked.update(cell.tally.checked_by_case)
        passed.update(cell.tally.passed_by_case)
    if len(checked) < 2:
        passes = ([t.passed for t in turns if t.passed is not None] for turns in cells[0].by_conversation())
        return {number: statistics.fmean(each) for number, each in enumerate(passes) if each}
    return {case: passed[case] / count for case, count in checked.items()}
