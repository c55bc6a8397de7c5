"""Rich styles made from a palette, and helpers that pad or crop lines to an exact width."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter
from os.path import commonprefix
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.color import Color, blend_rgb
from rich.segment import Segment
from rich.style import Style

from .palette import MARK_ROLES, Palette

Line = list[Segment]
Cell = tuple[str, Style]
BRAILLE_DOTS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))
"""The bit for each braille dot, by column (left, right) and then by row from the top."""
EIGHTHS = " ▏▎▍▌▋▊▉"
"""A cell that is filled from the left, by eighths."""
_SIMULATED = "simulated"
_NAME_IN_A_SENTENCE = 36
_WORDS = re.compile(r"[^\W_]+[\W_]*")
_WHOLE_WORDS = re.compile(r".*[-_/: =]|")


@cache
def _style(colour: str, background: str, **effects: Any) -> Style:
    return Style(color=colour, bgcolor=background, **{name: on for name, on in effects.items() if on})


@cache
def blend(colour: str, background: str, strength: float) -> str:
    return blend_rgb(
        Color.parse(background).get_truecolor(), Color.parse(colour).get_truecolor(), strength
    ).hex


class Styles:
    """A palette's styles. They are cached, so a frame builds none and Rich reuses their escape codes."""

    def __init__(self, palette: Palette) -> None:
        self.palette = palette
        self.text = self(palette.text)
        self.strong = self(palette.text, bold=True)
        self.muted = self(palette.muted)
        self.faint = self(palette.faint)
        self.line = self(palette.line)
        self.warning = self(palette.warning)
        self.error = self(palette.error)
        self.accent = self(palette.accent)
        self.heading = self(palette.accent, bold=True)

    def __call__(self, colour: str, on: str = "", **effects: bool) -> Style:
        return _style(colour, on or self.palette.background, **effects)

    def tint(self, colour: str, strength: float) -> str:
        """The background, with this much of a colour mixed in."""
        return blend(colour, self.palette.background, strength)

    def soft(self, colour: str, strength: float) -> Style:
        return self(self.tint(colour, strength))

    def solid(self, colour: str) -> Style:
        """A filled block. It uses reverse video, so it stays visible without colour."""
        return self(colour, bold=True, reverse=True)

    def for_status(self, status: str) -> Style:
        return {"fail": self.error, "undecided": self.warning}.get(status, self.text)

    def for_mark(self, mark: str) -> Style:
        return self(getattr(self.palette, MARK_ROLES[mark]), bold=mark != "right")

    def badge(self, text: str, colour: str) -> Segment:
        return Segment(f" {text} ", self.solid(colour))

    def space(self, width: int) -> Segment:
        return Segment(" " * width, self.text)

    def blank(self, width: int) -> Line:
        return [self.space(width)]

    def fit(self, line: Line, width: int) -> Line:
        spare = width - width_of(line)
        if spare < 0:
            return Segment.adjust_line_length(line, width, self.text)
        return [*line, self.space(spare)] if spare else line

    def centre(self, line: Line, width: int) -> Line:
        return self.fit([self.space((width - width_of(line)) // 2), *line], width)

    def spread(self, left: Line, right: Line, width: int) -> Line:
        return self.fit([*self.fit(left, max(width - width_of(right), 0)), *right], width)

    def block(self, lines: list[Line], width: int, height: int) -> list[Line]:
        padding = [self.blank(width)] * (height - len(lines))
        return [self.fit(line, width) for line in lines[:height]] + padding

    def centre_block(self, lines: list[Line], width: int, height: int) -> list[Line]:
        above = [self.blank(width)] * ((height - len(lines)) // 2)
        return self.block(above + [self.centre(line, width) for line in lines], width, height)


def side_by_side(blocks: Iterable[list[Line]]) -> list[Line]:
    return [[segment for line in row for segment in line] for row in zip(*blocks, strict=True)]


def braille(dots: int) -> str:
    return chr(0x2800 + dots) if dots else " "


def width_of(line: Iterable[Segment]) -> int:
    return sum([len(text) if text.isascii() else cell_len(text) for text, _, _ in line])


def shorten(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1).rstrip() + "…" if width > 0 else ""


@lru_cache(maxsize=1024)
def shorten_name(name: str, width: int, rivals: tuple[str, ...] = ()) -> str:
    """Shortens a lane's name, keeping what tells it from its rivals', and that it is simulated."""
    if cell_len(name) <= width:
        return name
    names = (name, *(rival for rival in rivals if rival != name))
    model, *models = ((each.partition("/")[2] or each).removeprefix(f"{_SIMULATED}/") for each in names)
    if _SIMULATED in name:
        prefix = f"{_SIMULATED}/" if width >= 2 * len(_SIMULATED) else "sim/"
        return shorten(prefix + _keep_difference(model, width - len(prefix), models), width)
    if model in models:
        return _keep_difference(name, width, [rival for rival in rivals if rival != name])
    return _keep_difference(model, width, models)


def names_for_sentences(names: list[str]) -> list[str]:
    return [shorten_name(name, _NAME_IN_A_SENTENCE, tuple(names)) for name in names]


def _keep_difference(name: str, width: int, rivals: list[str]) -> str:
    """Cuts the words that a rival also starts with, and then the end."""
    if cell_len(name) <= width:
        return name
    if not rivals:  # Names that are not known to differ early tend to differ at their ends.
        tail = name[-(width // 2) :] if width > 9 and name.isascii() else ""
        return shorten(name, width - len(tail)) + tail
    shared = max((commonprefix([name, rival]) for rival in rivals), key=len)  # noqa: RUF071
    start = _WHOLE_WORDS.match(shared)
    cut = start.end() if start and cell_len(shared) - start.end() < width - 3 else len(shared)
    rest = shorten(name[cut:], width - bool(cut))
    short = shorten(name[:cut], width - cell_len(rest)) + rest
    could_be = re.compile(".*".join(map(re.escape, short.split("…")))).fullmatch
    if not any(could_be(rival) for rival in rivals if rival != name):
        return short
    # The names differ in more than one place, so every word that they all have goes.
    common = set.intersection(*(set(_WORDS.findall(rival)) for rival in rivals))
    return shorten(
        re.sub("…+", "…", _WORDS.sub(lambda word: "…" if word[0] in common else word[0], name)), width
    )


def merge_cells(cells: Iterable[Cell]) -> Line:
    """Joins neighbouring cells that have the same style into segments."""
    return [Segment("".join(map(itemgetter(0), run)), style) for style, run in groupby(cells, itemgetter(1))]
