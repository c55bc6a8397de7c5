"""A read-only dialog of scrollable text, and helpers for laying that text out."""

from collections.abc import Callable
from typing import ClassVar

from rich.segment import Segment
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from ...render.lines import Line, Styles, width_of
from ..widgets.key_hints import Hint
from ..widgets.text_view import TextView
from .base import CLOSE, Dialog

_FRAME_ROWS = 5


def heading(styles: Styles, text: str) -> list[Line]:
    return [[], [Segment(text, styles(styles.palette.accent, bold=True))]]


def section(styles: Styles, title: str, lines: list[Line]) -> list[Line]:
    """`lines` under a heading, or nothing if there are none."""
    return heading(styles, title) + lines if lines else []


def hanging(styles: Styles, label: Line, lines: list[Line]) -> list[Line]:
    """Puts `label` before the first line, and indents the other lines to match."""
    indent = styles.blank(width_of(label))
    return [(indent if index else label) + line for index, line in enumerate(lines)]


class TextDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark,f1,d,i", "close")]

    def __init__(self, title: str, lay_out: Callable[[int], list[Line]], *hints: Hint) -> None:
        super().__init__(title, [Hint("↑ ↓", "scroll", ""), *hints, CLOSE])

        def fitted(width: int) -> list[Line]:
            lines = lay_out(width)
            # It never shrinks, so that it stands still while its text changes.
            self._rows = self.box.styles.height = max(self._rows, len(lines) + _FRAME_ROWS)
            return lines

        self._rows = 0
        self.text_view = TextView(fitted)

    def body(self) -> ComposeResult:
        yield self.text_view
