"""The border around a panel, with words set into its top and bottom."""

from collections.abc import Container, Sequence

from rich.segment import Segment
from rich.style import Style

from ..layout import MIN_HEIGHT, MIN_WIDTH
from ..lines import Line, Styles, width_of
from ..text.wrap import paragraph

_ROUNDED, _HEAVY = "╭╮╰╯─│", "┏┓┗┛━┃"
Labels = tuple[Line, Line]
"""For the left end and the right end."""


def room_for_labels(width: int) -> int:
    """What two labels may take between them."""
    return width - 7


def framed(
    styles: Styles,
    body: Sequence[Line],
    width: int,
    top: Labels,
    bottom: Labels = ([], []),
    style: Style | None = None,
    heavy: bool = False,
    thumb: Container[int] = (),
) -> list[Line]:
    """`body` must be `width - 4` wide. `thumb` holds the rows that a scroll bar covers."""
    style = style or styles.line
    top_left, top_right, bottom_left, bottom_right, across, down = _HEAVY if heavy else _ROUNDED

    def edge(start: str, labels: Labels, end: str) -> Line:
        left, right = ([styles.space(1), *label, styles.space(1)] if label else [] for label in labels)
        if width_of(left) + width_of(right) > width - 2:
            right = []
        fill = Segment(across * (width - 2 - width_of(left) - width_of(right)), style)
        return [Segment(start, style), *styles.fit([*left, fill, *right], width - 2), Segment(end, style)]

    left, right, scrolled = (
        Segment(f"{down} ", style),
        Segment(f" {down}", style),
        Segment(" ┃", styles.muted),
    )
    return [
        edge(top_left, top, top_right),
        *([left, *line, scrolled if row in thumb else right] for row, line in enumerate(body)),
        edge(bottom_left, bottom, bottom_right),
    ]


def too_small(styles: Styles, width: int, height: int) -> list[Line]:
    words = f"Make the window larger: {MIN_WIDTH}×{MIN_HEIGHT} at least."
    return styles.middle(paragraph(words, styles.muted, width), width, height)
