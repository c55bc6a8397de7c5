"""Asks for one line, and stays open until it is one that works."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.suggester import Suggester
from textual.widgets import Label

from ...common.errors import InputError
from ..widgets.key_hints import Hint
from .base import CLOSE, Answer, Dialog, field


class Ask(Dialog[Answer]):
    def __init__(
        self,
        title: str,
        explanation: str,
        accept: Callable[[str], Answer],
        value: str = "",
        suggester: Suggester | None = None,
    ) -> None:
        """`accept` turns the line into the dialog's answer, or raises InputError."""
        completion = [Hint("→", "complete", "")] if suggester else []
        super().__init__(title, [Hint("enter", "done", "submit"), *completion, CLOSE])
        self._explanation, self._accept = explanation, accept
        self._input = field(value)
        self._input.suggester = suggester

    def body(self) -> ComposeResult:
        yield Label(self._explanation, classes="explanation", markup=False)
        yield self._input

    def action_submit(self) -> None:
        try:
            answer = self._accept(self._input.value.strip())
        except InputError as error:
            self.complain(error)
        else:
            self.dismiss(answer)

    on_input_submitted = action_submit
