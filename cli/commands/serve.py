"""`streamrace serve`: an OpenAI-compatible server for any lanes."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ..options import FILE, LANES, RETRIES, SOLO, Command, option, section

DEFAULT_PORT = 8000
# fmt: off
_SERVER = section(
    "Server",
    option("--port N", f"Port to listen on; 0 picks a free one [default: {DEFAULT_PORT}].",
           type=click.IntRange(0, 65_535)),
    option("--host ADDRESS", "Address to listen on. Any other than loopback needs a key in "
           "STREAMRACE_API_KEY [default: 127.0.0.1].", default="127.0.0.1"),
    option("--allow-origin origins ORIGIN", "Accept requests from web pages at this origin. May be repeated.",
           multiple=True),
    option("--config FILE", "Read lanes and limits from a HuixiangDou config file.", type=FILE),
)
_LIMITS = section(
    "Limits",
    option("--queue N", "Number of requests that may wait for each lane [default: 64].",
           type=click.IntRange(min=0), default=64),
    option("--max-tokens N", "Token cap for requests that set none [default: 1024].", type=int),
)
# fmt: on


@click.command(cls=Command, params=[*_SERVER, *LANES, *SOLO, *_LIMITS, *RETRIES])
def serve(
    port: int | None, host: str, origins: tuple[str, ...], config: Path | None, queue: int, **flags: Any
) -> None:
    """Serve lanes through an OpenAI-compatible API."""
    import asyncio
    import time

    from ...common.errors import InputError
    from ...common.text import one_line
    from ...providers.errors import LaneError
    from ...race.config.race_file import read_config
    from ...serve.access import AccessPolicy
    from ...serve.routes.huixiangdou_config import HybridConfig, read_hybrid_config
    from ...serve.server import running_server, serve_until_stopped
    from ..flags_to_setup import read_setup

    def log(line: str) -> None:
        # A log that has lost its reader must not fail a request.
        with suppress(OSError):
            click.echo(f"{time.strftime('%H:%M:%S')}  {one_line(line, 1000)}", err=True)

    access = AccessPolicy(host, origins)
    hybrid = read_hybrid_config(config, read_config().vendors) if config else HybridConfig()
    flags["lanes"] = (*hybrid.lanes, *flags["lanes"])
    if config and not (flags["lanes"] or flags["race"]):
        raise InputError(f"{config} turns on no lane. Set enable_local or enable_remote to 1.")
    setup = read_setup(use_default_lanes=not config, **flags)
    port = next(each for each in (port, hybrid.port, DEFAULT_PORT) if each is not None)
    server = running_server(setup, access, hybrid, port, queue, log)
    try:
        asyncio.run(serve_until_stopped(server, click.echo, log))
    except LaneError as error:
        log(error.failure.full_message)
        sys.exit(1)
