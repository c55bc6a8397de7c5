"""The scoreboard: one row for each lane, with the few figures that decide, and the limits met or missed."""

from collections.abc import Sequence
from dataclasses import replace

from ...common.text import DASH, sentence_case
from ..figures.capacity import Capacity, knee_of
from ..figures.cell import Cell
from ..figures.definitions import (
    CAPACITY,
    COST_PER_1K,
    COST_PER_RIGHT,
    FIGURES,
    PASS_RATE,
    THROUGHPUT,
    figure_for,
)
from ..figures.figure import Estimate, Figure, summing_up
from ..metrics.metric import Priority
from ..plan.workload import length_label
from ..runs.base import BaseRun
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun
from .decision import Decision
from .findings.finding import spaced
from .findings.load import amount_held
from .replacing import fitness_of, has_incumbent
from .rulings import Ruling, ruling_on, rulings_of
from .standings import Faults, Standing, shown_figures
from .table import Column, Row, Table
from .tables import ranking_note, sweep_basis

NOTHING = Estimate(DASH)
_MOST_COLUMNS = 5
_TOTAL, _STEPS = FIGURES["total_ms"], FIGURES["step_count"]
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
    table = Table("scoreboard", columns, rows, note)
    table = table.keeping(
        [n for n in range(len(columns)) if any(row.entries[n].text != DASH for row in rows)]
    )
    ends = (
        [end for row in table.rows for end in (row.entries[n].value or 0, *(row.entries[n].interval or ()))]
        for n in range(len(table.columns))
    )
    tops = [
        1 if c.figure and c.figure.unit == "share" else max(each)
        for c, each in zip(table.columns, ends, strict=True)
    ]
    scaled = [
        c._replace(top=max(tops) if one_scale else top) for c, top in zip(table.columns, tops, strict=True)
    ]
    return replace(table, columns=scaled).narrowed(_MOST_COLUMNS)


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
    cells, deciding = run.cells, figure_for(decision.metric)
    figures, first_token = shown_figures(cells, decision.metric, Priority.MEDIUM), FIGURES["ttft_ms"]
    # The verdict on checked answers cites the first answer, and a first token may be reasoning.
    if any(cell.tally.tasks for cell in cells):
        figures = [each for each in figures if each is not first_token or each is deciding]
    elif first_token in figures and any(cell.tally.checked or cell.tally.thought for cell in cells):
        figures.insert(figures.index(first_token) + 1, FIGURES["first_answer_ms"])
        figures = [each for each in figures if each is not first_token or each is deciding]

    def is_undecided(lane: Standing) -> bool:
        may_replace = fitness_of(lane.cell, run.requirements) in ("too few", "unjudged")
        return has_incumbent(cells) and may_replace and lane.faults == Faults(too_often_wrong=True)

    limited = _limited(run)
    columns = _columns(
        [*figures, *limited], [deciding, PASS_RATE, COST_PER_1K, COST_PER_RIGHT, *limited, _STEPS], cells
    )
    rows = [
        Row(
            each.lane,
            _estimates(each.cell, columns),
            note=each.remarks,
            place=each.placing,
            out=each.is_out and not is_undecided(each),
            rulings=rulings_of(run, [each.cell]),
        )
        for each in decision.standings
    ]
    return scoreboard(columns, rows, ranking_note(decision))


