"""A frame as a PNG picture, drawn from its SVG."""

import math

import resvg_py

from ...race.runs.playback import Playback
from ..options import ExportOptions
from .box_glyphs import shape_of
from .cells import Row, still_frame
from .svg import MARGIN, rows_to_svg, size_of
from .typefaces import FACES, REGULAR, face_for

_MIN_WIDTH = 1600


def rows_to_png(rows: list[Row], background: str, margin: int = MARGIN, zoom: int = 1) -> bytes:
    texts = {cell.text for row in rows for cell in row}
    return resvg_py.svg_to_bytes(
        rows_to_svg(rows, background, margin, embed_fonts=False),
        zoom=zoom,
        font_files=[str(face.file) for face in FACES],
        monospace_family=REGULAR.family,
        # Reading the system's fonts can take seconds, so skip them if the bundled fonts suffice.
        skip_system_fonts=all(shape_of(text) or face_for(text) for text in texts),
    )


def enlarged_png(rows: list[Row], background: str) -> bytes:
    # An integer zoom keeps every line aligned to pixels.
    return rows_to_png(rows, background, zoom=math.ceil(_MIN_WIDTH / size_of(rows)[0]))


def export(playback: Playback, options: ExportOptions) -> bytes:
    return enlarged_png(still_frame(playback, options), options.palette.background)
