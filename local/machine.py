"""Starts modules of `local` in a subprocess, so that this process never imports torch."""

import subprocess
import sys

from ..common.text import last_line


def module_command(name: str) -> list[str]:
    # -P stops a file in the user's current folder from shadowing a library.
    return [sys.executable, "-P", "-m", f"{__package__}.{name}"]


def describe_device() -> str:
    """Describe in one line the devices that local lanes can use. This takes a few seconds."""
    result = subprocess.run(
        module_command("devices"), stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if result.returncode:
        return f"torch does not start: {last_line(result.stderr) or f'exit status {result.returncode}'}"
    return last_line(result.stdout)
