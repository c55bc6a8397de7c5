"""A dialog that asks for one line of text, and stays open until the text is valid."""

import asyncio
from collections.abc import Callable

from textual import work
from textual.app import ComposeResult
from textual.suggester import Suggester
from textual.widgets import Label

from ...common.errors import InputError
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
        """`accept` turns the text into the dialog's result, or raises InputError. It may read files."""
        completion = [Hint("→", "complete", "")] if suggester else []
        super().__init__(title, [Hint("enter", "done", "submit"), *completion, CLOSE])
        self._explanation, self._accept = explanation, accept
        self._input = input_field(value)
        self._input.suggester = suggester

    def body(self) -> ComposeResult:
        yield Label(self._explanation, classes="explanation", markup=False)
        yield self._input

    @work(exclusive=True)
    async def action_submit(self) -> None:
        try:
            result = await asyncio.to_thread(self._accept, self._input.value.strip())
        except InputError as error:
            self.show_error(error)
        else:
            self.dismiss(result)

    def on_input_submitted(self) -> None:
        self.action_submit()
