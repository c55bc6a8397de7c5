"""`streamrace run`: a race without the dashboard."""

import sys
from pathlib import Path
from typing import Any

import click

from ..options import OUTPUT, RACE, Command


@click.command(cls=Command, params=[*RACE, *OUTPUT])
def run(as_json: bool, details: bool, save: Path | None, no_save: bool, **flags: Any) -> None:
    """Race without the dashboard, and print a table or JSON."""
    from ..early_engine import start_engine

    process = start_engine()

    from ...common.errors import InputError
    from ...race.client import Engine
    from ...race.config.cases.given import SPOKEN
    from ...race.config.defaults import SIMULATED_LINE_UP, how_to_go_real
    from ..confirm import confirm_plan, read_destination
    from ..flags_to_setup import read_setup, read_standard_input
    from ..output.messages import tell
    from ..output.progress import follow
    from ..output.results import report_and_exit

    setup = read_setup(**flags)
    has_question = setup.cases not in (None, SPOKEN)
    if not has_question and not sys.stdin.isatty() and (piped := read_standard_input()):
        setup = setup.asking(piped)
    if not setup.cases:
        raise InputError(
            'There is no prompt. Give one with -p "…", --prompt-file or standard input, or give --cases.'
        )
    plan = setup.plan()
    destination = read_destination(save, no_save)
    if setup.lanes == SIMULATED_LINE_UP and not flags["lanes"]:
        tell(how_to_go_real())
    confirm_plan(setup, plan, plan.last_round)
    with Engine(process=process) as engine:
        race = engine.start(plan, destination)
        follow(engine, race)
    report_and_exit(race, as_json, details)
