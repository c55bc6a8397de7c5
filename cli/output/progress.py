"""Waits for a run without the dashboard. On a terminal, its progress shows on standard error."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ...common.text import figure_with_unit, one_line
from ...race.client import Engine, LiveLoad, LiveRace
from ...race.metrics.definitions import output_tokens
from ...race.results.status_text import activity, progress_in_bytes, progress_of

_POLL_S = 0.1


@contextmanager
def _cancel_on_signal(engine: Engine) -> Iterator[None]:
    """Ctrl-C cancels the race, so that what has arrived is still reported."""
    stops = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda *_: engine.cancel()) for number in stops]
    try:
        yield
    finally:
        for number, handler in zip(stops, before, strict=True):
            signal.signal(number, handler)


def follow(engine: Engine, run: LiveRace | LiveLoad) -> None:
    with _cancel_on_signal(engine):
        if sys.stderr.isatty() and isinstance(run, LiveRace):
            _show_race(engine, run)
        elif sys.stderr.isatty() and isinstance(run, LiveLoad):
            _show_load(engine, run)
        while run.running:
            engine.poll(_POLL_S)


def _show_race(engine: Engine, run: LiveRace) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.table import Table
    from rich.text import Text

    drawn_at = 0.0
    with Live(console=Console(stderr=True), transient=True, auto_refresh=False) as live:
        while run.running:
            engine.poll(_POLL_S)
            at = run.clock()
            if not run.rounds or at - drawn_at < _POLL_S:
                continue
            drawn_at, table = at, Table.grid(padding=(0, 2))
            if run.progress:
                table.add_row(run.progress, style="dim")
            for name, trace in zip(run.names, run.rounds[-1].traces, strict=True):
                amount = progress_in_bytes(trace) or figure_with_unit(
                    output_tokens(trace), "tok", trace.status is None and not trace.chunks.exact
                )
                table.add_row(Text(one_line(name)), Text(activity(trace, at)), Text(amount, "dim"))
            live.update(table, refresh=True)


def _show_load(engine: Engine, run: LiveLoad) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        while run.running:
            engine.poll(_POLL_S)
            share, words = progress_of(run, run.clock())
            bar.update(task, completed=share, description=words)
