"""A load test without the dashboard: its progress bar, and its results."""

import sys

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.text import Text

from ...common.text import one_line
from ...race.client import Engine, LiveLoad
from ...race.results import load_verdict
from ...race.results.load_report import json_pieces, results
from ...race.results.load_table import KNEE, table_of
from ...race.results.status_text import progress_of
from ...race.runs.load_playback import LoadPlayback
from ...race.runs.load_run import LoadRun
from .progress import cancel_on_signal
from .results import print_where_saved
from .tables import lane_title, print_figures, print_rulings

_POLL_S = 0.1


def follow_load(engine: Engine, run: LiveLoad) -> None:
    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    with cancel_on_signal(engine), bar:
        task = bar.add_task("", total=1)
        while run.running:
            engine.poll(_POLL_S)
            share, words = progress_of(run, run.clock())
            bar.update(task, completed=share, description=words)


def print_load_json(run: LoadRun) -> None:
    each = results(LoadPlayback.of_file(run.header, run.path)) if run.path and run.path.is_file() else ()
    sys.stdout.writelines(json_pieces(run, each))


def print_load(run: LoadRun, saved: bool = True) -> None:
    console, table = Console(highlight=False), table_of(run)
    for lane, name in enumerate(run.names if run.steps else ()):
        console.print(lane_title(lane, name))
        rows = [row for outcome, row in zip(table.outcomes, table.rows, strict=True) if outcome.lane == lane]
        leads = [Text(row[0]) for row in (table.headings, *rows)]
        print_figures(console, leads, table.headings[1:], [row[1:] for row in rows])
        console.print()
    if any(load_verdict.knee(run, lane) for lane in range(len(run.names))):
        console.print(Text(f"{KNEE} the knee: past it, latency grows faster than throughput\n", "dim"))
    print_rulings(console, load_verdict.ruling_lines(run))
    # Left for the terminal to fold, so that a command in a failure's advice can be copied whole.
    console.print(Text("\n".join(map(one_line, load_verdict.sentences(run))), "bold"), soft_wrap=True)
    for caveat in load_verdict.caveats(run):
        console.print(Text(one_line(caveat, 800), "dim"), soft_wrap=True)
    if saved:
        print_where_saved(console, run)
