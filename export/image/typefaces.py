"""The bundled fonts, and their embedding in exports."""

import base64
import io
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fontTools import subset
from fontTools.ttLib import TTFont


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


@cache
def _characters(face: Face) -> frozenset[str]:
    with TTFont(face.file) as font:
        return frozenset(map(chr, font.getBestCmap() or ()))


@cache
def face_for(text: str, bold: bool = False, italic: bool = False) -> Face | None:
    """The bundled font that covers `text`, or None if it needs a system font (Chinese, emoji)."""
    preferred = BOLD if bold else ITALIC if italic else REGULAR
    return next((face for face in (preferred, SYMBOLS) if _characters(face).issuperset(text)), None)


def embedded(face: Face, text: str) -> str:
    """An @font-face rule that embeds the subset of the font needed for `text`."""
    # No ligatures, so that "->" stays two cells. The names that are kept include the font's licence.
    options = subset.Options(layout_features=[], hinting=False, name_IDs=[0, 1, 2, 13, 14])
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
