"""Exports a run or a comparison in the format given by the file's extension. It is replaced atomically."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import IO

from ..common.errors import InputError, did_you_mean
from ..common.files import atomic_write
from ..race.records import Header
from ..race.results.compare.changes import Changes
from ..race.results.summary import Summary, summarize
from ..race.runs.playback import Playback
from .formats import FORMATS
from .options import ExportOptions
from .overwriting import check_target
from .privacy import redacted

_MISPLACED = {
    "at": "--at picks the moment of a .png or .svg; {} holds the whole race.",
    "card": "--card makes a .png or .svg, and {} is neither.",
    "speed": "--speed sets the pace of a .gif or .cast, and {} is neither.",
    "round": "--round is for a .png, .svg, .gif, .cast or .wav; {} holds the whole race.",
    "present": "--present is for a .png, .svg, .gif or .cast; {} holds the whole race.",
    "lane": "--lane picks the voice in a .wav; {} holds every lane.",
}


def _module_for(path: Path, options: ExportOptions) -> ModuleType:
    if not (chosen := FORMATS.get(suffix := path.suffix.lower())):
        raise InputError(
            f"Cannot tell a format from the name {path.name!r}.{did_you_mean(suffix, FORMATS)} "
            f"End it in one of: {' '.join(FORMATS)}"
        )
    for name in (name for name in _MISPLACED if getattr(options, name) != getattr(ExportOptions, name)):
        if name not in chosen.options:
            raise InputError(_MISPLACED[name].format(path.name))
        if options.card and name != "card":
            raise InputError(f"--{name} is for a picture of the dashboard; a card sums up the whole run.")
    return import_module(f".{chosen.module}", __package__)


def export_run(playback: Playback, path: Path, options: ExportOptions) -> None:
    """Writes the export. `playback` keeps its position, so a screen can go on playing it."""
    module = _module_for(path, options)
    check_target(path, [playback.header])
    # The file is opened first, so that a bad path is reported before a long animation is made.
    with atomic_write(path) as file:
        run = redacted(playback) if options.numbers_only else playback.copy()
        if options.card:
            _write(file, module.export_summary(summarize(run.final), options))
        else:
            _write(file, module.export(run, options))


def check_comparison_name(path: Path) -> None:
    if path.suffix.lower() not in (suffixes := [suffix for suffix, each in FORMATS.items() if each.compares]):
        raise InputError(
            f"Cannot write a comparison as {path.name!r}. End it in one of: {' '.join(suffixes)}"
        )


def export_comparison(
    changes: Changes, summary: Summary, runs: Sequence[Header], path: Path, options: ExportOptions
) -> None:
    """With `options.numbers_only`, `changes` and `summary` must already be without their text."""
    check_comparison_name(path)
    check_target(path, runs)
    with atomic_write(path) as file:
        if path.suffix.lower() == ".json":
            _write(file, f"{changes.to_json()}\n")
        else:
            _write(file, _module_for(path, options).export_summary(summary, options))


def _write(file: IO[bytes], content: bytes | str | Iterator[str]) -> None:
    for piece in [content] if isinstance(content, bytes | str) else content:
        file.write(piece.encode() if isinstance(piece, str) else piece)
