"""Turns flags into a setup: the config file, then the race file, then the flags, each over the last."""

import contextlib
import re
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..common.extras import installed, missing
from ..common.files import read_text
from ..common.limits import MAX_TEXT_BYTES
from ..providers.request import Settings
from ..providers.resolve.lanes import assign_key_envs, with_voice
from ..providers.spec import LaneEntry
from ..race.config.defaults import VOICE_LINE_UP, default_line_up
from ..race.config.env_file import load_env_file
from ..race.config.keys import BadKey, with_keys, with_lane_keys
from ..race.config.race_file import read_config, read_race
from ..race.config.setup import SPOKEN, Setup
from ..race.plan.workload import AFTER_FILLER

Lane = str | dict[str, Any]
"""As typed, or as a race file's table."""

_ASSIGNMENT = re.compile(r"(?:(?P<lane>\d{1,9})\.)?(?P<key>[A-Za-z_][\w-]*)=(?P<value>.*)", re.DOTALL)
# These hold free text, which must not be mistaken for a TOML number or date.
_TEXT_KEYS = ("name", "system", "prompt", "key_env", "tool_choice")
_FOR_A_FILE = {".toml": "To race it, write: --race {}", ".jsonl": "To play it, write: streamrace replay {}"}
SPOKEN_MANNER = "You are a voice assistant. Answer in a few plain sentences, without lists."


def read_standard_input() -> str:
    try:
        with open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as text:
            return text.read(MAX_TEXT_BYTES + 1).strip()
    except UnicodeDecodeError as error:
        raise InputError("The prompt on standard input is not UTF-8 text.") from error


def _value(key: str, text: str) -> Any:
    """TOML where it is TOML, so that lists and tables can be given, and plain text otherwise."""
    if key not in _TEXT_KEYS:
        with contextlib.suppress(ValueError, RecursionError):
            return tomllib.loads(f"value = {text}")["value"]
    return text


def _assign(setup: Setup, assignment: str) -> Setup:
    parts = _ASSIGNMENT.fullmatch(assignment)
    if not parts:
        raise InputError("--set takes KEY=VALUE or N.KEY=VALUE, as in --set 2.temperature=0.")
    values = {parts["key"]: _value(parts["key"], parts["value"])}
    if not parts["lane"]:
        return with_keys(setup, values)
    lanes, index = list(setup.lanes), int(parts["lane"]) - 1
    if not 0 <= index < len(lanes):
        raise InputError(f"--set names lane {index + 1}, but the lanes are numbered 1 to {len(lanes)}.")
    lanes[index] = with_lane_keys(lanes[index], values)
    return setup.but(lanes=tuple(lanes))


def _refuse_files(lanes: Sequence[Lane]) -> None:
    for lane in (each for each in lanes if isinstance(each, str)):
        if ":" not in lane and (advice := _FOR_A_FILE.get(Path(lane).suffix.lower())):
            raise InputError(f"{lane!r} is a file's name, not a lane. {advice.format(lane)}")


def _with_flags(setup: Setup, flags: dict[str, Any]) -> Setup:
    """A fault is told in the flag's name, and not that of its key."""
    try:
        return with_keys(setup, {key: value for key, value in flags.items() if value not in (None, ())})
    except BadKey as error:
        flag = "--" + error.key.removeprefix("reasoning_").replace("_", "-")
        raise InputError(re.sub(f"^{error.key}:", f"{flag}:", str(error))) from error


def _for_voice(config: Setup) -> Setup:
    """The config file's lanes and metric were chosen for text."""
    settings = Settings(system=SPOKEN_MANNER).overridden_by(config.settings)
    return config.but(lanes=(), prompts=(), metric="first_audible_ms", settings=settings)


def _voice_line_up() -> tuple[LaneEntry, ...]:
    if not installed("local", "voice"):
        raise InputError(missing("With no lane named, --voice", "local", "voice"))
    return VOICE_LINE_UP


def read_setup(
    *,
    lanes: Sequence[Lane],
    race: Path | None,
    assignments: Sequence[str],
    key_env: Sequence[str],
    env_file: Path | None,
    prompt: str | None = None,
    prompt_file: Path | None = None,
    voice: bool = False,
    use_default_lanes: bool = True,
    **keys: Any,
) -> Setup:
    """`keys` are the flags that share a name with a race file key."""
    if env_file:
        load_env_file(env_file)
    setup = _for_voice(read_config()) if voice else read_config()
    setup = read_race(race, setup) if race else setup
    _refuse_files(lanes)
    setup = _with_flags(setup, keys | {"lanes": lanes})
    if use_default_lanes and not setup.lanes:
        setup = setup.but(lanes=_voice_line_up() if voice else default_line_up())
    for assignment in assignments:
        setup = _assign(setup, assignment)
    if key_env:
        setup = setup.but(lanes=tuple(assign_key_envs(setup.lanes, key_env, setup.vendors)))
    if voice:
        setup = setup.but(lanes=tuple(with_voice(entry, setup.vendors) for entry in setup.lanes))
    if sum(source is not None for source in (prompt, prompt_file, keys.get("prompts_file"))) > 1:
        raise InputError("Give only one of --prompt, --prompt-file and --prompts.")
    if prompt_file:
        prompt = read_text(prompt_file).strip()
    elif prompt == "-":
        prompt = read_standard_input()
    elif prompt is None and not setup.prompts and setup.workload.input_tokens:
        prompt = AFTER_FILLER
    elif prompt is None and not setup.prompts and (voice or setup.has_recording):
        prompt = SPOKEN
    return setup if prompt is None else setup.but(prompts=(prompt,))
