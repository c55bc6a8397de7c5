"""The forms that ask for a path: attaching a file, and saving a race file."""

from itertools import count
from pathlib import Path

from ...common.errors import InputError
from ...common.text import one_line
from ...race.config.attachments import read_attachment
from ...race.config.race_file import write_race
from ...race.config.setup import Setup
from .form import Field, Form


def attach_dialog(setup: Setup) -> Form[Setup]:
    def attach(changes: dict[str, Path]) -> Setup:
        if not (path := changes.get("path")):
            return setup.replace(files=())
        read_attachment(path)
        return setup.replace(files=(*setup.files, path))

    names = one_line(", ".join(file.name for file in setup.files))
    field = Field("path", "Path", names and f"left empty, it removes {names}", "path")
    about = "An image, audio, video or PDF file to send with each prompt"
    return Form("Attach a file", {about: [field]}, {}, attach)


def save_race_dialog(setup: Setup) -> Form[str]:
    def save(changes: dict[str, Path | None]) -> str:
        path = changes.get("path", unused)
        if not path or path.suffix.lower() != ".toml":
            raise InputError("A race file's name ends in .toml.")
        if path.exists():
            raise InputError(f"{path} exists, and its comments would be lost. Choose another name.")
        has_placeholders = write_race(path, setup)
        message = f"Saved to {path.absolute()}. Open it with --race."
        if has_placeholders:
            message += " Headers and other secrets were left as placeholders."
        return message

    paths = (Path(f"race-{number}.toml" if number > 1 else "race.toml") for number in count(1))
    unused = next(path for path in paths if not path.exists())
    about = "It keeps the lanes, settings and prompt, and never a key"
    return Form("Save as a race file", {about: [Field("path", "Path", kind="path")]}, {"path": unused}, save)
