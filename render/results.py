"""A run's standings and verdict, kept from frame to frame, since thousands of rounds are slow to rank."""

from functools import cache, cached_property, lru_cache, partial

from ..race.figures.figure import Figure
from ..race.metrics.metric import Metric, Priority
from ..race.results.questions import workload_of
from ..race.results.standings import Standing, rank, shown_figures
from ..race.results.tables import standings_table
from ..race.results.verdict import Verdict, verdict_of
from ..race.runs.race_run import RaceRun


class Results:
    def __init__(self, standings: list[Standing], metric: Metric) -> None:
        self.standings, self._metric = standings, metric
        self.rounds = standings[0].cell.tally.requests
        self.checked = any(each.cell.tally.checked for each in standings)
        self.table_of = cache(partial(standings_table, self.standings))
        """The cells go on growing, so their figures are kept as they were when they were ranked."""

    def standing_of(self, lane: int) -> Standing:
        return next(each for each in self.standings if each.lane == lane)

    @cached_property
    def figures(self) -> list[Figure]:
        return shown_figures([each.cell for each in self.standings], self._metric, Priority.IF_ROOM)


def results_so_far(run: RaceRun, metric: Metric, length: int | None) -> Results | None:
    """Over the rounds that have ended, at this length of a sweep. While a race runs, it takes two."""
    if run.running and not length and len(run.counted_rounds) < 2:
        return None
    cells = run.cells_at(length)
    ended = cells[0].tally.requests if cells else 0
    if not run.running:
        return _ranked(run, metric, length, (len(run.rounds), run.last_at)) if ended else None
    # A long run is ranked again each time it has grown by a few percent.
    judged = run.judging and int(run.judging.rate * 32)
    coarseness = max(ended.bit_length() - 5, 0)
    return (
        _ranked(run, metric, length, (cells[0], ended >> coarseness << coarseness, judged)) if ended else None
    )


# The last argument of these changes whenever their result does.


@lru_cache(maxsize=2)
def _ranked(run: RaceRun, metric: Metric, length: int | None, _stage: object) -> Results:
    decisions = () if run.running else verdict_at(run, metric, run.last_at).decisions
    final = next((each.standings for each in decisions if each.at.length == length), None)
    return Results(final or rank(run.cells_at(length), metric, run.requirements), metric)


@lru_cache(maxsize=2)
def verdict_at(run: RaceRun, metric: Metric, _stage: object) -> Verdict:
    return verdict_of(run, metric)


@lru_cache(maxsize=2)
def workload_at(run: RaceRun, _stage: object) -> str:
    return workload_of(run)
