"""`streamrace run`: the race without a screen."""

import sys
from pathlib import Path
from typing import Any

import click

from .options import race_options


@click.command()
@race_options
@click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON object.")
def run(as_json: bool, save: Path | None, no_save: bool, **flags: Any) -> None:
    """Race without the dashboard, and print a table or JSON."""
    from ..providers.errors import InputError
    from ..race.client import Engine
    from ..race.report import report_of
    from ..race.setup import HOW_TO_GO_REAL, SIMULATED_LINE_UP
    from .progress import follow
    from .reading import read_destination, read_setup, read_standard_input
    from .results import print_results, warn_if_unsaved

    setup = read_setup(**flags)
    if not setup.prompts and sys.stdin and not sys.stdin.isatty() and (piped := read_standard_input()):
        setup = setup.but(prompts=(piped,))
    if not setup.prompts:
        raise InputError('There is no prompt. Give one with -p "…", --prompt-file or standard input.')
    plan = setup.plan(setup.prompts[0])
    destination = read_destination(save, no_save)
    if setup.lanes == SIMULATED_LINE_UP and not flags["lanes"]:
        click.echo(HOW_TO_GO_REAL, err=True)
    if len(setup.prompts) > 1:
        click.echo(
            f"Racing the first of {len(setup.prompts)} prompts; the dashboard steps through all.", err=True
        )
    with Engine() as engine:
        race = engine.start(plan, destination)
        follow(engine, race)
    if as_json:
        click.echo(report_of(race).to_json())
    else:
        print_results(race)
    warn_if_unsaved(race)
    sys.exit(0 if race.all_ok else 1)
