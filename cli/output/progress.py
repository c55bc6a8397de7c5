"""Waits for a run without the dashboard. On a terminal, its progress shows on standard error."""

import signal
import sys

from ...common.text import one_line
from ...race.client import Engine, LiveLoad, LiveRace
from ...race.results.status_text import lane_progress, progress_of

_POLL_S = 0.1


def follow(engine: Engine, run: LiveRace | LiveLoad) -> None:
    """Ctrl-C cancels the run, so that what has arrived is still reported. The engine is then closed."""
    before = {
        each: signal.signal(each, lambda *_: engine.cancel()) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        if sys.stderr.isatty():
            _show(engine, run)
        while run.running:
            engine.poll(_POLL_S)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    engine.close()


def _show(engine: Engine, run: LiveRace | LiveLoad) -> None:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    drawn_at = 0.0
    with Live(console=Console(stderr=True), transient=True, auto_refresh=False) as live:
        while run.running:
            engine.poll(_POLL_S)
            if (at := run.clock()) - drawn_at < _POLL_S:
                continue
            drawn_at, (share, words) = at, progress_of(run, at)
            bar, lanes = Table.grid(padding=(0, 2)), Table.grid(padding=(0, 2))
            if words:
                bar.add_row(ProgressBar(1, share, width=24), Text(words))
            for name, (doing, amount) in zip(run.screen_names, lane_progress(run, at), strict=False):
                lanes.add_row(Text(one_line(name)), Text(doing), Text(amount, "dim"))
            live.update(Group(bar, lanes), refresh=True)
