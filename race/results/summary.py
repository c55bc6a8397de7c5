"""`Summary`: the results of a race or a load test, which every screen, report and export prints from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ..metrics.definitions import METRICS
from ..metrics.metric import Metric
from ..metrics.requirements import RequirementStatus, explain, parse_requirement, status_of
from ..metrics.sample import Sample
from ..plan.workload import length_label
from ..runs.base import BaseRun
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun
from .case_grid import Grid, grid_of
from .caveats import caveats
from .decision import judge
from .lengths import Point, points_of, rounds_by_length
from .load import caveats as load_caveats
from .load import verdict as load_verdict
from .method import method_of
from .questions import opening_question, questions, title_of
from .standings import counted_rounds, standings_of
from .tables import Table, lengths_table, spread_table, standings_table, steps_table, turns_table


class RequirementResult(NamedTuple):
    status: RequirementStatus
    text: str
    """The lane, the limit, and what was measured."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Its text is plain, and may hold a user's or a server's words: each format escapes it for itself."""

    run: BaseRun
    metric: Metric
    questions: list[str]
    winner: int | None
    verdict: list[str]
    """Sentences, the most important first."""
    doubts: tuple[str, ...] = ()
    """Those of its sentences that weaken the verdict."""
    tables: list[Table]
    """The standings or the load test's steps come first."""
    requirements: list[RequirementResult]
    caveats: list[str]
    completed: bool
    """It ran to its end, and no request failed."""

    @property
    def passed(self) -> bool:
        """Whether the exit status is 0. An undecided requirement has not been met."""
        return self.completed and all(each.status == "pass" for each in self.requirements)

    @cached_property
    def title(self) -> str:
        return title_of(self.run)

    @cached_property
    def grid(self) -> Grid:
        return grid_of(self.run, self.metric) if isinstance(self.run, RaceRun) else Grid(self.metric, [])

    @cached_property
    def lengths(self) -> list[Point]:
        """Empty unless the run is a sweep."""
        return points_of(self.run) if isinstance(self.run, RaceRun | LoadRun) else []

    @cached_property
    def method(self) -> dict[str, str]:
        return method_of(self.run.header)

    def verdict_as_json(self) -> dict[str, Any]:
        return {
            "metric": self.metric.field,
            "winner": None if self.winner is None else self.run.names[self.winner],
            "summary": " ".join(self.verdict),
            "caveats": self.caveats,
        }


def winner_of(run: RaceRun | LoadRun) -> int | None:
    return load_verdict.winner(run) if isinstance(run, LoadRun) else judge(run).winner


def summarize(
    run: RaceRun | LoadRun,
    metric: Metric | None = None,
    names: list[str] | None = None,
    quote: Callable[[str], str] = str,
) -> Summary:
    """The results of a run, finished or not.

    For a race, `metric` and `names` replace its own. `quote` wraps lane names and servers' messages where
    they stand in a sentence.
    """
    if isinstance(run, LoadRun):
        # A step that this machine limited cannot show whether a lane meets a requirement.
        steps = load_verdict.all_lane_steps(run)
        samples = [
            (f"{run.names[each.lane]} at {each.label}", each.stats.sample)
            for each in steps
            if not each.limited
        ]
        undecided = [
            RequirementResult(
                "undecided", f"{run.names[each.lane]} at {each.label}: {text} (this machine was the limit)"
            )
            for each in steps
            for text in run.header.workload.require * each.limited
        ]
        return Summary(
            run=run,
            metric=METRICS[run.header.metric],
            questions=[opening_question(run.header)],
            winner=load_verdict.winner(run),
            verdict=load_verdict.sentences(run, quote),
            tables=[steps_table(run)],
            requirements=_check(run, samples, "request") + undecided,
            caveats=load_caveats.caveats(run, quote),
            completed=load_verdict.completed(run),
        )
    metric, names = metric or METRICS[run.header.metric], list(map(quote, names or run.names))
    standings = standings_of(run, metric)
    verdict = judge(run, metric, names, standings)
    tables = [standings_table(standings, metric, cost_usd=run.cost_usd)]
    if len(counted_rounds(run)) > 1:
        tables.append(spread_table(standings, metric))
    if any(round_.question.turn > 1 for round_ in counted_rounds(run)):
        tables.append(turns_table(standings))
    samples = [(run.names[each.lane], each.sample) for each in standings]
    if points := points_of(run):
        # Medians over every length would describe no prompt that anyone sends.
        tables = [lengths_table(points, metric, max(map(len, rounds_by_length(run).values())))]
        samples = [(f"{run.names[each.lane]} at {length_label(each.length)}", each.sample) for each in points]
    return Summary(
        run=run,
        metric=metric,
        questions=questions(run),
        winner=verdict.winner,
        verdict=[verdict.sentence, *verdict.more],
        doubts=verdict.doubts,
        tables=tables,
        requirements=_check(run, samples, "round"),
        caveats=caveats(run, metric, names, quote),
        completed=run.all_ok,
    )


def _check(
    run: BaseRun, samples: list[tuple[str, Callable[[Metric], Sample]]], trial: str
) -> list[RequirementResult]:
    """Checks each of the run's requirements against each named source of samples."""
    results = []
    for name, sample_of in samples:
        for requirement in map(parse_requirement, run.header.workload.require):
            sample = sample_of(requirement.metric)
            results.append(
                RequirementResult(
                    status_of(requirement, sample), f"{name}: {explain(requirement, sample, trial)}"
                )
            )
    return results
