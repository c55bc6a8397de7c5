"""Checks the arguments that a script passes, as click does the command line's."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..common.files import user_path
from ..common.text import excerpt
from ..race.config.setup import Setup
from ..race.config.sources import merge_sources
from ..race.runs.run_file import check_save_path

AnyPath = str | os.PathLike[str]
Lane = str | Mapping[str, Any]
_SEVERAL = ("prompts", "prompts_file", "cases", "cases_file")
_FLAG = re.compile(
    r"(?<![\w-])--(concurrency|max-concurrency|rate|duration|goodput|warmup|ray-workers|ray|fail-if|at|lane)(?![\w-])"
)


def wrong(name: str, expected: str, value: object) -> InputError:
    return InputError(f"{name} takes {expected}, not {excerpt(repr(value), 60)}.")


@contextmanager
def worded_for_python() -> Iterator[None]:
    """A message that names a flag names the argument instead."""
    try:
        yield
    except UnicodeEncodeError as error:
        raise InputError(f"{excerpt(ascii(error.object), 60)} is not valid UTF-8 text.") from None
    except InputError as error:
        raise InputError(_FLAG.sub(lambda flag: flag[1].replace("-", "_"), str(error))) from None


def path_of(name: str, value: object, expected: str = "a file's path") -> Path:
    if not (isinstance(value, str | os.PathLike) and (text := os.fsdecode(value))):
        raise wrong(name, expected, value)
    with worded_for_python():
        os.fsencode(text)
    return user_path(text)


def texts_of(name: str, value: object, example: str) -> tuple[str, ...]:
    """One text, or a list of them."""
    texts = () if value is None else value if isinstance(value, list | tuple) else (value,)
    if not all(isinstance(text, str) for text in texts):
        raise wrong(name, f"text such as {example!r}, or a list of it", value)
    return tuple(map(str, texts))


def destination_of(save: object) -> Path | bool:
    if isinstance(save, bool):
        return save
    check_save_path(path := path_of("save", save, "a file's path, True or False"))
    return path


def setup_of(
    lanes: Sequence[Lane] | None, prompt: object, messages: object, race: object, keys: dict[str, Any]
) -> tuple[Setup, list[str]]:
    """The setup, and what to warn of. `keys` are race-file keys."""
    if not isinstance(prompt, str | None):
        raise InputError(
            f"{wrong('prompt', 'text', prompt)} Give a conversation as messages=, or several as cases=."
        )
    keys = {key: Path(os.fsdecode(v)) if isinstance(v, os.PathLike) else v for key, v in keys.items()}
    several = next((key for key in _SEVERAL if keys.get(key) is not None), None)
    if messages is not None:
        if prompt or several:
            raise InputError(f"Give either messages or {several or 'prompt'}, not both.")
        if not (
            isinstance(messages, list | tuple) and messages and all(isinstance(m, dict) for m in messages)
        ):
            raise wrong("messages", 'a list such as [{"role": "user", "content": "Hello"}]', messages)
        keys["cases"] = [{"messages": messages}]
    voice = keys.pop("voice", False)
    if not isinstance(voice, bool):
        raise InputError(
            f"{wrong('voice', 'True or False', voice)} A voice's name goes in its lane's mapping."
        )
    # A race file's rounds and metric stand unless an argument replaces them. The config file's do not.
    keys = {key: value for key, value in keys.items() if value is not None or not race}
    if not (race or voice):
        keys["metric"] = keys.get("metric") or "total_ms"
    elif not keys.get("metric"):
        keys.pop("metric", None)
    several = next((key for key in _SEVERAL if keys.get(key)), None)
    setup = merge_sources(
        keys if lanes is None else {"lanes": lanes, **keys},
        None if several else prompt,
        race=None if race is None else path_of("race", race),
        voice=voice,
    )
    # Not an error, since `prompt` used to be required and programs pass one beside `prompts`.
    unsent = prompt and prompt not in setup.prompts
    return setup, [f"`prompt` is not sent, because `{several}` is given."] if unsent else []
