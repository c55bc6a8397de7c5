"""The table of lanes by the chosen metric, with the notes on the result under it."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from ...common.text import counted
from ...race.figures.definitions import figure_for
from ...race.figures.figure import Figure
from ...race.metrics.definitions import METRICS
from ...race.metrics.metric import Metric, Priority
from ...race.plan.workload import length_label
from ...race.results.findings.finding import VERDICT_KINDS
from ...race.results.standings import Standing
from ..lines import Line, width_of
from ..text.wrap import paragraph
from ..view import View
from .border import bordered

# A column of this priority is dropped if keeping it would cut lane names below this width.
_NAME_WIDTH = {Priority.IF_ROOM: 28, Priority.LOW: 24, Priority.MEDIUM: 20, Priority.HIGH: 18}
_PLACE = 4
_ROOM_FOR_CUT = 28


class _Column(NamedTuple):
    figure: Figure
    heading: str
    width: int
    """Including the two spaces before it."""

    @property
    def metric(self) -> Metric | None:
        """What the race is ranked by when this column is chosen."""
        return METRICS.get("cost_usd" if self.figure.unit == "usd/1k" else self.figure.key)


def _failed(standing: Standing) -> str:
    tally = standing.cell.tally
    return f" {tally.failures} failed" if tally.failures and not tally.all_failed else ""


def _columns(view: View, width: int) -> list[_Column]:
    figures, deciding = view.results.figures, figure_for(view.metric)
    longest = min(max(cell_len(view.names[each.lane] + _failed(each)) for each in view.results.standings), 28)

    def column_of(figure: Figure, heading: str) -> _Column:
        heading = f"▾{heading}" if figure is deciding else heading
        tally = 2 * len(f"{view.planned_rounds:,}") + 1
        cells = {"usd": 8, "usd/1k": 8, "share": tally, "ms": 6, "s": 6}.get(figure.unit, 5)
        return _Column(figure, heading, max(len(heading), cells) + 2)

    def overflows(names: int) -> bool:
        return _PLACE + 2 + names + sum(column.width for column in columns) > width

    def priority(figure: Figure) -> Priority:
        # Beside the time to the same length, the total says too little to be worth cutting names for.
        return (
            Priority.MEDIUM
            if (figure.key, deciding.key) == ("total_ms", "same_length_ms")
            else figure.priority
        )

    columns = [column_of(figure, figure.heading) for figure in figures]
    # Among columns of equal priority, the rightmost is dropped first.
    for figure in sorted(figures, key=lambda figure: (priority(figure), -figures.index(figure))):
        if figure.priority > Priority.IF_ROOM and overflows(longest):
            columns = [column_of(column.figure, column.figure.short_heading) for column in columns]
        if figure is not deciding and overflows(min(longest, _NAME_WIDTH[priority(figure)])):
            columns = [column for column in columns if column.figure is not figure]
    return columns


def sortable_metrics(view: View, width: int) -> dict[Metric, range]:
    """Those that can decide a race and have a column in a panel of this width, with that column's cells."""
    columns = _columns(view, width - 4)
    edges = accumulate((each.width for each in columns), initial=width - 2 - sum(c.width for c in columns))
    cells = zip(columns, pairwise(edges), strict=True)
    return {column.metric: range(*span) for column, span in cells if column.metric}


def _place(view: View, standing: Standing) -> Segment:
    if standing.placing:
        style = view.styles.strong if standing.won else view.styles.muted
        return Segment(standing.placing.ljust(_PLACE), style)
    cancelled = standing.cell.traces[-1].status == "cancelled"
    failed = Segment(" ✗  ", view.styles.muted if cancelled else view.styles.error)
    out = standing.cell.tally.all_failed or (standing.is_out and view.finished)
    return failed if out else Segment(" ·  ", view.styles.faint)


def standings_lines(view: View, width: int) -> list[Line]:
    """The headings, and a row for each lane. The best figure of each column is bold."""
    styles, columns, results = view.styles, _columns(view, width), view.results
    table = results.table_of(tuple(column.figure for column in columns))
    ranked = list(zip(results.standings, table.rows, strict=True))
    if not any(standing.place for standing in results.standings):
        ranked.sort(key=lambda each: each[0].lane)
    names, deciding = width - _PLACE - sum(column.width for column in columns), figure_for(view.metric)
    headings = [
        Segment(
            column.heading.rjust(column.width), styles.text if column.figure is deciding else styles.muted
        )
        for column in columns
    ]
    # Best values are marked only once two lanes have finished, since a running lane's totals are partial.
    decided = any(standing.place for standing in results.standings[1:])
    rows = [[styles.space(_PLACE + names), *headings]]
    for standing, figures in ranked:
        lane, tally = view.by_index[standing.lane], standing.cell.tally
        failed, cut = _failed(standing), " cut off" if names >= _ROOM_FOR_CUT and tally.capped else ""
        name = view.name_of(lane, names - len(lane.letter) - 1 - len(failed + cut))
        label = [Segment(f"{lane.letter} ", lane.bold), Segment(name, styles.text)]
        marks = [Segment(failed, styles.error), Segment(cut, styles.warning)]
        row = [_place(view, standing), *styles.fit([*label, *marks], names)]
        normal = styles.faint if tally.all_failed else styles.text
        for column, entry in zip(columns, figures.entries, strict=True):
            style = lane.bold if entry.best and decided else normal
            row.append(Segment(entry.text.rjust(column.width), style))
        rows.append(row)
    return rows


def _notes(view: View) -> list[tuple[str, Style]]:
    """The rest of the verdict, then unmet requirements, any hint, and the caveats."""
    styles, hint = view.styles, [(view.hint, view.styles.warning)] if view.hint else []
    if not view.finished:
        return hint
    findings = view.verdict().findings[1:]
    unmet = (each for each in view.verdict().rulings if each.status != "pass")
    return [
        *((view.text(each.sentence), styles.text) for each in findings if each.kind in VERDICT_KINDS),
        *((f"{each.status}: {view.text(each.sentence)}", styles.for_status(each.status)) for each in unmet),
        *hint,
        *((view.text(each.sentence), styles.faint) for each in findings if each.kind in ("caveat", "note")),
    ]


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
