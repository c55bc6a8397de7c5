"""The dialogs that ask for a path: attaching a file, and saving a race file."""

import asyncio
import glob
import os
from itertools import count
from pathlib import Path

from textual.suggester import Suggester

from ...common.errors import InputError
from ...common.files import user_path
from ...common.text import one_line
from ...race.config.attachments import read_attachment
from ...race.config.race_file import write_race
from ...race.config.setup import Setup
from .questions import TextInputDialog


def typed_path(text: str) -> Path:
    """Parses a typed path. Quotes are stripped, since a terminal adds them to a dropped file."""
    return user_path(text.strip().strip("'\""))


class PathSuggester(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        return await asyncio.to_thread(self._complete, value)

    def _complete(self, value: str) -> str | None:
        start = os.path.expanduser(value)  # noqa: PTH111
        found = min(filter(str.isprintable, glob.iglob(glob.escape(start) + "*")), default=None)  # noqa: PTH207
        return found and value + found[len(start) :] + (os.sep if Path(found).is_dir() else "")


def attach_dialog(setup: Setup) -> TextInputDialog[Setup]:
    def attach(text: str) -> Setup:
        if not text:
            return setup.replace(files=())
        read_attachment(typed_path(text))
        return setup.replace(files=(*setup.files, typed_path(text)))

    explanation = "The path of an image, audio, video or PDF file to send with each prompt."
    if setup.files:
        names = one_line(", ".join(file.name for file in setup.files))
        explanation += f"\nAttached: {names}. An empty line removes all."
    return TextInputDialog("Attach a file", explanation, attach, suggester=PathSuggester())


def save_race_dialog(setup: Setup) -> TextInputDialog[str]:
    def save(text: str) -> str:
        path = typed_path(text)
        if path.suffix.lower() != ".toml":
            raise InputError("A race file's name ends in .toml.")
        if path.exists():
            raise InputError(f"{path} exists, and its comments would be lost. Choose another name.")
        has_placeholders = write_race(path, setup)
        message = f"Saved to {path.absolute()}. Open it with --race."
        if has_placeholders:
            message += " Headers and other secrets were left as placeholders."
        return message

    explanation = "Keeps the lanes, settings and prompt, and never a key."
    names = (f"race-{number}.toml" if number > 1 else "race.toml" for number in count(1))
    unused = next(name for name in names if not Path(name).exists())
    return TextInputDialog("Save as a race file", explanation, save, unused)
