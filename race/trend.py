"""One figure of each lane, across saved runs."""

from collections import defaultdict
from dataclasses import dataclass

from ..common.errors import InputError
from ..common.text import counted, sentence_case
from .figures.definitions import CAPACITY, parse_figure
from .figures.figure import Figure
from .history import RunListing
from .results.compare.pair import compared_value
from .results.compare.runs import comparable_cells, known_capacity
from .results.plot import Axis, Plot, Series
from .runs.playback import Playback

# Each run is read whole, and takes at least a column of the chart.
MOST_RUNS = 60


@dataclass(frozen=True)
class Trend:
    figure: Figure
    runs: list[RunListing]
    """Oldest first."""
    lines: dict[tuple[str, str], list[float | None]]
    """By lane and step, a value for each run."""
    notes: list[str]

    @property
    def title(self) -> str:
        median = "median " if self.figure.statistic == "median" else ""
        return sentence_case(f"{median}{self.figure.label} in {counted(len(self.runs), 'run')}, oldest first")

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(lane for lane, _ in self.lines))

    def plots(self) -> list[Plot]:
        """One for each step, from zero, so that noise does not look like a trend."""
        times = [run.created for run in self.runs]
        form = "%H:%M" if times[0].date() == times[-1].date() else "%m-%d"
        x, steps = Axis(levels={n: time.strftime(form) for n, time in enumerate(times)}), defaultdict(list)
        for (lane, step), values in self.lines.items():
            points = [(n, value) for n, value in enumerate(values) if value is not None]
            steps[step].append(Series(self.names.index(lane), points))
        return [Plot(step, x, Axis(self.figure.unit), series) for step, series in steps.items()]


def _figures(listing: RunListing, figure: Figure) -> dict[tuple[str, str], float]:
    run = Playback.open(listing.path).final
    if figure is CAPACITY:
        capacities = {name: known_capacity(run, lane) for lane, name in enumerate(run.names)}
        return {(name, ""): each.level for name, each in capacities.items() if each}
    return {
        (name, step): value
        for lane, name in enumerate(run.names)
        for step, cell in comparable_cells(run, lane).items()
        if (value := compared_value(figure, cell)) is not None
    }


def trend_of(listings: list[RunListing], metric: str, mixed: bool = False) -> Trend:
    """`listings` are newest first. Runs that lack the figure are left out.

    Unless `mixed`, so are those with another workload than the newest, since that change is no drift.
    """
    figure, notes = parse_figure(metric), []
    found: list[tuple[RunListing, dict[tuple[str, str], float]]] = []
    unread = unlike = 0
    for listing in listings:
        if found and not (mixed or listing.problem) and listing.workload != found[0][0].workload:
            unlike += 1
            continue
        if len(found) == MOST_RUNS:
            notes.append(f"Only the newest {MOST_RUNS} runs are shown.")
            break
        try:
            if figures := _figures(listing, figure):
                found.insert(0, (listing, figures))
        except InputError:
            unread += 1
    if not found:
        cause = f"None of the runs listed has a figure for {figure.key}" if listings else "No run is listed"
        raise InputError(f"{cause}, so there is no trend to chart.")
    lines: defaultdict[tuple[str, str], list[float | None]] = defaultdict(lambda: [None] * len(found))
    for column, (_, figures) in enumerate(found):
        for line, value in figures.items():
            lines[line][column] = value
    if (workloads := len({listing.workload for listing, _ in found})) > 1:
        notes.append(f"These runs have {workloads} different workloads. Narrow them with --search.")
    if unlike:
        advice = "To chart another workload, find it with --search."
        notes.append(f"Left out: {counted(unlike, 'run')} with other questions or settings. {advice}")
    if unread:
        notes.append(f"{counted(unread, 'run')} could not be read.")
    return Trend(figure, [listing for listing, _ in found], dict(lines), notes)
