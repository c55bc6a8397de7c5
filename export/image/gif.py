"""The race as an animated GIF.

Each distinct cell is drawn once, and a frame is the cells that changed, pasted on a clear sheet.
"""

import io
import math
from collections.abc import Callable
from itertools import pairwise, zip_longest

from PIL import GifImagePlugin, Image

from ...race.runs.playback import Playback
from ..options import ExportOptions
from .box_glyphs import CELL_HEIGHT, CELL_WIDTH
from .cells import HOLD_S, Cell, Look, Row, frames, moments, placed
from .png import rows_to_png
from .svg import MARGIN, size_of

# A GIF counts time in hundredths of a second.
_STEP_S = 0.06
_LONGEST_DELAY_MS = 655_350
_MOST_FRAMES = 1000
_BYTES_FOR_TEN_S = 2_900_000
_FEWEST_FRAMES_A_SECOND = 1
_CLEAR = 255
_KEEP_FRAME = 1
_SLOTS_A_ROW, _SLOT_COLUMNS = 64, 4


def _tiles(cells: list[Cell], ground: str) -> dict[Cell, Image.Image]:
    """All are drawn on one sheet, so that they share a palette. Gaps keep a glyph out of its neighbour."""
    gap = Cell(" ", 1, Look(ground, ground))
    slots = [(gap, cell, *[gap] * (_SLOT_COLUMNS - 1 - cell.width)) for cell in cells]
    rows: list[Row] = []
    for start in range(0, len(slots), _SLOTS_A_ROW):
        rows += [sum(slots[start : start + _SLOTS_A_ROW], ()), ()]
    drawn = Image.open(io.BytesIO(rows_to_png(rows, ground, margin=0))).convert("RGB")
    sheet = drawn.quantize(_CLEAR, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    colours = sheet.getpalette() or []
    sheet.putpalette(colours + [0] * (3 * 256 - len(colours)))
    tiles: dict[Cell, Image.Image] = {}
    for index, cell in enumerate(cells):
        row, slot = divmod(index, _SLOTS_A_ROW)
        x, y = (slot * _SLOT_COLUMNS + 1) * CELL_WIDTH, 2 * row * CELL_HEIGHT
        tiles[cell] = sheet.crop((x, y, x + cell.width * CELL_WIDTH, y + CELL_HEIGHT))
    return tiles


def _paste_changes(
    sheet: Image.Image, old: list[Row], new: list[Row], tiles: dict[Cell, Image.Image]
) -> None:
    for number, (before, row) in enumerate(zip_longest(old, new, fillvalue=())):
        if before is not row:
            for column, cell in set(placed(row)).difference(placed(before)):
                sheet.paste(tiles[cell], (MARGIN + column * CELL_WIDTH, MARGIN + number * CELL_HEIGHT))


def _encode(
    film: list[tuple[float, list[Row]]], tiles: dict[Cell, Image.Image], blank: Cell, step: Callable[[], None]
) -> bytes:
    size = size_of(film[0][1])
    starts = [round(position * 100) * 10 for position, _ in film]
    # Browsers take a delay under 20 ms to mean 100.
    delays = [min(max(b - a, 20), _LONGEST_DELAY_MS) for a, b in pairwise(starts)] + [HOLD_S * 1000]
    sheet = tiles[blank].resize(size)
    parts = GifImagePlugin.getheader(sheet, info={"loop": 0})[0]
    shown: list[Row] = []
    for (_, rows), delay in zip(film, delays, strict=True):
        _paste_changes(sheet, shown, rows, tiles)
        parts += GifImagePlugin.getdata(sheet, duration=delay, transparency=_CLEAR, disposal=_KEEP_FRAME)
        sheet.paste(_CLEAR, (0, 0, *size))
        shown = rows
        step()
    return b"".join([*parts, b";"])


def export(playback: Playback, options: ExportOptions) -> bytes:
    palette = options.palette
    positions = moments(playback.duration, _STEP_S, _MOST_FRAMES)
    done, total = 0, 2 * len(positions)

    def step() -> None:
        nonlocal done
        done += 1
        options.on_progress(done, total)

    film: list[tuple[float, list[Row]]] = []
    for position, rows in zip(positions, frames(playback, options, positions), strict=True):
        film.append((position, rows))
        step()
    blank = Cell(" ", 1, Look(palette.ground, palette.ground))
    distinct_rows = {id(row): row for _, rows in film for row in rows}.values()
    tiles = _tiles(sorted({blank}.union(*distinct_rows)), palette.ground)
    gif = _encode(film, tiles, blank, step)
    # Many panes scrolling at once compress badly, and then frames are dropped to keep the file small.
    budget, stride = _BYTES_FOR_TEN_S * max(playback.duration / 10, 1), 1
    while len(gif) > budget and len(film) / stride > playback.duration * _FEWEST_FRAMES_A_SECOND + 2:
        stride = math.ceil(stride * len(gif) / budget)
        kept = [*film[:-1:stride], film[-1]]
        total += len(kept)
        gif = _encode(kept, tiles, blank, step)
    return gif
