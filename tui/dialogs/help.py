"""The help dialog: every key, and the meaning of the dashboard's symbols."""

from itertools import zip_longest

from rich.segment import Segment
from textual.binding import Binding

from ...render.charts.timeline import legend
from ...render.lines import Line, Styles
from ...render.text.wrap import paragraph
from .text_page import TextDialog, section

_COLUMN = 43
_SYMBOLS_AND_MOUSE = (
    "~ marks a count estimated from the text, – a figure that is undefined, ★ the best of a column, "
    "◆ where an answer reached the length of the shortest. "
    "Click a pane to select it and twice to zoom, a heading to sort, a chart for the next. "
    "ctrl+p finds any command by name."
)


def help_dialog(keys: dict[str, list[Binding]], styles: Styles) -> TextDialog:
    def group(title: str) -> list[Line]:
        lines: list[Line] = []
        for key in keys[title]:
            if key.description:
                name = Segment(f"{key.key_display or key.key:>6}  ", styles.strong)
                lines.append([name, Segment(key.description, styles.muted)])
        return section(styles, title, lines)

    def lay_out(width: int) -> list[Line]:
        groups = [group(title) for title in keys]
        lines = [line for lines in groups for line in lines]
        if width >= 2 * _COLUMN:
            pairs = [zip_longest(*groups[n : n + 2], fillvalue=[]) for n in range(0, len(groups), 2)]
            lines = [styles.fit(left, _COLUMN) + right for pair in pairs for left, right in pair]
        timeline = [Segment("Timeline", styles.muted), *legend(styles)]
        spoken = [Segment("Speech  ", styles.muted), *legend(styles, speech=True)]
        return [*lines[1:], [], timeline, spoken, *paragraph(_SYMBOLS_AND_MOUSE, styles.muted, width)]

    return TextDialog("Help", lay_out).add_class("short")
