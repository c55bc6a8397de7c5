"""The grid of rounds by lanes, which fills in as the run goes on."""

from typing import NamedTuple

from rich.segment import Segment

from ...race.results.standings import rank
from ...race.runs.race_run import Round
from ..charts.axes import place_labels
from ..lines import Line
from ..view import LaneView, View
from .border import bordered

_LEFT = 3


def has_grid(view: View) -> bool:
    return _planned(view) > 1


def _planned(view: View) -> int:
    return view.run.planned_rounds - view.run.header.workload.warmup if view.run else 0


class _Window(NamedTuple):
    numbers: range
    """The rounds in view."""
    cell: int
    """The width of each."""


def _window(view: View, width: int) -> _Window:
    planned, room = _planned(view), width - 4 - _LEFT
    cell = min(max(room // planned, 1), 4)
    fit, current = room // cell, view.round.number if view.round and not view.round.warmup else 1
    first = max(min((current - 1) // fit * fit, planned - fit), 0) + 1
    return _Window(range(first, min(first + fit, planned + 1)), cell)


def round_at(view: View, width: int, x: int) -> int | None:
    """The number of the round whose column is at `x`, if it has begun."""
    numbers, cell = _window(view, width)
    number = numbers.start + (x - 2 - _LEFT) // cell
    return number if view.run and number in numbers and number <= len(view.run.timed_rounds) else None


def _marks(view: View, round_: Round | None, lanes: list[LaneView]) -> list[tuple[str, str, bool]]:
    """Each lane's mark in a round, with its colour and whether it is bold."""
    palette = view.styles.palette
    places = {each.lane: each.place for each in rank([round_], view.metric)} if round_ else {}
    marks: list[tuple[str, str, bool]] = []
    for lane in lanes:
        trace, place = round_ and round_.traces[lane.index], places.get(lane.index)
        if trace is None:
            marks.append(("·", palette.line, False))
        elif trace.status is None:
            marks.append(("▸", lane.colour, False))
        elif not trace.can_win:
            marks.append(("!", palette.muted if trace.status == "cancelled" else palette.error, True))
        elif place == 1:
            marks.append(("1", lane.colour, True))
        else:
            marks.append((str(place) if place and place < 10 else "·", palette.faint, False))
    return marks


def draw_grid(view: View, width: int, height: int, focused: bool = False) -> list[Line]:
    styles, (numbers, cell), inner = view.styles, _window(view, width), width - 4
    rounds = view.run.timed_rounds[numbers.start - 1 : numbers.stop - 1] if view.run else []
    room = height - 2
    first = (view.options.selected or 0) // room * room
    lanes = view.lanes[first : first + room]
    rows: list[Line] = [[Segment(lane.letter.ljust(_LEFT), styles(lane.colour, bold=True))] for lane in lanes]
    for offset, number in enumerate(numbers):
        chosen = number == view.options.round
        marks = _marks(view, rounds[offset] if offset < len(rounds) else None, lanes)
        for row, (mark, colour, bold) in zip(rows, marks, strict=True):
            style = styles.solid(styles.palette.accent) if chosen else styles(colour, bold=bold)
            row.append(Segment(f"{mark:^{cell}}", style))
    if len(lanes) < room:
        every = 1 if cell > len(str(numbers[-1])) else 5
        labelled = [n for n in numbers if n % every == 0 or n == numbers.start]
        labels = [((n - numbers.start) * cell + (cell - 1) // 2, str(n)) for n in labelled]
        rows.insert(0, [styles.space(_LEFT), Segment(place_labels(labels, inner - _LEFT), styles.faint)])
    title = [Segment("places by round", styles.text)]
    border = styles(styles.palette.accent) if focused else None
    return bordered(styles, styles.block(rows, inner, room), width, (title, []), style=border, heavy=focused)
