"""A dialog that is read, not filled in, and the pieces that its text is made of."""

from collections.abc import Callable
from typing import ClassVar

from rich.segment import Segment
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from ...render.lines import Line, Styles
from ..widgets.key_hints import Hint
from ..widgets.text_view import TextView
from .base import CLOSE, Dialog


def heading(styles: Styles, text: str) -> list[Line]:
    return [[], [Segment(text, styles(styles.palette.accent, bold=True))]]


class Page(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark,d,i", "close")]

    def __init__(self, title: str, write: Callable[[int], list[Line]], *hints: Hint) -> None:
        super().__init__(title, [Hint("↑ ↓", "scroll", ""), *hints, CLOSE])
        self.text_view = TextView(write)

    def body(self) -> ComposeResult:
        yield self.text_view
