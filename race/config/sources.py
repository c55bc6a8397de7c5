"""Merges every source of settings into one `Setup`, for the command line and the Python API alike."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...common.errors import InputError, located
from ...common.extras import installed, missing
from ...providers.request import Settings
from ...providers.resolve.lanes import assign_key_envs, with_voice
from .cases.given import GENERATED, SPOKEN
from .defaults import VOICE_LINE_UP, VOICE_METRIC, VOICE_SYSTEM_PROMPT, default_line_up
from .key_value import Source, as_toml
from .keys import with_keys, with_lane_keys
from .race_file import read_config, read_race
from .setup import Setup
from .vary import varied

_ASSIGNMENT = re.compile(r"(?:(?P<lane>\d{1,9})\.)?(?P<key>[A-Za-z_][\w-]*)=(?P<value>.*)", re.DOTALL)
# These hold free text, which must not be mistaken for a TOML number or date.
_TEXT_KEYS = ("name", "system", "prompt", "key_env", "tool_choice", "against")


def merge_sources(
    keys: Mapping[str, Any],
    prompt: str | None = None,
    *,
    race: Path | None = None,
    assignments: Sequence[str] = (),
    key_env: Sequence[str] = (),
    voice: bool = False,
    use_default_lanes: bool = False,
) -> Setup:
    """Later sources win: the config file, the race file, `keys`, `--set` assignments, and then `prompt`.

    `keys` are race-file keys that were given as flags or arguments. Only a fault in them raises BadKey.
    """
    setup = _for_voice(read_config()) if voice else read_config()
    if race:
        setup = read_race(race, setup).read_from(race)
    setup = with_keys(setup, keys)
    if use_default_lanes and not setup.lanes:
        if voice and not installed("local", "voice"):
            raise InputError(missing("With no lane named, --voice", "local", "voice"))
        setup = setup.replace(lanes=VOICE_LINE_UP if voice else default_line_up())
    for assignment in assignments:
        with located(""):  # A fault in one of these is no flag's.
            setup = _assign(setup, assignment)
    setup = _with_key_envs(setup, key_env)
    if voice:
        setup = setup.replace(lanes=tuple(with_voice(entry, setup.vendors) for entry in setup.lanes))
        has_tasks = setup.tool_results or setup.workload.tasks or (setup.cases and setup.cases.has_tasks)
        setup = setup.replace(metric=setup.metric or (None if has_tasks else VOICE_METRIC))
    setup = varied(setup)

    if prompt is not None:
        return setup.asking(prompt)
    if not setup.cases and (setup.workload.input_tokens or setup.workload.lengths):
        return setup.replace(cases=GENERATED)
    if not setup.cases and (voice or setup.has_recording):
        return setup.replace(cases=SPOKEN)
    return setup


def grading_setup(key_env: Sequence[str] = (), env_file: Path | None = None, **keys: Any) -> Setup:
    """Only these keys, and the config file's vendors. The rest of a run stays as it was raced."""
    given = {key: value for key, value in keys.items() if value not in (None, ())}
    setup = Setup(vendors=read_config().vendors).read_from(env_file)
    return _with_key_envs(with_keys(setup, given), key_env)


def _with_key_envs(setup: Setup, key_env: Sequence[str]) -> Setup:
    if not key_env:
        return setup
    keyed = assign_key_envs([*setup.lanes, *filter(None, [setup.judge])], key_env, setup.vendors)
    return setup.replace(lanes=tuple(keyed[: len(setup.lanes)]), judge=setup.judge and keyed[-1])


def _for_voice(config: Setup) -> Setup:
    """The config file without its lanes, prompts and metric, which were chosen for text."""
    settings = Settings(system=VOICE_SYSTEM_PROMPT).overridden_by(config.settings)
    return config.replace(lanes=(), cases=None, against=None, metric=None, settings=settings)


def _assign(setup: Setup, assignment: str) -> Setup:
    parts = _ASSIGNMENT.fullmatch(assignment)
    if not parts:
        raise InputError("--set takes KEY=VALUE or N.KEY=VALUE, as in --set 2.temperature=0.")
    key, text = parts["key"], parts["value"]
    value = text if key in _TEXT_KEYS else as_toml(text, text)
    if not parts["lane"]:
        return with_keys(setup, {key: value})
    lanes, index = list(setup.lanes), int(parts["lane"]) - 1
    if not 0 <= index < len(lanes):
        raise InputError(f"--set names lane {index + 1}, but the lanes are numbered 1 to {len(lanes)}.")
    lanes[index] = with_lane_keys(lanes[index], {key: value}, source := Source())
    return setup.replace(lanes=tuple(lanes)).read_from(*source.files)
