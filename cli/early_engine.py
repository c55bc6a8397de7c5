"""Starts the engine before a command has loaded, which saves a third of the wait for the first request."""

from pathlib import Path

import click

from ..race.engine_process import EngineProcess


def start_engine(env_file: Path | None) -> EngineProcess | None:
    """Starts the engine, unless an env file must be read first so that the engine inherits its keys."""
    if env_file:
        return None
    process = EngineProcess()
    click.get_current_context().call_on_close(process.discard_if_unused)
    return process
