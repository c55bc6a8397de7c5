"""Tables of figures for a terminal of any width. No figure is ever cut in two."""

from collections.abc import Sequence
from itertools import accumulate
from math import ceil

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ...common.text import listed, one_line
from ...race.results.tables import Table
from ...render.lines import shorten_name
from ...render.palette import lane_letter

_GAP = 2
# The terminal's own colours, since its background is not known.
_LANE_COLOURS = ("blue", "yellow", "green", "magenta", "cyan", "red")


def lane_colour(lane: int) -> str:
    return _LANE_COLOURS[lane % len(_LANE_COLOURS)]


def lane_title(lane: int, name: str, width: int = 400) -> Text:
    shown = shorten_name(one_line(name), width)
    return Text(f"{lane_letter(lane)} {shown}", lane_colour(lane))


def _width(cell: Text | str) -> int:
    return cell_len(str(cell))


def widths_of(headings: Sequence[Text | str], rows: Sequence[Sequence[Text | str]]) -> list[int]:
    """Each column's width, with the gap before it."""
    return [max(map(_width, column)) + _GAP for column in zip(headings, *rows, strict=True)]


def _groups(widths: list[int], room: int) -> list[range]:
    """Splits the columns into as few tables as fit, of even size so that no column is left by itself."""
    for count in range(1, len(widths) + 1):
        each = ceil(len(widths) / count)
        groups = [range(first, min(first + each, len(widths))) for first in range(0, len(widths), each)]
        if each == 1 or all(sum(widths[column] for column in group) <= room for group in groups):
            return groups
    return []


def print_figures(
    console: Console,
    leads: Sequence[Text],
    headings: Sequence[Text | str],
    rows: Sequence[Sequence[Text | str]],
) -> None:
    """Prints a table. `leads` is its first column, heading included, which is repeated if it is split."""
    widths, lead_width = widths_of(headings, rows), max(lead.cell_len for lead in leads)
    for number, group in enumerate(_groups(widths, console.width - lead_width)):
        lines = [
            Text.assemble(
                lead,
                " " * (lead_width - lead.cell_len),
                *(
                    part
                    for column in group
                    for part in (" " * (widths[column] - _width(row[column])), row[column])
                ),
            )
            for lead, row in zip(leads, [headings, *rows], strict=True)
        ]
        lines[0].stylize("bold")
        lines.insert(1, Text("─" * lines[0].cell_len, "dim"))
        console.print(Text("\n").join([Text(), *lines] if number else lines), soft_wrap=True)


def print_steps(console: Console, table: Table, names: Sequence[str]) -> None:
    """Prints one table for each lane of a load test, with the columns that fit. The first matter most."""
    first, *others = zip(
        table.headings, *([cell.text for cell in row.cells] for row in table.rows), strict=True
    )
    # Failures are never left out.
    others.sort(key=lambda column: column[0] != "failed" or set(column[1:]) == {"0"})
    headings, *rows = zip(first, *others, strict=True)
    kept = max(sum(end <= console.width + _GAP for end in accumulate(widths_of(headings, rows))), 2)
    for lane in dict.fromkeys(row.lane for row in table.rows):
        steps = [cells for row, cells in zip(table.rows, rows, strict=True) if row.lane == lane]
        console.print(lane_title(lane, names[lane]))
        leads = [Text(cells[0]) for cells in (headings, *steps)]
        print_figures(console, leads, headings[1:kept], [cells[1:kept] for cells in steps])
        console.print()
    if rows and headings[kept:]:
        rest = listed(list(headings[kept:]), most=len(headings))
        console.print(Text(f"A wider terminal, --json or an export also has {rest}", "dim"))
