"""The table of lanes by the chosen metric, with the notes on the result under it."""

from dataclasses import replace
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from ...common.text import counted, one_line, ordinal
from ...race.metrics.metric import Metric, Priority
from ...race.plan.workload import length_label
from ...race.results.standings import Standing, best_lanes
from ..lines import Line, width_of
from ..text.wrap import paragraph
from ..view import View
from .border import bordered
from .table import findings

# A column of this priority is dropped if keeping it would cut lane names below this width.
_NAME_WIDTH = {Priority.IF_ROOM: 28, Priority.LOW: 24, Priority.MEDIUM: 20, Priority.HIGH: 18}
_PLACE = 4
_ROOM_FOR_CUT = 28


class _Column(NamedTuple):
    metric: Metric
    heading: str
    width: int
    """Including the two spaces before it."""


def _columns(view: View, width: int) -> list[_Column]:
    metrics = view.results.metrics
    longest = min(max(map(cell_len, view.names)), 28)

    def column_of(metric: Metric, heading: str) -> _Column:
        heading = f"▾{heading}" if metric is view.metric else heading
        tally = 2 * len(f"{view.planned_rounds:,}") + 1
        figure = {"usd": 8, "usd/1k": 8, "share": tally, "ms": 6, "s": 6}.get(metric.unit, 5)
        return _Column(metric, heading, max(len(heading), figure) + 2)

    def overflows(names: int) -> bool:
        return _PLACE + 2 + names + sum(column.width for column in columns) > width

    def priority(metric: Metric) -> Priority:
        # Beside the time to the same length, the total says too little to be worth cutting names for.
        overlaps = (metric.field, view.metric.field) == ("total_ms", "same_length_ms")
        return Priority.MEDIUM if overlaps else metric.priority

    columns = [column_of(metric, metric.heading) for metric in metrics]
    # Among columns of equal priority, the rightmost is dropped first.
    for metric in sorted(metrics, key=lambda metric: (priority(metric), -metrics.index(metric))):
        if metric.priority > Priority.IF_ROOM and overflows(longest):
            columns = [column_of(column.metric, column.metric.short_heading) for column in columns]
        if metric is not view.metric and overflows(min(longest, _NAME_WIDTH[priority(metric)])):
            columns = [column for column in columns if column.metric is not metric]
    return columns


def sortable_metrics(view: View, width: int) -> list[Metric]:
    """Those with a column in a panel of this width that can decide a race."""
    return [column.metric for column in _columns(view, width - 4) if not column.metric.pooled]


def metric_at(view: View, width: int, x: int) -> Metric | None:
    """The metric whose column is at `x`, in a panel of this width."""
    edge = width - 2
    for column in reversed(_columns(view, width - 4)):
        edge -= column.width
        if x >= edge:
            return None if column.metric.pooled else column.metric
    return None


def _place(view: View, standing: Standing) -> Segment:
    if standing.place:
        style = view.styles.strong if standing.place == 1 else view.styles.muted
        return Segment(f"{ordinal(standing.place):<{_PLACE}}", style)
    cancelled = standing.traces[-1].status == "cancelled"
    failed = Segment(" ✗  ", view.styles.muted if cancelled else view.styles.error)
    out = standing.failures == len(standing.traces) or (standing.faults.total and view.finished)
    return failed if out else Segment(" ·  ", view.styles.faint)


def standings_lines(view: View, width: int) -> list[Line]:
    """The headings, and a row for each lane. The best figure of each column is bold."""
    styles, columns, standings = view.styles, _columns(view, width), view.results.standings
    if not any(standing.place for standing in standings):
        standings = sorted(standings, key=lambda standing: standing.lane)
    names = width - _PLACE - sum(column.width for column in columns)
    headings = [
        Segment(
            column.heading.rjust(column.width), styles.text if column.metric is view.metric else styles.muted
        )
        for column in columns
    ]
    # Best values are marked only once two lanes have finished, since a running lane's totals are partial.
    decided = any(standing.place for standing in standings[1:])
    best = [best_lanes(standings, column.metric) if decided else set() for column in columns]
    rows = [[styles.space(_PLACE + names), *headings]]
    for standing in standings:
        lane = view.by_index[standing.lane]
        failed = f" {standing.failures} failed" if 0 < standing.failures < len(standing.traces) else ""
        cut = " cut off" if names >= _ROOM_FOR_CUT and lane.index in view.results.capped else ""
        name = view.name_of(lane, names - len(lane.letter) - 1 - len(failed + cut))
        label = [Segment(f"{lane.letter} ", styles(lane.colour, bold=True)), Segment(name, styles.text)]
        marks = [Segment(failed, styles.error), Segment(cut, styles.warning)]
        row = [_place(view, standing), *styles.fit([*label, *marks], names)]
        normal = styles.faint if standing.failures == len(standing.traces) else styles.text
        for column, winners in zip(columns, best, strict=True):
            style = styles(lane.colour, bold=True) if standing.lane in winners else normal
            row.append(Segment(standing.shown(column.metric).rjust(column.width), style))
        rows.append(row)
    return rows


def _notes(view: View) -> list[tuple[str, Style]]:
    """The rest of the verdict, then unmet requirements, any hint, and the caveats."""
    hint = [(view.hint, view.styles.warning)] if view.hint else []
    if not view.finished:
        return hint
    summary = view.summary()
    unmet = [each for each in summary.requirements if each.status != "pass"]
    notes = findings(view.styles, replace(summary, verdict=[], requirements=unmet))
    more = [(one_line(text, 1000), view.styles.text) for text in summary.verdict[1:]]
    return [*more, *notes[: len(unmet)], *hint, *notes[len(unmet) :]]


def draw_standings(view: View, width: int, height: int, focused: bool = False) -> list[Line]:
    styles, inner, room = view.styles, width - 4, height - 2
    headings, *rows = standings_lines(view, inner)
    rounds = view.results.rounds
    title = [Segment("standings", styles.text)]
    medians = [Segment(f" medians of {rounds:,} rounds", styles.muted)] if rounds > 1 else []
    if view.round and view.round.length:
        title.append(Segment(f" at {length_label(view.round.length)}", styles.text))
    if len(rows) < room:
        top, body = ([*title, *medians], []), [headings, *rows]
    else:  # The headings move into the border, so that no lane is left out for them.
        first = headings[1]
        right = [first._replace(text=first.text.lstrip()), *headings[2:]]
        title += medians if width_of(title + medians + right) < width - 6 else []
        top, body = (title, right), rows[:room]
    notes = [paragraph(text, style, inner) for text, style in _notes(view)]
    kept: list[Line] = []
    while notes and len(body) + 1 + len(kept) + len(notes[0]) <= room:
        kept += notes.pop(0)
    left_out = [counted(len(rows) - room, "more lane")] if len(rows) > room else []
    if notes and view.options.interactive:
        left_out.append(counted(len(notes), "more note" if kept else "note"))
    hint = ": alt+i" if view.options.shows_controls else ""
    footer = [Segment(", ".join(left_out) + hint, styles.muted)] if left_out else []
    return bordered(
        styles, styles.block([*body, [], *kept], inner, room), width, top, ([], footer), heavy=focused
    )
