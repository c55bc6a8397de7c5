"""Digits made of blocks, to be read from the back of a room."""

from functools import lru_cache

# Five rows of pixels each, top first.
_GLYPHS = {
    "0": "### #.# #.# #.# ###",
    "1": ".#. ##. .#. .#. ###",
    "2": "### ..# ### #.. ###",
    "3": "### ..# ### ..# ###",
    "4": "#.# #.# ### ..# ..#",
    "5": "### #.. ### ..# ###",
    "6": "### #.. ### #.# ###",
    "7": "### ..# ..# ..# ..#",
    "8": "### #.# ### #.# ###",
    "9": "### #.# ### ..# ###",
    ".": ". . . . #",
    "–": "... ... ### ... ...",
}
_HALVES = {(False, False): " ", (True, False): "▀", (False, True): "▄", (True, True): "█"}


def big_height(scale: int) -> int:
    return (5 * scale + 1) // 2


@lru_cache(maxsize=256)
def big(text: str, scale: int) -> tuple[str, ...]:
    """A cell is two pixels high, which makes the pixels square."""
    glyphs = [_GLYPHS[character].split() for character in text]
    rows = [".".join(glyph[row] for glyph in glyphs) for row in range(5)]
    pixels = [[pixel == "#" for pixel in row for _ in range(scale)] for row in rows for _ in range(scale)]
    if len(pixels) % 2:
        pixels.insert(0, [False] * len(pixels[0]))
    return tuple(
        "".join(_HALVES[pair] for pair in zip(pixels[row], pixels[row + 1], strict=True))
        for row in range(0, len(pixels), 2)
    )
