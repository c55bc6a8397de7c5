"""The table of export formats. It imports nothing heavy, since `--help` lists them."""

from typing import NamedTuple


class Format(NamedTuple):
    description: str
    module: str
    """The module of this package whose `export(playback, options)` returns the file's content."""
    options: tuple[str, ...] = ()
    """Which it takes of the options that only some formats do."""
    compares: bool = False
    """Whether it can hold a comparison. Unless it is JSON, its module then has `export_summary`."""


_OF_A_STILL, _OF_A_FILM = ("at", "card", "round", "present"), ("speed", "round", "present")
FORMATS = {
    ".png": Format("a picture for a slide or a chat", "image.png", _OF_A_STILL, compares=True),
    ".svg": Format("a picture that stays sharp at any size", "image.svg", _OF_A_STILL, compares=True),
    ".html": Format("a page with the verdict, charts and a replay", "html.page", compares=True),
    ".gif": Format("the race in motion", "image.gif", _OF_A_FILM),
    ".cast": Format("the race in motion, for asciinema", "image.asciicast", _OF_A_FILM),
    ".md": Format("standings for a pull request", "markdown", compares=True),
    ".csv": Format("one row for each result, for a spreadsheet", "csv"),
    ".json": Format("every result, for a script", "json", compares=True),
    ".wav": Format("the spoken replies, one after another", "wav", ("lane", "round")),
}
