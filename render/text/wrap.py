"""Incremental word wrapping, so that drawing the end of a text costs the same however long it is."""

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from ...common.text import printable
from ..lines import Line


def _row_limit(text: str, start: int, width: int) -> int:
    """The end of the last whole grapheme that fits in a row beginning at `start`. At least one is taken."""
    if text[start : start + width + 1].isascii():
        return min(start + width, len(text))
    import regex  # Slow to import, and plain English never needs it.

    cells = 0
    for grapheme in regex.compile(r"\X").finditer(text, start):
        cells += cell_len(grapheme[0])
        if grapheme[0] == "\n" or (cells > width and grapheme.start() > start):
            return grapheme.start()
    return len(text)


class WrappedText:
    def __init__(self, width: int) -> None:
        self._width = max(width, 2)
        self._rows: list[tuple[int, str]] = []
        self._tail = ""
        self._tail_offset = 0
        self._unwrapped: list[str] = []
        self.length = 0
        self.piece_offsets: list[int] = []
        self.piece_waits: list[float] = []
        """The wait before each piece arrived, in seconds."""

    def add(self, text: str, wait: float = 0) -> None:
        text = printable(text if self.length else text.lstrip())
        if text:
            self._unwrapped.append(text)
            self.piece_offsets.append(self.length)
            self.piece_waits.append(wait)
            self.length += len(text)

    def __len__(self) -> int:
        self._wrap()
        return len(self._rows) + (1 if self._tail else 0)

    def row(self, index: int) -> tuple[int, str]:
        """The row's offset in the whole text, and the row's text."""
        self._wrap()
        return self._rows[index] if index < len(self._rows) else (self._tail_offset, self._tail)

    def _wrap(self) -> None:
        if not self._unwrapped:
            return
        text, start, width = self._tail + "".join(self._unwrapped), 0, self._width
        self._unwrapped.clear()
        while start < len(text):
            limit = _row_limit(text, start, width)
            end = text.find("\n", start, limit + 1)
            if end < 0 and limit == len(text):
                break
            # Scripts with wide characters break anywhere; the rest break at a space.
            if end < 0 and cell_len(text[limit]) < 2:
                end = text.rfind(" ", start + 1, limit + 1)
            self._rows.append((self._tail_offset + start, text[start : end if end >= 0 else limit]))
            start = end + 1 if end >= 0 else limit
        self._tail, self._tail_offset = text[start:], self._tail_offset + start


def wrap(text: str, width: int) -> list[str]:
    wrapped = WrappedText(width)
    wrapped.add(text)
    return [wrapped.row(index)[1] for index in range(len(wrapped))]


def paragraph(text: str, style: Style, width: int) -> list[Line]:
    return [[Segment(row, style)] for row in wrap(text, width)]
