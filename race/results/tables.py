"""The tables of a race, a sweep and a load test."""

from collections.abc import Iterable, Sequence

from ...common.text import DASH, counted, dollars, figure, percent
from ..figures.cell import Cell
from ..figures.definitions import COST_PER_1K, COST_PER_RIGHT, CURVES, FIGURES, PASS_RATE, figure_for
from ..figures.figure import Estimate, Figure, summing_up
from ..figures.sample import FAILED, STATISTICS
from ..metrics.definitions import METRICS
from ..metrics.metric import Metric, Priority
from ..metrics.token_counts import cached_share
from ..plan.workload import length_label
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun, cells_in
from .decision import Decision
from .standings import Standing, best_lanes, rank, shown_figures
from .table import Column, Row, Table

KNEE, LIMITED = "◆", "△"
_CACHED = Figure("cached", "cached", "share", lambda cell: cached_share(cell.traces), priority=Priority.NONE)
_TURNS_SHOWN = 8
_DECIDING = 10


def _of_whole_lanes() -> list[Figure]:
    listed = (f for f in FIGURES.values() if f.priority >= Priority.LOW and f is not COST_PER_RIGHT)
    return [each for each in listed if each is PASS_RATE or not each.metric]


def _entries(cell: Cell, figures: Iterable[Figure]) -> list[Estimate]:
    return [Estimate(each.shown(cell)) for each in figures]


def _without_empty_columns(table: Table, always: Sequence[str] = ()) -> Table:
    def has_figure(index: int) -> bool:
        shown = table.columns[index].figure
        nothing = {DASH, "0"} if shown and shown.unit == "count" and not shown.metric else {DASH}
        is_kept = shown is not None and shown.key in always
        return is_kept or any(row.entries[index].text not in nothing for row in table.rows)

    return table.keeping(list(filter(has_figure, range(len(table.columns)))))


def _basis(rounds: int) -> str:
    return f"Medians of {counted(rounds, 'round')}" if rounds > 1 else "One round"


def ranking_note(decision: Decision, cost_usd: float | None = None) -> str:
    cells = [each.cell for each in decision.standings]
    note = f"{_basis(cells[0].tally.requests)}, ranked by {decision.metric.label}"
    if decision.placed and decision.level and decision.placed[0].cell is not decision.level[0]:
        note += ", with silent replies counted against a lane"
    elif decision.out:
        note += " among the lanes that qualify"
    if cost_usd and cells[0].tally.requests > 1:
        priced = all(COST_PER_1K.of(cell) is not None or cell.tally.all_failed for cell in cells)
        note += f". {'The run' if priced else 'The lanes that have a price'} cost {dollars(cost_usd)}"
    return note


def standings_table(standings: Sequence[Standing], figures: Sequence[Figure], note: str = "") -> Table:
    best, rows = {figure: best_lanes(standings, figure) for figure in figures}, []
    for each in standings:
        entries = [Estimate(figure.shown(each.cell), best=each.lane in best[figure]) for figure in figures]
        rows.append(Row(each.lane, entries, note=each.remarks, place=each.placing, out=each.is_out))
    return Table("standings", list(map(Column.of, figures)), rows, note)


def every_figure_table(run: RaceRun) -> Table:
    figures = [each for each in FIGURES.values() if (each.metric or each.priority) and each.unit != "usd"]
    standings = rank(run.cells_at(), run.metric, run.requirements)
    return _without_empty_columns(standings_table(standings, figures))


def _spread_table(decision: Decision) -> Table:
    """How the deciding figure varied over the rounds."""
    metric = figure_for(decision.metric).metric or decision.metric
    cells = [each.cell for each in decision.standings]
    partial = any(len(cell.sample(metric).ranked) < cell.tally.requests for cell in cells)

    def shown(value: float | None) -> str:
        return "failed" if value == FAILED else figure(value, metric.unit)

    def texts(cell: Cell) -> dict[str, str]:
        sample = cell.sample(metric)
        return {name: shown(sample.statistic(name)) for name in STATISTICS} | {
            "median, 95% sure": " to ".join(map(shown, cell.median_interval(metric) or ())) or DASH,
            "rounds": f"{len(sample.ranked):,}" if partial else DASH,
            "failed": FIGURES["failure_rate"].shown(cell),
            "right, 95% sure": " to ".join(map(percent, cell.pass_interval() or ())) or DASH,
        }

    by_lane = {cell.lane: texts(cell) for cell in cells}
    rows = [Row(lane, list(map(Estimate, each.values()))) for lane, each in by_lane.items()]
    columns = [Column(heading, heading) for heading in by_lane[cells[0].lane]]
    return _without_empty_columns(Table(f"spread of {metric.label}", columns, rows))


def _turns_table(run: RaceRun, lanes: Sequence[int]) -> Table:
    """How each lane fares as a conversation grows."""
    first = "first_audible_ms" if all(lane.speaks for lane in run.header.lanes) else "first_answer_ms"
    figures = [PASS_RATE, FIGURES[first], FIGURES["total_ms"], COST_PER_1K, _CACHED]
    by_turn: dict[str, list[Cell]] = {}
    for turn in range(1, _TURNS_SHOWN + 1):
        if group := [each for each in run.counted_rounds if min(each.question.turn, _TURNS_SHOWN) == turn]:
            later = any(each.question.turn > turn for each in group)
            by_turn[f"{turn}+" if later else str(turn)] = cells_in(group)
    rows = [Row(n, _entries(cells[n], figures), turn) for n in lanes for turn, cells in by_turn.items()]
    columns = list(map(Column.of, figures))
    return _without_empty_columns(Table("by turn", columns, rows, label_heading="turn"))


