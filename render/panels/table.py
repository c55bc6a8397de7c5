"""Draws a summary's tables and findings."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from ...common.text import one_line
from ...race.results.summary import Summary
from ...race.results.tables import Table
from ..lines import Line, Styles, shorten_name
from ..palette import lane_letter


def table_lines(styles: Styles, table: Table, names: Sequence[str], width: int) -> list[Line]:
    """Draws a table, naming each lane on its first row. Columns are dropped from the right to fit."""
    texts = [table.headings, *([cell.text for cell in row.cells] for row in table.rows)]
    widths = [max(map(cell_len, column)) + 2 for column in zip(*texts, strict=True)]
    wanted = max((cell_len(one_line(names[row.lane])) for row in table.rows), default=0) + 4
    while widths and sum(widths) + min(wanted, width // 6) > width:
        widths.pop()
    name_width = min(width - sum(widths), wanted)
    spare = min((width - sum(widths) - name_width) // max(len(widths), 1), 4)
    headings, *figures = (
        "".join(text.rjust(each + spare) for text, each in zip(row, widths, strict=False)) for row in texts
    )

    lines, previous_lane = [[styles.space(name_width), Segment(headings, styles.faint)]], None
    for row, text in zip(table.rows, figures, strict=True):
        name = (
            ""
            if row.lane == previous_lane
            else shorten_name(one_line(names[row.lane]), name_width - 3, tuple(names))
        )
        letter = Segment(f"{lane_letter(row.lane)} ", styles(styles.palette.lane(row.lane), bold=True))
        lines.append(
            [*styles.fit([letter, Segment(name, styles.text)], name_width), Segment(text, styles.text)]
        )
        previous_lane = row.lane
    return lines


def findings(styles: Styles, summary: Summary) -> list[tuple[str, Style]]:
    """The verdict, the requirements and the caveats, each with its style, the most important first."""
    found = [(text, styles.text if index else styles.strong) for index, text in enumerate(summary.verdict)]
    found += [(f"{status}: {text}", styles.for_status(status)) for status, text in summary.requirements]
    found += [(caveat, styles.faint) for caveat in summary.caveats]
    return [(one_line(text, 1000), style) for text, style in found]
