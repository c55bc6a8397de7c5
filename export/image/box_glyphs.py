"""Box lines, blocks, braille and markers as geometry, so that they join up whatever the font."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

# Odd sizes put a thin line in the middle of a cell and on whole pixels.
CELL_WIDTH, CELL_HEIGHT = 9, 19
_X, _Y = CELL_WIDTH / 2, CELL_HEIGHT / 2


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class Outline(NamedTuple):
    """A closed SVG path in relative commands, and where in the cell it starts. All run clockwise."""

    x: float
    y: float
    path: str


class Shape(NamedTuple):
    boxes: tuple[Box, ...] = ()
    outlines: tuple[Outline, ...] = ()
    opacity: float = 1


_FULL_CELL = Box(0, 0, CELL_WIDTH, CELL_HEIGHT)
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


def _stroke(step: tuple[int, int], start: float, offset: float, half: float) -> Box:
    """A line from `start` past the cell's centre out to its edge, shifted sideways by `offset`."""
    across, down = step
    if across:
        left, right = sorted((_X + across * start, _X + across * _X))
        return Box(left, _Y + offset - half, right, _Y + offset + half)
    top, bottom = sorted((_Y + down * start, _Y + down * _Y))
    return Box(_X + offset - half, top, _X + offset + half, bottom)


def _lines(arms: _Arms) -> Shape:
    boxes: list[Box] = []
    for (across, down), weight in arms.items():
        beside = {side: arms.get((0, side) if across else (side, 0)) for side in (-1, 1)}
        overlap = max((_HALF_THICKNESS[other] for other in beside.values() if other), default=0)
        if weight == "DOUBLE":
            for side, other in beside.items():
                boxes.append(_stroke((across, down), 0.5 if other == "DOUBLE" else -overlap, side, 0.5))
        else:
            boxes.append(_stroke((across, down), -overlap, 0, _HALF_THICKNESS[weight]))
    return Shape(tuple(boxes))


def _dashes(name: str, count: int) -> Shape:
    half = _HALF_THICKNESS[name.split()[0]]
    spans = [((dash + 0.2) / count, (dash + 0.8) / count) for dash in range(count)]
    if "HORIZONTAL" in name:
        return Shape(tuple(Box(a * CELL_WIDTH, _Y - half, b * CELL_WIDTH, _Y + half) for a, b in spans))
    return Shape(tuple(Box(_X - half, a * CELL_HEIGHT, _X + half, b * CELL_HEIGHT) for a, b in spans))


def _corner(arms: _Arms) -> Shape:
    across, down = map(sum, zip(*arms, strict=True))
    outer, inner, turn = _CORNER_RADIUS + 0.5, _CORNER_RADIUS - 0.5, int(across != down)
    path = (
        f"a{outer} {outer} 0 0 {turn} {-across * outer} {down * outer}h{across}"
        f"a{inner} {inner} 0 0 {1 - turn} {across * inner} {-down * inner}z"
    )
    bend = Outline(_X + across * _CORNER_RADIUS, _Y - down / 2, path)
    return Shape(tuple(_stroke(step, _CORNER_RADIUS, 0, 0.5) for step in arms), (bend,))


def _box_drawing(name: str) -> Shape | None:
    if dashed := re.search(r"(\w+) DASH", name):
        return _dashes(name, _DASHES[dashed[1]])
    if "DIAGONAL" in name:
        return None
    return _corner(_arms(name)) if "ARC" in name else _lines(_arms(name))


def _block(character: str) -> Shape:
    code = ord(character)
    if "▁" <= character <= "█":
        return Shape((_FULL_CELL._replace(top=CELL_HEIGHT * (0x2588 - code) / 8),))
    if "▉" <= character <= "▏":
        return Shape((_FULL_CELL._replace(right=CELL_WIDTH * (0x2590 - code) / 8),))
    if "░" <= character <= "▓":
        return Shape((_FULL_CELL,), opacity=(code - 0x2590) / 4)
    if "▖" <= character <= "▟":
        corners = [
            (_X if side == "RIGHT" else 0, _Y if level == "LOWER" else 0)
            for level, side in re.findall(r"(UPPER|LOWER) (LEFT|RIGHT)", unicodedata.name(character))
        ]
        return Shape(tuple(Box(x, y, x + _X, y + _Y) for x, y in corners))
    edges = {"▀": {"bottom": _Y}, "▐": {"left": _X}, "▔": {"bottom": _Y / 4}, "▕": {"left": _X * 7 / 4}}
    return Shape((_FULL_CELL._replace(**edges[character]),))


def _disc(x: float, y: float, radius: float, clockwise: bool = True) -> Outline:
    arc = f"a{radius} {radius} 0 1 {clockwise:d} "
    return Outline(x - radius, y, f"{arc}{2 * radius} 0{arc}{-2 * radius} 0z")


def _braille(character: str) -> Shape:
    dots = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
    return Shape(
        outlines=tuple(
            _disc((column + 0.5) * CELL_WIDTH / 2, (row + 0.5) * CELL_HEIGHT / 4, 1.5)
            for bit, (column, row) in enumerate(dots)
            if ord(character) >> bit & 1
        )
    )


# These markers sit on box lines, so they must be aligned with them.
_MARKERS = {
    "●": Shape(outlines=(_disc(_X, _Y, 4),)),
    "○": Shape(outlines=(_disc(_X, _Y, 4), _disc(_X, _Y, 3, clockwise=False))),
    "■": Shape((Box(0, _Y - _X, CELL_WIDTH, _Y + _X),)),
    "◆": Shape(outlines=(Outline(0, _Y, "l4.5-5 4.5 5-4.5 5z"),)),
    "▶": Shape(outlines=(Outline(0, _Y - 5.5, "l9 5.5-9 5.5z"),)),
}


@cache
def shape_of(text: str) -> Shape | None:
    """The geometry of a character, or None if a font should draw it."""
    if len(text) != 1:
        return None
    if "─" <= text <= "╿":
        return _box_drawing(unicodedata.name(text).removeprefix("BOX DRAWINGS "))
    if "▀" <= text <= "▟":
        return _block(text)
    return _braille(text) if "\u2800" <= text <= "\u28ff" else _MARKERS.get(text)
