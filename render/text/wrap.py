"""Word wrapping, of plain and of styled text."""

import re
from collections.abc import Iterator

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from ...common.text import printable
from ..lines import Line, shorten

# Latin letters and common punctuation each take one cell, and join with nothing.
_NOT_ONE_CELL = re.compile("[^\n -\u00ac\u00ae-\u02ff\u2010-\u2027]")


def _row_limit(text: str, start: int, width: int) -> int:
    """The end of the last whole grapheme that fits in a row beginning at `start`. At least one is taken."""
    if not _NOT_ONE_CELL.search(text, start, start + width + 1):
        return min(start + width, len(text))
    import regex  # Slow to import, and plain English never needs it.

    cells = 0
    for grapheme in regex.compile(r"\X").finditer(text, start):
        cells += cell_len(grapheme[0])
        if grapheme[0] == "\n" or (cells > width and grapheme.start() > start):
            return grapheme.start()
    return len(text)


def row_spans(text: str, width: int, later_width: int | None = None) -> Iterator[tuple[int, int]]:
    """The start and end of each row. Rows after the first may have a width of their own."""
    start = 0
    while start < len(text):
        limit = _row_limit(text, start, max(later_width if start and later_width else width, 2))
        end = text.find("\n", start, limit + 1)
        # Scripts with wide characters break anywhere; the rest break at a space.
        if end < 0 and limit < len(text) and (text[limit] <= "~" or cell_len(text[limit]) < 2):
            end = text.rfind(" ", start + 1, limit + 1)
            if end < 0:  # A call or a path that is longer than a row breaks between its parts.
                limit = max(text.rfind(joint, start + 1, limit) for joint in "(_/") + 1 or limit
        yield start, end if end >= 0 else limit
        start = end + 1 if end >= 0 else limit


def wrap(text: str, width: int) -> list[str]:
    text = printable(text.lstrip())
    return [text[start:end] for start, end in row_spans(text, width)]


def wrap_styled(line: Line, width: int, later_width: int | None = None) -> list[tuple[Line, str]]:
    """Each row, with what stood between it and the row before: a space, or nothing."""
    text = "".join([segment.text for segment in line])
    rows: list[tuple[Line, str]] = []
    index = offset = previous_end = 0
    for start, end in row_spans(text, width, later_width):
        row: Line = []
        while offset < end:
            piece, style, _ = line[index]
            if part := piece[max(start - offset, 0) : end - offset]:
                row.append(Segment(part, style))
            if offset + len(piece) > end:
                break
            index, offset = index + 1, offset + len(piece)
        rows.append((row, text[previous_end:start]))
        previous_end = end
    return rows or [([], "")]


def paragraph(text: str, style: Style, width: int, max_rows: int | None = None) -> list[Line]:
    """Wrapped text. If it needs more than `max_rows`, the last row ends in an ellipsis."""
    rows = wrap(text, width)
    if max_rows and len(rows) > max_rows:
        rows[max_rows - 1 :] = [shorten(f"{rows[max_rows - 1]} {rows[max_rows]}".ljust(width + 1), width)]
    return [[Segment(row, style)] for row in rows]
