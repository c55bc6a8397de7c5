"""Turns flags into a setup: the config file, then the race file, then the flags, each over the last."""

import contextlib
import io
import os
import re
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ..providers.errors import InputError
from ..providers.extras import installed, missing
from ..providers.limits import MAX_TEXT_BYTES
from ..providers.request import Settings
from ..providers.resolve import assign_key_envs, with_voice
from ..providers.spec import LaneEntry
from ..providers.user_files import read_text
from ..race.display import printable
from ..race.keys import with_keys, with_lane_keys
from ..race.plan import Plan
from ..race.racefile import read_config, read_race
from ..race.runfile import check_save_path
from ..race.setup import SPOKEN, VOICE_LINE_UP, Setup, default_line_up
from ..race.spending import ASK_FROM_USD, estimate
from ..race.workload import AFTER_FILLER

_ASSIGNMENT = re.compile(r"(?:(?P<lane>\d{1,9})\.)?(?P<key>[A-Za-z_][\w-]*)=(?P<value>.*)", re.DOTALL)
# These hold free text, which must not be mistaken for a TOML number or date.
_TEXT_KEYS = ("name", "system", "prompt", "key_env", "tool_choice")
SPOKEN_MANNER = "You are a voice assistant. Answer in a few plain sentences, without lists."


def load_env_file(path: Path) -> None:
    """The file was asked for by name, so it wins over the environment."""
    from dotenv.parser import parse_stream

    for line in parse_stream(io.StringIO(read_text(path))):
        if line.error or (line.key and (line.value is None or "\0" in line.original.string)):
            # The line itself is not shown: it may hold a key.
            blank_lines = re.match(r"\s*", line.original.string)
            number = line.original.line + (blank_lines[0].count("\n") if blank_lines else 0)
            raise InputError(f"{path}, line {number}: expected NAME=value.")
        if line.key and line.value:
            os.environ[line.key] = line.value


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


def _for_voice(config: Setup) -> Setup:
    """The config file's lanes and metric were chosen for text."""
    settings = Settings(system=SPOKEN_MANNER).overridden_by(config.settings)
    return config.but(lanes=(), prompts=(), metric="first_audible_ms", settings=settings)


def _voice_line_up() -> tuple[LaneEntry, ...]:
    if not installed("local", "voice"):
        raise InputError(missing("With no lane named, --voice", "local", "voice").in_words)
    return VOICE_LINE_UP


def read_setup(
    *,
    lanes: Sequence[str],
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
    keys["lanes"] = lanes
    setup = with_keys(setup, {key: value for key, value in keys.items() if value not in (None, ())})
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


def read_destination(save: Path | None, no_save: bool) -> Path | bool:
    if save and no_save:
        raise InputError("Give either --save or --no-save, not both.")
    if save:
        check_save_path(save)
    return save or not no_save


def confirm_cost(plan: Plan, requests: int | None) -> None:
    """Says what a large paid run may cost. Asks first, if someone can answer and no budget guards it."""
    if cost := estimate(plan, requests):
        click.echo(printable(cost.sentence), err=True)
        attended = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
        if cost.usd >= ASK_FROM_USD and attended and not plan.workload.budget:
            click.confirm("Start? (--budget sets a limit, and skips this question)", abort=True, err=True)
