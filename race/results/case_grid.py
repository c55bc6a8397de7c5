"""Every question's result: a row for each round, with each lane's mark and time."""

from collections.abc import Sequence
from typing import NamedTuple

from ...common.text import DASH, figure, one_line
from ..figures.requirements import Requirement
from ..metrics.definitions import METRICS
from ..metrics.metric import Metric
from ..metrics.trace import Mark, Trace
from ..runs.race_run import RaceRun, Round, cells_in
from .questions import question_in
from .standings import Standing, rank
from .status_text import activity

SIGNS: dict[Mark, str] = {"right": "✓", "wrong": "✗", "cut off": "…", "failed": "!"}


class GridCell(NamedTuple):
    mark: Mark | None
    time: str
    """Or, for a request with no answer, what became of it."""

    def __str__(self) -> str:
        return f"{SIGNS[self.mark]} {self.time}" if self.mark else self.time


class GridRow(NamedTuple):
    round: Round
    case: str
    """The case's id, with the turn if it has several. Empty where it would repeat the round's number."""
    question: str
    cells: list[GridCell]

    @property
    def has_fault(self) -> bool:
        return any(cell.mark not in (None, "right") for cell in self.cells)

    @property
    def is_split(self) -> bool:
        return len({trace.passed for trace in self.round.traces} - {None}) > 1


class Grid(NamedTuple):
    metric: Metric
    rows: list[GridRow]

    @property
    def legend(self) -> str:
        used = {cell.mark for row in self.rows for cell in row.cells}
        marks = ", ".join(f"{sign} {mark}" for mark, sign in SIGNS.items() if mark in used)
        return f"Each cell gives the {self.metric.label}" + (f", and its mark ({marks})" if marks else "")


def places_in(round_: Round, metric: Metric, require: Sequence[Requirement] = ()) -> list[Standing]:
    """Each lane's standing in one round, in the lanes' own order."""
    return sorted(rank(cells_in([round_]), metric, require), key=lambda each: each.lane)


def grid_of(run: RaceRun) -> Grid:
    """It has no rows for a run that asks only one question and checks nothing, or asks it only once."""
    metric, rounds = run.metric if run.metric.since_t0 else METRICS["total_ms"], run.timed_rounds
    checked = len(rounds) > 1 and any(trace.passed is not None for each in rounds for trace in each.traces)
    if not checked and len({round_.question for round_ in rounds}) < 2:
        return Grid(metric, [])
    has_turns = {round_.question.case for round_ in rounds if round_.question.turn > 1}
    several = len({round_.question.case for round_ in rounds}) > 1

    def row(round_: Round) -> GridRow:
        case, turn = round_.question.case, round_.question.turn
        name = one_line(case, 60) if several and (case in has_turns or case != str(round_.number)) else ""
        name = f"{name}, turn {turn}".removeprefix(", ") if case in has_turns else name
        cells = [cell_of(trace, metric) for trace in round_.traces]
        return GridRow(round_, name, one_line(question_in(run, round_), 200), cells)

    return Grid(metric, list(map(row, rounds)))


def cell_of(trace: Trace, metric: Metric) -> GridCell:
    if trace.answered:
        return GridCell(trace.mark, figure(metric.of(trace), metric.unit))
    return GridCell(trace.mark, activity(trace, 0) if trace.status else DASH)


def failed_checks(trace: Trace) -> list[str]:
    """Why a checked request did not pass."""
    if trace.passed is not False or not trace.grade:
        return []
    if trace.answered:
        failed = trace.grade.failed or [
            f"The judge: {(trace.judged and trace.judged.reason) or 'no reason given.'}"
        ]
        return [*(["The token cap cut the answer off."] if trace.capped else []), *failed]
    if trace.prompt_was_cut:
        return ["The server read only part of the prompt."]
    if trace.capped:
        return ["The token cap was reached before the answer began."]
    if trace.filtered:
        return ["A content filter or a refusal ended the reply."]
    return ["The request failed." if trace.failure else "The reply has no answer."]


def reasons(trace: Trace) -> list[str]:
    """What went wrong with a request, whether or not it was checked."""
    if trace.judged and trace.judged.passed is None and trace.passed is None:
        return [f"The judge gave no verdict. {trace.judged.reason}"]
    return [trace.failure.message] if trace.failure else failed_checks(trace)
