"""What this machine offers to local models, found out without importing torch here."""

import subprocess
import sys

from ..common.text import last_line


def module_command(name: str) -> list[str]:
    # -P keeps a file in the user's current folder from standing in for a library.
    return [sys.executable, "-P", "-m", f"{__package__}.{name}"]


def describe_device() -> str:
    """One line on the devices that local lanes can use. It takes a few seconds."""
    asked = subprocess.run(
        module_command("devices"), stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if asked.returncode:
        return f"torch does not start: {last_line(asked.stderr) or f'exit status {asked.returncode}'}"
    return last_line(asked.stdout)
