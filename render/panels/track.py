"""The track, on which each lane advances by how much it has answered, or stands at its median."""

from bisect import bisect_right
from math import ceil
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment

from ...common.text import counted, one_line
from ...race.metrics.definitions import same_length_ms
from ...race.metrics.trace import Trace
from ...race.results.status_text import activity, stalled_for
from ..charts.timeline import timeline_column
from ..layout import split, track_columns
from ..lines import EIGHTHS, Line, shorten, side_by_side
from ..view import LaneView, View
from .track_rows import FINISH, TrackRows
from .vote import vote_column

# Until a lane has finished, nobody knows how long the course is. It is drawn to end this far past the leader.
_CHARACTERS_AHEAD = 300
# The finish line stands between these shares of the track, further left the more some lane runs past it.
_LINE_FROM, _LINE_TO = 0.6, 0.95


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


def _bar(view: View, lane: LaneView, rows: TrackRows, bright: float, whole: float) -> Line:
    """A bar that goes as far as `whole`, and is bright as far as `bright`. Both are shares of the track."""
    styles, cells = view.styles, rows.cells - 1
    lit, dim = round(bright * cells), round(whole * cells) - round(bright * cells)
    if rows.thick and bright == whole < 1 and not lane.trace.status:
        full, part = divmod(whole * cells, 1)
        return [Segment("█" * int(full) + EIGHTHS[int(part * 8)], styles(lane.colour))]
    return [
        Segment(("█" if rows.thick else "▇") * lit, styles(lane.colour)),
        Segment(("█" if rows.thick else "▂") * dim, styles.soft(lane.colour, 0.45)),
    ]


def _race_bar(view: View, lane: LaneView, rows: TrackRows, course: _Course) -> Line:
    """The answer so far, then what the lane is doing if it is not answering, then the way ahead."""
    styles, trace, cells = view.styles, lane.trace, rows.cells - 1
    bright = trace.answer_length if not trace.status or (trace.answered and trace.passed is not False) else 0
    # A photo finish: the bars stay bright as far as they had come when the winner crossed the line.
    if bright and (first := _winner_across(view)):
        bright = _length_at(trace, first[0])
    bright = min(bright, course.finish or bright)
    bar = _bar(view, lane, rows, course.share(bright), course.share(trace.answer_length))
    ahead = cells - sum(len(part.text) for part in bar)
    troubled = trace.phase in ("retrying", "throttled") or stalled_for(trace, view.at)
    if view.run and not trace.status and (troubled or trace.phase != "answering"):
        to_line = round(course.line * cells) - (cells - ahead) if course.finish else 0
        doing = shorten(f" {one_line(activity(trace, view.at))} ", to_line if to_line > 0 else ahead)
        bar.append(Segment(doing, styles.warning if troubled else styles.muted))
        ahead -= cell_len(doing)
    return [*bar, Segment("·" * ahead, styles.line)]


def _fitting(view: View, texts: list[str], room: int) -> Segment:
    return Segment(next((text for text in texts if len(text) <= room), ""), view.styles.faint)


def _race_column(view: View, lanes: list[LaneView], width: int, height: int) -> list[Line]:
    styles, rows = view.styles, TrackRows(view, width, height)
    course = _Course(
        view.lanes[0].trace.shortest_answer, max(each.trace.answer_length for each in view.lanes)
    )
    drawn = [(lane, _race_bar(view, lane, rows, course), rows.result(lane)) for lane in lanes]
    about = ["answer so far"]
    if first := _winner_across(view):
        about = [f"bright: how far each had come when {first[1]} crossed", f"bright: when {first[1]} crossed"]
    if not course.finish:
        return rows.draw(drawn, [styles.space(rows.left), _fitting(view, about, width - rows.left)])
    line = round(course.line * (rows.cells - 1))
    flag = f"same length, {course.finish:,} characters "
    if len(flag) + len(about[0]) + 3 > line:
        flag = "same length "
    flags = [Segment(flag, styles.muted)] if len(flag) <= line else []
    caption = styles.spread([_fitting(view, about, line - len(flag) - 3)], flags, line)
    return rows.draw(drawn, [styles.space(rows.left), *caption, Segment(FINISH, styles.text)], line)


def _medians_column(view: View, lanes: list[LaneView], width: int, height: int) -> list[Line]:
    """Each lane's median, as a share of the best."""
    metric, rows = view.metric, TrackRows(view, width, height)
    values = [value for each in view.lanes if (value := each.standing.value(metric)) is not None]

    def bar(lane: LaneView) -> Line:
        if (value := lane.standing.value(metric)) is None:
            return []
        low, high = (value, max(values)) if metric.largest_first else (min(values), value)
        share = low / high if high else 1
        return _bar(view, lane, rows, share if lane.standing.place else 0, share)

    medians = f"medians of {counted(len(view.lanes[0].standing.traces), 'round')}"
    about = _fitting(view, [f"{metric.label} against the best, {medians}", medians], width - rows.left)
    drawn = [(lane, bar(lane), rows.result(lane)) for lane in lanes]
    return rows.draw(drawn, [view.styles.space(rows.left), about])


_COLUMNS = {
    "race": _race_column,
    "medians": _medians_column,
    "votes": vote_column,
    "timeline": timeline_column,
}


def draw_track(view: View, width: int, height: int) -> list[Line]:
    """The view's kind of track, in as many columns as the lanes need."""
    columns = track_columns(len(view.lanes), width, height - 1)
    room = (height - 1) * columns
    first = (view.options.selected or 0) // room * room
    lanes = view.lanes[first : first + room]
    per_column = ceil(len(lanes) / columns)
    draw = _COLUMNS[view.track]
    return side_by_side(
        draw(view, lanes[index * per_column : (index + 1) * per_column], size, height)
        for index, (_, size) in enumerate(split(0, width, columns))
    )
