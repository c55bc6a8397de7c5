"""Exports a run in the format given by the file's extension. The file is replaced atomically."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from ..common.errors import InputError, did_you_mean
from ..common.files import atomic_write, attempt_to, check_replaceable
from ..race.runs.playback import Playback
from .formats import FORMATS, Format
from .options import ExportOptions
from .privacy import redacted


def _format_of(path: Path, options: ExportOptions) -> Format:
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise InputError(
            f"Cannot tell a format from the name {path.name!r}.{did_you_mean(suffix, FORMATS)} "
            f"End it in one of: {' '.join(FORMATS)}"
        )
    chosen = FORMATS[suffix]
    if options.at is not None and not chosen.still:
        raise InputError(f"--at picks the moment of a .png or .svg; {path.name} holds the whole race.")
    if options.card and not chosen.still:
        raise InputError(f"--card makes a .png or .svg, and {path.name} is neither.")
    if options.speed != 1 and not chosen.film:
        raise InputError(f"--speed sets the pace of a .gif or .cast, and {path.name} is neither.")
    of_dashboard = {
        "--at": options.at is not None,
        "--round": options.round is not None,
        "--present": options.present,
    }
    for flag in (flag for flag, given in of_dashboard.items() if given):
        if options.card:
            raise InputError(f"{flag} is for a picture of the dashboard; a card sums up the whole run.")
        if not (chosen.still or chosen.film):
            raise InputError(f"{flag} is for a .png, .svg, .gif or .cast; {path.name} holds the whole race.")
    if options.lane is not None and not FORMATS[suffix].audio:
        raise InputError(f"--lane picks the voice in a .wav; {path.name} holds every lane.")
    return FORMATS[suffix]


def export_run(playback: Playback, path: Path, options: ExportOptions) -> None:
    """Writes the export. `playback` keeps its position, so a screen can go on playing it."""
    module, source = import_module(f".{_format_of(path, options).module}", __package__), playback.path
    check_replaceable(path)
    with attempt_to("write", path):
        if source and path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"Cannot write {path}: it is the run itself. Choose another name.")
    # The file is opened first, so that a bad path is reported before a long animation is made.
    with atomic_write(path) as file:
        copy = redacted(playback) if options.numbers_only else playback.copy()
        content: bytes | str | Iterator[str] = module.export(copy, options)
        for piece in [content] if isinstance(content, bytes | str) else content:
            file.write(piece.encode() if isinstance(piece, str) else piece)
