"""The Python API: runs a race from a script."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .client import Engine
from .config.cases.notices import notices
from .config.sources import merge_sources
from .results.report import Report, report_of
from .runs.run_file import check_save_path


def run(
    lanes: Sequence[str | Mapping[str, Any]],
    prompt: str | None = None,
    *,
    rounds: int | None = None,
    metric: str = "total_ms",
    save: str | os.PathLike[str] | bool = True,
    **settings: Any,
) -> Report:
    """Send a prompt to every lane, wait for the race to end, and return its results.

    A lane is a string as on the command line, or a mapping with the keys of a race file's `[[lanes]]`
    table. `settings` are the other keys of a race file, such as `max_tokens`, `timeout` or `files`.
    `cases`, a list or a file's path, replaces `prompt`, as `prompts` and `prompts_file` do. By default each
    case runs once.
    `save` is the run file's path, True for the user's data folder, or False to keep nothing.

    Raises InputError if the race cannot start. A lane that fails is a result, not an exception.
    """
    keys = {"lanes": lanes, "rounds": rounds, "metric": metric, **settings}
    several = next(
        (key for key in ("prompts", "prompts_file", "cases", "cases_file") if settings.get(key)), None
    )
    setup = merge_sources(keys, None if several else prompt)
    # Not an error, since `prompt` used to be required and programs pass one beside `prompts`.
    if prompt and prompt not in setup.prompts:
        warnings.warn(f"`prompt` is not sent, because `{several}` is given.", stacklevel=2)
    plan = setup.plan()
    for notice in notices(setup, plan):
        warnings.warn(notice, stacklevel=2)
    destination = save if isinstance(save, bool) else Path(save)
    if isinstance(destination, Path):
        check_save_path(destination)
    with Engine() as engine:
        race = engine.start(plan, destination)
        while race.running:
            engine.poll(timeout=0.25)
    return report_of(race)
