"""`streamrace replay`: a recorded run in the dashboard."""

import sys

import click

from ..options import WHAT_A_RUN_IS, present_option, theme_option


@click.command(epilog=WHAT_A_RUN_IS)
@click.argument("run")
@click.option(
    "--speed",
    type=click.FloatRange(0.1, 10),
    default=1,
    metavar="X",
    help="Times the true pace.",
    show_default=True,
)
@present_option
@click.option("--loop", is_flag=True, help="Play it over and over.")
@theme_option
def replay(run: str, speed: float, present: bool, loop: bool, theme: str) -> None:
    """Play a run again, with its true timing and no network."""
    from ...common.errors import InputError
    from ...race.history import find_run
    from ...tui.screens.replay import replay_screen
    from ..terminal import attach_terminal, show

    screen = replay_screen(find_run(run), speed, loop, present)
    if not attach_terminal():
        raise InputError("A replay needs a terminal. Without one, use: streamrace export RUN -o FILE")
    sys.exit(show(screen, theme))
