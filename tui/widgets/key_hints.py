"""A row of clickable hints for the keys that currently apply."""

from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.reactive import reactive
from textual.widget import Widget

_GAP = 3


class Hint(NamedTuple):
    key: str
    label: str
    action: str = ""


class KeyHints(Widget):
    ALLOW_SELECT = False

    hints = reactive[list[Hint]](list)

    def _fitting(self) -> list[Hint]:
        """The hints that fit. The ways out are dropped last: quit, and then help or close."""
        hints = list(self.hints)
        while len(hints) > 1 and sum(len(f"{h.key} {h.label}") + _GAP for h in hints) - 2 > self.size.width:
            del hints[-3 if hints[-2].label == "quit" and len(hints) > 2 else -2]
        return hints

    def render(self) -> Content:
        parts = [
            ((hint.key, "bold $accent"), (f" {hint.label}{' ' * _GAP}", "$text-muted"))
            for hint in self._fitting()
        ]
        return Content.assemble(" ", *(part for pair in parts for part in pair)).truncate(self.size.width)

    def on_click(self, click: events.Click) -> None:
        right = 1
        for hint in self._fitting():
            right += len(f"{hint.key} {hint.label}") + _GAP
            if click.x < right:
                if hint.action:
                    self.screen.call_later(self.screen.run_action, hint.action)
                return
