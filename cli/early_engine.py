"""Starts the engine before a command has loaded, which saves a third of the wait for the first request."""

import click

from ..race.engine_process import EngineProcess


def start_engine() -> EngineProcess:
    process = EngineProcess()
    click.get_current_context().call_on_close(process.discard_if_unused)
    return process
