"""The part of a list of blocks that is in view. Its cost depends on its size, and not on the text's."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from rich.segment import Segment

from ..lines import Line, width_of
from .blocks import Block, Look, Row


class Place(NamedTuple):
    block: int
    row: int = 0
    cell: int = 0


Span = tuple[Place, Place]
END = Place(10**9)
"""Past any text, so that a pane which is scrolled there follows the end."""
_END_OF_ROW = 10**6


def _cut(line: Line, start: int, end: int) -> list[Line]:
    """The cells before `start`, those from there to `end`, and the rest."""
    width = width_of(line)
    parts = list(Segment.divide(line, [min(start, width), min(max(end, start), width), width]))
    return parts + [[]] * (3 - len(parts))


class Viewport:
    def __init__(self, blocks: list[Block], look: Look, height: int) -> None:
        self._blocks, self._look, self.height = blocks, look, height
        self.last_top = self.step(Place(len(blocks) - 1, _END_OF_ROW), 1 - height)
        """The top row when the end is in view."""

    def _rows(self, block: int) -> list[Row]:
        return self._blocks[block].rows(self._look)

    def step(self, place: Place, rows: int) -> Place:
        """The row that lies this many rows further on, within the text."""
        block = min(place.block, len(self._blocks) - 1)
        row = min(place.row, len(self._rows(block)) - 1) + rows
        while row < 0 < block:
            block -= 1
            row += len(self._rows(block))
        while row >= len(self._rows(block)) and block < len(self._blocks) - 1:
            row -= len(self._rows(block))
            block += 1
        return Place(block, min(max(row, 0), len(self._rows(block)) - 1))

    def top_near(self, place: Place) -> Place:
        return self.step(min(place, self.last_top), 0)

    def _from(self, top: Place) -> Iterator[tuple[Place, Row]]:
        for block in range(top.block, len(self._blocks)):
            rows = self._rows(block)
            for row in range(top.row if block == top.block else 0, len(rows)):
                yield Place(block, row), rows[row]

    def lines(self, top: Place, selection: Span | None = None, cursor: bool = False) -> list[Line]:
        """The rows from `top`, each as wide as the viewport. `cursor` marks the end of the text."""
        styles, width, palette = self._look.styles, self._look.width, self._look.styles.palette
        shown = list(islice(self._from(top), self.height))
        lines: list[Line] = []
        for place, row in shown:
            line = row.line
            if selection and (cells := _selected_cells(selection, place, row)):
                before, chosen, after = _cut(line, *cells)
                marked = styles(palette.text, styles.tint(palette.accent, 0.35), underline=True)
                line = [*before, *(Segment(segment.text, marked) for segment in chosen), *after]
            spare = width - width_of(line)
            if cursor and spare > 0 and top == self.last_top and place == shown[-1][0]:
                ground = palette.surface if row.fill else ""
                line, spare = [*line, Segment("▌", styles(self._look.colour, ground))], spare - 1
            padding = Segment(" " * spare, row.fill or styles.text)
            lines.append([*line, padding] if spare > 0 else styles.fit(line, width))
        return lines + [styles.blank(width)] * (self.height - len(lines))

    def text(self, selection: Span) -> str:
        """The selected text, with wrapped lines joined again."""
        parts: list[str] = []
        for place, row in self._from(self.step(selection[0], 0)):
            if not (cells := _selected_cells(selection, place, row)):
                break
            parts.append(row.joint if place.row else self._blocks[place.block].joint)
            parts.append("".join(segment.text for segment in _cut(row.line, *cells)[1]))
        return "".join(parts[1:])

    def _estimated_rows(self) -> list[int]:
        """About how many rows lie above each block. Counting them would mean laying them all out."""
        return list(accumulate((block.size // self._look.width + 1 for block in self._blocks), initial=0))

    def _depth(self, place: Place, above: list[int]) -> float:
        start, end = above[place.block : place.block + 2]
        return start + (end - start) * place.row / len(self._rows(place.block))

    def thumb(self, top: Place) -> range:
        """The rows of the scroll bar's thumb, or none if all the text is in view."""
        if self.last_top == Place(0):
            return range(0)
        above = self._estimated_rows()
        travel = self._depth(self.last_top, above)
        length = max(min(round(self.height**2 / (travel + self.height)), self.height - 1), 1)
        start = round(self._depth(top, above) / travel * (self.height - length))
        return range(start, start + length)

    def top_at(self, fraction: float) -> Place:
        """The top row for a thumb that has come this share of its way."""
        if fraction >= 1:
            return self.last_top
        above = self._estimated_rows()
        depth = max(fraction, 0) * self._depth(self.last_top, above)
        block = bisect_right(above, depth) - 1
        within = (depth - above[block]) / (above[block + 1] - above[block])
        return Place(block, int(within * len(self._rows(block))))


def _selected_cells(selection: Span, place: Place, row: Row) -> tuple[int, int] | None:
    first, last = selection
    if not first[:2] <= place[:2] <= last[:2]:
        return None
    start = max(first.cell if place[:2] == first[:2] else 0, row.margin)
    return start, last.cell + 1 if place[:2] == last[:2] else _END_OF_ROW
