"""The race as an animated GIF.

Each distinct cell is drawn once as a tile. A frame is the changed cells' tiles on a transparent canvas.
"""

import io
import math
from collections.abc import Callable
from itertools import pairwise, zip_longest

from PIL import GifImagePlugin, Image

from ...race.runs.playback import Playback
from ..options import ExportOptions
from .box_glyphs import CELL_HEIGHT, CELL_WIDTH
from .cells import HOLD_S, Cell, CellStyle, Row, frame_times, frames, with_columns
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


def _tiles(cells: list[Cell], background: str) -> _Tiles:
    """An image of each cell. All are drawn in one picture to share a palette, spaced so none overlap."""
    gap = Cell(" ", 1, CellStyle(background, background))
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


def _paste_changes(canvas: Image.Image, old: list[Row], new: list[Row], tiles: _Tiles) -> None:
    for number, (before, row) in enumerate(zip_longest(old, new, fillvalue=())):
        if before is not row:
            for column, cell in set(with_columns(row)).difference(with_columns(before)):
                canvas.paste(tiles[cell], (MARGIN + column * CELL_WIDTH, MARGIN + number * CELL_HEIGHT))


def _encode(
    animation: list[tuple[float, list[Row]]], tiles: _Tiles, blank: Cell, on_frame: Callable[[], None]
) -> bytes:
    size = size_of(animation[0][1])
    starts = [round(time * 100) * 10 for time, _ in animation]
    # Browsers take a delay under 20 ms to mean 100.
    delays = [min(max(b - a, 20), _MAX_DELAY_MS) for a, b in pairwise(starts)]
    # The first frame is the thumbnail, so it is the finish, and takes a part of the time that is held for.
    animation, delays = [animation[-1], *animation], [_POSTER_MS, *delays, HOLD_S * 1000 - _POSTER_MS]
    canvas = tiles[blank].resize(size)
    parts = GifImagePlugin.getheader(canvas, info={"loop": 0})[0]
    shown: list[Row] = []
    for (_, rows), ms in zip(animation, delays, strict=True):
        _paste_changes(canvas, shown, rows, tiles)
        parts += GifImagePlugin.getdata(canvas, duration=ms, transparency=_TRANSPARENT, disposal=_KEEP_FRAME)
        canvas.paste(_TRANSPARENT, (0, 0, *size))
        shown = rows
        on_frame()
    return b"".join([*parts, b";"])


def export(playback: Playback, options: ExportOptions) -> bytes:
    palette = options.palette
    times = frame_times(playback, options, _STEP_S, _MAX_FRAMES)
    done, total = 0, 2 * len(times) + 1

    def on_frame() -> None:
        nonlocal done
        done += 1
        options.on_progress(done, total)

    animation: list[tuple[float, list[Row]]] = []
    for time, rows in zip(times, frames(playback, options, times), strict=True):
        animation.append((time, rows))
        on_frame()
    blank = Cell(" ", 1, CellStyle(palette.background, palette.background))
    distinct_rows = {id(row): row for _, rows in animation for row in rows}.values()
    warn_of_missing_glyphs(distinct_rows, options)
    tiles = _tiles(sorted({blank}.union(*distinct_rows)), palette.background)
    gif = _encode(animation, tiles, blank, on_frame)
    # Many panes scrolling at once compress badly, and then frames are dropped to keep the file small.
    budget, stride = _BYTES_PER_TEN_S * max(times[-1] / 10, 1), 1
    while len(gif) > budget and len(animation) / stride > times[-1] * _MIN_FPS + 2:
        stride = math.ceil(stride * len(gif) / budget)
        kept = [*animation[:-1:stride], animation[-1]]
        total += len(kept) + 1
        gif = _encode(kept, tiles, blank, on_frame)
    return gif
