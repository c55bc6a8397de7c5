"""`Block`: one line of an answer, which is laid out only when it comes into view."""

from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from ...common.text import printable
from ..lines import Line, Styles, width_of
from .wrap import wrap_styled

# A longer line is split into several blocks, so that no block is slow to lay out.
LONGEST_LINE = 4000
Chunk = tuple[str, float]
"""Text that arrived at once, and the seconds of waiting before it."""


class Look(NamedTuple):
    """All that a block's rows depend on, apart from its text."""

    width: int
    styles: Styles
    colour: str


class Row(NamedTuple):
    line: Line
    joint: str = "\n"
    """What joins it to the row before when both are copied."""
    margin: int = 0
    """The cells at its start that are not part of the text."""
    fill: Style | None = None
    """The style of the rest of the row."""


def hanging_rows(line: Line, first: Line, later: Line, width: int) -> list[Row]:
    """Wraps `line` behind a prefix: `first` on the first row, and `later` on the others."""
    margin = width_of(later)
    (start, _), *rest = wrap_styled(line, width - width_of(first), width - margin)
    return [Row(first + start), *(Row(later + row, joint, margin) for row, joint in rest)]


class Block:
    size = 0
    """Its length in characters, from which its height is estimated without laying it out."""
    joint = "\n"
    """Empty if it carries on a line that was too long for one block."""
    _look: Look | None = None
    _rows: list[Row]

    def rows(self, look: Look) -> list[Row]:
        """At least one row."""
        if look != self._look:
            self._look, self._rows = look, self.lay_out(look)
        return self._rows

    def lay_out(self, look: Look) -> list[Row]:
        return [Row([])]


GAP = Block()


class Note(Block):
    """A line in one colour, named by its role in the palette or as "lane"."""

    def __init__(self, text: str, role: str, bold: bool = False, mark: str = "") -> None:
        self._text, self._role, self._bold, self._mark = printable(text), role, bold, mark
        self.size = len(text)

    def lay_out(self, look: Look) -> list[Row]:
        colour = look.colour if self._role == "lane" else getattr(look.styles.palette, self._role)
        style = look.styles(colour, bold=self._bold)
        mark = [Segment(f"{self._mark} ", style)] if self._mark else []
        indent = look.styles.blank(width_of(mark)) if mark else []
        return hanging_rows([Segment(self._text, style)], mark, indent, look.width)


class LineReader:
    """Turns streamed text into blocks, a line at a time. Only the unfinished line is ever read again."""

    def __init__(self) -> None:
        self._closed: list[Block] = []
        self._open: list[Block] = []
        self._line = ""
        self._offset = 0
        self._continued = False

    @property
    def blocks(self) -> list[Block]:
        return self._closed + self._open

    def read(self, line: str, offset: int, whole: bool) -> list[Block]:
        """The blocks of a line that starts at `offset`. One that is not `whole` will be read again."""
        raise NotImplementedError

    def take(self, chunks: list[Chunk]) -> None:
        """Reads more of a reply, without the white space that it may begin with."""
        text = "".join([text for text, _ in chunks])
        self.add(printable(text if self._offset or self._line else text.lstrip()))

    def add(self, text: str) -> None:
        """`text` must be printable."""
        text, start = self._line + text, 0
        while (end := text.find("\n", start, start + LONGEST_LINE)) >= 0 or len(text) - start > LONGEST_LINE:
            if split := end < 0:
                end = text.rfind(" ", start + LONGEST_LINE // 2, start + LONGEST_LINE) + 1
                end = end or start + LONGEST_LINE
            self._closed += self._read(text[start:end], self._offset + start, whole=True)
            start, self._continued = end + (not split), split
        self._line, self._offset = text[start:], self._offset + start
        self._open = self._read(self._line, self._offset, whole=False) if self._line else []

    def finish(self) -> None:
        if self._line:
            self.add("\n")

    def of_whole(self, text: str) -> list[Block]:
        """The blocks of a text that is already whole, and need not be printable."""
        self.add(printable(text))
        self.finish()
        return self.blocks

    def _read(self, line: str, offset: int, whole: bool) -> list[Block]:
        blocks = self.read(line, offset, whole)
        if self._continued and blocks and blocks[0] is not GAP:
            blocks[0].joint = ""
        return blocks
