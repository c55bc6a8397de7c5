"""`streamrace`: the dashboard."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from ..options import PRESENT, RACE, SAVING, THEME, Command, option, section

# When cores are short, a late frame is better than a late timestamp.
_SCREEN_NICENESS = 5
_STARTING = ("prompt", "prompt_file", "cases_file", "lengths")
_UNATTENDED = section(
    "Display",
    option("--loop", "Race one prompt after another until stopped."),
    option("--exit exit_at_end", "Quit when the race ends."),
)


@click.command(cls=Command, params=[*RACE, *SAVING, *PRESENT, *_UNATTENDED, *THEME])
def dashboard(
    exit_at_end: bool, present: bool, loop: bool, theme: str, save: Path | None, no_save: bool, **flags: Any
) -> None:
    """Watch a race live. This is the default command.

    With -p, --cases or --lengths the race starts at once. Otherwise, type a prompt in the dashboard.
    """
    from ...common.errors import InputError
    from ...race.config.cases.given import typed
    from ...race.config.defaults import READY_PROMPTS, VOICE_LINE_UP, default_line_up
    from ...race.config.notices import notices
    from ...race.config.race_file import last_line_up
    from ...race.plan.cost_estimate import check_budget
    from ...tui.live_session import LiveSession
    from ..confirm import confirm_plan, read_destination
    from ..flags_to_setup import read_setup
    from ..output.messages import tell
    from ..terminal import attach_terminal, show

    setup = read_setup(**flags)
    start = exit_at_end or loop or any(flags[key] is not None for key in _STARTING)
    uses_defaults = not flags["lanes"] and setup.lanes == default_line_up()
    if uses_defaults and not start and (remembered := last_line_up(setup)):
        setup = setup.replace(lanes=remembered)
    elif uses_defaults or (not flags["lanes"] and setup.lanes == VOICE_LINE_UP):
        # The default lanes cost nothing, so a first visit opens on a race.
        setup, start = setup if setup.cases else setup.asking(READY_PROMPTS[0]), True
    if start and not setup.cases:
        raise InputError("--exit and --loop need a prompt. Give one with -p, or in a race file.")
    # Bad input is refused here, where the message stays on the terminal.
    plan = setup.replace(cases=(setup.cases or typed(READY_PROMPTS[0])).opening).plan(watched=True)
    if start:
        check_budget(plan, spent_usd=0)
        confirm_plan(setup, plan, plan.last_round)
    else:
        tell(*notices(setup, plan))
    destination = read_destination(save, no_save)
    on_terminal = attach_terminal()
    if not on_terminal and not exit_at_end:
        raise InputError("The dashboard needs a terminal. Without one, use: streamrace run")

    # The engine starts first, so that it loads while Textual does.
    with LiveSession(setup, destination) as session:
        from ...tui.screens.live.screen import LiveScreen

        if hasattr(os, "nice"):
            os.nice(_SCREEN_NICENESS)
        session.options.stage = present
        session.agreed_to = setup if start else None
        crashed = show(LiveScreen(session, start, exit_at_end, loop), theme, headless=not on_terminal)

    from ...race.results.verdict import verdict_of
    from ..output.results import print_brief

    run = session.run
    if run and not session.options.blind:
        print_brief(run, with_answers=False, otherwise="")
        tell(run.save_problem)
    if session.last_vote:
        click.echo(f"\n {session.last_vote}")
    statuses = {trace.status for round_ in run.timed_rounds for trace in round_.traces} if run else set()
    failed = not (run and verdict_of(run).passed) if exit_at_end else statuses - {"ok", "cancelled"}
    sys.exit(1 if failed or crashed else 0)
