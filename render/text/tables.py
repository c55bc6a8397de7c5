"""Markdown tables. Cells wrap, and where even their words would not fit, each row becomes a list."""

import re
from itertools import zip_longest

from rich.cells import cell_len
from rich.segment import Segment

from ..lines import Line, width_of
from .blocks import Block, Look, Row, hanging_rows
from .inline import inline, unmarked
from .wrap import wrap_styled

_BETWEEN_CELLS = re.compile(r"(?<!\\)\|")
_GAP = 2
# A longer word, such as an address, is broken so that it does not cost the table its columns.
_LONGEST_WHOLE_WORD = 18


def cells_of(line: str) -> list[str]:
    return [cell.strip() for cell in _BETWEEN_CELLS.split(line.strip().removeprefix("|").removesuffix("|"))]


class Table:
    """What the rows of one table share."""

    def __init__(self) -> None:
        self.headings: list[str] = []
        self.right_aligned: list[bool] = []
        self.has_body = False
        self._widest: list[int] = []
        self._longest_word: list[int] = []

    def measure(self, cells: list[str], whole: bool) -> None:
        for column, cell in enumerate(cells):
            if column == len(self._widest):
                self._widest.append(1)
                self._longest_word.append(1)
            if len(cell) > self._longest_word[column] or not cell.isascii():
                text = unmarked(cell, whole)
                word = min(max(map(cell_len, text.split()), default=0), _LONGEST_WHOLE_WORD)
                self._widest[column] = max(self._widest[column], cell_len(text))
                self._longest_word[column] = max(self._longest_word[column], word)

    def widths(self, width: int) -> list[int]:
        """Each column's width, or nothing if the columns do not fit."""
        spare = width - _GAP * (len(self._widest) - 1) - sum(self._longest_word)
        if spare < 0:
            return []
        widths = list(self._longest_word)
        wanted = [widest - least for widest, least in zip(self._widest, widths, strict=True)]
        # Columns that need little get all of it, and the rest share what is left.
        for done, column in enumerate(sorted(range(len(widths)), key=wanted.__getitem__)):
            extra = min(wanted[column], spare // (len(widths) - done))
            widths[column] += extra
            spare -= extra
        return widths


class TableRow(Block):
    def __init__(self, table: Table, line: str, whole: bool, heading: bool) -> None:
        self._table, self._cells, self._whole, self._heading = table, cells_of(line), whole, heading
        self._shape: object = None
        self.size = len(line)
        table.measure(self._cells, whole)
        if heading:
            table.headings = self._cells
        else:
            table.has_body = True

    def rows(self, look: Look) -> list[Row]:
        table = self._table
        if (shape := (table.widths(look.width), table.right_aligned, table.has_body)) != self._shape:
            self._shape, self._look = shape, None
        return super().rows(look)

    def lay_out(self, look: Look) -> list[Row]:
        styles, widths = look.styles, self._table.widths(look.width)
        style = styles.strong if self._heading else styles.text
        cells = [inline(cell, style, styles, self._whole) for cell in self._cells]
        if not widths:
            return self._stacked(cells, look)
        columns = [[row for row, _ in wrap_styled(cell, w)] for cell, w in zip(cells, widths, strict=False)]
        rows = [Row(self._across(parts, widths, look)) for parts in zip_longest(*columns, fillvalue=[])]
        rule = (" " * _GAP).join(("─" if self._heading else "┈") * width for width in widths)
        # Rows that wrap would run together without a line between them.
        return [*rows, Row([Segment(rule, styles.line)])] if self._heading or len(rows) > 1 else rows

    def _across(self, parts: tuple[Line, ...], widths: list[int], look: Look) -> Line:
        line: Line = []
        for column, (part, width) in enumerate(zip(parts, widths, strict=False)):
            padding = look.styles.space(width - width_of(part))
            right = self._table.right_aligned[column : column + 1] == [True]
            line += [padding, *part] if right else [*part, padding]
            line.append(look.styles.space(_GAP))
        return line[:-1]

    def _stacked(self, cells: list[Line], look: Look) -> list[Row]:
        styles = look.styles
        rule = Row([Segment("─" * look.width, styles.line)])
        if self._heading and self._table.has_body:
            return [rule]
        rows: list[Row] = []
        headings = [] if self._heading else self._table.headings
        for heading, cell in zip_longest(headings, cells, fillvalue=None):
            label = [Segment(f"{unmarked(heading)}: ", styles.muted)] if heading else []
            rows += hanging_rows([*label, *(cell or [])], [], styles.blank(2), look.width)
        return [*rows, rule]
