"""The track, on which each lane advances by how much it has answered."""

from bisect import bisect_right
from math import ceil
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment

from ...common.text import counted, one_line, ordinal
from ...race.metrics.definitions import PASS_RATE, same_length_ms
from ...race.metrics.trace import Trace
from ...race.results.case_grid import SIGNS
from ...race.results.status_text import activity, stalled_for
from ..charts.timeline import timeline_column
from ..layout import split, track_columns
from ..lines import EIGHTHS, Line, shorten, side_by_side, width_of
from ..view import LaneView, View

_FINISH = "▚"
# Until a lane has finished, nobody knows how long the course is. It is drawn to end this far past the leader.
_CHARACTERS_AHEAD = 300
# The finish line stands between these shares of the track, further left the more some lane runs past it.
_LINE_FROM, _LINE_TO = 0.6, 0.95
_MIN_WIDTH_FOR_NAMES = 56


class _Course(NamedTuple):
    """Turns a length of answer into a share of the track."""

    finish: int | None
    """The length of the shortest whole answer."""
    longest: int

    @property
    def line(self) -> float:
        return max(_LINE_TO * (self.finish or self.longest) / (self.longest or 1), _LINE_FROM)

    def share(self, length: int) -> float:
        if not self.finish:
            return _LINE_TO * length / (self.longest + _CHARACTERS_AHEAD)
        if length <= self.finish:
            return self.line * length / self.finish
        beyond = max(self.longest, self.finish / _LINE_TO) - self.finish
        return self.line + (1 - self.line) * (length - self.finish) / beyond


def _length_at(trace: Trace, ms: float) -> int:
    arrived = bisect_right(trace.answer_chunks.at, (trace.sent_at or 0) + ms / 1000 + 1e-9)
    return trace.answer_chunks.characters[arrived - 1] - trace.leading_space if arrived else 0


def _winner_across(view: View) -> tuple[float, str] | None:
    """When the winner crossed the line, and its letter, once the round is over."""
    winner = next((lane for lane in view.lanes if lane.standing.place == 1), None)
    ms = same_length_ms(winner.trace) if winner and view.round and view.round.ended else None
    return (ms, winner.letter) if winner and ms is not None and len(view.lanes) > 1 else None


def _shares(view: View, lane: LaneView, course: _Course) -> tuple[float, float]:
    """How far the lane's bar is bright, and how far it goes."""
    if view.overall:
        values = [value for each in view.lanes if (value := each.standing.value(view.metric)) is not None]
        if (value := lane.standing.value(view.metric)) is None:
            return 0, 0
        low, high = (value, max(values)) if view.metric.largest_first else (min(values), value)
        share = low / high if high else 1
        return share if lane.standing.place else 0, share
    trace = lane.trace
    bright = trace.answer_length if not trace.status or (trace.answered and trace.passed is not False) else 0
    # A photo finish: the bars stay bright as far as they had come when the winner crossed the line.
    if bright and (first := _winner_across(view)):
        bright = _length_at(trace, first[0])
    return course.share(min(bright, course.finish or bright)), course.share(trace.answer_length)


def _bar(view: View, lane: LaneView, course: _Course, cells: int, thick: bool) -> Line:
    styles, trace = view.styles, lane.trace
    bright, whole = (share * cells for share in _shares(view, lane, course))
    block, ahead = "█" if thick else "▇", cells - round(whole)
    bar = [
        Segment(block * round(bright), styles(lane.colour)),
        Segment((block if thick else "▂") * (round(whole) - round(bright)), styles.soft(lane.colour, 0.45)),
    ]
    if thick and bright == whole < cells and not trace.status:
        bar = [Segment(block * int(whole) + EIGHTHS[int(whole % 1 * 8)], styles(lane.colour))]
        ahead = cells - int(whole) - 1
    troubled = trace.phase in ("retrying", "throttled") or stalled_for(trace, view.at)
    if view.run and not trace.status and (troubled or trace.phase != "answering"):
        to_line = round(course.line * cells) - (cells - ahead) if course.finish else 0
        doing = shorten(f" {one_line(activity(trace, view.at))} ", to_line if to_line > 0 else ahead)
        bar.append(Segment(doing, styles.warning if troubled else styles.muted))
        ahead -= cell_len(doing)
    return [*bar, Segment((" " if view.overall else "·") * ahead, styles.line)]


def _with_line(view: View, bar: Line, column: int | None) -> Line:
    if column is None:
        return bar
    before, after, *_ = *Segment.divide(bar, [column, width_of(bar)]), []
    return [*before, Segment(_FINISH, view.styles.text), *after]


def _result(view: View, lane: LaneView, with_value: bool) -> Line:
    styles, trace, standing = view.styles, lane.trace, lane.standing
    if view.blind:
        return []
    value = Segment(f" {standing.shown(view.metric, with_unit=True)}" if with_value else "", styles.strong)
    if standing.place == 1:
        return [styles.badge("1st", lane.colour), value]
    if standing.place:
        return [Segment(f" {ordinal(standing.place):<4}", styles.text), value._replace(style=styles.text)]
    if view.overall:
        return [Segment(" ✗   ", styles.error), value._replace(style=styles.muted)]
    if trace.mark in ("wrong", "cut off"):
        return [Segment(f" {SIGNS[trace.mark]} {trace.mark}", styles.for_mark(trace.mark))]
    if trace.status and not trace.answered:
        style = styles.muted if trace.status == "cancelled" else styles.error
        return [Segment(f" ✗ {activity(trace, view.at)}", style)]
    if view.metric.since_t0 and standing.value(view.metric) is not None:
        return [styles.space(5), value._replace(style=styles.text)]
    rivals = [each.trace.answer_length for each in view.lanes if each is not lane]
    leads = rivals and not trace.shortest_answer and trace.answer_length > max(rivals) and not trace.status
    return [Segment(" leading", styles(lane.colour, bold=True))] if leads else []


