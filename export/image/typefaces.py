"""The bundled fonts, and their embedding in exports."""

import base64
import io
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from fontTools import subset
from fontTools.ttLib import TTFont
from rich.cells import cell_len


class Face(NamedTuple):
    name: str
    family: str
    file: Path
    css: str = ""


_FOLDER = Path(__file__).with_name("fonts")
REGULAR = Face("regular", "JetBrains Mono", _FOLDER / "JetBrainsMono-Regular.ttf")
BOLD = Face("bold", "JetBrains Mono", _FOLDER / "JetBrainsMono-Bold.ttf", "font-weight:700")
ITALIC = Face("italic", "JetBrains Mono", _FOLDER / "JetBrainsMono-Italic.ttf", "font-style:italic")
SYMBOLS = Face("symbols", "DejaVu Sans Mono", _FOLDER / "DejaVuSansMono.ttf")
FACES = (REGULAR, BOLD, ITALIC, SYMBOLS)
"""Those of the dashboard. The page and the card are set in the next two."""
SANS = Face("sans", "Inter", _FOLDER / "Inter-Regular.otf")
SANS_BOLD = Face("sans-bold", "Inter", _FOLDER / "Inter-Bold.otf", "font-weight:700")
_UNKNOWN_WIDTH_EM = 0.62


@cache
def _widths(face: Face) -> dict[str, float]:
    """Each character that the font covers, with its width in ems."""
    with TTFont(face.file) as font:
        advances, em = font["hmtx"].metrics, font["head"].unitsPerEm  # pyright: ignore[reportAttributeAccessIssue]
        return {chr(code): advances[glyph][0] / em for code, glyph in (font.getBestCmap() or {}).items()}


def covers(face: Face, text: str) -> bool:
    return _widths(face).keys() >= set(text)


def width_of(text: str, size: float, bold: bool = False) -> float:
    """The width of a line of Inter. Kerning only ever makes it a little narrower."""
    known = _widths(SANS_BOLD if bold else SANS)
    return size * sum(known.get(each) or cell_len(each) * _UNKNOWN_WIDTH_EM for each in text)


@cache
def face_for(text: str, bold: bool = False, italic: bool = False) -> Face | None:
    """The bundled font that covers `text`, or None if it needs a system font (Chinese, emoji)."""
    preferred = BOLD if bold else ITALIC if italic else REGULAR
    return next((face for face in (preferred, SYMBOLS) if covers(face, text)), None)


@lru_cache(maxsize=16)
def embedded(face: Face, text: str) -> str:
    """An @font-face rule that embeds the subset of the font needed for `text`."""
    # No ligatures, so that "->" stays two cells. The names that are kept include the font's licence.
    features = ["kern", "tnum"] if face.family == SANS.family else []
    options = subset.Options(layout_features=features, hinting=False, name_IDs=[0, 1, 2, 13, 14])
    options.drop_tables += ["FFTM"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=text)
    packed = io.BytesIO()
    with TTFont(face.file, recalcTimestamp=False) as font:
        subsetter.subset(font)
        font.flavor = "woff"
        font.save(packed)
    source = f"url(data:font/woff;base64,{base64.b64encode(packed.getvalue()).decode()})"
    return f"@font-face{{font-family:'{face.family}';src:{source};{face.css}}}"