def _spread(lengths: Sequence[int | None]) -> list[int]:
    """The shortest, a middle one and the longest."""
    return sorted({lengths[index] or 0 for index in (0, len(lengths) // 2, -1)})


def _at_length(column: Column, length: int) -> Column:
    at = f"at {length_label(length)}"
    return column._replace(heading=f"{column.heading} {at}", short_heading=at, weight=length)


def _of_sweep(run: BaseRun, decisions: Sequence[Decision], note: str) -> Table:
    """The deciding figure at a few lengths. Each limit is shown where the lane did worst on it."""
    figure, lengths = figure_for(decisions[0].metric), _spread([each.at.length for each in decisions])

    def worst(rulings: list[Ruling]) -> Ruling:
        found = min(reversed(rulings), key=lambda each: _WORST_FIRST.index(each.status))
        return found._replace(evidence=f"at {found.step}: {found.evidence}".removesuffix(": "))

    def row(lane: int) -> Row:
        cells = {cell.at.length: cell for cell in run.by_length(lane)}
        entries = [figure.estimate(cells[length]) if length in cells else NOTHING for length in lengths]
        rulings = [
            worst([ruling_on(run, c, each) for c in cells.values()]) for each in run.requirements if cells
        ]
        tallies = [cell.tally for cell in run.cells_of(lane)]
        counts = {
            "failed": sum(each.failures for each in tallies),
            "wrong": sum(each.flaws["wrong"] for each in tallies),
        }
        note = spaced((f"{count:,} {flaw}" for flaw, count in counts.items() if count), ", ")
        out = all(each.lane != lane for decision in decisions for each in decision.placed)
        return Row(lane, entries, note=note, out=out, rulings=rulings)

    columns = [_at_length(column_of(figure), length) for length in lengths]
    return scoreboard(columns, list(map(row, range(len(run.names)))), note, one_scale=True)


def _held(capacity: Capacity) -> Estimate:
    if not capacity.held:
        return Estimate("none", 0) if capacity.missed else NOTHING
    return Estimate(amount_held(capacity, briefly=True), capacity.level)


def _of_capacities(run: LoadRun, decisions: Sequence[Decision]) -> Table:
    what = "rate held" if run.shape.by == "rate" else "users held"
    held, last = Column(sentence_case(what), what, CAPACITY, weight=9), decisions[-1]
    out = {each.lane for each in last.out}
    if last.at.length:
        lengths = _spread([each.at.length for each in decisions])
        rows = [
            Row(n, [_held(run.capacity(n, length)) for length in lengths], out=n in out) for n in last.lanes
        ]
        note = "The highest step that each lane holds, by the prompt's length in tokens"
        return scoreboard([_at_length(held, length) for length in lengths], rows, note, one_scale=True)
    tails = [summing_up(each.figure.metric, "p95") for each in run.limits if each.figure.metric]
    columns = _columns(
        [THROUGHPUT, PASS_RATE, *tails, figure_for(run.metric)], [PASS_RATE, THROUGHPUT, *tails], run.cells
    )

    def row(lane: int) -> Row:
        capacity = last.capacities[lane]
        missed, answered = capacity.missed, any(cell.tally.answered for cell in run.cells_of(lane))
        short = missed and f"{'falls short' if missed.is_settled else 'near the line'} at {missed.cell.label}"
        return Row(
            lane,
            [_held(capacity), *_estimates(capacity.held or (missed and missed.cell), columns)],
            note=(short if answered else "no answer") if short else "",
            out=lane in out or not answered,
            rulings=rulings_of(run, [capacity.held] if capacity.held else []),
        )

    or_else = "" if all(each.held for each in last.capacities) else ", or else at its lightest"
    note = f"Each lane at the highest step that it holds{or_else}"
    return scoreboard([held, *columns], list(map(row, last.lanes)), note)


def _of_step(run: LoadRun, decision: Decision) -> Table:
    """At the step that decides or, if none does, at each lane's heaviest."""
    cells = [each.cell for each in decision.standings] or list(
        {cell.lane: cell for cell in run.cells}.values()
    )
    deciding, out = figure_for(run.metric), {each.lane for each in decision.out}
    figures = [THROUGHPUT, PASS_RATE, _STEPS, FIGURES["ttft_ms"], deciding, _TOTAL, COST_PER_1K]
    limited = _limited(run)
    weighty = [deciding, THROUGHPUT, PASS_RATE, *limited, FIGURES["ttft_ms"], COST_PER_1K]
    columns = _columns([*figures, *limited], weighty, cells)

    def row(cell: Cell) -> Row:
        knee, failed = knee_of(run.cells_of(cell.lane)), cell.tally.failures
        facts = [f"{failed:,} failed"] if failed else []
        facts += [f"knee at {knee.label}{'' if knee.flow.step.index else ' or less'}"] if knee else []
        rulings = rulings_of(run, [cell])
        return Row(
            cell.lane,
            _estimates(cell, columns),
            note=spaced(facts, ", "),
            out=cell.lane in out or not cell.tally.answered,
            rulings=rulings,
        )

    labels = {cell.label for cell in cells}
    where = labels.pop() if len(labels) == 1 else "each lane's heaviest step"
    return scoreboard(columns, list(map(row, cells)), f"At {where}, with median times")


def scoreboard_of(run: RaceRun | LoadRun, decisions: Sequence[Decision]) -> Table:
    if not decisions:
        return scoreboard([], [], "")
    first = decisions[0]
    by_length = f"{sentence_case(figure_for(first.metric).label)} by the prompt's length in tokens"
    if isinstance(run, RaceRun):
        return (
            _of_sweep(run, decisions, f"{by_length}. {sweep_basis(decisions)}")
            if first.at.length
            else _of_race(run, first)
        )
    if run.limits:
        return _of_capacities(run, decisions)
    return (
        _of_sweep(run, decisions, f"{by_length}, at the lightest step")
        if first.at.length
        else _of_step(run, first)
    )
