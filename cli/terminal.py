"""Runs the dashboard on the terminal, and restores the terminal however it ends."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textual.screen import Screen


def attach_terminal() -> bool:
    """Whether there is a terminal. If standard input was a pipe, it is pointed back at the terminal."""
    if not sys.stderr.isatty():
        return False
    if not os.isatty(0):
        try:
            with Path("CONIN$" if os.name == "nt" else "/dev/tty").open("rb", buffering=0) as terminal:
                os.dup2(terminal.fileno(), 0)
        except OSError:
            return False
    return True


def show(screen: "Screen[None]", theme: str, headless: bool = False) -> int:
    import asyncio

    from ..tui.app import Dashboard

    app = Dashboard(screen, theme)
    signal.signal(signal.SIGTERM, lambda *_: asyncio.get_running_loop().call_soon_threadsafe(app.exit))
    try:
        app.run(headless=headless)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return app.return_code or 0
