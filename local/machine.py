"""What this machine offers to local models, found out without importing torch here."""

import subprocess
import sys
from importlib.util import find_spec

EXTRA_MODULES = ("torch", "transformers", "accelerate", "numba", "psutil")
INSTALL_ADVICE = 'Run `pip install ".[local]"` in your clone of streamrace.'
VOICE_MODULES = ("piper", "sounddevice", "soundfile", "soxr")
PIPELINE_INSTALL_ADVICE = 'Run `pip install ".[local,voice]"` in your clone of streamrace.'


def local_extra_installed() -> bool:
    return all(find_spec(name) for name in EXTRA_MODULES)


def voice_extra_installed() -> bool:
    return all(find_spec(name) for name in VOICE_MODULES)


def pipeline_extras_installed() -> bool:
    return local_extra_installed() and voice_extra_installed()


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


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].strip()
