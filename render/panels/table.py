"""Draws a summary's tables."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.segment import Segment

from ...common.text import lane_letter
from ...race.results.findings.finding import written
from ...race.results.table import Table
from ..lines import Line, Styles, shorten_name


def table_lines(
    styles: Styles, table: Table, names: Sequence[str], width: int, positions: Sequence[int] = ()
) -> list[Line]:
    """Names each lane on its first row, and drops columns to fit. `positions` are as for a plot."""

    def texts_of(table: Table) -> list[list[str]]:
        lines = [[table.label_heading, *table.headings, ""]]
        for row in table.rows:
            lines.append(
                [written(row.label, names), *(e.text for e in row.entries), written(row.standing, names)]
            )
        return [list(column) for column in zip(*lines, strict=True) if any(column)]

    def widths_of(table: Table) -> list[int]:
        return [max(map(cell_len, column)) + 2 for column in texts_of(table)]

    wanted = max((cell_len(names[row.lane]) for row in table.rows), default=0) + 4
    table = table.fitted(lambda each: sum(widths_of(each)) + min(wanted, width // 6) <= width)
    widths = widths_of(table)
    name_width = max(min(width - sum(widths), wanted), 0)
    spare = min(max(width - sum(widths) - name_width, 0) // max(len(widths), 1), 4)
    headings, *figures = (
        "".join(text.rjust(each + spare) for text, each in zip(row, widths, strict=True))
        for row in zip(*texts_of(table), strict=True)
    )

    lines, previous_lane = [[styles.space(name_width), Segment(headings, styles.faint)]], None
    for row, text in zip(table.rows, figures, strict=True):
        name = (
            "" if row.lane == previous_lane else shorten_name(names[row.lane], name_width - 3, tuple(names))
        )
        position = positions[row.lane] if positions else row.lane
        letter = Segment(f"{lane_letter(position)} ", styles(styles.palette.lane(position), bold=True))
        lines.append(
            [*styles.fit([letter, Segment(name, styles.text)], name_width), Segment(text, styles.text)]
        )
        previous_lane = row.lane
    return lines
