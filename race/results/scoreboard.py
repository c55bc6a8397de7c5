"""The scoreboard: one row for each lane, with the few figures that decide, and the limits met or missed."""

from collections.abc import Iterable, Sequence

from ...common.text import DASH, sentence_case
from ..figures.capacity import Capacity, knee_of
from ..figures.cell import Cell
from ..figures.definitions import CAPACITY, COST_PER_1K, COST_PER_RIGHT, FIGURES, PASS_RATE, figure_for
from ..figures.figure import Estimate, Figure, summing_up
from ..metrics.metric import Priority
from ..plan.workload import length_label
from ..runs.base import BaseRun
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun
from .decision import Decision
from .findings.finding import spaced
from .findings.load import amount_held
from .rulings import Ruling, ruling_on, rulings_of
from .standings import Standing, shown_figures
from .table import Column, Row, Table
from .tables import ranking_note, sweep_basis

NOTHING = Estimate(DASH)
_MOST_COLUMNS = 5
_TOTAL, _STEPS, _FIRST_TOKEN = FIGURES["total_ms"], FIGURES["step_count"], FIGURES["ttft_ms"]
_THROUGHPUT = FIGURES["requests_per_s"]
_WORST_FIRST = ("fail", "undecided", "pass")


def column_of(figure: Figure, weight: float = 0, expected: bool = True) -> Column:
    """With nothing `expected` of it, an answer that passes is only well formed."""
    if figure is PASS_RATE:
        word = "right" if expected else "valid"
        return Column(f"{sentence_case(word)} answers", word, figure, weight)
    # The entries carry their units, so a heading need not.
    short = figure.label if figure.heading == figure.unit else figure.heading
    short = figure.short_heading if figure is _TOTAL else short
    return Column(sentence_case(figure.label), short, figure, weight)


def scoreboard(columns: list[Column], rows: list[Row], note: str, one_scale: bool = False) -> Table:
    """Leaves out the columns that are empty, and scales the others' bars."""
    tops: dict[int, float] = {}
    for index, column in enumerate(columns):
        if entries := [row.entries[index] for row in rows if row.entries[index].text != DASH]:
            ends = (end for each in entries for end in (each.value or 0, *(each.interval or ())))
            tops[index] = 1 if column.figure and column.figure.unit == "share" else max(ends)
    if one_scale:
        tops = dict.fromkeys(tops, max(tops.values(), default=0))
    scaled = [column._replace(top=tops.get(index, 0)) for index, column in enumerate(columns)]
    return Table("scoreboard", scaled, rows, note).keeping(list(tops)).narrowed(_MOST_COLUMNS)


def _estimates(cell: Cell | None, columns: Sequence[Column]) -> list[Estimate]:
    return [each.figure.estimate(cell) if cell and each.figure else NOTHING for each in columns]


def _columns(figures: Sequence[Figure], weighty: Sequence[Figure], cells: Sequence[Cell]) -> list[Column]:
    """`weighty` are those that decide, from the weightiest. They weigh 1 or more."""
    expected = any(cell.tally.expected for cell in cells)
    weights = {_TOTAL: 0.5} | {each: weight for weight, each in enumerate(reversed(weighty), 1)}
    cost_last = sorted(dict.fromkeys(figures), key=lambda each: each is COST_PER_1K)
    return [column_of(each, weights.get(each, 0), expected) for each in cost_last]


def _limited(run: BaseRun) -> list[Figure]:
    """The figures that a requirement names. They decide too."""
    figures = (each.figure for each in run.requirements)
    return [figure_for(each.metric) if each.metric and each.unit == "usd" else each for each in figures]


def _of_race(run: RaceRun, decision: Decision) -> Table:
    """Right, fast and cheap, where the run measured them. Other times and speeds fill any room."""
    cells, deciding, limited = run.cells, figure_for(decision.metric), _limited(run)
    figures = shown_figures(cells, decision.metric, Priority.MEDIUM)
    # The verdict on checked answers cites the first answer, and a first token may be reasoning.
    if _FIRST_TOKEN in figures and any(c.tally.tasks or c.tally.checked or c.tally.thought for c in cells):
        if not any(cell.tally.tasks for cell in cells):
            figures.insert(figures.index(_FIRST_TOKEN) + 1, FIGURES["first_answer_ms"])
        figures = [each for each in figures if each is not _FIRST_TOKEN or each is deciding]
    weighty = [deciding, PASS_RATE, COST_PER_1K, COST_PER_RIGHT, *limited, _STEPS]
    columns = _columns([*figures, *limited], weighty, cells)

    def row(each: Standing) -> Row:
        entries, rulings = _estimates(each.cell, columns), rulings_of(run, [each.cell])
        return Row(
            each.lane, entries, note=each.remarks, place=each.placing, out=each.is_out, rulings=rulings
        )

    return scoreboard(columns, list(map(row, decision.standings)), ranking_note(decision))


