"""A comparison's summary: each lane's chief figures before and after, and all that changed."""

import math
from collections import defaultdict
from itertools import product

from ....common.text import counted, one_line, sentence_case
from ...figures.definitions import PASS_RATE
from ...figures.figure import Estimate, Figure
from ...runs.base import BaseRun
from ...runs.load_run import LoadRun
from ...runs.race_run import RaceRun
from ..findings.finding import Quoted, Words, spaced
from ..method import Method
from ..plot import Axis, Plot, Point, Series
from ..plots import levels_axis
from ..scoreboard import NOTHING, column_of, scoreboard
from ..summary import Summary
from ..table import Column, Row, Table
from .changes import MOVED, CaseChange, Change, Changes, LaneChanges

_MOST_PLOTS = 4
_COLUMNS = [Column(heading, heading) for heading in ("before", "after", "change")]
# With no reasoning these are the first token and, with equal answers, the total time over again.
_TWINS = {"first_answer_ms": "ttft_ms", "same_length_ms": "total_ms"}


def _row(lane: int, step: str, label: Words, change: Change) -> Row:
    entries, size = list(map(Estimate, (*change.shown, change.size))), max(min(change.change or 0, 1), -1)
    tone = change.finding if change.finding in MOVED else ""
    return Row(lane, entries, label, change.finding, step=step, change=size, tone=tone)


def _rows(lane: LaneChanges, gates: list[Figure]) -> list[Row]:
    """The figures worth showing."""
    shown = {key: change.shown for key, change in lane.changes.items()}
    # The cost of 1,000 requests stands for the cost of one.
    repeats = {"cost_usd", *(key for key, twin in _TWINS.items() if shown.get(key) == shown.get(twin))}
    rows = [
        _row(lane.lane, lane.step, change.figure.label, change)
        for key, change in lane.changes.items()
        if change.figure in gates
        or (change.figure.unit != "usd" and change.main)
        or (change.finding in MOVED and key not in repeats)
    ]
    if any(lane.failures):
        tone, entries = "worse" if lane.fails_more else "", list(map(Estimate, (*lane.failed, "")))
        rows.insert(0, Row(lane.lane, entries, "failed", tone, step=lane.step, change=0, tone=tone))
    return rows


def _case_row(lane: LaneChanges, case: CaseChange) -> Row:
    change = Change(PASS_RATE, case.before, case.after, "worse" if case.after < case.before else "better")
    row = _row(lane.lane, lane.step, Quoted(case.case), change)
    return row._replace(note=case.reason and Quoted(case.reason))


def _tables(changes: Changes) -> list[Table]:
    rows = [_row(each.lane, "", f"capacity{each.prompts}", each) for each in changes.capacity.values()]
    rows += [row for lane in changes.lanes for row in _rows(lane, changes.gates)]
    tables = [Table("what changed", _COLUMNS, sorted(rows, key=lambda row: row.lane), label_heading="figure")]
    cases = [_case_row(lane, case) for lane in changes.lanes for case in lane.cases]
    if cases:
        tables.append(Table("cases that changed", _COLUMNS, cases, "The share of each that passed", "case"))
    return tables


def _chief_figures(lanes: list[LaneChanges]) -> list[Figure]:
    """The main figures, with those that moved first."""
    main = [c for lane in lanes for c in lane.changes.values() if c.main and c.figure.unit != "usd"]
    moved = {each.figure for each in main if each.finding in MOVED}
    return sorted(dict.fromkeys(c.figure for c in main), key=lambda each: (each not in moved, each.is_tail))


def _scoreboard(changes: Changes, note: str) -> Table:
    lanes = list({lane.lane: lane for lane in changes.lanes}.values())
    figures, steps = _chief_figures(lanes), {lane.step for lane in lanes}

    def row(lane: LaneChanges, side: int) -> Row:
        found = (lane.changes.get(each.key) for each in figures)
        entries = [Estimate(c.shown[side], (c.before, c.after)[side]) if c else NOTHING for c in found]
        step, tone = lane.step if len(steps) > 1 else "", changes.direction(lane.name)
        if not side:
            return Row(lane.lane, entries, "before", step, out=True)
        return Row(lane.lane, entries, "after", spaced([tone and f"got {tone}", step], ", "), tone=tone)

    if any(steps):
        note += f", at {lanes[0].step}" if len(steps) == 1 else ", at each lane's last step"
    rows = [row(lane, side) for lane in lanes for side in (0, 1)]
    return scoreboard(list(map(column_of, figures)), rows, note)


def _plots(changes: Changes) -> list[Plot]:
    levels = {lane.level for lane in changes.lanes if lane.level}
    if not changes.by or len(levels) < 2:
        return []

    def plot(figure: Figure) -> Plot:
        lines: defaultdict[tuple[int, bool], list[Point]] = defaultdict(list)
        for lane, earlier in product(changes.lanes, (True, False)):
            change = lane.changes.get(figure.key)
            value = change and (change.before if earlier else change.after)
            if lane.level and value is not None and math.isfinite(value):
                lines[lane.lane, earlier].append((lane.level, value))
        series = [Series(lane, sorted(points), earlier=earlier) for (lane, earlier), points in lines.items()]
        note = "Dashed is before, and solid is after."
        return Plot(sentence_case(figure.label), x, Axis(figure.unit), series, note)

    x = levels_axis(changes.by, levels)
    return list(map(plot, _chief_figures(changes.lanes)[:_MOST_PLOTS]))


def _size(run: BaseRun) -> str:
    if isinstance(run, RaceRun):
        return counted(len(run.counted_rounds), "round")
    return counted(len(run.steps) if isinstance(run, LoadRun) else 0, "step")


def summarize_changes(changes: Changes, before: BaseRun, after: BaseRun) -> Summary:
    removed = [before.screen_names[before.names.index(name)] for name in changes.removed]
    first, second = (one_line(run.name or run.header.id, 60) for run in (before, after))
    facts = {
        which: one_line(f"{run.header.id} {run.name or ''} ({_size(run)}, {run.header.created[:10]})")
        for which, run in (("Before", before), ("After", after))
    }
    return Summary(
        subject=f"From run {first} to run {second}",
        description="comparison of two runs",
        extent="comparison",
        created=after.header.created_at,
        names=list(map(one_line, [*after.screen_names, *removed])),
        labels=[""] * len(changes.names),
        simulated=any(lane.simulated for run in (before, after) for lane in run.header.lanes),
        passed=changes.passed,
        findings=changes.findings,
        scoreboard=_scoreboard(changes, f"{_size(before)} before and {_size(after)} after"),
        tables=_tables(changes),
        plots_title="Step by step",
        plots=_plots(changes),
        method=Method(facts),
    )
