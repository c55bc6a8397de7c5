"""Race language models side by side. The names in `__all__` are the public API; all else is internal."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .common.errors import InputError
    from .race.api import run
    from .race.results.report import Report
    from .race.results.result import Result

__version__ = "0.1.0"
__all__ = ["InputError", "Report", "Result", "run"]

_HOMES = {
    "InputError": ".common.errors",
    "Report": ".race.results.report",
    "Result": ".race.results.result",
    "run": ".race.api",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, because every command and child process imports this file.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
