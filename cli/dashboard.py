"""`streamrace`: the dashboard."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from .options import race_options

FIRST_PROMPT = "Why is the sky blue?"


@click.command()
@race_options
@click.option("--exit", "exit_at_end", is_flag=True, help="Quit when the race ends.")
@click.option("--present", is_flag=True, help="Big digits, a countdown and a podium, with no controls.")
@click.option("--loop", is_flag=True, help="Go round the race file's prompts unattended.")
@click.option("--theme", type=click.Choice(["dark", "light"]), default="dark", help="[default: dark]")
def dashboard(
    exit_at_end: bool, present: bool, loop: bool, theme: str, save: Path | None, no_save: bool, **flags: Any
) -> None:
    """Watch the race live. This is the default; -p starts it at once."""
    from ..providers.errors import InputError
    from ..race.racefile import last_line_up
    from ..race.setup import default_line_up
    from .reading import read_destination, read_setup

    setup = read_setup(**flags)
    start = flags["prompt"] is not None or flags["prompt_file"] is not None or exit_at_end or loop
    unchosen = not flags["lanes"] and setup.lanes == default_line_up()
    if unchosen and not start and (remembered := last_line_up(setup)):
        setup = setup.but(lanes=remembered)
    elif unchosen:
        # The default lanes cost nothing, so a first visit opens on a race.
        setup, start = setup.but(prompts=setup.prompts or (FIRST_PROMPT,)), True
    if start and not setup.prompts:
        raise InputError("--exit and --loop need a prompt. Give one with -p, or in a race file.")
    # Bad input is refused here, where the message stays on the terminal.
    setup.plan(setup.prompts[0] if setup.prompts else FIRST_PROMPT)
    destination = read_destination(save, no_save)
    on_terminal = _attach_terminal()
    if not on_terminal and not exit_at_end:
        raise InputError("The dashboard needs a terminal. Without one, use: streamrace run")

    from ..tui.app import Dashboard
    from ..tui.session import LiveSession
    from .results import print_results, warn_if_unsaved

    with LiveSession(setup, destination) as session:
        app = Dashboard(
            session, start=start, exit_at_end=exit_at_end, present=present, loop=loop, theme=theme
        )
        app.run(headless=not on_terminal)
    run = session.run
    if run and run.rounds and not session.names_hidden:
        print_results(run, with_answers=False)
        warn_if_unsaved(run)
    statuses = {trace.status for round_ in run.rounds for trace in round_.traces} if run else set()
    failed = not (run and run.all_ok) if exit_at_end else statuses - {"ok", "cancelled"}
    sys.exit(1 if failed or app.return_code else 0)


def _attach_terminal() -> bool:
    """Standard input may have been a pipe with the prompt in it; keys then come from the terminal itself."""
    if not sys.stderr.isatty():
        return False
    if not os.isatty(0):
        try:
            with Path("CONIN$" if os.name == "nt" else "/dev/tty").open("rb", buffering=0) as terminal:
                os.dup2(terminal.fileno(), 0)
        except OSError:
            return False
    return True
