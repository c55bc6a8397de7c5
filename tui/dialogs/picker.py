"""A dialog for picking one item from a list that is filtered by typing."""

from collections.abc import Callable, Iterable
from typing import ClassVar, NamedTuple, TypeVar

from textual.content import Content
from textual.fuzzy import Matcher
from textual.widget import Widget
from textual.widgets import Input, OptionList

from ...common.text import one_line
from ..widgets.key_hints import Hint
from .base import CLOSE, MOVE, Dialog, Result, input_field

_Item = TypeVar("_Item")
_MAX_SHOWN = 300


class Choice(NamedTuple):
    value: str
    title: str
    description: str = ""
    available: bool = True


def fuzzy(query: str, items: Iterable[_Item], text: Callable[[_Item], str]) -> list[_Item]:
    """The items that match `query`, best first. An empty query returns them all, in order."""
    if not query.strip():
        return list(items)
    matcher = Matcher(query.strip()[:40])
    scored = [(matcher.match(text(item)[:120]), item) for item in items]
    return [item for score, item in sorted(scored, key=lambda pair: -pair[0]) if score]


class ChoiceList(OptionList, can_focus=False):
    """A list that is navigated from the input above it, which keeps the focus."""

    def __init__(self) -> None:
        super().__init__(compact=True, markup=False)
        self._choices: list[Choice] = []

    def set_choices(self, choices: list[Choice]) -> None:
        self._choices = choices[:_MAX_SHOWN]
        width = max((len(choice.title) for choice in self._choices if choice.description), default=0) + 2
        self.set_options(
            Content.assemble(
                (f" {one_line(choice.title):<{width}}", "" if choice.available else "$text-disabled"),
                (one_line(choice.description), "$text-muted" if choice.available else "$text-disabled"),
            )
            for choice in self._choices
        )
        self.highlighted = 0 if choices else None

    @property
    def choice(self) -> Choice | None:
        return None if self.highlighted is None else self._choices[self.highlighted]


class ListDialog(Dialog[Result]):
    """A dialog whose up and down keys move through `list_widget` while an input keeps the focus."""

    BINDINGS: ClassVar = [
        ("up", "navigate('cursor_up')"),
        ("down", "navigate('cursor_down')"),
        ("pageup", "navigate('page_up')"),
        ("pagedown", "navigate('page_down')"),
    ]
    list_widget: Widget

    async def action_navigate(self, action: str) -> None:
        await self.list_widget.run_action(action)


class PickerDialog(ListDialog[str]):
    def __init__(self, title: str, choices: list[Choice]) -> None:
        self._choices = choices
        self._list = self.list_widget = ChoiceList()
        hints = [Hint("enter", "choose", "submit"), MOVE, CLOSE]
        super().__init__(title, hints, input_field(placeholder="Type to narrow the list"), self._list)

    def on_mount(self) -> None:
        self._list.set_choices(self._choices)

    def on_input_changed(self, message: Input.Changed) -> None:
        self._list.set_choices(fuzzy(message.value, self._choices, lambda choice: choice.title))

    def action_submit(self) -> None:
        if choice := self._list.choice:
            self.dismiss(choice.value)

    on_option_list_option_selected = action_submit
