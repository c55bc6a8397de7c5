"""The dialogs that ask one question."""

from collections.abc import Callable
from typing import ClassVar

from textual.suggester import Suggester
from textual.widgets import Label

from ...common.text import printable
from ..widgets.key_hints import Hint
from .base import CLOSE, Dialog, Result, input_field


class TextInputDialog(Dialog[Result]):
    def __init__(
        self,
        title: str,
        explanation: str,
        accept: Callable[[str], Result],
        value: str = "",
        suggester: Suggester | None = None,
    ) -> None:
        """`accept` turns a line of text into the dialog's result, or raises InputError."""
        self._accept, self._input = accept, input_field(value)
        self._input.suggester = suggester
        hints = [Hint("enter", "done", "submit"), *([Hint("→", "complete")] if suggester else []), CLOSE]
        super().__init__(title, hints, Label(explanation, classes="explanation", markup=False), self._input)

    def action_submit(self) -> None:
        text = self._input.value.strip()
        self.close_with(lambda: self._accept(text))


class ConfirmDialog(Dialog[bool]):
    BINDINGS: ClassVar = [("enter", "dismiss(True)")]

    def __init__(self, title: str, question: str, verb: str) -> None:
        hints = [Hint("enter", verb, "dismiss(True)"), Hint("esc", "cancel", "close")]
        super().__init__(title, hints, Label(printable(question), id="question", markup=False))
