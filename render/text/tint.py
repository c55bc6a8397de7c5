"""Colours text by the chunk it came in, or by the wait before that chunk, so that bursts can be seen."""

from bisect import bisect_left, bisect_right

from rich.segment import Segment
from rich.style import Style

from ...common.text import printable
from ..lines import Line, Styles
from ..view import Tint
from .blocks import Block, Chunk, LineReader, Look, Row, hanging_rows

_WAITS_S = (0.02, 0.05, 0.15, 0.5)
# Only this many characters of a chunk are tinted, or a lane that always bursts would be one solid block.
_TINTED_CHARACTERS = 10
_STRENGTHS = (0, 0.13, 0.26, 0.42, 0.6)


def _wait_style(styles: Styles, level: int) -> Style:
    background = styles.tint(styles.palette.warning, _STRENGTHS[level])
    return styles(styles.palette.text, on=background, underline=level >= 3, bold=level == 4)


def tint_legend(styles: Styles, tint: Tint) -> Line:
    if tint == "chunk":
        return [Segment("tinted by chunk: each stripe arrived at once", styles.muted)]
    if tint == "off":
        return []
    labels = ["less", *(f"{wait * 1000:.0f} ms" for wait in _WAITS_S)]
    swatches = [Segment(f" {label} ", _wait_style(styles, level)) for level, label in enumerate(labels)]
    return [Segment("wait before chunk: ", styles.muted), *swatches]


class _TintedLine(Block):
    def __init__(self, text: str, start: int, whole: "TintedText") -> None:
        self._text, self._start, self._whole = text, start, whole
        self.size = len(text)

    def lay_out(self, look: Look) -> list[Row]:
        styles, text, start, edges = look.styles, self._text, self._start, self._whole.edges
        stripe = styles.tint(look.colour, 0.3)
        by_chunk = styles.text, styles(styles.palette.text, on=stripe, underline=True)
        by_wait = [_wait_style(styles, level) for level in range(len(_STRENGTHS))]
        line: Line = []
        for chunk in range(bisect_right(edges, start) - 1, bisect_left(edges, start + len(text))):
            begins = edges[chunk] - start
            part = text[max(begins, 0) : edges[chunk + 1] - start]
            if self._whole.tint == "chunk":
                line.append(Segment(part, by_chunk[chunk % 2]))
            else:
                tinted = max(_TINTED_CHARACTERS + min(begins, 0), 0)
                style = by_wait[bisect_right(_WAITS_S, self._whole.waits[chunk])]
                line += [Segment(part[:tinted], style), Segment(part[tinted:], styles.text)]
        return hanging_rows(list(Segment.simplify(line)), [], [], look.width)


class TintedText(LineReader):
    """The text as it was sent, with no Markdown, since chunks end anywhere in its markers."""

    def __init__(self, tint: Tint) -> None:
        super().__init__()
        self.tint, self.waits = tint, list[float]()
        self.edges = [0]
        """Where each chunk starts in the text, and where the last one ends."""

    def take(self, chunks: list[Chunk]) -> None:
        for text, wait in chunks:
            if length := len(printable(text if self.waits else text.lstrip())):
                self.edges.append(self.edges[-1] + length)
                self.waits.append(wait)
        super().take(chunks)

    def read(self, line: str, offset: int, whole: bool) -> list[Block]:
        return [_TintedLine(line, offset, self)]
