"""A multi-line editor in which Enter submits."""

from typing import ClassVar

from textual import events
from textual.widgets import TextArea

from ...common.text import printable


def _sanitized(text: str) -> str:
    """Makes control codes other than tabs printable, since the editor draws its text unescaped."""
    return "\t".join(map(printable, text.split("\t")))


class TextBox(TextArea):
    BINDINGS: ClassVar = [("up", "row(-1)"), ("down", "row(1)")]

    def __init__(self, text: str = "", placeholder: str = "", id: str | None = None) -> None:
        super().__init__(
            _sanitized(text), compact=True, highlight_cursor_line=False, placeholder=placeholder, id=id
        )
        # A blinking cursor would keep an idle screen busy.
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def set_text(self, text: str) -> None:
        self.text = _sanitized(text)
        self.move_cursor(self.document.end)

    async def on_key(self, key: events.Key) -> None:
        # Bindings would run ahead of text typed in the same burst, so these keys are handled here.
        if key.key == "enter":
            await self.run_action("screen.submit")
        elif key.key in ("shift+enter", "ctrl+j", "alt+enter"):
            self.replace("\n", *self.selection, maintain_selection_offset=False)
        else:
            return
        key.stop().prevent_default()

    def on_paste(self, paste: events.Paste) -> None:
        paste.text = _sanitized(paste.text.replace("\r\n", "\n").replace("\r", "\n"))

    async def leave(self, step: int) -> None:
        """Called when the cursor would go up (-1) from the first row, or down (1) from the last."""
        (self.screen.focus_next if step > 0 else self.screen.focus_previous)()

    async def action_row(self, step: int) -> None:
        at_edge = self.navigator.is_last_wrapped_line if step > 0 else self.navigator.is_first_wrapped_line
        if at_edge(self.cursor_location):
            await self.leave(step)
        else:
            (self.action_cursor_down if step > 0 else self.action_cursor_up)()
