"""The dialog that asks whether to go on."""

from textual.widgets import Label

from ...common.text import printable
from ..widgets.key_hints import Hint
from .base import Dialog


class ConfirmDialog(Dialog[bool]):
    def __init__(self, title: str, question: str, verb: str) -> None:
        hints = [Hint("enter", verb, "submit"), Hint("esc", "cancel", "close")]
        super().__init__(title, hints, Label(printable(question), id="question", markup=False))

    def action_submit(self) -> None:
        self.dismiss(True)
