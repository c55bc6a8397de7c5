"""`Table`: figures by cell, formatted and ready for any output to lay out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from ..figures.figure import Estimate, Figure
from .findings.finding import Words, spaced
from .rulings import Ruling

__all__ = ["Column", "Estimate", "Row", "Table"]

UNDECIDED = "?"
"""The place of a lane that has neither won nor lost."""


class Column(NamedTuple):
    heading: str
    short_heading: str
    figure: Figure | None = None
    weight: float = 0
    """A table that is short of room drops the lightest column first, and the rightmost among equals."""
    top: float = 0
    """In a scoreboard, the value that fills a bar."""

    @property
    def hint(self) -> str:
        better = self.figure.better if self.figure else "neither"
        return {"lower": "less is better", "higher": "more is better", "neither": ""}[better]

    @classmethod
    def of(cls, figure: Figure, weight: float = 0) -> "Column":
        return cls(figure.heading, figure.short_heading, figure, weight or figure.priority)


class Row(NamedTuple):
    lane: int
    entries: list[Estimate]
    label: Words = ""
    """What tells it from the lane's other rows: a step, a length, a turn, a figure or a case."""
    note: Words = ""
    """What went wrong, or some other remark."""
    place: str = ""
    out: bool = False
    """The lane cannot win. In a comparison's scoreboard, the row is the first run's."""
    rulings: Sequence[Ruling] = ()
    step: str = ""
    """In a table of changes, the step that was compared."""
    change: float | None = None
    """There, how far it moved, from -1 to 1."""
    tone: str = ""
    """In a comparison, "better", "worse" or "changed" if the move is beyond noise."""

    @property
    def missed(self) -> list[Ruling]:
        """The limits that it failed. A lane with no figure at all failed something plainer."""
        measured = any(each.value for each in self.entries)
        return [each for each in self.rulings if each.status == "fail" and measured]

    @property
    def standing(self) -> Words:
        return spaced([self.place, self.note], " " if self.place == UNDECIDED else ", ")


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[Row]
    note: str = ""
    label_heading: str = ""
    """Set if its rows have labels."""

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    @property
    def has_intervals(self) -> bool:
        return any(each.interval for row in self.rows for each in row.entries)

    @property
    def groups(self) -> list[list[Row]]:
        """The rows by lane and step."""
        return [list(rows) for _, rows in groupby(self.rows, lambda row: (row.lane, row.step))]

    def keeping(self, indexes: Sequence[int]) -> "Table":
        rows = [row._replace(entries=[row.entries[each] for each in indexes]) for row in self.rows]
        return replace(self, columns=[self.columns[each] for each in indexes], rows=rows)

    @property
    def for_a_picture(self) -> "Table":
        """Right, fast and cheap, and for tasks their steps too."""
        return self.narrowed(3 + any(c.figure and c.figure.key == "step_count" for c in self.columns))

    def narrowed(self, count: int) -> "Table":
        """With only this many of its weightiest columns."""
        by_weight = sorted(range(len(self.columns)), key=lambda n: -self.columns[n].weight)
        return self.keeping(sorted(by_weight[:count]))

    def fitted(self, fits: Callable[["Table"], bool]) -> "Table":
        """With as many columns as fit, and at least one."""
        tables = map(self.narrowed, range(len(self.columns), 1, -1))
        return next(filter(fits, tables), self.narrowed(1))
