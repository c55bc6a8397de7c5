"""The track, on which each lane advances by how much it has answered, or stands at its median."""

from math import ceil
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment

from ...common.text import counted, one_line
from ...race.metrics.metric import Metric
from ...race.results.status_text import activity, stalled_for
from ..charts.timeline import timeline_column
from ..layout import split, track_columns
from ..lines import EIGHTHS, Line, shorten, side_by_side
from ..view import LaneView, View
from .track_rows import FINISH, TrackRows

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


def _against_the_best(view: View, lane: LaneView, rivals: list[LaneView]) -> float | None:
    """The lane's figure as a share of the best one. So bars of this length are in the order of the places."""
    metric = view.metric
    if (own := lane.standing.cell.value(metric)) is None:
        return None
    values = [value for each in rivals if (value := each.standing.cell.value(metric)) is not None]
    low, high = (own, max(values)) if metric.largest_first else (min(values), own)
    return low / high if high else 1


def _placed(view: View) -> list[LaneView]:
    """The lanes that have a place, once a round that several lanes raced is over."""
    is_over = view.round and view.round.ended and len(view.lanes) > 1
    return [lane for lane in view.lanes if lane.standing.place] if is_over else []


def _bar(view: View, lane: LaneView, rows: TrackRows, bright: float, whole: float) -> Line:
    """A bar as far as `bright`, and a dim trail on to `whole`. Both are shares of the track."""
    styles, cells = view.styles, rows.cells - 1
    lit, dim = round(bright * cells), round(whole * cells) - round(bright * cells)
    if rows.thick and bright == whole < 1 and not lane.trace.status:
        full, part = divmod(whole * cells, 1)
        return [Segment("█" * int(full) + EIGHTHS[int(part * 8)], lane.style)]
    return [
        Segment(("█" if rows.thick else "▇") * lit, lane.style),
        Segment("▂" * dim, styles.soft(lane.colour, 0.45)),
    ]


def _race_bar(view: View, lane: LaneView, rows: TrackRows, course: _Course) -> Line:
    """The answer so far, then what the lane is doing if it is not answering, then the way ahead."""
    styles, trace, cells = view.styles, lane.trace, rows.cells - 1
    counts = not trace.status or (trace.answered and trace.passed is not False)
    whole = course.share(trace.answer_length)
    bright = min(whole, course.line if course.finish else 1) if counts else 0
    if placed := _placed(view):
        bright *= (lane in placed and _against_the_best(view, lane, placed)) or 0
    bar = _bar(view, lane, rows, bright, whole)
    ahead = cells - sum(len(part.text) for part in bar)
    troubled = trace.phase in ("retrying", "throttled") or stalled_for(trace, view.at)
    if view.run and not trace.status and (troubled or trace.phase != "answering"):
        to_line = round(course.line * cells) - (cells - ahead) if course.finish else 0
        doing = shorten(f" {one_line(activity(trace, view.at))} ", to_line if to_line > 0 else ahead)
        bar.append(Segment(doing, styles.warning if troubled else styles.muted))
        ahead -= cell_len(doing)
    return [*bar, Segment("·" * ahead, styles.line)]


def _fitting(view: View, texts: list[str], room: int) -> Segment:
    return Segment(next((text for text in texts if len(text) <= room), ""), view.styles.muted)


def _legends(metric: Metric, basis: str = "") -> list[str]:
    """What a result's bar means, from the fullest wording. A time's bar is longest for the least time."""
    word = "more" if metric.better == "neither" else metric.comparative
    gist = f"{word} {metric.label}" if word in ("more", "fewer") else word
    full = gist if metric.label in gist else f"{gist} ({metric.label})"
    wordings = dict.fromkeys([full + basis, gist + basis, full, gist])
    return [*(f"longer bar = {each}" for each in wordings), f"longer = {word}"]


def _race_column(view: View, lanes: list[LaneView], width: int, height: int) -> list[Line]:
    styles, rows = view.styles, TrackRows(view, width, height)
    course = _Course(
        view.lanes[0].trace.shortest_answer, max(each.trace.answer_length for each in view.lanes)
    )
    drawn = [(lane, _race_bar(view, lane, rows, course), rows.result(lane)) for lane in lanes]
    about = _legends(view.metric) if _placed(view) else ["answer so far"]
    if not course.finish:
        return rows.draw(drawn, [styles.space(rows.left), _fitting(view, about, width - rows.left)])
    line = round(course.line * (rows.cells - 1))
    flag = f"same length, {course.finish:,} characters "
    if len(flag) + len(about[0]) + 3 > line:
        flag = "same length "
    # A result's legend comes before the flag, and on a short track it begins under the names.
    needed = len(about[-1]) + 3 if _placed(view) else 0
    flags = [Segment(flag, styles.muted)] if len(flag) + needed <= line else []
    room = min(max(line, needed), rows.left + line)
    caption = styles.spread([_fitting(view, about, room - (len(flag) + 3 if flags else 1))], flags, room)
    return rows.draw(
        drawn, [styles.space(rows.left + line - room), *caption, Segment(FINISH, styles.text)], line
    )


def _medians_column(view: View, lanes: list[LaneView], width: int, height: int) -> list[Line]:
    """Each lane's median, as a share of the best."""
    rows = TrackRows(view, width, height)

    def bar(lane: LaneView) -> Line:
        share = _against_the_best(view, lane, view.lanes)
        return [] if share is None else _bar(view, lane, rows, share if lane.standing.placing else 0, share)

    legends = _legends(view.metric, f", medians of {counted(view.results.rounds, 'round')}")
    about = _fitting(view, legends, width - rows.left)
    drawn = [(lane, bar(lane), rows.result(lane)) for lane in lanes]
    return rows.draw(drawn, [view.styles.space(rows.left), about])


def _votes_column(view: View, lanes: list[LaneView], width: int, height: int) -> list[Line]:
    """A bar's pace could give a lane away, so this track has votes instead, once the names are known."""
    assert view.options.vote
    styles, tally, rows = view.styles, view.options.vote.tally, TrackRows(view, width, height)
    blind, drawn = view.subject == "blind", []
    for lane in lanes:
        count = 0 if blind else tally[lane.name]
        dots = Segment("● " * min(count, rows.cells // 6), lane.style)
        votes = [dots, Segment(f"{counted(count, 'vote')}  ", styles.text)] if count else []
        pick = [Segment("✓ your pick  ", lane.bold)] if lane.picked else []
        drawn.append((lane, votes + pick, [] if blind else rows.result(lane)))
    # Once the vote is in, the tally would name the pick ahead of the reveal.
    so_far = " · ".join(f"{name} {count}" for name, count in tally.most_common() if blind and not view.picked)
    return rows.draw(drawn, [Segment(shorten(so_far and f" Votes so far: {so_far}", width), styles.muted)])


_COLUMNS = {
    "race": _race_column,
    "medians": _medians_column,
    "votes": _votes_column,
    "timeline": timeline_column,
}


def draw_track(view: View, width: int, height: int) -> list[Line]:
    """The view's kind of track, in as many columns as the lanes need."""
    columns = track_columns(len(view.lanes), width, height - 1)
    lanes = view.page((height - 1) * columns)
    per_column = ceil(len(lanes) / columns)
    draw = _COLUMNS[view.track]
    return side_by_side(
        draw(view, lanes[index * per_column : (index + 1) * per_column], size, height)
        for index, (_, size) in enumerate(split(0, width, columns))
    )
