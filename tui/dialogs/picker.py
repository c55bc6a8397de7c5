"""Picks one thing from a list, narrowed by typing."""

from collections.abc import Callable, Iterable
from typing import ClassVar, NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.fuzzy import Matcher
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from ...common.text import one_line
from ..widgets.key_hints import Hint
from .base import CLOSE, Dialog, field

_Item = TypeVar("_Item")
_MOST_SHOWN = 300


class Choice(NamedTuple):
    value: str
    title: str
    remark: str = ""
    available: bool = True


def fuzzy(query: str, items: Iterable[_Item], text: Callable[[_Item], str]) -> list[_Item]:
    """Best match first; everything, in its order, for an empty query."""
    if not query.strip():
        return list(items)
    matcher = Matcher(query.strip()[:40])
    scored = [(matcher.match(text(item)[:120]), item) for item in items]
    return [item for score, item in sorted(scored, key=lambda pair: -pair[0]) if score]


class ChoiceList(OptionList, can_focus=False):
    """Steered from the input above it, which keeps the focus."""

    def __init__(self) -> None:
        super().__init__(compact=True, markup=False)
        self._choices: list[Choice] = []

    def offer(self, choices: list[Choice]) -> None:
        self._choices = choices[:_MOST_SHOWN]
        width = max((len(choice.title) for choice in self._choices if choice.remark), default=0) + 2
        self.set_options(
            Option(
                Content.assemble(
                    (f" {one_line(choice.title):<{width}}", "" if choice.available else "$text-disabled"),
                    (one_line(choice.remark), "$text-muted" if choice.available else "$text-disabled"),
                )
            )
            for choice in self._choices
        )
        self.highlighted = 0 if choices else None

    @property
    def choice(self) -> Choice | None:
        return None if self.highlighted is None else self._choices[self.highlighted]


STEER_KEYS: list[BindingType] = [
    Binding(key, f"steer('{action}')")
    for key, action in (
        ("up", "cursor_up"),
        ("down", "cursor_down"),
        ("pageup", "page_up"),
        ("pagedown", "page_down"),
    )
]


class Choose(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = STEER_KEYS

    def __init__(self, title: str, choices: list[Choice]) -> None:
        super().__init__(title, [Hint("enter", "choose", "choose"), Hint("↑ ↓", "move", ""), CLOSE])
        self._choices = choices
        self._list = ChoiceList()

    def body(self) -> ComposeResult:
        yield field(placeholder="Type to narrow the list")
        yield self._list

    def on_mount(self) -> None:
        self._list.offer(self._choices)

    def on_input_changed(self, message: Input.Changed) -> None:
        self._list.offer(fuzzy(message.value, self._choices, lambda choice: choice.title))

    async def action_steer(self, action: str) -> None:
        await self._list.run_action(action)

    def action_choose(self) -> None:
        if choice := self._list.choice:
            self.dismiss(choice.value)

    on_input_submitted = on_option_list_option_selected = action_choose
