"""A dialog of labelled fields, which stays open until their values are accepted."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Label

from ...common.errors import InputError
from ...common.text import one_line
from ...race.config.keys import BadKey
from ..widgets.chooser import Chooser
from ..widgets.key_hints import Hint
from ..widgets.text_box import TextBox
from .base import CLOSE, Dialog, Result, input_field
from .files import PathSuggester, typed_path

_APPLY, _MOVE = Hint("enter", "apply", "apply"), Hint("↑ ↓", "move", "")
_Editor = Input | TextBox | Chooser


class Field(NamedTuple):
    key: str
    label: str
    about: str | Mapping[str, object] = ""
    """What it means when left empty, or else its choices by their labels."""
    kind: str = "line"
    """Or "lines", or "path"."""


def _editor(field: Field, value: object) -> _Editor:
    if not isinstance(field.about, str):
        return Chooser(field.about, value, field.key)
    text = "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
    if field.kind == "lines":
        return TextBox(text, field.about, field.key)
    box = input_field(one_line(text, 10_000), field.about, field.key)
    box.suggester = PathSuggester() if field.kind == "path" else None
    return box


def _value_of(editor: _Editor) -> object:
    if isinstance(editor, Chooser):
        return editor.value
    return (editor.text if isinstance(editor, TextBox) else editor.value).strip() or None


class Form(Dialog[Result]):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("down", "app.focus_next"),
        ("up", "app.focus_previous"),
        ("enter", "apply"),
    ]

    def __init__(
        self,
        title: str,
        sections: Mapping[str, list[Field]],
        values: Mapping[str, object],
        accept: Callable[[dict[str, Any]], Result],
    ) -> None:
        """`accept` gets the fields that were changed, with None for an empty one. It may read files."""
        super().__init__(title, [])
        self._sections, self._accept = sections, accept
        self._fields = [field for fields in sections.values() for field in fields]
        self._editors = {field.key: _editor(field, values.get(field.key)) for field in self._fields}
        # With room for the frame, the footer, and an error or a few more lines of text.
        self.box.styles.height = len(self._fields) + 2 * len(sections) + 6
        self._initial = {key: _value_of(editor) for key, editor in self._editors.items()}

    def body(self) -> ComposeResult:
        with _Fields(id="fields", can_focus=False):
            for heading, fields in self._sections.items():
                yield Label(heading, classes="heading")
                for field in fields:
                    yield Horizontal(Label(field.label), self._editors[field.key], classes="setting")

    def on_descendant_focus(self) -> None:
        own = {Chooser: [Hint("← →", "choose", "")], TextBox: [Hint("^j", "new line", "")]}
        self.footer.hints = [_APPLY, _MOVE, *own.get(type(self.focused), []), CLOSE]

    @work(exclusive=True)
    async def action_apply(self) -> None:
        changes: dict[str, Any] = {}
        try:
            for key, _, _, kind in self._fields:
                if (value := _value_of(self._editors[key])) != self._initial[key]:
                    changes[key] = typed_path(str(value)) if value and kind == "path" else value
            result = await asyncio.to_thread(self._accept, changes)
        except InputError as error:
            self.show_error(error)
            if isinstance(error, BadKey) and error.key in self._editors:
                self._editors[error.key].focus()
        else:
            self.dismiss(result)

    def on_input_submitted(self) -> None:
        self.action_apply()

    on_text_box_submitted = on_input_submitted


class _Fields(VerticalScroll, inherit_bindings=False):
    """The arrows move between its fields, and it scrolls to follow them."""
