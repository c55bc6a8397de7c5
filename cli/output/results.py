"""Prints a finished race or load test."""

import click
from rich.console import Console
from rich.text import Text

from ...common.text import counted, duration, figure_with_unit, one_line, printable
from ...race.metrics.trace import Trace
from ...race.results.case_grid import failed_checks
from ...race.results.questions import reply_of
from ...race.results.summary import Summary, summarize
from ...race.results.tables import Table
from ...race.runs.load_run import LoadRun
from ...race.runs.race_run import RaceRun
from .cases import MARK_STYLES, print_answers, print_grid
from .curves import print_curves
from .tables import lane_title, print_figures, print_steps, widths_of

_ANSWER_SHOWN = 600


def _name(run: RaceRun | LoadRun, lane: int, width: int = 400) -> Text:
    label = f" {one_line(run.label(lane))}".rstrip()
    return lane_title(lane, run.names[lane], max(width - len(label), 8)).append(label, "dim")


def _answer(trace: Trace) -> Text:
    whole = reply_of(trace)
    text = Text(whole[:_ANSWER_SHOWN])
    if len(whole) > _ANSWER_SHOWN:
        text.append(f" … {counted(len(whole) - _ANSWER_SHOWN, 'more character')}", "dim")
    return text


def _server_figures(trace: Trace) -> Text:
    """The server's own timings, if it gave a queue time, which a local lane never does."""
    if trace.server.queue_ms is None:
        return Text()
    times = {"queue": trace.server.queue_ms, "first token": trace.server.first_token_ms}
    parts = [f"{name} {duration(ms)}" for name, ms in times.items() if ms is not None]
    for name in ("prefill", "decode"):
        if isinstance(speed := trace.facts.get(f"server_{name}_tokens_per_s"), int | float):
            parts.append(f"{name} {figure_with_unit(speed, 'tok/s')}")
    return Text(f"By the server's own clock: {', '.join(parts)}.", "dim")


def _wrapped(console: Console, text: Text) -> list[Text]:
    return list(text.wrap(console, max(console.width - 2, 10))) if text else []


def _print_lanes(console: Console, run: RaceRun, with_answers: bool) -> None:
    for lane in range(len(run.names) if run.rounds else 0):
        traces = [round_.traces[lane] for round_ in run.rounds]
        rows = _wrapped(console, _answer(traces[-1])) if with_answers else []
        for reason in failed_checks(traces[-1]) if with_answers and not traces[-1].failure else ():
            rows += _wrapped(console, Text(one_line(reason, 1000), MARK_STYLES.get(traces[-1].mark, "")))
        for failure in dict.fromkeys(trace.failure for trace in traces if trace.failure):
            rows += _wrapped(console, Text(one_line(failure.message, 1000), "red"))
            if failure.advice:
                # The terminal wraps it, so that a command in it can be copied whole.
                rows.append(Text(one_line(failure.advice, 1000), "dim"))
        for note in traces[-1].notes:
            rows += _wrapped(console, Text(one_line(note), "yellow"))
        rows += _wrapped(console, _server_figures(traces[-1]))
        if rows:
            console.print(_name(run, lane), *(Text("  ") + row for row in rows), "", sep="\n", soft_wrap=True)


def _print_table(console: Console, run: RaceRun | LoadRun, table: Table) -> None:
    if isinstance(run, LoadRun):
        print_steps(console, table, run.names)
    else:
        narrow = console.width < 100
        headings = [
            metric.short_heading if metric and narrow else heading for heading, metric in table.columns
        ]
        figures = [[Text(text, "bold" if best else "") for text, best in row.cells] for row in table.rows]
        places = max(len(row.place) for row in table.rows) + 2 if table.ranked else 0
        # Names are shortened to keep the table in one piece, but only to a third of the width.
        names = max(
            console.width - places - sum(widths_of(headings, figures)) - len("AA "), console.width // 3
        )
        leads = [
            Text.assemble((row.place.ljust(places), "red" if row.failed else ""), _name(run, row.lane, names))
            for row in table.rows
        ]
        print_figures(console, [Text(" " * places + table.title), *leads], headings, figures)
        if not table.note:
            console.print()
    if table.note:
        console.print(Text(f"{table.note}\n", "dim"))


def print_results(
    run: RaceRun | LoadRun, with_answers: bool = True, with_path: bool = True, whole: bool = False
) -> Summary:
    """Of a run with many questions, only `whole` prints every one."""
    run = run.with_screen_names()
    console, summary = Console(highlight=False), summarize(run)
    if isinstance(run, RaceRun):
        if summary.grid.rows:
            print_grid(console, run, summary.grid, whole)
        if summary.grid.rows and with_answers:
            print_answers(console, run, summary.grid, whole)
        _print_lanes(console, run, with_answers and not (summary.grid.rows or summary.lengths))
    for table in summary.tables:
        _print_table(console, run, table)
    if summary.lengths:
        print_curves(console, summary.lengths)
    for status, text in summary.requirements:
        colour = {"pass": "green", "fail": "red"}.get(status, "yellow")
        console.print(Text.assemble((f"{status:<11}", colour), one_line(text)))
    if summary.requirements:
        console.print()
    # A load test's sentences may quote a command. The terminal wraps them, so that it can be copied whole.
    for sentences, style in ((summary.verdict, "bold"), (summary.caveats, "dim")):
        for sentence in sentences:
            console.print(Text(one_line(sentence, 1000), style), soft_wrap=isinstance(run, LoadRun))
    if with_path and run.saved_path:
        console.print(Text(f"Saved to {printable(str(run.saved_path))}", "dim"), soft_wrap=True)
    return summary


def warn_if_unsaved(run: RaceRun | LoadRun) -> None:
    if run.save_error:
        click.echo(printable(f"The run could not be saved whole to {run.path}: {run.save_error}."), err=True)
