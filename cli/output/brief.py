"""A result that reads in five seconds: a row for each lane, the verdict, and what bears on it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ...common.text import counted, listed, one_line
from ...race.results.findings.finding import Finding, pieces
from ...race.results.rulings import Ruling
from ...race.results.status_text import misses
from ...race.results.summary import Summary
from ...race.results.table import Row, Table
from ...render.lines import names_for_sentences
from .findings import finding_lines, ruling_text, wrapped
from .tables import GAP, lane_title, table_lines, widths_of

_LINES_BESIDE_THE_LANES = 20
"""With four lanes, that is one screen of 24 lines."""
_MARGIN, _ROOM_FOR_NAMES = 4, 18
_SHORT_NOTE, _LONG_NOTE = 16, 26


def _note(summary: Summary, row: Row) -> str:
    missed = [each.requirement.text for each in row.missed]
    return one_line(f"misses {listed(missed)}" if missed else summary.text(row.note))


def _texts(table: Table) -> tuple[list[str], list[list[str]]]:
    figures = [[each.text for each in row.entries] for row in table.rows]
    return [each.short_heading for each in table.columns], figures


def _board_lines(summary: Summary, width: int) -> tuple[list[Text], list[Ruling]]:
    """One table, whatever the width, and the missed limits that it had room to name."""
    board, names = summary.scoreboard, summary.names
    notes = [_note(summary, row) for row in board.rows]
    name_width, note_width = max(map(cell_len, names)), max(map(cell_len, notes)) + GAP if any(notes) else 0

    def spare(table: Table) -> int:
        return width - _MARGIN - len("A ") - sum(widths_of(*_texts(table)))

    def fits(table: Table) -> bool:
        # A figure that decides is worth more than a whole note.
        for_notes = _SHORT_NOTE if all(each.weight >= 1 for each in table.columns) else _LONG_NOTE
        return min(name_width, _ROOM_FOR_NAMES) + min(note_width, for_notes) <= spare(table)

    board = board.fitted(fits)
    room = min(max(spare(board) - note_width, _ROOM_FOR_NAMES), max(spare(board), 4))

    def lead(row: Row) -> Text:
        won = row.lane == summary.winner and len(names) > 1
        mark = Text(" ✓  ", "bold green") if won else Text(" ✗  ", "red") if row.out else Text(" " * _MARGIN)
        return Text.assemble(mark, lane_title(row.lane, names[row.lane], room, tuple(names)))

    lines, named = table_lines([Text(" " * _MARGIN + "lane"), *map(lead, board.rows)], *_texts(board)), []
    for line, row, note in zip(lines[1:], board.rows, notes, strict=True):
        shown, room = note, width - line.cell_len - GAP
        if cell_len(note) <= room:
            named += row.missed
        else:
            shown = summary.fitting(misses(len(row.missed)) if row.missed else row.note, room, cell_len)
        if shown:
            line.append(" " * GAP + shown, "red" if row.out else "dim")
    return lines, named


def _by_importance(summary: Summary) -> Iterator[Finding]:
    yield from summary.of_kind("doubt")
    # The commonest reason for each lane's failures.
    yield from {next(pieces(each.claim)): each for each in reversed(summary.of_kind("failure"))}.values()
    yield from summary.of_kind("caveat")
    yield from summary.of_kind("verdict", summary.findings[0].kind)


def _unmet(summary: Summary, named: list[Ruling]) -> Iterator[Text]:
    """One sentence for each limit that was missed or is undecided, unless the table names every such lane."""
    told = {(each.lane, each.requirement, each.status) for each in named}
    alike: defaultdict[object, list[Ruling]] = defaultdict(list)
    for each in summary.rulings:
        if each.status != "pass" and (each.lane, each.requirement, each.status) not in told:
            alike[each.requirement, each.status].append(each)
    for first, *more in alike.values():
        yield ruling_text(summary, first).append(f", and {len(more):,} more like it" if more else "")


def lines_left(summary: Summary, lines: list[Text], width: int) -> int:
    taken = sum(max(-(-line.cell_len // width), 1) for line in lines)
    return _LINES_BESIDE_THE_LANES + len(summary.names) - taken


def brief_lines(console: Console, summary: Summary, more: str, reserved: int = 0) -> list[Text]:
    """`more` is how to see the rest. `reserved` lines are kept free for what is printed above."""
    board, headline, width = summary.scoreboard, summary.findings[0], console.width
    table, named = _board_lines(summary, width) if board.rows else ([], [])
    summary = replace(summary, names=names_for_sentences(summary.names))
    if table:
        table += [*wrapped(console, Text(board.note if summary.varies else "", "dim"), _MARGIN), Text()]
    said: dict[Finding | int, list[Text]] = {headline: finding_lines(console, summary, headline, 1)}
    wanted: dict[Finding | int, list[Text]] = {
        **{each: finding_lines(console, summary, each, 1) for each in _by_importance(summary)},
        **{number: wrapped(console, each, 1) for number, each in enumerate(_unmet(summary, named))},
    }
    for key, lines in wanted.items():
        so_far = [*table, *(line for each in said.values() for line in each), *lines]
        # Two lines are kept for the last sentence.
        if lines_left(summary, so_far, width) >= reserved + 2:
            said[key] = lines
    left_out = {*wanted, *summary.of_kind("failure", "note")} - said.keys()
    counts = {"wrong answer": summary.wrong_answers, "note": len(left_out)}
    rest = [counted(count, noun) for noun, count in counts.items() if count]
    last = f"{', '.join(rest)}, and more figures: {more}" if rest else f"More figures: {more}"
    in_order = (line for key in dict.fromkeys([*summary.findings, *wanted]) for line in said.get(key, []))
    return [*table, *in_order, *wrapped(console, Text(last if more else "", "dim"), 1)]
