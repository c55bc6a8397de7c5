"""A finished run, printed."""

import click
from rich.console import Console
from rich.text import Text

from ...common.text import counted, duration, figure_with_unit, one_line, printable
from ...race.metrics.definitions import METRICS
from ...race.metrics.trace import Trace
from ...race.results.caveats import caveats
from ...race.results.questions import question_in, questions
from ...race.results.standings import Standing
from ...race.results.summary import Table, reply_of, standings_table
from ...race.results.tables import ruling_lines, spread_rows
from ...race.results.verdict import judge
from ...race.runs.load_run import LoadRun
from ...race.runs.race_run import Run
from .tables import lane_title, print_figures, print_rulings, widths_of

_ANSWER_SHOWN = 600


def _name(run: Run, lane: int, width: int = 400) -> Text:
    label = f" {one_line(run.label(lane))}".rstrip()
    return lane_title(lane, run.names[lane], max(width - len(label), 8)).append(label, "dim")


def _room_for_names(console: Console, figures: int) -> int:
    """Names give way to keep a table in one piece, but only so far."""
    return max(console.width - figures - len("AA "), console.width // 3)


def _answer(trace: Trace) -> Text:
    whole = reply_of(trace)
    text = Text(whole[:_ANSWER_SHOWN])
    if len(whole) > _ANSWER_SHOWN:
        text.append(f" … {counted(len(whole) - _ANSWER_SHOWN, 'more character')}", "dim")
    return text


def _server_figures(trace: Trace) -> Text:
    """Only where a server gave a queue time, which an in-process lane never does."""
    if trace.server.queue_ms is None:
        return Text()
    times = {"queue": trace.server.queue_ms, "first token": trace.server.first_token_ms}
    parts = [f"{name} {duration(ms)}" for name, ms in times.items() if ms is not None]
    for name in ("prefill", "decode"):
        if isinstance(speed := trace.facts.get(f"server_{name}_tokens_per_s"), int | float):
            parts.append(f"{name} {figure_with_unit(speed, 'tok/s')}")
    return Text(f"By the server's own clock: {', '.join(parts)}.", "dim")


def _folded(console: Console, text: Text) -> list[Text]:
    return list(text.wrap(console, max(console.width - 2, 10))) if text else []


def _print_lanes(console: Console, run: Run, with_answers: bool) -> None:
    if with_answers and len(questions(run)) > 1:
        console.print(Text(f"The last round asked: {one_line(question_in(run, run.rounds[-1]))}\n", "bold"))
    for lane in range(len(run.names) if run.rounds else 0):
        traces = [round_.traces[lane] for round_ in run.rounds]
        rows = _folded(console, _answer(traces[-1])) if with_answers else []
        for failure in dict.fromkeys(trace.failure for trace in traces if trace.failure):
            rows += _folded(console, Text(one_line(failure.message, 1000), "red"))
            if failure.advice:
                # Left for the terminal to fold, so that a command in it can be copied whole.
                rows.append(Text(one_line(failure.advice, 1000), "dim"))
        for note in traces[-1].notes:
            rows += _folded(console, Text(one_line(note), "yellow"))
        rows += _folded(console, _server_figures(traces[-1]))
        if rows:
            console.print(_name(run, lane), *(Text("  ") + row for row in rows), "", sep="\n", soft_wrap=True)


def _print_standings(console: Console, run: Run, table: Table) -> None:
    headings = [metric.heading if console.width >= 100 else metric.short_heading for metric in table.metrics]
    rows = [[Text(text, "bold" if best else "") for text, best in row.figures] for row in table.rows]
    standings = [row.standing for row in table.rows]
    places = max(len(standing.outcome) for standing in standings) + 2
    names = _room_for_names(console, places + sum(widths_of(headings, rows)))
    leads = [
        Text.assemble(
            (each.outcome.ljust(places), "red" if each.failures else ""), _name(run, each.lane, names)
        )
        for each in standings
    ]
    print_figures(console, [Text(" " * places + "lane"), *leads], headings, rows)
    console.print(Text(f"{table.basis}\n" if len(standings[0].traces) > 1 else "", "dim"))


def _print_spread(console: Console, run: Run, standings: list[Standing]) -> None:
    metric = METRICS[run.header.metric]
    headings, *rows = spread_rows(standings, metric)
    names = _room_for_names(console, sum(widths_of(headings, rows)))
    leads = [lane_title(each.lane, run.names[each.lane], names) for each in standings]
    print_figures(console, [Text(metric.label), *leads], headings, rows)
    console.print()


def print_results(run: Run, with_answers: bool = True) -> None:
    console, table = Console(highlight=False), standings_table(run)
    standings = [row.standing for row in table.rows]
    _print_lanes(console, run, with_answers)
    _print_standings(console, run, table)
    if len(standings[0].traces) > 1:
        _print_spread(console, run, standings)
    print_rulings(console, ruling_lines(run, standings))
    console.print(Text(printable(judge(run).sentence), "bold"))
    for caveat in caveats(run):
        console.print(Text(printable(caveat), "dim"))
    print_where_saved(console, run)


def print_where_saved(console: Console, run: Run | LoadRun) -> None:
    if run.path and not run.save_error:
        console.print(Text(f"Saved to {printable(str(run.path))}", "dim"), soft_wrap=True)


def warn_if_unsaved(run: Run | LoadRun) -> None:
    if run.save_error:
        click.echo(printable(f"The run could not be saved whole to {run.path}: {run.save_error}."), err=True)