def _tally(view: View, lane: LaneView) -> Line:
    standing = next(each for each in view.results.standings if each.lane == lane.index)
    style = view.styles.for_mark("wrong") if standing.faults.too_often_wrong else view.styles.strong
    return [Segment(standing.shown(PASS_RATE), style), Segment(" right", view.styles.muted)]


def _votes(view: View, lane: LaneView, cells: int) -> Line:
    """In place of a bar, whose pace could give a lane away: its votes, once its name is known."""
    styles, vote = view.styles, view.options.vote
    line = [Segment("✓ your pick  ", styles(lane.colour, bold=True))] if lane.picked else []
    if vote and not view.blind and (count := vote.tally[lane.name]):
        tally = [Segment("● " * min(count, cells // 6), styles(lane.colour))]
        line = [*tally, Segment(f"{counted(count, 'vote')}  ", styles.text), *line]
    return styles.fit(line, cells)


def _caption(view: View, course: _Course, left: int, line: int | None, width: int) -> Line:
    styles, vote = view.styles, view.options.vote
    if vote:
        # Once the vote is in, the tally would name the pick ahead of the reveal.
        hidden = not view.blind or any(lane.picked for lane in view.lanes)
        tally = "" if hidden else " · ".join(f"{name} {count}" for name, count in vote.tally.most_common())
        return [Segment(shorten(f" Votes so far: {tally}", width), styles.muted)] if tally else []
    if view.overall:
        rounds = counted(len(view.lanes[0].standing.traces), "round")
        about = [f"{view.metric.label} against the best, medians of {rounds}", f"medians of {rounds}"]
    elif first := _winner_across(view):
        about = [f"bright: how far each had come when {first[1]} crossed", f"bright: when {first[1]} crossed"]
    else:
        about = ["answer so far"]
    room, flag = width - left, []
    if line is not None:
        flags = [f"same length, {course.finish:,} characters ", "same length "]
        flag = [next((text for text in flags if len(text) + len(about[0]) + 3 <= line), flags[-1])]
        room = line - len(flag[0]) - 3
    text = next((text for text in about if len(text) <= room), "")
    marks = [Segment(text, styles.muted) for text in flag if room >= -3]
    caption = styles.spread([Segment(text, styles.faint)], marks, width - left if line is None else line)
    return [styles.space(left), *caption, Segment("" if line is None else _FINISH, styles.text)]


def _column(view: View, lanes: list[LaneView], width: int, height: int) -> list[Line]:
    styles, wide, thick = view.styles, width >= _MIN_WIDTH_FOR_NAMES, height >= 2 * len(view.lanes) > 2
    letters = max(len(lane.letter) for lane in view.lanes)
    longest = 28 if view.options.vote else max(map(cell_len, view.names))
    names = min(longest, max(width // 4, 19)) + 2 if wide else 0
    # On stage the panes' big digits give the figure.
    with_value = wide and not view.has_big_digits
    right = 6 + (0 if not wide else 6 if not with_value else 9 if view.metric.unit == "ms" else 13)
    scored = width >= 70 and view.results.checked and view.planned_rounds > 1 and not view.options.vote
    tally = 2 * len(f"{view.planned_rounds:,}") + len("/ right ") if scored else 0
    left, cells = letters + 2 + names + tally, width - letters - 2 - names - tally - right - 1
    course = _Course(
        view.lanes[0].trace.shortest_answer, max(each.trace.answer_length for each in view.lanes)
    )
    racing = not (view.overall or view.options.vote)
    line = round(course.line * (cells - 1)) if course.finish and racing else None
    rows: list[Line] = []
    for lane in lanes:
        name = Segment(view.name_of(lane, names - 2) if wide else "", styles.strong if thick else styles.text)
        bar = _votes(view, lane, cells) if view.options.vote else _bar(view, lane, course, cells - 1, thick)
        if rows and thick:
            rows.append([styles.space(left), *_with_line(view, styles.blank(cells), line)])
        rows.append(
            [
                Segment(f" {lane.letter:<{letters}} ", styles(lane.colour, bold=True)),
                *styles.fit([name], names),
                *(styles.spread([], [*_tally(view, lane), styles.space(1)], tally) if tally else []),
                *styles.fit(_with_line(view, bar, line), cells + 1),
                *styles.fit(_result(view, lane, with_value), right - 1),
            ]
        )
    return [
        *styles.block(rows, width, height - 1),
        styles.fit(_caption(view, course, left, line, width), width),
    ]


def draw_track(view: View, width: int, height: int) -> list[Line]:
    """The track or the timeline, in as many columns as the lanes need."""
    columns = track_columns(len(view.lanes), width, height - 1)
    room = (height - 1) * columns
    first = (view.options.selected or 0) // room * room
    lanes = view.lanes[first : first + room]
    per_column = ceil(len(lanes) / columns)
    draw = timeline_column if view.on_time_axis and not view.options.vote else _column
    return side_by_side(
        draw(view, lanes[index * per_column : (index + 1) * per_column], size, height)
        for index, (_, size) in enumerate(split(0, width, columns))
    )
