"""Tables of figures for a terminal of any width. No figure is ever cut in two."""

from collections.abc import Sequence
from math import ceil

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ...common.text import lane_letter, listed, one_line, sentence_case
from ...race.results.summary import Summary
from ...race.results.table import Row, Table
from ...render.lines import shorten_name
from ...render.palette import TERMINAL
from .findings import print_lines, sentence, wrapped

GAP = 2
_SHORTEST_NAME = 16
_TONES = {"better": "bold green", "worse": "bold red", "changed": "bold"}
Cells = Sequence[Text | str]


def lane_title(lane: int, name: str, width: int = 400, rivals: tuple[str, ...] = ()) -> Text:
    return Text(f"{lane_letter(lane)} {shorten_name(one_line(name), width, rivals)}", TERMINAL.lane(lane))


def named(summary: Summary, lane: int, width: int = 400) -> Text:
    label = f" {summary.labels[lane]}".rstrip()
    title = lane_title(lane, summary.names[lane], max(width - len(label), 8), tuple(summary.names))
    return Text.assemble(title, (label, "dim"))


def widths_of(headings: Cells, rows: Sequence[Cells]) -> list[int]:
    """Each column's width, with the gap before it."""
    return [max(cell_len(str(cell)) for cell in column) + GAP for column in zip(headings, *rows, strict=True)]


def table_lines(leads: Sequence[Text], headings: Cells, rows: Sequence[Cells]) -> list[Text]:
    """`leads` is the first column, its heading included."""
    widths, lead_width = widths_of(headings, rows), max(lead.cell_len for lead in leads)
    lines = [Text.assemble(lead, " " * (lead_width - lead.cell_len)) for lead in leads]
    for line, row in zip(lines, [headings, *rows], strict=True):
        for width, cell in zip(widths, row, strict=True):
            line.append(" " * (width - cell_len(str(cell)))).append(cell)
    lines[0].stylize("bold")
    return lines


def _ruled(lines: list[Text]) -> list[Text]:
    return [lines[0], Text("─" * lines[0].cell_len, "dim"), *lines[1:]]


def print_by_lane(console: Console, leads: Sequence[Text], headings: Cells, rows: Sequence[Cells]) -> None:
    """Prints a table with a column for each lane. Only more lanes than fit go on in another."""
    room = console.width - max(lead.cell_len for lead in leads)
    parts = ceil(len(headings) / max(room // max(widths_of(headings, rows)), 1))
    each = ceil(len(headings) / parts)
    for first in range(0, len(headings), each):
        lines = table_lines(
            leads, headings[first : first + each], [row[first : first + each] for row in rows]
        )
        print_lines(console, [*([Text()] if first else []), *_ruled(lines)])


def _figures(rows: Sequence[Row]) -> list[list[Text]]:
    return [[Text(each.text, "bold" if each.best else "") for each in row.entries] for row in rows]


def _print_lanes(console: Console, summary: Summary, table: Table) -> None:
    """A row for each lane. If that is too wide, the table is turned on its side and loses nothing."""
    headings = [each.short_heading if console.width < 100 else each.heading for each in table.columns]
    figures, standings = _figures(table.rows), [summary.text(row.standing) for row in table.rows]
    places = max(map(len, standings)) + GAP if any(standings) else 0
    room = console.width - places - len("AA ") - sum(widths_of(headings, figures))
    pairs = zip(summary.names, summary.labels, strict=True)
    if any(
        min(cell_len(name), _SHORTEST_NAME) + cell_len(f" {label}".rstrip()) > room for name, label in pairs
    ):
        return _print_turned(console, summary, table)
    leads = [
        Text.assemble((place.ljust(places), "red" if row.out else ""), named(summary, row.lane, room))
        for row, place in zip(table.rows, standings, strict=True)
    ]
    print_lines(console, _ruled(table_lines([Text(" " * places + "lane"), *leads], headings, figures)))


def _print_turned(console: Console, summary: Summary, table: Table) -> None:
    """How each lane stands, then a column for each, headed by its name or else by its letter."""
    if any(row.standing for row in table.rows):
        for row in table.rows:
            standing = sentence(summary, row.standing, "red" if row.out else "")
            line = Text(": ").join(filter(None, [named(summary, row.lane), standing]))
            print_lines(console, wrapped(console, line))
        console.print()
    leads, figures = [*map(Text, ["lane", *table.headings])], list(zip(*_figures(table.rows), strict=True))
    titles = [lane_title(row.lane, summary.names[row.lane]) for row in table.rows]
    if max(lead.cell_len for lead in leads) + max(widths_of(titles, figures)) * len(titles) > console.width:
        titles = [lane_title(row.lane, "")[:-1] for row in table.rows]
    print_by_lane(console, leads, titles, figures)


def _print_groups(console: Console, summary: Summary, table: Table) -> None:
    """One table for each lane, with the columns that fit."""

    def lines_of(narrowed: Table) -> list[Text]:
        leads = [Text(table.label_heading), *(sentence(summary, row.label) for row in narrowed.rows)]
        lines = table_lines(leads, narrowed.headings, _figures(narrowed.rows))
        for line, row in zip(lines[1:], narrowed.rows, strict=True):
            if row.standing:
                line.append(" " * GAP).append(sentence(summary, row.standing, _TONES.get(row.tone, "dim")))
        return lines

    shown = table.fitted(lambda each: max(line.cell_len for line in lines_of(each)) <= console.width)
    top, rule, *lines = _ruled(lines_of(shown))
    for number, rows in enumerate(table.groups):
        title = named(summary, rows[0].lane).append(rows[0].step and f" at {rows[0].step}")
        print_lines(console, [*([Text()] if number else []), title, top, rule, *lines[: len(rows)]])
        lines = lines[len(rows) :]
    if rest := [each.heading for each in table.columns if each not in shown.columns]:
        console.print(
            Text(f"\nA wider terminal, --json or an export also has {listed(rest, len(rest))}", "dim")
        )


def print_table(console: Console, summary: Summary, table: Table) -> None:
    if table.rows and table.columns:
        if table is not summary.tables[0]:
            console.print(Text(sentence_case(table.title), "bold"))
        (_print_groups if table.label_heading else _print_lanes)(console, summary, table)
        console.print(Text(f"{table.note}\n" if table.note else "", "dim"))
