"""Reads Markdown as it streams.

CommonMark lets a later line change the meaning of earlier ones, so its parsers need the whole text. Here a
line is settled when it ends, and what is not understood is shown as it was written.
"""

import re

from rich.segment import Segment

from ..lines import Line, width_of
from .blocks import GAP, Block, LineReader, Look, Row, hanging_rows
from .code import CodeLine, quote_after
from .inline import inline
from .tables import Table, TableRow, cells_of

_FENCE = re.compile(r"( *)(`{3,}|~{3,}) *([^`\s]*)[^`]*")
_RULE = re.compile(r" *([-*_])(?: *\1){2,} *")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:| ]+")
_START = re.compile(r"(?P<quotes>(?: {0,3}> ?)*)(?P<indent> *)(?:(?P<marker>#{1,6}|[-*+]|\d{1,9}[.)]) +)?")
# The start of a line that could still become a fence, a rule, a heading or a list item.
_ONLY_MARKERS = re.compile(r"[-*_#`~>|:+ ]{0,200}")
_BULLETS = "•◦"


class Prose(Block):
    """A paragraph, heading, list item or quotation."""

    def __init__(self, text: str, whole: bool, role: str) -> None:
        self.text, self._whole, self._role = text, whole, role
        self.size = len(text)

    def lay_out(self, look: Look) -> list[Row]:
        styles, start = look.styles, _START.match(self.text)
        assert start
        marker, quoted = start["marker"] or "", start["quotes"].count(">")
        thought = self._role == "reasoning"
        colour = styles.palette.faint if thought else look.colour
        role = "faint" if thought else "muted" if quoted else self._role
        style = styles(getattr(styles.palette, role), italic=thought)
        # Deep levels share one indent, so that their text always has room.
        indent = min(len(start["indent"]), look.width // 3)
        margin: Line = [Segment("▎ " * min(quoted, 3), styles.faint)] if quoted else []
        margin += styles.blank(indent) if indent else []
        first = later = margin
        if marker.startswith("#"):
            style = styles(colour, bold=True)
        elif marker:
            bullet = marker if marker[0].isdigit() else _BULLETS[bool(start["indent"])]
            first = [*margin, Segment(f"{bullet} ", styles(colour))]
            later = [*margin, styles.space(len(bullet) + 1)]
        text = inline(self.text[start.end() :], style, styles, self._whole)
        if width_of(first) > look.width - 4:
            text, first, later = [*first[len(margin) :], *text], [], []
        return hanging_rows(text, first, later, look.width)


class Rule(Block):
    def lay_out(self, look: Look) -> list[Row]:
        return [Row([Segment("─" * look.width, look.styles.line)])]


class Markdown(LineReader):
    def __init__(self, role: str = "text") -> None:
        """`role` is the palette's name for the text's colour, or "reasoning"."""
        super().__init__()
        self._role = role
        self._fence: re.Match[str] | None = None
        self._quote = ""
        self._table: Table | None = None
        self._gap_due = False

    def read(self, line: str, offset: int, whole: bool) -> list[Block]:
        if not self._fence and not line.strip():
            if whole:
                self._gap_due, self._table = bool(self._closed), None
            return []
        block = self._code(self._fence, line, whole) if self._fence else self._block(line, whole)
        if block is None:
            return []
        gap, self._gap_due = self._gap_due, self._gap_due and not whole
        return [GAP, block] if gap else [block]

    def _code(self, fence: re.Match[str], line: str, whole: bool) -> Block | None:
        indent, marks, language = fence.groups()
        only_marks = not line.strip().strip(marks[0])
        if only_marks and not whole:
            return None
        if only_marks and len(line.strip()) >= len(marks):
            self._fence, self._quote = None, ""
            return None
        block = CodeLine(line.removeprefix(indent), language.lower(), self._quote)
        if whole:
            self._quote = quote_after(line, self._quote)
        return block

    def _block(self, line: str, whole: bool) -> Block | None:
        fence = _FENCE.fullmatch(line)
        if not whole and (fence or _ONLY_MARKERS.fullmatch(line)):
            return None
        if fence:
            self._fence, self._table = fence, None
            return None
        if _TABLE_RULE.fullmatch(line) and self._start_table_body(line):
            return None
        if line.lstrip().startswith("|") or (self._table and "|" in line):
            table = self._table or Table()
            row = TableRow(table, line, whole, heading=self._table is None)
            self._table = table if whole else self._table
            return row
        if whole:
            self._table = None
        return Rule() if _RULE.fullmatch(line) else Prose(line, whole, self._role)

    def _start_table_body(self, rule: str) -> bool:
        """Takes the rule under a table's headings. Returns whether there were any."""
        above = self._closed[-1] if self._closed and not self._gap_due else None
        if isinstance(above, Prose) and "|" in above.text:
            self._table = Table()
            self._closed[-1] = TableRow(self._table, above.text, whole=True, heading=True)
        if not self._table or self._table.has_body:
            return False
        self._table.right_aligned = [cell[-1:] == ":" and cell[:1] != ":" for cell in cells_of(rule)]
        return True
