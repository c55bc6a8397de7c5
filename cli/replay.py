"""`streamrace replay`: a recorded run in the dashboard."""

import click

from .options import screen_options


@click.command()
@click.argument("run")
@click.option("--speed", type=click.FloatRange(0.1, 10), default=1, metavar="X", help="[default: 1]")
@screen_options
def replay(run: str, speed: float, present: bool, loop: bool, theme: str) -> None:
    """Play a run again, with its true timing and no network.

    RUN is a run file, an id or name from `streamrace runs`, or `last`.
    """
    from ..providers.errors import InputError
    from ..race.history import find_run
    from ..tui.screens.replay import replay_screen
    from .terminal import attach_terminal, show

    screen = replay_screen(find_run(run), speed, loop, present)
    if not attach_terminal():
        raise InputError("A replay needs a terminal. Without one, use: streamrace export RUN -o FILE")
    raise SystemExit(show(screen, theme))
