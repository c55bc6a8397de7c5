"""The race as an animated GIF.

Each distinct cell is drawn once as a tile. A frame is the changed cells' tiles on a transparent canvas.
"""

import io
import math
from itertools import pairwise

from PIL import GifImagePlugin, Image

from ...race.runs.playback import Playback
from ..options import ExportOptions
from .box_glyphs import CELL_HEIGHT, CELL_WIDTH
from .cells import HOLD_S, Cell, CellStyle, Row, frame_times, frames, placed
from .png import rows_to_png, warn_of_missing_glyphs
from .svg import MARGIN, size_of

# A GIF counts time in hundredths of a second.
_STEP_S = 0.06
_MAX_DELAY_MS = 655_350
_MAX_FRAMES = 1000
_BYTES_PER_TEN_S = 2_900_000
_MIN_FPS = 1
_POSTER_MS = 1000
_TRANSPARENT = 255
_KEEP_FRAME = 1
_SLOTS_PER_ROW, _SLOT_COLUMNS = 64, 4
_Tiles = dict[Cell, Image.Image]


def _blank(background: str) -> Cell:
    return Cell(" ", 1, CellStyle(background, background))


def _tiles(cells: list[Cell], background: str) -> _Tiles:
    """An image of each cell. All are drawn in one picture to share a palette, spaced so none overlap."""
    gap = _blank(background)
    slots = [(gap, cell, *[gap] * (_SLOT_COLUMNS - 1 - cell.width)) for cell in cells]
    rows: list[Row] = []
    for start in range(0, len(slots), _SLOTS_PER_ROW):
        rows += [sum(slots[start : start + _SLOTS_PER_ROW], ()), ()]
    drawn = Image.open(io.BytesIO(rows_to_png(rows, background, margin=0))).convert("RGB")
    canvas = drawn.quantize(_TRANSPARENT, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    colours = canvas.getpalette() or []
    canvas.putpalette(colours + [0] * (3 * 256 - len(colours)))
    tiles: _Tiles = {}
    for index, cell in enumerate(cells):
        row, slot = divmod(index, _SLOTS_PER_ROW)
        x, y = (slot * _SLOT_COLUMNS + 1) * CELL_WIDTH, 2 * row * CELL_HEIGHT
        tiles[cell] = canvas.crop((x, y, x + cell.width * CELL_WIDTH, y + CELL_HEIGHT))
    return tiles


def _encode(times: list[float], animation: list[list[Row]], tiles: _Tiles, options: ExportOptions) -> bytes:
    size = size_of(animation[0])
    starts = [round(time * 100) * 10 for time in times]
    # Browsers take a delay under 20 ms to mean 100.
    delays = [min(max(b - a, 20), _MAX_DELAY_MS) for a, b in pairwise(starts)]
    # The first frame is the thumbnail, so it is the finish, and takes a part of the time that is held for.
    animation, delays = [animation[-1], *animation], [_POSTER_MS, *delays, HOLD_S * 1000 - _POSTER_MS]
    canvas = tiles[_blank(options.palette.background)].resize(size)
    parts = GifImagePlugin.getheader(canvas, info={"loop": 0})[0]
    for (shown, rows), ms in zip(pairwise([[], *animation]), options.tracked(delays, 1, 2), strict=True):
        for row, column, cell in placed(rows, shown):
            canvas.paste(tiles[cell], (MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT))
        parts += GifImagePlugin.getdata(canvas, duration=ms, transparency=_TRANSPARENT, disposal=_KEEP_FRAME)
        canvas.paste(_TRANSPARENT, (0, 0, *size))
    return b"".join([*parts, b";"])


def export(playback: Playback, options: ExportOptions) -> bytes:
    times, background = frame_times(playback, options, _STEP_S, _MAX_FRAMES), options.palette.background
    animation = list(frames(playback, options, options.tracked(times, 0, 2)))
    cells = {_blank(background)}.union(*{id(row): row for rows in animation for row in rows}.values())
    warn_of_missing_glyphs(cells, options)
    tiles = _tiles(sorted(cells), background)
    gif = _encode(times, animation, tiles, options)
    # Many panes scrolling at once compress badly, and then frames are dropped to keep the file small.
    budget, stride = _BYTES_PER_TEN_S * max(times[-1] / 10, 1), 1
    while len(gif) > budget and len(animation) / stride > times[-1] * _MIN_FPS + 2:
        stride = math.ceil(stride * len(gif) / budget)
        gif = _encode(
            [*times[:-1:stride], times[-1]], [*animation[:-1:stride], animation[-1]], tiles, options
        )
    return gif
