"""The multi-line prompt editor, with a history of earlier prompts."""

from dataclasses import dataclass
from functools import cached_property

from textual import events
from textual.message import Message
from textual.widgets import TextArea

from ...common.text import printable


def _sanitized(text: str) -> str:
    """Makes control codes other than tabs printable, since the editor draws its text unescaped."""
    return "\t".join(map(printable, text.split("\t")))


class PromptBox(TextArea):
    @dataclass
    class Submitted(Message):
        text: str

    def __init__(self) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        # A blinking cursor would keep an idle screen busy.
        self.cursor_blink = False
        self._steps_back = 0
        self._draft = ""
        self._typed: list[str] = []

    @cached_property
    def _from_saved_runs(self) -> list[str]:
        from ...race.history import list_runs

        return [run.prompt for run in list_runs() if run.prompt and not run.load]

    def add_to_history(self, prompt: str) -> None:
        self._typed.insert(0, prompt)
        self._steps_back = 0

    def set_text(self, prompt: str) -> None:
        self.text = _sanitized(prompt)
        self.move_cursor(self.document.end)

    def action_submit(self) -> None:
        self.post_message(self.Submitted(self.text))

    def on_key(self, key: events.Key) -> None:
        # Bindings would run ahead of text typed in the same burst, so these keys are handled here.
        if key.key == "enter":
            self.action_submit()
        elif key.key in ("shift+enter", "ctrl+j", "alt+enter"):
            self.replace("\n", *self.selection, maintain_selection_offset=False)
        else:
            return
        key.stop().prevent_default()

    def on_paste(self, paste: events.Paste) -> None:
        paste.text = _sanitized(paste.text.replace("\r\n", "\n").replace("\r", "\n"))

    def action_cursor_up(self, select: bool = False) -> None:
        if select or not self.navigator.is_first_wrapped_line(self.cursor_location):
            super().action_cursor_up(select)
        else:
            self._recall(self._steps_back + 1)

    def action_cursor_down(self, select: bool = False) -> None:
        if select or not self.navigator.is_last_wrapped_line(self.cursor_location):
            super().action_cursor_down(select)
        else:
            self._recall(self._steps_back - 1)

    def _recall(self, steps_back: int) -> None:
        if self._steps_back == 0:
            self._draft = self.text
        prompts = [self._draft, *dict.fromkeys([*self._typed, *self._from_saved_runs])]
        if 0 <= steps_back < len(prompts):
            self._steps_back = steps_back
            self.set_text(prompts[steps_back])