def sweep_basis(decisions: Sequence[Decision]) -> str:
    return f"{_basis(max(each.standings[0].cell.tally.requests for each in decisions))} at each length"


def _lengths_table(decisions: Sequence[Decision]) -> Table:
    deciding = figure_for(decisions[0].metric)
    figures, rows = list(dict.fromkeys([FIGURES["input_tokens"], *CURVES, deciding, *_of_whole_lanes()])), []
    for each in sorted((s for decision in decisions for s in decision.standings), key=lambda s: s.lane):
        # A generated prompt asks for a reply that runs to the token cap, so that is no flaw.
        remarks = "" if each.place and not each.cell.tally.failures else each.remarks
        label = length_label(each.cell.at.length or 0)
        rows.append(Row(each.lane, _entries(each.cell, figures), label, remarks, each.placing, each.is_out))
    columns = [Column.of(each, _DECIDING if each is deciding else 0) for each in figures]
    note = f"{sweep_basis(decisions)}, placed by {decisions[0].metric.label}"
    return _without_empty_columns(Table("by length", columns, rows, note, "length"))


def race_tables(run: RaceRun, decisions: Sequence[Decision]) -> list[Table]:
    if not decisions or decisions[0].at.length:
        # Medians over every length would describe no prompt that anyone sends.
        return [_lengths_table(decisions)] if decisions else []
    decision, rounds = decisions[0], run.counted_rounds
    figures = shown_figures(run.cells, decision.metric)
    tables = [standings_table(decision.standings, figures, ranking_note(decision, run.cost_usd))]
    if len(rounds) > 1:
        tables.append(_spread_table(decision))
    if any(round_.question.turn > 1 for round_ in rounds):
        tables.append(_turns_table(run, [each.lane for each in decision.standings]))
    return tables


def _step_columns(run: LoadRun) -> list[Column]:
    """What got through, then how long it took, then the rest."""
    cells, failed = run.cells, FIGURES["failed"]
    first_answer = ["first_answer_ms"] if any(cell.tally.thought for cell in cells) else []
    latencies = [METRICS[field] for field in ("ttft_ms", *first_answer, "total_ms")]
    curves = [each.metric for each in CURVES[1:] if each.metric and run.header.workload.lengths]
    # A lane holds a step by the p95 of each limit's metric.
    limited = [each.figure.metric for each in run.limits if each.figure.metric]
    weights = {
        **{(metric, "p99"): Priority.LOW for metric in latencies},
        **{(metric, "p95"): Priority.MEDIUM + 0.5 for metric in latencies},
        **{(metric, "p50"): Priority.MEDIUM for metric in curves},
        **{(metric, "p50"): _DECIDING - 3 for metric in latencies},
        (run.metric, "p50"): _DECIDING - 2,
        **{(metric, "p95"): _DECIDING - 1 for metric in limited},
    }
    order = [*latencies, *limited, run.metric, *curves]
    timed = sorted(weights, key=lambda each: (order.index(each[0]), each[1]))
    front = {FIGURES["good_share"]: _DECIDING, FIGURES["requests_per_s"]: _DECIDING}
    front[failed] = _DECIDING if any(map(failed.of, cells)) else 1

    def timing(metric: Metric, statistic: str) -> Column:
        column = Column.of(summing_up(metric, statistic), weights[metric, statistic])
        # The step's own tok/s, in another column, is that of all users together.
        heading = f"user {column.heading}" if metric.heading == "tok/s" else column.heading
        return column._replace(heading=heading, short_heading=heading)

    return [
        *(Column.of(each, weight) for each, weight in front.items()),
        *(timing(*each) for each in timed),
        *(Column.of(each) for each in _of_whole_lanes() if each not in front),
    ]


def steps_table(run: LoadRun) -> Table:
    """A load test's figures, by lane and then by step."""
    columns, cells, knees = _step_columns(run), run.cells, run.knees

    def row(cell: Cell) -> Row:
        mark = f"{LIMITED} " if cell.limited else f"{KNEE} " if cell in knees else ""
        length = f", {length_label(cell.at.length)}" if cell.at.length else ""
        label = mark + run.shape.in_words(cell.at.level or 0) + length
        return Row(cell.lane, _entries(cell, (each.figure for each in columns if each.figure)), label)

    notes = [f"{KNEE} marks the knee: past it, latency grows faster than throughput"] if knees else []
    if any(cell.limited for cell in cells):
        notes.append(f"{LIMITED} marks a step that this machine limited")
    table = Table("steps", columns, list(map(row, cells)), ". ".join(notes), "load")
    # These stay even while they are empty, so that a live table does not shift.
    always = "requests_per_s", "output_tokens_per_s", "failed", "ttft_ms.p50", "total_ms.p50"
    return _without_empty_columns(table, always)
