"""Picks the format by the file's ending, and writes the file whole or not at all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..common.errors import InputError, did_you_mean
from ..common.files import attempt_to, replacing
from ..race.results.load_report import json_pieces, results
from ..race.runs.load_playback import AnyPlayback, LoadPlayback
from ..race.runs.playback import RacePlayback
from ..render.palette import PALETTES, Palette
from .csv import load_to_csv, run_to_csv
from .image.cells import Camera
from .markdown import load_to_markdown, run_to_markdown
from .privacy import NO_REPLY, header_without_words, records_without_words, shared_report

FORMATS = {
    ".png": "a picture for a slide or a chat",
    ".svg": "a picture that stays sharp at any size",
    ".html": "a page that replays the race",
    ".gif": "the race in motion",
    ".cast": "the race in motion, for asciinema",
    ".md": "standings for a pull request",
    ".csv": "a row a result, for a spreadsheet",
    ".json": "every result, for a script",
    ".wav": "the spoken replies, one after another",
}
_DOCUMENTS = (".html", ".md", ".csv", ".json")
STILLS = (".png", ".svg")
COLUMNS, ROWS = range(60, 401), range(16, 151)

Content = bytes | str | Iterator[str]
OpenCamera = Callable[[int, int, Palette, bool], Camera]
"""Takes columns, rows, the palette, and whether to show numbers only."""
Progress = Callable[[int, int], None]
"""Takes the steps done, and how many there are."""


@dataclass(frozen=True)
class ExportOptions:
    at: float | None = None
    """The position that a still shows. None is the finish."""
    columns: int = 128
    rows: int = 36
    theme: str = "dark"
    numbers_only: bool = False
    lane: str | None = None
    """The one lane of a sound file."""


def format_of(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise InputError(
            f"Cannot tell a format from the name {path.name!r}.{did_you_mean(suffix, FORMATS)} "
            f"End it in one of: {' '.join(FORMATS)}"
        )
    return suffix


def _check(options: ExportOptions) -> None:
    if options.columns not in COLUMNS or options.rows not in ROWS:
        raise InputError(
            f"The size {options.columns}x{options.rows} is out of range: it goes from "
            f"{COLUMNS[0]}x{ROWS[0]} to {COLUMNS[-1]}x{ROWS[-1]}, in columns and rows of text."
        )
    if options.theme not in PALETTES:
        raise InputError(f"There is no theme {options.theme!r}. The themes: {', '.join(PALETTES)}.")
    if options.at is not None and not options.at >= 0:
        raise InputError(f"The moment is in seconds after the start, so it cannot be {options.at:g}.")


def _race_document(suffix: str, playback: RacePlayback, numbers_only: bool) -> Content:
    run = playback.final
    if suffix == ".json":
        return shared_report(run, numbers_only).to_json() + "\n"
    if suffix == ".csv":
        return run_to_csv(run, numbers_only)
    if suffix == ".md":
        return run_to_markdown(run, numbers_only)
    from .html.race import run_to_html

    return run_to_html(run, playback.records, numbers_only)


def _load_document(
    suffix: str, playback: LoadPlayback, options: ExportOptions, open_camera: OpenCamera
) -> Content:
    run, numbers_only = playback.final, options.numbers_only
    if suffix == ".json":
        return json_pieces(run, results(playback, NO_REPLY if numbers_only else None))
    if suffix == ".csv":
        return load_to_csv(playback, numbers_only)
    if suffix == ".md":
        return load_to_markdown(run)
    from .html.load import load_to_html
    from .image.svg import frame_to_svg

    playback.seek(playback.duration)
    pictures = {
        theme: frame_to_svg(
            open_camera(options.columns, options.rows, palette, numbers_only).shoot(playback), palette
        )
        for theme, palette in PALETTES.items()
    }
    return load_to_html(run, pictures, numbers_only)


def _render(
    suffix: str, playback: AnyPlayback, options: ExportOptions, open_camera: OpenCamera, progress: Progress
) -> Content:
    """A format that brings a large library is imported when it is asked for."""
    if suffix in _DOCUMENTS and isinstance(playback, LoadPlayback):
        return _load_document(suffix, playback, options, open_camera)
    if suffix in _DOCUMENTS and isinstance(playback, RacePlayback):
        return _race_document(suffix, playback, options.numbers_only)
    if suffix == ".wav":
        from .wav import run_to_wav

        if isinstance(playback, LoadPlayback):
            raise InputError("A load test has no speech to export.")
        return run_to_wav(playback.final, options.numbers_only, options.lane)
    palette = PALETTES[options.theme]
    camera = open_camera(options.columns, options.rows, palette, options.numbers_only)
    if suffix == ".gif":
        from .image.gif import film_to_gif

        return film_to_gif(playback, camera, palette, progress)
    if suffix == ".cast":
        from .image.asciicast import film_to_cast

        return film_to_cast(playback, camera, palette, progress)
    playback.seek(playback.duration if options.at is None else options.at)
    if suffix == ".svg":
        from .image.svg import frame_to_svg

        return frame_to_svg(camera.shoot(playback, still=True), palette)
    from .image.png import frame_to_png

    return frame_to_png(camera.shoot(playback, still=True), palette)


def _own_copy(playback: AnyPlayback, numbers_only: bool) -> AnyPlayback:
    if not numbers_only:
        return playback.copy()
    header = header_without_words(playback.final.header)
    if isinstance(playback, LoadPlayback):
        return LoadPlayback(header, lambda: records_without_words(playback.read()))
    return RacePlayback(header, list(records_without_words(playback.records)))


def export_run(
    playback: AnyPlayback,
    path: Path,
    options: ExportOptions,
    camera: OpenCamera,
    progress: Progress = lambda done, total: None,
) -> None:
    """`playback` is only read, so a screen may go on playing it."""
    suffix, source = format_of(path), playback.final.path
    _check(options)
    own = _own_copy(playback, options.numbers_only)
    with attempt_to("write", path):
        if path.exists() and not path.is_file():
            raise InputError(
                f"Cannot write {path}: it is {'a folder' if path.is_dir() else 'not a plain file'}."
            )
        if source and path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"Cannot write {path}: it is the run itself. Choose another name.")
    # The file is opened first, so that a bad place is known before a long film is made.
    with replacing(path) as file:
        content = _render(suffix, own, options, camera, progress)
        for piece in [content] if isinstance(content, bytes | str) else content:
            file.write(piece.encode() if isinstance(piece, str) else piece)
