"""The overview of a comparison: each lane's chief figures before and after."""

import math
from datetime import datetime
from typing import NamedTuple

from ...common.text import one_line
from ...race.results.compare import changes as compared
from ...race.results.compare.changes import MOVED, Changes, LaneChanges
from ...race.results.compare.wording import advice, blind_spots, lead
from ...render.charts.axes import number_label
from .charts import Plot, Series, from_zero, of_levels
from .overview import Overview
from .phrases import headline_and_rest, marked, phrase
from .plots import LEVEL_TITLES, length_label_of, tick_label
from .scoreboard import MOST_COLUMNS, NO_MEASURE, Column, Measure, Row, Scoreboard, sentence_case

_MOST_PLOTS = 4


class Section(NamedTuple):
    lane: int
    step: str
    rows: list[tuple[compared.Row, float]]
    """Each with its change as a fraction, from -1 to 1."""


def _names(changes: Changes) -> list[str]:
    return list(dict.fromkeys([*(lane.name for lane in changes.lanes), *changes.capacity]))


def sections_of(changes: Changes) -> list[Section]:
    def rows(shown: list[compared.Row], of: list[compared.Change]) -> list[tuple[compared.Row, float]]:
        sizes = {each.label: max(min(each.change or 0, 1), -1) for each in of}
        return [(row, sizes.get(row.label, 0)) for row in shown]

    names = _names(changes)
    return [
        *(
            Section(names.index(name), "", rows([each.row], [each]))
            for name, each in changes.capacity.items()
        ),
        *(
            Section(names.index(lane.name), lane.step, rows(changes.rows(lane), list(lane.changes.values())))
            for lane in changes.lanes
        ),
    ]


def _chief_figures(lanes: list[LaneChanges]) -> dict[str, compared.Change]:
    """The main figures by their keys, with those that moved first."""
    main = [(key, each) for lane in lanes for key, each in lane.changes.items() if each.main]
    moved = {key for key, each in main if each.finding in MOVED}
    return dict(sorted(main, key=lambda pair: (pair[0] not in moved, "." in pair[0])))


def _scoreboard(changes: Changes, names: list[str]) -> Scoreboard:
    lanes = list({lane.name: lane for lane in changes.lanes}.values())

    def measures(change: compared.Change | None) -> list[Measure]:
        if change is None:
            return [NO_MEASURE] * 2
        return [Measure(change.row.before, change.before), Measure(change.row.after, change.after)]

    columns = [
        Column(
            sentence_case(change.label),
            f"{'more' if change.higher_is_better else 'less'} is better",
            [measure for lane in lanes for measure in measures(lane.changes.get(key))],
            1 if change.unit == "share" else None,
        )
        for key, change in list(_chief_figures(lanes).items())[:MOST_COLUMNS]
    ]
    steps = {lane.step for lane in lanes}
    rows = [
        Row(names.index(lane.name), lane.step if len(steps) > 1 else "", when == "after", when=when)
        for lane in lanes
        for when in ("before", "after")
    ]
    where = (
        "" if not any(steps) else f", at {lanes[0].step}" if len(steps) == 1 else ", at each lane's last step"
    )
    note = f"{changes.before.size} before and {changes.after.size} after{where}"
    return Scoreboard(rows, columns, note, pale="Pale bars are the first run's.")


def _plots(changes: Changes, names: list[str]) -> list[Plot]:
    levels = {lane.level for lane in changes.lanes if lane.level}
    if not changes.by or len(levels) < 2:
        return []

    def series(name: str, key: str, earlier: bool) -> Series:
        steps = ((lane.level, lane.changes.get(key)) for lane in changes.lanes if lane.name == name)
        values = ((level, each.before if earlier else each.after) for level, each in steps if each)
        points = sorted((x, y) for x, y in values if x and y is not None and math.isfinite(y))
        return Series(names.index(name), points, earlier=earlier)

    plots = []
    for key, change in list(_chief_figures(changes.lanes).items())[:_MOST_PLOTS]:
        lines = [
            each for name in names for earlier in (True, False) if (each := series(name, key, earlier)).points
        ]
        y = from_zero("", (y for each in lines for _, y in each.points), tick_label(change.unit))
        x = of_levels(
            LEVEL_TITLES[changes.by], levels, length_label_of if changes.by == "length" else number_label
        )
        plots.append(Plot(sentence_case(change.label), "Dashed is before, and solid is after.", x, y, lines))
    return plots


def overview_of_changes(changes: Changes) -> Overview:
    names, (first, *more) = _names(changes), lead(changes, marked)
    headline, grounds = headline_and_rest(first)
    before, after = (one_line(run.name or run.id, 60) for run in (changes.before, changes.after))
    gate = f"{'Passed' if changes.passed else 'Failed'} the check on {', '.join(changes.gates)}."
    doubts = [phrase(sentence, names) for sentence in (gate, *blind_spots(changes, marked)) if changes.gates]
    return Overview(
        subject=f"From run {before} to run {after}",
        extent="comparison",
        created=datetime.fromisoformat(changes.after.created),
        names=list(map(one_line, names)),
        labels=[""] * len(names),
        simulated=any("simulated" in name for name in names),
        unfinished=False,
        winner=None,
        headline=phrase(headline, names),
        grounds=phrase(grounds, names),
        more=[*(phrase(sentence, names) for sentence in more), *doubts],
        doubts=doubts,
        caveats=[phrase(sentence, names) for sentence in (*changes.warnings, *advice(changes))],
        scoreboard=_scoreboard(changes, names),
        plots=_plots(changes, names),
    )
