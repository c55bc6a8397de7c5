"""A row of choices, of which one is picked with the arrows or the mouse."""

from collections.abc import Mapping
from typing import ClassVar

from textual import events
from textual.content import Content
from textual.reactive import reactive
from textual.widget import Widget


class Chooser(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar = [("left", "move(-1)"), ("right,space", "move(1)")]

    chosen = reactive(0)

    def __init__(self, choices: Mapping[str, object], value: object, id: str) -> None:
        """`choices` are the values by their labels."""
        super().__init__(id=id)
        self._labels, self._values = [f" {label} " for label in choices], list(choices.values())
        self.chosen = self._values.index(value) if value in self._values else 0

    @property
    def value(self) -> object:
        return self._values[self.chosen]

    def _in_view(self) -> range:
        """The page of choices that holds the chosen one."""
        start = used = 0
        for index, label in enumerate(self._labels):
            if used + len(label) > self.size.width - 2 and index > start:
                if index > self.chosen:
                    return range(start, index)
                start, used = index, 0
            used += len(label)
        return range(start, len(self._labels))

    def render(self) -> Content:
        shown = self._in_view()
        picked = "bold reverse $accent" if self.has_focus else "bold underline $foreground"
        labels = [(self._labels[n], picked if n == self.chosen else "$text-disabled") for n in shown]
        before, after = "‹" if shown.start else "", "›" if shown.stop < len(self._labels) else ""
        return Content.assemble(before, *labels, after)

    def action_move(self, step: int) -> None:
        self.chosen = (self.chosen + step) % len(self._labels)

    def on_click(self, click: events.Click) -> None:
        shown = self._in_view()
        chosen, edge = shown.start - 1, int(bool(shown.start))
        while edge <= click.x and chosen < min(shown.stop, len(self._labels) - 1):
            chosen += 1
            edge += len(self._labels[chosen])
        self.chosen = max(chosen, 0)
