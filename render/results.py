"""A run's standings, kept from frame to frame, since thousands of rounds are slow to rank."""

from functools import cached_property, lru_cache

from ..race.metrics.metric import Metric, Priority
from ..race.results.lengths import Point, points_of, rounds_by_length
from ..race.results.standings import Standing, rank, shown_metrics, standings_of
from ..race.results.summary import Summary, summarize
from ..race.runs.race_run import RaceRun, Round


class Results:
    def __init__(self, standings: list[Standing], metric: Metric) -> None:
        self.standings, self._metric = standings, metric
        self.rounds = len(standings[0].traces)

    @cached_property
    def metrics(self) -> list[Metric]:
        return shown_metrics(self.standings, self._metric, Priority.IF_ROOM)

    @cached_property
    def checked(self) -> bool:
        return any(standing.tally[1] for standing in self.standings)

    @cached_property
    def capped(self) -> set[int]:
        """The lanes with an answer that the token cap cut off."""
        return {each.lane for each in self.standings if any(trace.capped for trace in each.traces)}


def results_in(round_: Round, metric: Metric, require: tuple[str, ...] = ()) -> Results:
    return Results(rank([round_], metric, require), metric)


def results_so_far(run: RaceRun, metric: Metric) -> Results | None:
    """Over the rounds that have ended. While a race runs, there are none until two have."""
    if not run.running:
        return _ranked(run, metric, (len(run.rounds), run.last_at)) if run.rounds else None
    ended = len(run.rounds) - run.header.workload.warmup - bool(run.rounds and not run.rounds[-1].ended)
    if ended < 2:
        return None
    # A long run is ranked again each time it has grown by a few percent.
    coarseness = max(ended.bit_length() - 5, 0)
    return _ranked(run, metric, ended >> coarseness << coarseness)


def results_at_length(run: RaceRun, round_: Round, metric: Metric) -> Results:
    """Over the rounds of a sweep that have ended at this round's length, or else over this one."""
    rounds = [each for each in rounds_by_length(run).get(round_.length or 0, ()) if each.ended]
    return Results(rank(rounds or [round_], metric, run.header.workload.require), metric)


def lengths_so_far(run: RaceRun) -> list[Point]:
    return _points(run, (len(run.rounds), bool(run.rounds and run.rounds[-1].ended)))


# The last argument of these changes whenever their result does.


@lru_cache(maxsize=2)
def _ranked(run: RaceRun, metric: Metric, _stage: object) -> Results:
    return Results(standings_of(run, metric), metric)


@lru_cache(maxsize=2)
def _points(run: RaceRun, _stage: object) -> list[Point]:
    return points_of(run) if any(round_.ended for round_ in run.timed_rounds) else []


@lru_cache(maxsize=2)
def summary_of(run: RaceRun, metric: Metric, names: tuple[str, ...], _stage: object) -> Summary:
    return summarize(run, metric, list(names))
