"""The table of lanes by the chosen metric, and the verdict under it."""

from dataclasses import replace
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from ...common.text import counted, ordinal
from ...race.metrics.metric import Metric, Priority
from ...race.plan.case import CaseTurn
from ...race.results.standings import Standing, best_lanes, counted_rounds, rank, shown_metrics
from ...race.runs.question import Question
from ...race.runs.race_run import Round
from ..lines import Line, shorten_name
from ..text.wrap import paragraph
from ..view import View
from .border import bordered
from .table import findings

# A column of this priority is dropped if keeping it would cut lane names below this width.
_NAME_WIDTH = {Priority.IF_ROOM: 28, Priority.LOW: 22, Priority.MEDIUM: 14, Priority.HIGH: 10}
_PLACE = 5
_ROOM_FOR_CUT = 20


class _Column(NamedTuple):
    metric: Metric
    heading: str

    @property
    def width(self) -> int:
        """The width, including a leading space and a trailing cell for the best-value star."""
        return max(len(self.heading), {"usd": 8, "ms": 6, "s": 6}.get(self.metric.unit, 5)) + 2


def ranked_rounds(view: View) -> list[Round]:
    """The rounds to rank: the counted ones if there are several or the run is over, else the current one."""
    if not view.run or not view.round:
        return [Round(1, len(view.lanes), 0, Question("1", 1, CaseTurn()))]
    rounds = counted_rounds(view.run)
    return rounds if len(rounds) > 1 or view.finished else [view.round]


def _columns(view: View, standings: list[Standing], width: int) -> list[_Column]:
    metrics = shown_metrics(standings, view.metric, Priority.IF_ROOM)
    columns = [_Column(m, m.heading) for m in metrics if not (view.blind and m.unit == "usd")]
    longest = min(max(cell_len(lane.name) for lane in view.lanes), 28)

    def overflows(names: int) -> bool:
        return _PLACE + 3 + names + sum(column.width for column in columns) > width

    def priority(metric: Metric) -> Priority:
        # Beside the time to the same length, the total says too little to be worth cutting names for.
        overlaps = (metric.field, view.metric.field) == ("total_ms", "same_length_ms")
        return Priority.MEDIUM if overlaps else metric.priority

    # Among columns of equal priority, the rightmost is dropped first.
    for metric in sorted(metrics, key=lambda metric: (priority(metric), -metrics.index(metric))):
        if metric.priority > Priority.IF_ROOM and overflows(longest):
            columns = [_Column(column.metric, column.metric.short_heading) for column in columns]
        if metric is not view.metric and overflows(min(longest, _NAME_WIDTH[priority(metric)])):
            columns = [column for column in columns if column.metric is not metric]
    return columns


def _place(view: View, standing: Standing) -> Segment:
    if standing.place:
        style = view.styles.strong if standing.place == 1 else view.styles.muted
        return Segment(f"{ordinal(standing.place):<{_PLACE}}", style)
    cancelled = standing.traces[-1].status == "cancelled"
    failed = Segment(f"{'✗':^3}  ", view.styles.muted if cancelled else view.styles.error)
    return failed if standing.failures else Segment(f"{'·':^3}  ", view.styles.faint)


