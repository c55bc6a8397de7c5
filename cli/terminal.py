"""Hands the terminal to the dashboard, and gets it back however that ends."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textual.screen import Screen


def attach_terminal() -> bool:
    """Standard input may have been a pipe with the prompt in it; keys then come from the terminal itself."""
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
