"""`Scoreboard`: each lane's chief figures as bars, and the limits that it met or missed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...common.text import DASH, figure_with_unit
from ...race.metrics.definitions import COST_PER_1K, METRICS, PASS_RATE
from ...race.metrics.metric import Metric, Priority
from ...race.metrics.requirements import RequirementStatus, evidence, parse_requirement, status_of
from ...race.metrics.sample import FAILED, Sample
from ...race.results.standings import Standing, has_figure, shown_metrics

MOST_COLUMNS = 3
DIRECTIONS = {"lower": "less is better", "higher": "more is better", "neither": ""}


class Measure(NamedTuple):
    """One lane's figure in one column."""

    text: str
    value: float | None
    interval: tuple[float, float] | None = None


NO_MEASURE = Measure(DASH, None)


class Column(NamedTuple):
    heading: str
    hint: str
    measures: list[Measure]
    """In the order of the scoreboard's rows."""
    whole: float | None = None
    """The value that fills a bar, if it is not the largest."""

    @property
    def top(self) -> float:
        ends = (end for each in self.measures for end in (each.value or 0, *(each.interval or ())))
        return self.whole or max(ends, default=0)


class Limit(NamedTuple):
    status: RequirementStatus
    words: str
    evidence: str


class Row(NamedTuple):
    lane: int
    outcome: str
    qualifies: bool = True
    limits: Sequence[Limit] = ()
    when: str = ""
    """In a comparison, "before" or "after"."""


class Scoreboard(NamedTuple):
    rows: list[Row]
    columns: list[Column]
    note: str
    pale: str = "Lanes with pale bars cannot win."

    @property
    def key(self) -> list[str]:
        """Sentences that explain the marks in use."""
        measures = [measure for column in self.columns for measure in column.measures]
        used = {
            "A line through a bar is its 95% interval.": any(each.interval for each in measures),
            self.pale: not all(row.qualifies for row in self.rows),
        }
        return [sentence for sentence, shown in used.items() if shown]


def sentence_case(label: str) -> str:
    return label[:1].upper() + label[1:]


def heading_of(metric: Metric, expected: bool = True) -> str:
    """With nothing `expected` of it, an answer that passes is only well formed."""
    return (
        f"{'Right' if expected else 'Valid'} answers" if metric is PASS_RATE else sentence_case(metric.label)
    )


def measure_of(sample: Sample, rank: int = 50) -> Measure:
    value = sample.mean if sample.metric.pooled else sample.percentile(rank)
    if value == FAILED:
        return Measure(sample.shown(value), None)
    interval = sample.interval if rank == 50 and not sample.metric.pooled else None
    return Measure(figure_with_unit(value, sample.metric.unit), value, interval)


def limits_of(require: Sequence[str], sample_of: Callable[[Metric], Sample], trial: str) -> list[Limit]:
    samples = ((limit, sample_of(limit.metric)) for limit in map(parse_requirement, require))
    return [Limit(status_of(limit, s), limit.in_words, evidence(limit, s, trial)) for limit, s in samples]


def _race_column(standings: list[Standing], metric: Metric) -> Column:
    def measure(each: Standing) -> Measure:
        interval = None if metric.pooled else each.sample(metric).interval
        if metric is PASS_RATE and len(each.traces) > 1:
            interval = each.pass_interval
        return Measure(each.shown(metric, with_unit=True), each.value(metric), interval)

    heading = heading_of(metric, any(trace.has_expectation for each in standings for trace in each.traces))
    whole = 1 if metric is PASS_RATE else None
    return Column(heading, DIRECTIONS[metric.better], list(map(measure, standings)), whole)


def race_scoreboard(
    standings: list[Standing], deciding: Metric, require: Sequence[str], note: str
) -> Scoreboard:
    """Right, fast and cheap, where the run measured them. Other times and speeds fill any room."""
    usual = [
        each for each in shown_metrics(standings, deciding, Priority.MEDIUM) if has_figure(standings, each)
    ]
    right = [each for each in usual if each is PASS_RATE]
    cheap = [each for each in usual if each in (COST_PER_1K, METRICS["cost_usd"]) and each is not deciding]
    cheap = [] if deciding.unit == "usd" else cheap[:1]
    others = [each for each in usual if each not in (PASS_RATE, COST_PER_1K, METRICS["cost_usd"], deciding)]
    metrics = [*right, deciding, *others][: MOST_COLUMNS - len(cheap)] + cheap
    rows = [
        Row(each.lane, each.outcome, each.place is not None, limits_of(require, each.sample, "round"))
        for each in standings
    ]
    return Scoreboard(rows, [_race_column(standings, each) for each in metrics], note)
