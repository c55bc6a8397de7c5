"""`streamrace doctor`: what is set up, and whether given lanes answer."""

import sys
from typing import Any

import click

from ..options import LANES, Command


@click.command(cls=Command, params=[*LANES])
def doctor(**flags: Any) -> None:
    """Show what is set up, or check that lanes can be reached.

    With no LANE, nothing is contacted. Given a lane, or just a provider's name, it asks that provider for its
    list of models. It never sends a prompt.
    """
    import asyncio

    from ..diagnostics import check_lanes, print_overview
    from ..flags_to_setup import read_setup

    setup = read_setup(**flags, use_default_lanes=False)
    if flags["lanes"] or flags["race"]:
        sys.exit(asyncio.run(check_lanes(setup)))
    print_overview(setup.vendors)
