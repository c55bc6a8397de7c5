"""Races from a script."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .client import Engine
from .config.keys import with_keys
from .config.race_file import read_config
from .results.report import Report, report_of
from .runs.run_file import check_save_path


def run(
    lanes: Sequence[str | Mapping[str, Any]],
    prompt: str,
    *,
    rounds: int = 1,
    metric: str = "total_ms",
    save: str | os.PathLike[str] | bool = True,
    **settings: Any,
) -> Report:
    """Send one prompt down every lane, wait for the race to end, and return its results.

    A lane is a string as on the command line, or a mapping with the keys of a race file's `[[lanes]]`
    table. `settings` are the other keys of a race file, such as `max_tokens`, `timeout` or `files`.
    `save` is the run file's path, True for the user's data folder, or False to keep nothing.

    Raises InputError if the race cannot start. A lane that fails is a result, not an exception.
    """
    setup = with_keys(read_config(), {"lanes": lanes, "rounds": rounds, "metric": metric, **settings})
    plan = setup.plan(prompt)
    destination = save if isinstance(save, bool) else Path(save)
    if isinstance(destination, Path):
        check_save_path(destination)
    with Engine() as engine:
        race = engine.start(plan, destination)
        while race.running:
            engine.poll(timeout=0.25)
    return report_of(race)
