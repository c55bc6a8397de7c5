"""The border around a panel, with labels in its top and bottom edges."""

from collections.abc import Container, Sequence

from rich.segment import Segment
from rich.style import Style

from ..layout import MIN_HEIGHT, MIN_WIDTH
from ..lines import Line, Styles, width_of
from ..text.wrap import paragraph

_ROUNDED, _HEAVY = "╭╮╰╯─│", "┏┓┗┛━┃"
Labels = tuple[Line, Line]
"""The labels at the left and right ends of an edge."""


def label_space(width: int) -> int:
    """The cells available to the two labels on an edge."""
    return width - 7


def bordered(
    styles: Styles,
    body: Sequence[Line],
    width: int,
    top: Labels,
    bottom: Labels = ([], []),
    style: Style | None = None,
    heavy: bool = False,
    thumb: Container[int] = (),
) -> list[Line]:
    """Draws a border around `body`, which must be `width - 4` wide. `thumb` is the scroll bar's rows."""
    style = style or (styles.accent if heavy else styles.line)
    top_left, top_right, bottom_left, bottom_right, horizontal, vertical = _HEAVY if heavy else _ROUNDED

    def edge(start: str, labels: Labels, end: str) -> Line:
        left, right = ([styles.space(1), *label, styles.space(1)] if label else [] for label in labels)
        if (spare := width - 2 - width_of(left + right)) < 0:
            right, spare = [], width - 2 - width_of(left)
        fill = Segment(horizontal * spare, style)
        return [Segment(start, style), *styles.fit([*left, fill, *right], width - 2), Segment(end, style)]

    left, right = Segment(f"{vertical} ", style), Segment(f" {vertical}", style)
    scroll_bar = Segment(" ▐" if heavy else " ┃", style if heavy else styles.muted)
    return [
        edge(top_left, top, top_right),
        *([left, *line, scroll_bar if row in thumb else right] for row, line in enumerate(body, 1)),
        edge(bottom_left, bottom, bottom_right),
    ]


def too_small(styles: Styles, width: int, height: int) -> list[Line]:
    message = f"Make the window larger: {MIN_WIDTH}×{MIN_HEIGHT} at least."
    return styles.centre_block(paragraph(message, styles.muted, width), width, height)
