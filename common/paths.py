"""Where streamrace keeps the user's files."""

from pathlib import Path

import platformdirs


def data_folder() -> Path:
    return platformdirs.user_data_path("streamrace", appauthor=False)


def runs_folder() -> Path:
    return data_folder() / "runs"


def last_run_pointer() -> Path:
    """The file that stores the latest run's path, since `--save` can put a run anywhere."""
    return data_folder() / "last-run"


def config_folder() -> Path:
    return platformdirs.user_config_path("streamrace", appauthor=False)


def cache_folder() -> Path:
    """Holds only what can be made again: compiled kernels and converted models."""
    return platformdirs.user_cache_path("streamrace", appauthor=False)