class Standings:
    def __init__(self) -> None:
        self._sortable: list[tuple[range, Metric]] = []
        self._cached: list[Line] = []
        self._cache_key: object = None

    def metric_at(self, x: int) -> Metric | None:
        return next((metric for cells, metric in self._sortable if x in cells), None)

    def draw(self, view: View, width: int, height: int) -> list[Line]:
        rounds = ranked_rounds(view)
        # Medians change only when a round ends, and cost more the more rounds there are.
        display = (view.finished, view.metric, view.styles, view.blind, width, height)
        key = (rounds[-1], display) if len(rounds) > 1 else None
        if key is None or key != self._cache_key:
            self._cached, self._cache_key = self._draw(view, rounds, width, height), key
        return self._cached

    def _draw(self, view: View, rounds: list[Round], width: int, height: int) -> list[Line]:
        styles, inner, room = view.styles, width - 4, height - 3
        standings = rank(rounds, view.metric, view.require)
        if not any(standing.place for standing in standings):
            position = {lane.index: position for position, lane in enumerate(view.lanes)}
            standings.sort(key=lambda standing: position[standing.lane])
        verdict, *notes = [paragraph(text, style, inner) for text, style in _verdict_and_notes(view, rounds)]
        shown = max(min(len(standings), room - len(verdict)), min(len(standings), 2))
        body = self.table(view, standings, inner)[: shown + 1]
        kept: list[Line] = []
        for note in notes:
            if len(body) + len(verdict) + len(kept) + len(note) > room + 1:
                break
            kept += note
            notes = notes[1:]
        gap = [[]] if len(body) + len(verdict) + len(kept) <= room else []
        title = [Segment("standings", styles.muted)]
        if len(rounds) > 1:
            title.append(Segment(f" medians of {len(rounds)} rounds", styles.faint))
        left_out = [counted(len(standings) - shown, "more lane")] if shown < len(standings) else []
        if notes:
            left_out.append(counted(len(notes), "more note" if kept else "note"))
        hint = ": press i" if view.options.shows_controls and not view.blind else ""
        footer = [Segment(", ".join(left_out) + hint, styles.faint)] if left_out else []
        key = [Segment("★ best", styles.faint)] if any(each.place for each in standings[1:]) else []
        body = styles.block(body + gap + verdict + kept, inner, room + 1)
        return bordered(styles, body, width, (title, key), ([], footer))

    def table(self, view: View, standings: list[Standing], width: int) -> list[Line]:
        styles, lanes = view.styles, view.by_index
        columns = _columns(view, standings, width)
        names = width - _PLACE - sum(column.width for column in columns)
        heading, self._sortable, x = [styles.space(_PLACE + names)], [], 2 + _PLACE + names
        for column in columns:
            chosen = column.metric is view.metric
            text = f"{column.heading:>{column.width - 1}}{'▾' if chosen else ' '}"
            heading.append(Segment(text, styles.text if chosen else styles.faint))
            self._sortable.append((range(x, x + column.width), column.metric))
            x += column.width
        # Best values are marked only once two lanes have finished, since a running lane's totals are partial.
        decided = any(standing.place for standing in standings[1:])
        best = [best_lanes(standings, column.metric) if decided else set() for column in columns]
        rows = [heading]
        for standing in standings:
            lane = lanes[standing.lane]
            failed = f" {standing.failures}✗" if len(standing.traces) > 1 and standing.failures else ""
            cut = (
                " cut off"
                if any(trace.capped for trace in standing.traces) and names >= _ROOM_FOR_CUT
                else ""
            )
            name = shorten_name(lane.name, names - len(lane.letter) - 1 - len(failed + cut))
            label = [Segment(f"{lane.letter} ", styles(lane.colour, bold=True)), Segment(name, styles.text)]
            marks = [Segment(failed, styles.error), Segment(cut, styles.warning)]
            row = [_place(view, standing), *styles.fit([*label, *marks], names)]
            normal = styles.faint if standing.failures == len(standing.traces) else styles.text
            for column, winners in zip(columns, best, strict=True):
                wins = standing.lane in winners
                text = f"{standing.shown(column.metric):>{column.width - 1}}{'★' if wins else ' '}"
                row.append(Segment(text, styles(lane.colour, bold=True) if wins else normal))
            rows.append(row)
        return rows


def _verdict_and_notes(view: View, rounds: list[Round]) -> list[tuple[str, Style]]:
    """The verdict followed by its notes. Until there is a verdict, a line saying which metric decides."""
    styles, run = view.styles, view.run
    hint = [(view.hint, styles.warning)] if view.hint else []
    if run and (view.finished or len(rounds) > 1):
        summary = view.summary()
        unmet = [each for each in summary.requirements if each.status != "pass" and view.finished]
        verdict, *notes = findings(styles, replace(summary, requirements=unmet))
        if view.blind:  # The notes would reveal the lanes' names.
            return [verdict, *hint]
        return [verdict, *notes[: len(unmet)], *hint, *notes[len(unmet) :]]
    best = "earliest" if view.metric.of_speech and view.metric.since_t0 else "best"
    return hint or [(f"The {best} {view.metric.label} wins.", styles.faint)]
