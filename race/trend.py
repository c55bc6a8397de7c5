"""One figure of each lane, across saved runs."""

from collections import defaultdict
from dataclasses import dataclass

from ..common.errors import InputError
from ..common.text import counted
from .history import RunListing
from .metrics.definitions import METRICS, POOLED
from .results.compare.gates import CAPACITY, Figure, parse_figure
from .results.compare.sides import STEP_FIGURES, capacity_of, sides_of
from .runs.playback import Playback

# Each run is read whole, and takes at least a column of the chart.
MOST_RUNS = 60


@dataclass(frozen=True)
class Trend:
    figure: Figure
    unit: str
    runs: list[RunListing]
    """Oldest first."""
    lines: dict[tuple[str, str], list[float | None]]
    """By lane and step, a value for each run."""
    notes: list[str]


def _figures(listing: RunListing, figure: Figure) -> dict[tuple[str, str], float]:
    run = Playback.open(listing.path).final
    if figure.field == CAPACITY:
        held = {(name, ""): capacity_of(run, lane) for lane, name in enumerate(run.names)}
        return {line: value for line, value in held.items() if value is not None}
    return {
        (name, side.step): value
        for lane, name in enumerate(run.names)
        for side in sides_of(run, lane).values()
        if (value := side.figure(*figure)) is not None
    }


def trend_of(listings: list[RunListing], metric: str) -> Trend:
    """`listings` are newest first. Runs that lack the figure are left out."""
    figure, notes = parse_figure(metric), []
    found: list[tuple[RunListing, dict[tuple[str, str], float]]] = []
    unread = 0
    for listing in listings:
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
    if unread:
        notes.append(f"{counted(unread, 'run')} could not be read.")
    known = (METRICS | POOLED).get(figure.field)
    unit = known.unit if known else "count" if figure.field == CAPACITY else STEP_FIGURES[figure.field][1]
    return Trend(figure, unit, [listing for listing, _ in found], dict(lines), notes)
