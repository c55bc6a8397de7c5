"""Exports a run or a comparison in the format given by the file's extension. It is replaced atomically."""

from collections.abc import Callable, Iterator, Sequence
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
from .formats import FORMATS, Format
from .options import ExportOptions
from .overwriting import check_target
from .privacy import redacted


def _format_of(path: Path, options: ExportOptions) -> Format:
    name, suffix = path.name, path.suffix.lower()
    if not (chosen := FORMATS.get(suffix)):
        raise InputError(
            f"Cannot tell a format from the name {name!r}.{did_you_mean(suffix, FORMATS)} "
            f"End it in one of: {' '.join(FORMATS)}"
        )
    if options.at is not None and not chosen.still:
        raise InputError(f"--at picks the moment of a .png or .svg; {name} holds the whole race.")
    if options.card and not chosen.still:
        raise InputError(f"--card makes a .png or .svg, and {name} is neither.")
    if options.speed != 1 and not chosen.film:
        raise InputError(f"--speed sets the pace of a .gif or .cast, and {name} is neither.")
    of_dashboard = {"--at": options.at, "--round": options.round, "--present": options.present or None}
    for flag in (flag for flag, value in of_dashboard.items() if value is not None):
        if options.card:
            raise InputError(f"{flag} is for a picture of the dashboard; a card sums up the whole run.")
        if not (chosen.still or chosen.film or (chosen.audio and flag == "--round")):
            raise InputError(f"{flag} is for a .png, .svg, .gif or .cast; {name} holds the whole race.")
    if options.lane is not None and not chosen.audio:
        raise InputError(f"--lane picks the voice in a .wav; {name} holds every lane.")
    return chosen


def _module(chosen: Format) -> ModuleType:
    return import_module(f".{chosen.module}", __package__)


def _write(file: IO[bytes], content: bytes | str | Iterator[str]) -> None:
    for piece in [content] if isinstance(content, bytes | str) else content:
        file.write(piece.encode() if isinstance(piece, str) else piece)


def export_run(playback: Playback, path: Path, options: ExportOptions) -> None:
    """Writes the export. `playback` keeps its position, so a screen can go on playing it."""
    module = _module(_format_of(path, options))
    check_target(path, [playback.header])
    # The file is opened first, so that a bad path is reported before a long animation is made.
    with atomic_write(path) as file:
        copy = redacted(playback) if options.numbers_only else playback.copy()
        if options.card:
            _write(file, module.export_summary(summarize(copy.final), options))
        else:
            _write(file, module.export(copy, options))


def check_comparison_name(path: Path) -> None:
    if path.suffix.lower() not in (suffixes := [suffix for suffix, each in FORMATS.items() if each.compares]):
        raise InputError(
            f"Cannot write a comparison as {path.name!r}. End it in one of: {' '.join(suffixes)}"
        )


def export_comparison(
    changes: Changes,
    summary: Summary,
    runs: Sequence[Header],
    path: Path,
    on_warning: Callable[[str], None],
    numbers_only: bool = False,
) -> None:
    """`numbers_only` says that `changes` and `summary` are already without their text."""
    check_comparison_name(path)
    check_target(path, runs)
    options = ExportOptions(on_warning=on_warning, numbers_only=numbers_only)
    with atomic_write(path) as file:
        if (suffix := path.suffix.lower()) == ".json":
            _write(file, f"{changes.to_json()}\n")
        else:
            _write(file, _module(FORMATS[suffix]).export_summary(summary, options))
