"""Where streamrace keeps the user's files."""

from pathlib import Path

import platformdirs


def data_folder() -> Path:
    return platformdirs.user_data_path("streamrace", appauthor=False)


def runs_folder() -> Path:
    return data_folder() / "runs"


def last_run_pointer() -> Path:
    """Holds the newest run's path, which `--save` may have put anywhere."""
    return data_folder() / "last-run"


def config_folder() -> Path:
    return platformdirs.user_config_path("streamrace", appauthor=False)
