"""`Scoreboard`: each lane's chief figures as bars, and the limits that it met or missed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...common.text import DASH, figure_with_unit, percent, rate
from ...race.metrics.definitions import COST_PER_1K, METRICS, PASS_RATE
from ...race.metrics.metric import Metric, Priority
from ...race.metrics.requirements import RequirementStatus, evidence, parse_requirement, status_of
from ...race.metrics.sample import Sample
from ...race.results import load_verdict
from ...race.results.standings import Standing, has_figure, shown_metrics
from ...race.runs.load_run import LoadRun

MOST_COLUMNS = 3
_DIRECTIONS = {"lower": "less is better", "higher": "more is better", "neither": ""}


class Measure(NamedTuple):
    """One lane's figure in one column."""

    text: str
    value: float | None
    interval: tuple[float, float] | None = None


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


def heading_of(metric: Metric) -> str:
    return "Right answers" if metric is PASS_RATE else sentence_case(metric.label)


def _limits(require: Sequence[str], sample_of: Callable[[Metric], Sample], trial: str) -> list[Limit]:
    samples = ((limit, sample_of(limit.metric)) for limit in map(parse_requirement, require))
    return [Limit(status_of(limit, s), limit.in_words, evidence(limit, s, trial)) for limit, s in samples]


def _race_column(standings: list[Standing], metric: Metric) -> Column:
    def measure(each: Standing) -> Measure:
        interval = None if metric.pooled else each.sample(metric).interval
        if metric is PASS_RATE and len(each.traces) > 1:
            interval = each.pass_interval
        return Measure(each.shown(metric, with_unit=True), each.value(metric), interval)

    heading, whole = heading_of(metric), 1 if metric is PASS_RATE else None
    if metric is PASS_RATE and not any(t.has_expectation for each in standings for t in each.traces):
        heading = "Valid answers"
    return Column(heading, _DIRECTIONS[metric.better], list(map(measure, standings)), whole)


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
        Row(each.lane, each.outcome, each.place is not None, _limits(require, each.sample, "round"))
        for each in standings
    ]
    return Scoreboard(rows, [_race_column(standings, each) for each in metrics], note)


def load_scoreboard(run: LoadRun) -> Scoreboard:
    """Each lane at the heaviest load that was run to its end."""
    lanes = range(len(run.names))
    whole = [step for step in run.steps if step.ended and not step.ended.cut_short] or run.steps
    if not whole:
        return Scoreboard([], [], "")
    step, deciding = whole[-1], METRICS[run.header.metric]
    last = [load_verdict.outcomes(run, lane)[step.index] for lane in lanes]
    faults = load_verdict.faults_at(run, step)

    def column(metric: Metric) -> Column:
        samples = [each.stats.sample(metric) for each in last]
        if metric is PASS_RATE:
            shares = [Measure(DASH if s.mean is None else percent(s.mean), s.mean) for s in samples]
            heading = "Right answers" if any(each.stats.expected for each in last) else "Valid answers"
            return Column(heading, _DIRECTIONS["higher"], shares, 1)
        medians = [
            Measure(
                "failed" if s.median is None and s.failures else figure_with_unit(s.median, metric.unit),
                s.median,
                s.interval,
            )
            for s in samples
        ]
        return Column(heading_of(metric), _DIRECTIONS[metric.better], medians)

    served = [each.per_s(each.stats.ok) for each in last]
    throughput = [Measure(DASH if each is None else f"{rate(each)} req/s", each) for each in served]
    columns = [Column("Requests answered", _DIRECTIONS["higher"], throughput)]
    columns += map(column, dict.fromkeys([deciding, PASS_RATE, METRICS["ttft_ms"], METRICS["total_ms"]]))
    columns = [each for each in columns if any(measure.text != DASH for measure in each.measures)]

    def outcome(lane: int) -> str:
        knee, failed = load_verdict.knee(run, lane), last[lane].stats.failed
        facts = [f"knee at {run.shape.label(knee.index)}{'' if knee.index else ' or less'}"] if knee else []
        facts += ["misses a limit"] if faults[lane].missed else []
        return ", ".join([*facts, f"{failed:,} failed"] if failed else facts)

    require = run.header.workload.require
    rows = [
        Row(lane, outcome(lane), not faults[lane].total, _limits(require, last[lane].stats.sample, "request"))
        for lane in lanes
    ]
    return Scoreboard(rows, columns[:MOST_COLUMNS], f"At {run.shape.label(step.index)}, with median times")
