"""Turns a command's flags into a `Setup`, reading the files and standard input that they name."""

import re
import sys
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..common.files import read_text
from ..common.limits import MAX_TEXT_BYTES
from ..common.text import listed
from ..race.config.keys import BadKey
from ..race.config.setup import Setup
from ..race.config.sources import merge_sources

_FILE_ADVICE = {".toml": "To race it, write: --race {}", ".jsonl": "To play it, write: streamrace replay {}"}
_FLAG_NAMES = {"json_output": "schema", "cases_file": "cases", "prompts_file": "prompts"}
_OTHER_SOURCES = ("race", "assignments", "key_env", "voice")
_RIVALS = (
    ("prompt", "prompt_file", "prompts_file", "cases_file"),
    ("system", "system_file"),
    ("cache", "allow_cache"),
    ("input_tokens", "lengths"),
)


def read_standard_input() -> str:
    try:
        with open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as text:
            return text.read(MAX_TEXT_BYTES + 1).strip()
    except UnicodeDecodeError as error:
        raise InputError("The prompt on standard input is not UTF-8 text.") from error


def read_setup(*, env_file: Path | None = None, use_default_lanes: bool = True, **flags: Any) -> Setup:
    """The setup that a command's flags describe. Most are named after a race-file key."""
    keys = {key: value for key, value in flags.items() if value not in (None, ())}
    for lane in (lane for lane in keys.get("lanes", ()) if isinstance(lane, str) and ":" not in lane):
        if advice := _FILE_ADVICE.get(Path(lane).suffix.lower()):
            raise InputError(f"{lane!r} is a file's name, not a lane. {advice.format(lane)}")
    for rivals in _RIVALS:
        if len(both := [_flag(key) for key in rivals if key in keys]) > 1:
            raise InputError(f"Give only one of {listed(both, most=4)}.")
    prompt, prompt_file = keys.pop("prompt", None), keys.pop("prompt_file", None)
    if prompt_file:
        prompt = read_text(prompt_file).strip()
    elif prompt == "-":
        prompt = read_standard_input()
    others = {name: keys.pop(name) for name in _OTHER_SOURCES if name in keys}
    try:
        setup = merge_sources(keys, prompt, **others, use_default_lanes=use_default_lanes)
    except BadKey as error:
        raise InputError(re.sub(f"^{error.key}:", f"{_flag(error.key)}:", str(error))) from error
    return setup.read_from(prompt_file, env_file)


def _flag(key: str) -> str:
    return "--" + _FLAG_NAMES.get(key, key).replace("_", "-")
