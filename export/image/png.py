"""A frame or the card as a PNG picture, drawn from its SVG."""

import io
import math
import unicodedata
from collections.abc import Iterable
from itertools import chain

import resvg_py
from PIL import Image

from ...common.text import listed
from ...race.results.summary import Summary
from ...race.runs.playback import Playback
from ..options import ExportOptions
from .box_glyphs import shape_of
from .card import card_svg
from .cells import Cell, Row, still_frame
from .markup import tag
from .svg import MARGIN, rows_to_svg, size_of
from .typefaces import FACES, REGULAR, SANS, SANS_BOLD, SYMBOLS, Face, covers, face_for

_MIN_WIDTH = 1600
_IN_NO_FONT = "\u0378"
_MOST_CHECKED = 500
_SQUARE = 36


def _drawn(svg: str, zoom: int, faces: tuple[Face, ...], covered: bool) -> bytes:
    return resvg_py.svg_to_bytes(
        svg,
        zoom=zoom,
        font_files=[str(face.file) for face in faces],
        monospace_family=REGULAR.family,
        sans_serif_family=SANS.family,
        # Reading the system's fonts can take seconds, so skip them if the bundled fonts suffice.
        skip_system_fonts=covered,
    )


def _beyond_bundled_fonts(cells: Iterable[Cell]) -> set[str]:
    return {text for text in {cell.text for cell in cells} if shape_of(text) is None and not face_for(text)}


def _warn_of(texts: set[str], options: ExportOptions) -> None:
    """Warns of the characters that the system's fonts lack too, and that are therefore drawn as boxes."""
    characters = sorted({each for text in texts for each in text if unicodedata.category(each)[0] in "LNPS"})
    # All are drawn at once, each in a square, since each drawing reads the system's fonts again.
    samples = [_IN_NO_FONT, *characters[:_MOST_CHECKED]]
    if len(samples) == 1:
        return
    glyphs = (tag("text", each, x=8, y=_SQUARE * row + 24) for row, each in enumerate(samples))
    frame = {"width": _SQUARE, "height": _SQUARE * len(samples), "font_family": "monospace", "font_size": 16}
    sheet = tag("svg", glyphs, xmlns="http://www.w3.org/2000/svg", **frame)
    pixels = Image.open(io.BytesIO(_drawn(str(sheet), 1, FACES, covered=False))).tobytes()
    size = len(pixels) // len(samples)
    box, *squares = (pixels[start : start + size] for start in range(0, len(pixels), size))
    if missing := [each for each, square in zip(characters, squares, strict=False) if square == box]:
        options.on_warning(
            f"No font on this machine has {listed(missing, 6)}, so the picture shows boxes there. "
            "Install a font that does, such as Noto, or export .html."
        )


def warn_of_missing_glyphs(cells: Iterable[Cell], options: ExportOptions) -> None:
    _warn_of(_beyond_bundled_fonts(cells), options)


def rows_to_png(rows: list[Row], background: str, margin: int = MARGIN, zoom: int = 1) -> bytes:
    svg = rows_to_svg(rows, background, margin, embed_fonts=False)
    return _drawn(svg, zoom, FACES, covered=not _beyond_bundled_fonts(chain(*rows)))


def enlarged_png(rows: list[Row], background: str) -> bytes:
    # An integer zoom keeps every line aligned to pixels.
    return rows_to_png(rows, background, zoom=math.ceil(_MIN_WIDTH / size_of(rows)[0]))


def export_summary(summary: Summary, options: ExportOptions) -> bytes:
    svg = card_svg(summary, options.palette, embed_fonts=False)
    beyond = {each for each in set(svg) - {"\n"} if not (covers(SANS, each) or covers(SYMBOLS, each))}
    _warn_of(beyond, options)
    return _drawn(svg, 2, (SANS, SANS_BOLD, SYMBOLS), covered=not beyond)


def export(playback: Playback, options: ExportOptions) -> bytes:
    rows = still_frame(playback, options)
    warn_of_missing_glyphs(chain(*rows), options)
    return enlarged_png(rows, options.palette.background)
