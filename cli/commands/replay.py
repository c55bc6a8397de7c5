"""`streamrace replay`: a recorded run in the dashboard."""

import sys

import click

from ..options import PRESENT, THEME, WHAT_A_RUN_IS, Command, option, section

_PLAYBACK = section(
    "Playback",
    option(
        "--speed X", "Playback speed, from 0.1 to 10 [default: 1].", type=click.FloatRange(0.1, 10), default=1
    ),
    option("--loop", "Start again each time it ends."),
)


@click.command(cls=Command, params=[*_PLAYBACK, *PRESENT, *THEME], epilog=WHAT_A_RUN_IS)
@click.argument("run")
def replay(run: str, speed: float, present: bool, loop: bool, theme: str) -> None:
    """Replay a saved run with its recorded timing."""
    from ...common.errors import InputError
    from ...race.history import find_run
    from ...tui.screens.replay import replay_screen
    from ..terminal import attach_terminal, show

    screen = replay_screen(find_run(run), speed, loop, present)
    if not attach_terminal():
        raise InputError("A replay needs a terminal. Without one, use: streamrace export RUN -o FILE")
    sys.exit(show(screen, theme))
