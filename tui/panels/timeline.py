"""Every lane on one time axis, with what it was doing at each moment."""

from bisect import bisect_right
from math import ceil

from rich.cells import cell_len
from rich.segment import Segment

from ...race.activity import STALL_S
from ...race.display import duration, ordinal
from ..ink import Ink, Line, runs, shorten_name
from ..layout import split
from ..view import LaneView, View
from .axes import place_labels, seconds_label, ticks, time_span

# Each phase has its own shape, since colour is taken by the lanes.
_MARKS = {
    "waiting": "·",
    "retrying": "×",
    "throttled": "×",
    "thinking": "═",
    "answering": "━",
    "stalled": "╌",
}
_NAMED_FROM = 44


def legend(ink: Ink) -> Line:
    phases = ("waiting", "retrying", "thinking", "answering", "stalled")
    return [
        part for p in phases for part in (Segment(f"  {_MARKS[p] * 2} ", ink.muted), Segment(p, ink.faint))
    ]


def _phase_at(lane: LaneView, at: float) -> str:
    phases, arrivals = lane.trace.phases, lane.trace.chunks.at
    phase = phases[max(bisect_right(phases, at, key=lambda change: change[0]) - 1, 0)][1]
    if phase in ("thinking", "answering") and (arrived := bisect_right(arrivals, at)):
        following = arrivals[arrived] if arrived < len(arrivals) else lane.began + lane.elapsed
        if following - arrivals[arrived - 1] >= STALL_S:
            return "stalled"
    return phase if phase in _MARKS else "waiting"


def _bar(view: View, lane: LaneView, width: int, span: float, timed: bool) -> Line:
    ink, trace = view.ink, lane.trace
    if not trace.phases:
        return [Segment("·" * width, ink.line)]
    cells = min(round(lane.elapsed / span * (width - 1)), width - 1)
    phases = [_phase_at(lane, lane.began + (cell + 0.5) / (width - 1) * span) for cell in range(cells)]
    coloured = ink(lane.colour)
    styles = [ink.warning if phase in ("retrying", "throttled", "stalled") else coloured for phase in phases]
    bar = runs([_MARKS[phase] for phase in phases], styles)
    if trace.status is None:
        return [*bar, Segment("▶", coloured)]
    if not trace.can_win:
        return [*bar, Segment("✗", ink.muted if trace.status == "cancelled" else ink.error)]
    place = f" {ordinal(lane.place)}" if lane.place else ""
    total = (trace.finished_at or 0) - (trace.sent_at or 0)
    return [
        *bar,
        Segment("■", coloured),
        Segment(place, ink(lane.colour, bold=True) if lane.place == 1 else ink.text),
        Segment(f" {duration(total * 1000)}" if timed else "", ink.muted),
    ]


def _column(view: View, lanes: list[LaneView], width: int, height: int) -> list[Line]:
    ink, named = view.ink, width >= _NAMED_FROM
    letters = max(len(lane.letter) for lane in view.lanes)
    names = min(max(cell_len(lane.name) for lane in view.lanes), width // 4) + 2 if named else 0
    left = letters + 2 + names
    bar = width - left - (13 if named else 6)
    span = time_span(view.elapsed, view.finished)
    rows: list[Line] = [
        [
            Segment(f" {lane.letter:<{letters}} ", ink(lane.colour, bold=True)),
            *ink.fit([Segment(shorten_name(lane.name, names - 2) if named else "", ink.text)], names),
            *_bar(view, lane, bar, span, timed=named),
        ]
        for lane in lanes
    ]
    labels = [
        (round(tick / span * (bar - 1)), seconds_label(tick)) for tick in ticks(span, max(bar // 12, 3))
    ]
    axis = [ink.space(left), Segment(place_labels(labels, width - left), ink.faint)]
    return [*ink.block(rows, width, height - 1), ink.fit(axis, width)]


def draw_timeline(view: View, width: int, height: int, columns: int) -> list[Line]:
    room = (height - 1) * columns
    first = (view.choices.selected or 0) // room * room
    lanes = view.lanes[first : first + room]
    each = ceil(len(lanes) / columns)
    drawn = [
        _column(view, lanes[index * each : (index + 1) * each], size, height)
        for index, (_, size) in enumerate(split(0, width, columns))
    ]
    return [[segment for column in drawn for segment in column[row]] for row in range(height)]
