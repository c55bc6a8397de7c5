"""Prints a finished race or load test, in brief, in detail or as JSON."""

import sys
from typing import NoReturn

from rich.console import Console
from rich.text import Text

from ...common.text import printable
from ...race.results.report import json_pieces, report_data
from ...race.results.result import ResultSpool, results_of
from ...race.results.summary import Summary, summarize
from ...race.results.verdict import verdict_of
from ...race.runs.load_run import LoadRun
from ...race.runs.race_run import RaceRun
from ...race.runs.run_file import stored_records
from .answers import brief_answers, print_answers
from .brief import brief_lines, lines_left
from .findings import finding_lines, print_lines, ruling_text
from .messages import tell
from .plots import print_plots
from .tables import print_table


def print_brief(
    run: RaceRun | LoadRun, with_answers: bool = True, otherwise: str = "add --details"
) -> Summary:
    """`otherwise` is how to see more of a run that was not saved."""
    console, summary = Console(highlight=False), summarize(run)
    more = "streamrace runs show last" if run.is_kept else otherwise

    def answers(room: int) -> list[Text]:
        return brief_answers(console, run, summary, room) if with_answers else []

    lines = brief_lines(console, summary, more, reserved=len(answers(0)))
    print_lines(console, [*answers(lines_left(summary, lines, console.width)), *lines])
    return summary


def print_details(run: RaceRun | LoadRun, whole: bool = False) -> Summary:
    """Of a run with many questions, only `whole` prints every one."""
    console, summary = Console(highlight=False), summarize(run)
    console.print(Text(f"{summary.subject}\n", "bold"))
    print_answers(console, run, summary, whole)
    for table in summary.tables:
        print_table(console, summary, table)
    print_plots(console, summary.curves)
    for ruling in summary.rulings:
        console.print(ruling_text(summary, ruling, width=10))
    if summary.rulings:
        console.print()
    for finding in summary.findings:
        print_lines(console, finding_lines(console, summary, finding))
    if run.is_kept:
        console.print(Text(f"Saved to {printable(str(run.saved_path))}", "dim"), soft_wrap=True)
    return summary


def report_and_exit(
    run: RaceRun | LoadRun, as_json: bool, details: bool, spool: ResultSpool | None = None
) -> NoReturn:
    if as_json:
        verdict = verdict_of(run)
        results = spool or map(vars, results_of(run, stored_records(run)))
        sys.stdout.writelines(json_pieces(report_data(run, verdict), results))
        passed = verdict.passed
    else:
        passed = (print_details(run) if details else print_brief(run)).passed
    tell(run.save_problem)
    sys.exit(0 if passed else 1)
