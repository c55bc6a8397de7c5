"""Optional dependencies (pip extras): which are installed, and how to install the rest."""

import json
from importlib.util import find_spec

EXTRAS = {
    "local": ("torch", "transformers", "accelerate", "numba", "psutil", "xxhash"),
    "voice": ("piper", "sounddevice", "soundfile", "soxr"),
    "ray": ("ray",),
    # "google" comes first because find_spec raises for a submodule of a missing package.
    "vertex": ("requests", "google", "google.auth"),
}


def installed(*extras: str) -> bool:
    return all(find_spec(module) for extra in extras for module in EXTRAS[extra])


def install_advice(*extras: str) -> str:
    """The pip command that installs the extras from the same source as this copy (see PEP 610)."""
    from importlib.metadata import distributions  # Slow to import.

    origins = (each.read_text("direct_url.json") for each in distributions(name="streamrace"))
    source, wanted = json.loads(next(filter(None, origins), "{}")), ",".join(extras)
    if git := source.get("vcs_info"):
        # The pip that comes with Python 3.11 refuses a git URL that has no host.
        url = source["url"].replace("file:///", "file://localhost/", 1)
        return f'Run `pip install "streamrace[{wanted}] @ git+{url}@{git["commit_id"]}"`.'
    if "archive_info" in source:
        return f'Run `pip install "streamrace[{wanted}] @ {source["url"]}"`.'
    return f'Run `pip install ".[{wanted}]"` in your clone of streamrace.'


def needs_extras(purpose: str, *extras: str) -> str:
    named = " and ".join(f"`{extra}`" for extra in extras)
    return f"{purpose} needs the {named} extra{'s' if len(extras) > 1 else ''}."


def missing(purpose: str, *extras: str) -> str:
    """A message that names the extras and the command that installs them."""
    return f"{needs_extras(purpose, *extras)} {install_advice(*extras)}"
