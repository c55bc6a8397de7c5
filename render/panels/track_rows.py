"""The rows that every kind of track is made of: a lane's letter and name, its bar, and its result."""

from rich.cells import cell_len
from rich.segment import Segment

from ...race.metrics.definitions import PASS_RATE
from ...race.results.case_grid import SIGNS
from ...race.results.status_text import activity
from ..lines import Line, width_of
from ..view import LaneView, View

FINISH = "▚"
_MIN_WIDTH_FOR_NAMES = 56
_MIN_WIDTH_FOR_TALLY = 70
_HIDDEN_NAME_WIDTH = 28


class TrackRows:
    def __init__(self, view: View, width: int, height: int) -> None:
        self._view, self._width, self._height = view, width, height
        if view.options.vote:  # Neither a name's length nor its right answers may give a lane away.
            longest, scored = _HIDDEN_NAME_WIDTH, False
        else:
            longest, scored = max(map(cell_len, view.names)), view.results.checked and view.planned_rounds > 1
        wide = width >= _MIN_WIDTH_FOR_NAMES
        self._letters = max(len(lane.letter) for lane in view.lanes)
        self._names = min(longest, max(width // 4, 19)) + 2 if wide else 0
        tally = 2 * len(f"{view.planned_rounds:,}") + len("/ right ")
        self._tally = tally if scored and width >= _MIN_WIDTH_FOR_TALLY else 0
        # On stage the panes' big digits give the figure.
        self._with_value = wide and not view.has_big_digits
        if self._with_value:
            self._right = 14 if view.metric.unit == "ms" else 18
        else:
            self._right = 11 if wide else 5
        self.thick = height >= 2 * len(view.lanes) > 2
        self.left = self._letters + 2 + self._names + self._tally
        """The column at which the bars start."""
        self.cells = width - self.left - self._right - 2
        """The room for a bar and the finish line."""

    def result(self, lane: LaneView) -> Line:
        """The lane's place and figure, or why it has no place."""
        view, trace, standing = self._view, lane.trace, lane.standing
        styles = view.styles
        value = f" {standing.shown(view.metric, with_unit=True)}" if self._with_value else ""
        if standing.won:
            return [styles.badge("1st", lane.colour), Segment(value, styles.strong)]
        if standing.place or (standing.is_undecided and view.subject == "medians"):
            return [Segment(f" {standing.placing:<4}", styles.text), Segment(value, styles.text)]
        if view.subject == "medians":
            return [Segment(" ✗   ", styles.error), Segment(value, styles.muted)]
        if trace.mark in ("wrong", "cut off"):
            return [Segment(f" {SIGNS[trace.mark]} {trace.mark}", styles.for_mark(trace.mark))]
        if trace.status and not trace.answered:
            style = styles.muted if trace.status == "cancelled" else styles.error
            return [Segment(f" ✗ {activity(trace, view.at)}", style)]
        if view.metric.since_t0 and standing.cell.value(view.metric) is not None:
            return [styles.space(5), Segment(value, styles.text)]
        rivals = [each.trace.answer_length for each in view.lanes if each is not lane]
        leads = (
            rivals and not trace.shortest_answer and trace.answer_length > max(rivals) and not trace.status
        )
        return [Segment(" leading", lane.bold)] if leads else []

    def draw(
        self, lanes: list[tuple[LaneView, Line, Line]], caption: Line, finish: int | None = None
    ) -> list[Line]:
        """Takes each lane with its bar and result. The finish line stands `finish` cells into the bars."""
        view, styles = self._view, self._view.styles
        rows: list[Line] = []
        for lane, bar, result in lanes:
            name = view.name_of(lane, self._names - 2) if self._names else ""
            if rows and self.thick:
                rows.append([styles.space(self.left), *self._crossed(styles.blank(self.cells), finish)])
            rows.append(
                [
                    Segment(f" {lane.letter:<{self._letters}} ", lane.bold),
                    *styles.fit([Segment(name, styles.strong if self.thick else styles.text)], self._names),
                    *(self._right_answers(lane) if self._tally else []),
                    *styles.fit(self._crossed(bar, finish), self.cells + 1),
                    *styles.fit(result, self._right),
                ]
            )
        return [*styles.block(rows, self._width, self._height - 1), styles.fit(caption, self._width)]

    def _crossed(self, bar: Line, finish: int | None) -> Line:
        if finish is None:
            return self._view.styles.fit(bar, self.cells)
        before, after, *_ = *Segment.divide(bar, [finish, width_of(bar)]), []
        return [*before, Segment(FINISH, self._view.styles.text), *after]

    def _right_answers(self, lane: LaneView) -> Line:
        styles = self._view.styles
        standing = self._view.results.standing_of(lane.index)
        if standing.cell.is_incumbent and not standing.cell.tally.checked:
            return styles.spread([], [Segment("reference ", styles.muted)], self._tally)
        style = styles.for_mark("wrong") if standing.faults.too_often_wrong else styles.strong
        tally = [Segment(standing.shown(PASS_RATE), style), Segment(" right", styles.muted), styles.space(1)]
        return styles.spread([], tally, self._tally)
