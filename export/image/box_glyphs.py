"""Box lines, blocks, braille and markers as geometry, so that they join up whatever the font."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

# Odd sizes put a thin line in the middle of a cell and on whole pixels.
CELL_WIDTH, CELL_HEIGHT = 9, 19
_X, _Y = CELL_WIDTH / 2, CELL_HEIGHT / 2


class Outline(NamedTuple):
    """A closed SVG path in relative commands, and where in the cell it starts. All run clockwise."""

    x: float
    y: float
    path: str


def box(left: float, top: float, width: float, height: float) -> Outline:
    return Outline(left, top, f"h{width:g}v{height:g}h{-width:g}z")


SHADES = {"░": 0.25, "▒": 0.5, "▓": 0.75}
_BANDS = {"─": (_Y - 0.5, 1), "━": (_Y - 1.5, 3)} | dict.fromkeys(["█", *SHADES], (0, CELL_HEIGHT))
"""The top and height of the common characters that span their cell, so that a run of one is a single box."""
_STEPS = {"LEFT": (-1, 0), "RIGHT": (1, 0), "UP": (0, -1), "DOWN": (0, 1)}
_AXES = {"HORIZONTAL": ("LEFT", "RIGHT"), "VERTICAL": ("UP", "DOWN")}
_HALF_THICKNESS = {"LIGHT": 0.5, "SINGLE": 0.5, "HEAVY": 1.5, "DOUBLE": 1.5}
_DASHES = {"DOUBLE": 2, "TRIPLE": 3, "QUADRUPLE": 4}
_CORNER_RADIUS = 4
_Arms = dict[tuple[int, int], str]


def _arms(name: str) -> _Arms:
    """The weight of each arm of a box character, parsed from a name such as "DOWN LIGHT AND RIGHT HEAVY"."""
    arms: _Arms = {}
    weight = "LIGHT"
    for part in name.split(" AND "):
        words = part.split()
        weight = next((word for word in words if word in _HALF_THICKNESS), weight)
        for word in words:
            arms |= {_STEPS[side]: weight for side in _AXES.get(word, (word,)) if side in _STEPS}
    return arms


def _stroke(step: tuple[int, int], start: float, offset: float, half: float) -> Outline:
    """A line from `start` past the cell's centre out to its edge, shifted sideways by `offset`."""
    across, down = step
    if across:
        return box(_X + start if across > 0 else 0, _Y + offset - half, _X - start, 2 * half)
    return box(_X + offset - half, _Y + start if down > 0 else 0, 2 * half, _Y - start)


def _lines(arms: _Arms) -> Iterator[Outline]:
    for (across, down), weight in arms.items():
        beside = {side: arms.get((0, side) if across else (side, 0)) for side in (-1, 1)}
        overlap = max((_HALF_THICKNESS[other] for other in beside.values() if other), default=0)
        if weight == "DOUBLE":
            for side, other in beside.items():
                yield _stroke((across, down), 0.5 if other == "DOUBLE" else -overlap, side, 0.5)
        else:
            yield _stroke((across, down), -overlap, 0, _HALF_THICKNESS[weight])


def _dashes(name: str, count: int) -> list[Outline]:
    half, width, height = _HALF_THICKNESS[name.split()[0]], CELL_WIDTH / count, CELL_HEIGHT / count
    if "HORIZONTAL" in name:
        return [box((dash + 0.2) * width, _Y - half, 0.6 * width, 2 * half) for dash in range(count)]
    return [box(_X - half, (dash + 0.2) * height, 2 * half, 0.6 * height) for dash in range(count)]


def _corner(arms: _Arms) -> list[Outline]:
    across, down = map(sum, zip(*arms, strict=True))
    outer, inner, turn = _CORNER_RADIUS + 0.5, _CORNER_RADIUS - 0.5, int(across != down)
    path = (
        f"a{outer} {outer} 0 0 {turn} {-across * outer} {down * outer}h{across}"
        f"a{inner} {inner} 0 0 {1 - turn} {across * inner} {-down * inner}z"
    )
    bend = Outline(_X + across * _CORNER_RADIUS, _Y - down / 2, path)
    return [bend, *(_stroke(step, _CORNER_RADIUS, 0, 0.5) for step in arms)]


def _disc(x: float, y: float, radius: float, clockwise: bool = True) -> Outline:
    arc = f"a{radius} {radius} 0 1 {clockwise:d} "
    return Outline(x - radius, y, f"{arc}{2 * radius} 0{arc}{-2 * radius} 0z")


_BRAILLE_DOTS = [
    _disc((column + 0.5) * CELL_WIDTH / 2, (row + 0.5) * CELL_HEIGHT / 4, 1.5)
    for column, row in ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
]
_SHAPES = {
    "▀": [box(0, 0, CELL_WIDTH, _Y)],
    "▔": [box(0, 0, CELL_WIDTH, _Y / 4)],
    "▐": [box(_X, 0, _X, CELL_HEIGHT)],
    "▕": [box(_X * 7 / 4, 0, _X / 4, CELL_HEIGHT)],
    # These markers sit on box lines, so they must be aligned with them.
    "●": [_disc(_X, _Y, 4)],
    "○": [_disc(_X, _Y, 4), _disc(_X, _Y, 3, clockwise=False)],
    "■": [box(0, _Y - _X, CELL_WIDTH, CELL_WIDTH)],
    "◆": [Outline(0, _Y, "l4.5-5 4.5 5-4.5 5z")],
    "▶": [Outline(0, _Y - 5.5, "l9 5.5-9 5.5z")],
}


@cache
def shape_of(text: str, count: int = 1) -> list[Outline] | None:
    """The outlines of a run of one character, or None if a font should draw it."""
    if text in _BANDS:
        return [box(0, _BANDS[text][0], count * CELL_WIDTH, _BANDS[text][1])]
    if len(text) != 1 or (outlines := _outlines(text)) is None:
        return None
    return [each._replace(x=each.x + n * CELL_WIDTH) for n in range(count) for each in outlines]


def _outlines(character: str) -> list[Outline] | None:
    code, name = ord(character), unicodedata.name(character, "").removeprefix("BOX DRAWINGS ")
    if "─" <= character <= "╿" and "DIAGONAL" not in name:
        if dashed := re.search(r"(\w+) DASH", name):
            return _dashes(name, _DASHES[dashed[1]])
        return _corner(_arms(name)) if "ARC" in name else list(_lines(_arms(name)))
    if "▁" <= character <= "▇":
        return [box(0, top := CELL_HEIGHT * (0x2588 - code) / 8, CELL_WIDTH, CELL_HEIGHT - top)]
    if "▉" <= character <= "▏":
        return [box(0, 0, CELL_WIDTH * (0x2590 - code) / 8, CELL_HEIGHT)]
    if "▖" <= character <= "▟":
        quadrants = re.findall(r"(UPPER|LOWER) (LEFT|RIGHT)", name)
        return [box(_X * (side == "RIGHT"), _Y * (level == "LOWER"), _X, _Y) for level, side in quadrants]
    if "\u2800" <= character <= "\u28ff":
        return [dot for bit, dot in enumerate(_BRAILLE_DOTS) if code >> bit & 1]
    return _SHAPES.get(character)
