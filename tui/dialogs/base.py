"""The base of all dialogs: a titled box with an error line and key hints."""

import asyncio
from collections.abc import Callable
from typing import ClassVar, TypeVar

from textual import events, work
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Label

from ...common.errors import InputError
from ...common.text import one_line
from ..widgets.key_hints import Hint, KeyHints

Result = TypeVar("Result")
CLOSE, MOVE = Hint("esc", "close", "close"), Hint("↑ ↓", "move")


def input_field(value: str = "", placeholder: str = "", id: str | None = None) -> Input:
    box = Input(value, placeholder, id=id, compact=True, select_on_focus=False)
    box.cursor_blink = False
    return box


class Dialog(ModalScreen[Result | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "close"), ("enter", "submit")]

    def __init__(self, title: str, hints: list[Hint], *body: Widget) -> None:
        super().__init__()
        self.footer, self._error = KeyHints(), Label(id="error", markup=False)
        self.footer.hints, self._error.display = hints, False
        self.box = Vertical(*body, self._error, self.footer, id="dialog")
        self.box.border_title = Content(title)

    def compose(self) -> ComposeResult:
        yield self.box

    async def on_input_submitted(self) -> None:
        await self.run_action("submit")

    @work(exclusive=True)
    async def close_with(self, make_result: Callable[[], Result]) -> None:
        """`make_result` may use files, so it runs in a thread. An InputError keeps the dialog open."""
        try:
            self.dismiss(await asyncio.to_thread(make_result))
        except InputError as error:
            self.show_error(error)

    def show_error(self, error: object = "") -> None:
        self._error.update(one_line(str(error)))
        self._error.display = bool(error)

    def on_click(self, click: events.Click) -> None:
        if click.widget is self:
            self.action_close()

    def on_text_selected(self) -> None:
        if text := self.get_selected_text():
            self.app.copy_to_clipboard(text)

    def dismiss(self, result: Result | None = None) -> AwaitComplete:
        # A double click or a repeated key asks twice, and the second time would close the screen beneath.
        return super().dismiss(result) if self.is_active else AwaitComplete.nothing()

    def action_close(self) -> None:
        self.dismiss(None)
