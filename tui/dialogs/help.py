"""Every key, and how to read the board."""

from itertools import zip_longest

from rich.segment import Segment
from textual.binding import Binding

from ...render.charts.timeline import legend
from ...render.lines import Line, Styles
from ...render.text.wrap import paragraph
from .text_page import Page, heading

_COLUMN = 43
_READING = (
    "~ marks a count estimated from the text, – a figure that is undefined, ★ the best of a column. "
    "Click a pane to select it and twice to zoom, a heading to sort, a chart for the next. "
    "ctrl+p finds any command by name."
)


def help_page(keys: dict[str, list[Binding]], styles: Styles) -> Page:
    def group(title: str) -> list[Line]:
        return heading(styles, title) + [
            [
                Segment(f"{key.key_display or key.key:>6}  ", styles.strong),
                Segment(key.description, styles.muted),
            ]
            for key in keys[title]
            if key.description
        ]

    def write(width: int) -> list[Line]:
        groups = [group(title) for title in keys]
        lines = [line for lines in groups for line in lines]
        if width >= 2 * _COLUMN:
            pairs = [
                zip_longest(*groups[first : first + 2], fillvalue=[]) for first in range(0, len(groups), 2)
            ]
            lines = [styles.fit(left, _COLUMN) + right for pair in pairs for left, right in pair]
        timeline = [Segment("Timeline", styles.muted), *legend(styles)]
        spoken = [Segment("Speech  ", styles.muted), *legend(styles, speech=True)]
        return [*lines[1:], [], timeline, spoken, *paragraph(_READING, styles.muted, width)]

    page = Page("Help", write)
    page.add_class("short")
    return page
