"""A dialog that is read, not filled in, and the pieces that its text is made of."""

from collections.abc import Callable
from typing import ClassVar

from rich.segment import Segment
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from ...render.lines import Ink, Line
from ..widgets.key_hints import Hint
from ..widgets.text_view import Sheet
from .base import CLOSE, Dialog


def heading(ink: Ink, text: str) -> list[Line]:
    return [[], [Segment(text, ink(ink.palette.accent, bold=True))]]


class Page(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark,d,i", "close")]

    def __init__(self, title: str, write: Callable[[int], list[Line]], *hints: Hint) -> None:
        super().__init__(title, [Hint("↑ ↓", "scroll", ""), *hints, CLOSE])
        self.sheet = Sheet(write)

    def body(self) -> ComposeResult:
        yield self.sheet
