"""A table of figures with a lane at the start of each row."""

from rich.cells import cell_len
from rich.segment import Segment

from ..lines import Line, Styles, shorten_name


def figure_rows(
    styles: Styles, lanes: list[tuple[str, str, str]], headings: list[str], rows: list[list[str]], width: int
) -> list[Line]:
    """Each lane is a letter, a name and a colour. Whole columns are left off the right until the rest fit."""
    widths = [max(map(cell_len, column)) + 2 for column in zip(headings, *rows, strict=True)]
    wanted = max((cell_len(name) for _, name, _ in lanes), default=0) + 4
    while widths and sum(widths) + min(wanted, width // 6) > width:
        widths.pop()
    names = min(width - sum(widths), wanted)
    spare = min((width - sum(widths) - names) // max(len(widths), 1), 4)

    def cells(texts: list[str]) -> str:
        return "".join(text.rjust(each + spare) for text, each in zip(texts, widths, strict=False))

    lines = [[styles.space(names), Segment(cells(headings), styles.faint)]]
    for (letter, name, colour), row in zip(lanes, rows, strict=True):
        title = [
            Segment(f"{letter} ", styles(colour, bold=True)),
            Segment(shorten_name(name, names - 3), styles.text),
        ]
        lines.append([*styles.fit(title, names), Segment(cells(row), styles.text)])
    return lines
