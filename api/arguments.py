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
_FLAGS = "concurrency|max-concurrency|rate|arrivals|requests|duration|goodput|warmup|ray-workers|ray"
_FLAG = re.compile(rf"(?<![\w-])--({_FLAGS}|fail-if|at|lane|judge|against|check-judge)(?![\w-])")


def _wrong(name: str, expected: str, value: object, advice: str = "") -> InputError:
    return InputError(f"{name} takes {expected}, not {excerpt(repr(value), 60)}. {advice}".strip())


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
        raise _wrong(name, expected, value)
    with worded_for_python():
        os.fsencode(text)
    return user_path(text)


def texts_of(name: str, value: object, example: str) -> tuple[str, ...]:
    """One text, or a list of them."""
    texts = () if value is None else value if isinstance(value, list | tuple) else (value,)
    if not all(isinstance(text, str) for text in texts):
        raise _wrong(name, f"text such as {example!r}, or a list of it", value)
    return tuple(map(str, texts))


def destination_of(save: object) -> Path | bool:
    if isinstance(save, bool):
        return save
    check_save_path(path := path_of("save", save, "a file's path, True or False"))
    return path


def setup_of(
    lanes: Sequence[Lane] | None, prompt: object, messages: object, race: object, keys: dict[str, Any]
) -> Setup:
    """`keys` are race-file keys."""
    if not isinstance(prompt, str | None):
        raise _wrong("prompt", "text", prompt, "Give a conversation as messages=, or several as cases=.")
    keys = {key: Path(os.fsdecode(v)) if isinstance(v, os.PathLike) else v for key, v in keys.items()}
    asked = [key for key, value in {"messages": messages, "prompt": prompt}.items() if value]
    asked += [key for key in _SEVERAL if keys.get(key)]
    if len(asked) > 1:
        raise InputError(f"Give either {asked[0]} or {asked[1]}, not both.")
    if messages is not None:
        if not (
            isinstance(messages, list | tuple) and messages and all(isinstance(m, dict) for m in messages)
        ):
            raise _wrong("messages", 'a list such as [{"role": "user", "content": "Hello"}]', messages)
        keys["cases"] = [{"messages": messages}]
    voice = keys.pop("voice", False)
    if not isinstance(voice, bool):
        raise _wrong("voice", "True or False", voice, "A voice's name goes in its lane's mapping.")
    # None leaves a race file's value, and the config file's metric. It clears the config file's other keys.
    keys = {key: value for key, value in keys.items() if value is not None or not (race or key == "metric")}
    return merge_sources(
        keys if lanes is None else {"lanes": lanes, **keys},
        None if any(keys.get(key) for key in _SEVERAL) else prompt,
        race=None if race is None else path_of("race", race),
        voice=voice,
    )
