"""A read-only dialog of scrollable text, and the page on which that text is written."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style

from ...render.lines import Line, Styles, width_of
from ...render.text.wrap import paragraph
from ..themes import styles_for
from ..widgets.key_hints import Hint
from ..widgets.text_view import TextView
from .base import CLOSE, Dialog

_FRAME_ROWS = 5


class Page:
    def __init__(self, styles: Styles, width: int) -> None:
        self.styles, self.width = styles, width
        self.lines: list[Line] = []
        self._heading: list[Line] = []

    def section(self, title: str | Segment) -> None:
        """Its heading appears only if something is written under it."""
        self._heading = [[], [Segment(title, self.styles.heading) if isinstance(title, str) else title]]

    def add(self, lines: list[Line], label: Sequence[Segment] = ()) -> None:
        """`label` stands before the first line, and the others are indented to match."""
        indent = self.styles.blank(width_of(label))
        if lines:
            self.lines += [*self._heading, [*label, *lines[0]], *(indent + line for line in lines[1:])]
            self._heading = []

    def write(self, text: str, style: Style, label: Sequence[Segment] = (), rows: int | None = None) -> None:
        self.add(paragraph(text, style, self.width - width_of(label), rows), label)


class TextDialog(Dialog[None]):
    BINDINGS: ClassVar = [("q,question_mark,f1,d,i", "close")]

    def __init__(self, title: str, write: Callable[[Page], None], *hints: Hint) -> None:
        def lay_out(width: int) -> list[Line]:
            write(page := Page(styles_for(self), width))
            # It never shrinks, so that it stands still while its text changes.
            self._rows = self.box.styles.height = max(self._rows, len(page.lines) + _FRAME_ROWS)
            return page.lines

        self._rows, self.text_view = 0, TextView(lay_out)
        super().__init__(title, [Hint("↑ ↓", "scroll"), *hints, CLOSE], self.text_view)
