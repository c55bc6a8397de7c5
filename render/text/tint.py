"""Colours text by the chunk it came in, or by the wait before that chunk, so that bursts can be seen."""

from bisect import bisect_right

from rich.segment import Segment
from rich.style import Style

from ..lines import Line, Styles, blend
from ..view import Tint
from .wrap import WrappedText

_WAITS_S = (0.02, 0.05, 0.15, 0.5)
# Only this many characters of a chunk are tinted, or a lane that always bursts would be one solid block.
_TINTED_CHARACTERS = 10
_STRENGTHS = (0, 0.13, 0.26, 0.42, 0.6)


def _wait_style(styles: Styles, level: int) -> Style:
    background = blend(styles.palette.warning, styles.palette.background, _STRENGTHS[level])
    return styles(styles.palette.text, on=background, underline=level >= 3, bold=level == 4)


def tint_legend(styles: Styles, tint: Tint) -> Line:
    if tint == "chunk":
        return [Segment("tinted by chunk: each stripe arrived at once", styles.muted)]
    if tint == "off":
        return []
    labels = ["less", *(f"{wait * 1000:.0f} ms" for wait in _WAITS_S)]
    swatches = [Segment(f" {label} ", _wait_style(styles, level)) for level, label in enumerate(labels)]
    return [Segment("wait before chunk: ", styles.muted), *swatches]


def tinted_row(styles: Styles, wrapped: WrappedText, row: int, tint: Tint, colour: str) -> Line:
    start, text = wrapped.row(row)
    stripe = styles(styles.palette.text, on=blend(colour, styles.palette.background, 0.3), underline=True)
    offsets, line = wrapped.piece_offsets, []
    piece = bisect_right(offsets, start) - 1
    while piece < len(offsets) and offsets[piece] < start + len(text):
        end = offsets[piece + 1] if piece + 1 < len(offsets) else wrapped.length
        if tint == "chunk":
            style, tinted_to = stripe if piece % 2 else styles.text, end
        else:
            style = _wait_style(styles, bisect_right(_WAITS_S, wrapped.piece_waits[piece]))
            tinted_to = min(end, offsets[piece] + _TINTED_CHARACTERS)
        first, middle = max(offsets[piece] - start, 0), max(tinted_to - start, 0)
        line += [Segment(text[first:middle], style), Segment(text[middle : end - start], styles.text)]
        piece += 1
    return line
