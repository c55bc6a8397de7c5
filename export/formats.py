"""The table of export formats. It imports nothing heavy, since `--help` lists them."""

from typing import NamedTuple


class Format(NamedTuple):
    description: str
    module: str
    """The module of this package whose `export(playback, options)` returns the file's content."""
    still: bool = False
    """Whether it shows a single moment, chosen with `--at`."""
    film: bool = False
    """Whether it plays the race, at a pace chosen with `--speed`."""
    audio: bool = False
    """Whether it holds speech, so that `--lane` can choose one lane."""
    compares: bool = False
    """Whether it can hold a comparison. Unless it is JSON, its module then has `export_summary`."""


FORMATS = {
    ".png": Format("a picture for a slide or a chat", "image.png", still=True, compares=True),
    ".svg": Format("a picture that stays sharp at any size", "image.svg", still=True, compares=True),
    ".html": Format("a page with the verdict, charts and a replay", "html.page", compares=True),
    ".gif": Format("the race in motion", "image.gif", film=True),
    ".cast": Format("the race in motion, for asciinema", "image.asciicast", film=True),
    ".md": Format("standings for a pull request", "markdown", compares=True),
    ".csv": Format("one row for each result, for a spreadsheet", "csv"),
    ".json": Format("every result, for a script", "json", compares=True),
    ".wav": Format("the spoken replies, one after another", "wav", audio=True),
}
