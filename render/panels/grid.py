"""The grid of rounds or cases by lanes, which fills in as the run goes on."""

from functools import lru_cache

from rich.segment import Segment

from ...common.text import one_line
from ...race.metrics.metric import Metric
from ...race.results.case_grid import SIGNS, places_in
from ...race.runs.race_run import Round
from ..charts.axes import place_labels
from ..lines import Line, shorten, width_of
from ..view import LaneView, View
from .border import bordered, label_space

_LEFT = 3


def _window(view: View, width: int) -> tuple[range, int]:
    """The numbers of the rounds in view, and the width of each."""
    planned, room = view.planned_rounds, width - 4 - _LEFT
    cell = min(max(room // planned, 1), 4)
    fit, current = room // cell, view.round.number if view.round and not view.round.warmup else 1
    first = max(min((current - 1) // fit * fit, planned - fit), 0) + 1
    return range(first, min(first + fit, planned + 1)), cell


def round_at(view: View, width: int, x: int) -> int | None:
    """The number of the round whose column is at `x`, if it has begun."""
    numbers, cell = _window(view, width)
    number = numbers.start + (x - 2 - _LEFT) // cell
    return number if view.run and number in numbers and number <= len(view.run.timed_rounds) else None


@lru_cache(maxsize=512)
def _places(round_: Round, metric: Metric, _stage: object) -> dict[int, int | None]:
    return {each.lane: each.place for each in places_in(round_, metric)}


def _marks(view: View, round_: Round | None, lanes: list[LaneView]) -> list[Segment]:
    """Each lane's mark in a round: how its checks went or, without any, its place."""
    styles = view.styles
    if round_ is None:
        return [Segment("·", styles.line)] * len(lanes)
    places = {} if view.results.checked else _places(round_, view.metric, round_.ended or view.at)
    marks: list[Segment] = []
    for lane in lanes:
        trace, place = round_.traces[lane.index], places.get(lane.index)
        if trace.status is None:
            marks.append(Segment("▸", lane.style))
        elif (mark := trace.mark) and (not place or trace.passed is not None):
            marks.append(Segment(SIGNS[mark], styles.for_mark(mark)))
        elif place == 1:
            marks.append(Segment("1", lane.bold))
        else:
            marks.append(Segment(str(place) if place and place < 10 else "–", styles.faint))
    return marks


def _key(view: View, used: set[str], width: int) -> Line:
    """What the marks in view mean, as far as there is room."""
    key: Line = []
    for mark, sign in reversed(SIGNS.items()):
        entry = [Segment(sign, view.styles.for_mark(mark)), Segment(f" {mark}", view.styles.muted)]
        extended = [*entry, view.styles.space(2), *key] if key else entry
        key = extended if sign in used and width_of(extended) <= width else key
    return key


def draw_grid(view: View, width: int, height: int, focused: bool = False) -> list[Line]:
    styles, (numbers, cell), inner, room = view.styles, _window(view, width), width - 4, height - 2
    rounds = view.run.timed_rounds[numbers.start - 1 : numbers.stop - 1] if view.run else []
    lanes, used = view.page(room), set[str]()
    rows: list[Line] = [[Segment(lane.letter.ljust(_LEFT), lane.bold)] for lane in lanes]
    for offset, number in enumerate(numbers):
        marks = _marks(view, rounds[offset] if offset < len(rounds) else None, lanes)
        for row, (mark, style, _) in zip(rows, marks, strict=True):
            style = styles.solid(styles.palette.accent) if number == view.options.round else style
            row.append(Segment(f"{mark:^{cell}}", style))
            used.add(mark)
    if len(lanes) < room:
        every = 1 if cell > len(str(numbers[-1])) else 5
        labelled = [n for n in numbers if n % every == 0 or n == numbers.start]
        labels = [((n - numbers.start) * cell + (cell - 1) // 2, str(n)) for n in labelled]
        rows.insert(0, [styles.space(_LEFT), Segment(place_labels(labels, inner - _LEFT), styles.faint)])
    has_cases = view.run and view.run.header.cases
    title = "places by round" if not view.results.checked else "cases" if has_cases else "checks by round"
    top = [Segment(title, styles.text)]
    chosen = view.round if has_cases and view.options.round and view.options.words else None
    case = chosen.question.case if chosen else ""
    named = [Segment(shorten(one_line(case), label_space(width) - width_of(top)), styles.strong)]
    labels = (top, named if case and not case.isdigit() else []), (_key(view, used, inner), [])
    return bordered(styles, styles.block(rows, inner, room), width, *labels, heavy=focused)