def _by_length(column: Column, decisions: Sequence[Decision]) -> dict[int, Column]:
    """At the shortest length, a middle one and the longest."""
    lengths = sorted({decisions[index].at.length or 0 for index in (0, len(decisions) // 2, -1)})
    labels = {length: f"at {length_label(length)}" for length in lengths}
    return {n: Column(f"{column.heading} {at}", at, column.figure, weight=n) for n, at in labels.items()}


def _of_sweep(run: BaseRun, decisions: Sequence[Decision]) -> Table:
    """The deciding figure at a few lengths. Each limit is shown where the lane did worst on it."""
    figure = figure_for(decisions[0].metric)
    columns = _by_length(column_of(figure), decisions)

    def worst(rulings: Iterable[Ruling]) -> Ruling:
        found = min(rulings, key=lambda each: _WORST_FIRST.index(each.status))
        return found._replace(evidence=f"at {found.step}: {found.evidence}".removesuffix(": "))

    def row(lane: int) -> Row:
        cells = {cell.at.length: cell for cell in reversed(run.by_length(lane))}
        entries = [figure.estimate(cells[length]) if length in cells else NOTHING for length in columns]
        limits = run.requirements if cells else ()
        rulings = [worst(ruling_on(run, cell, each) for cell in cells.values()) for each in limits]
        failed = sum(cell.tally.failures for cell in run.cells_of(lane))
        wrong = sum(cell.tally.flaws["wrong"] for cell in run.cells_of(lane))
        note = spaced([f"{failed:,} failed" if failed else "", f"{wrong:,} wrong" if wrong else ""], ", ")
        out = all(each.lane != lane for decision in decisions for each in decision.placed)
        return Row(lane, entries, note=note, out=out, rulings=rulings)

    note = f"{sentence_case(figure.label)} by the prompt's length in tokens"
    note += ", at the lightest step" if run.header.load else f". {sweep_basis(decisions)}"
    return scoreboard(list(columns.values()), list(map(row, range(len(run.names)))), note, one_scale=True)


def _held(capacity: Capacity) -> Estimate:
    if not capacity.held:
        return Estimate("none", 0) if capacity.missed else NOTHING
    return Estimate(amount_held(capacity, briefly=True), capacity.level)


def _of_capacities(run: LoadRun, decisions: Sequence[Decision]) -> Table:
    what = "rate held" if run.shape.by == "rate" else "users held"
    held, last = Column(sentence_case(what), what, CAPACITY, weight=9), decisions[-1]
    out = {each.lane for each in last.out}
    if last.at.length:
        by_length = _by_length(held, decisions)
        rows = [Row(n, [_held(run.capacity(n, at)) for at in by_length], out=n in out) for n in last.lanes]
        note = "The highest step that each lane holds, by the prompt's length in tokens"
        return scoreboard(list(by_length.values()), rows, note, one_scale=True)
    tails = [summing_up(each.figure.metric, "p95") for each in run.limits if each.figure.metric]
    figures = [_THROUGHPUT, PASS_RATE, *tails, figure_for(run.metric)]
    columns = _columns(figures, [PASS_RATE, _THROUGHPUT, *tails], run.cells)

    def row(lane: int) -> Row:
        capacity = last.capacities[lane]
        missed, answered = capacity.missed, any(cell.tally.answered for cell in run.cells_of(lane))
        short = missed and f"{'falls short' if missed.is_settled else 'near the line'} at {missed.cell.label}"
        entries = [_held(capacity), *_estimates(capacity.held or (missed and missed.cell), columns)]
        note = (short if answered else "no answer") if short else ""
        rulings = rulings_of(run, [capacity.held] if capacity.held else [])
        return Row(lane, entries, note=note, out=lane in out or not answered, rulings=rulings)

    or_else = "" if all(each.held for each in last.capacities) else ", or else at its lightest"
    note = f"Each lane at the highest step that it holds{or_else}"
    return scoreboard([held, *columns], list(map(row, last.lanes)), note)


def _of_step(run: LoadRun, decision: Decision) -> Table:
    """At the step that decides or, if none does, at each lane's heaviest."""
    cells = [each.cell for each in decision.standings] or list({c.lane: c for c in run.cells}.values())
    deciding, limited = figure_for(run.metric), _limited(run)
    figures = [_THROUGHPUT, PASS_RATE, _STEPS, _FIRST_TOKEN, deciding, _TOTAL, COST_PER_1K, *limited]
    weighty = [deciding, _THROUGHPUT, PASS_RATE, *limited, _FIRST_TOKEN, COST_PER_1K]
    columns = _columns(figures, weighty, cells)

    def row(cell: Cell) -> Row:
        knee, failed = knee_of(run.cells_of(cell.lane)), cell.tally.failures
        facts = [f"{failed:,} failed"] if failed else []
        facts += [f"knee at {knee.label}{'' if knee.flow.step.index else ' or less'}"] if knee else []
        out = any(each.cell is cell for each in decision.out) or not cell.tally.answered
        entries = _estimates(cell, columns)
        return Row(cell.lane, entries, note=spaced(facts, ", "), out=out, rulings=rulings_of(run, [cell]))

    labels = {cell.label for cell in cells}
    where = labels.pop() if len(labels) == 1 else "each lane's heaviest step"
    return scoreboard(columns, list(map(row, cells)), f"At {where}, with median times")


def scoreboard_of(run: RaceRun | LoadRun, decisions: Sequence[Decision]) -> Table:
    if not decisions:
        return scoreboard([], [], "")
    if isinstance(run, LoadRun) and run.limits:
        return _of_capacities(run, decisions)
    if decisions[0].at.length:
        return _of_sweep(run, decisions)
    return _of_race(run, decisions[0]) if isinstance(run, RaceRun) else _of_step(run, decisions[0])
