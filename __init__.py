"""Race language models side by side. The names in `__all__` are the public API; all else is internal."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api.racing import arun, grade, load, run
    from .api.reports import Comparison, LoadReport, Report, compare, open_run
    from .common.errors import InputError
    from .race.results.result import Result

__version__ = "0.1.0"
__all__ = [
    "Comparison",
    "InputError",
    "LoadReport",
    "Report",
    "Result",
    "arun",
    "compare",
    "grade",
    "load",
    "open_run",
    "run",
]

_HOMES = {
    "InputError": ".common.errors",
    "Result": ".race.results.result",
    **dict.fromkeys(("arun", "grade", "load", "run"), ".api.racing"),
    **dict.fromkeys(("Comparison", "LoadReport", "Report", "compare", "open_run"), ".api.reports"),
}


def __getattr__(name: str) -> object:
    # Loaded on first use, because every command and child process imports this file.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
