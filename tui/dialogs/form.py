"""A dialog of labelled fields, which stays open until their values are accepted."""

import asyncio
import glob
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from textual.containers import Horizontal, VerticalScroll
from textual.suggester import Suggester
from textual.widgets import Input, Label

from ...common.files import user_path
from ...common.text import one_line
from ...race.config.keys import BadKey
from ..widgets.chooser import Chooser
from ..widgets.key_hints import Hint
from ..widgets.text_box import TextBox
from .base import CLOSE, MOVE, Dialog, Result, input_field

_Editor = Input | TextBox | Chooser


class Field(NamedTuple):
    key: str
    label: str
    about: str | Mapping[str, object] = ""
    """What it means when left empty, or else its choices by their labels."""
    kind: str = "line"
    """Or "lines", or "path"."""


def typed_path(text: str) -> Path:
    """Parses a typed path. Quotes are stripped, since a terminal adds them to a dropped file."""
    return user_path(text.strip().strip("'\""))


class _PathSuggester(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        return await asyncio.to_thread(self._complete, value)

    def _complete(self, value: str) -> str | None:
        start = os.path.expanduser(value)  # noqa: PTH111
        found = min(filter(str.isprintable, glob.iglob(glob.escape(start) + "*")), default=None)  # noqa: PTH207
        return found and value + found[len(start) :] + (os.sep if Path(found).is_dir() else "")


def _editor(field: Field, value: object) -> _Editor:
    if not isinstance(field.about, str):
        return Chooser(field.about, value, field.key)
    text = "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
    if field.kind == "lines":
        return TextBox(text, field.about, field.key)
    box = input_field(one_line(text, 10_000), field.about, field.key)
    box.suggester = _PathSuggester() if field.kind == "path" else None
    return box


def _value_of(editor: _Editor) -> object:
    if isinstance(editor, Chooser):
        return editor.value
    return (editor.text if isinstance(editor, TextBox) else editor.value).strip() or None


class Form(Dialog[Result]):
    BINDINGS: ClassVar = [("down", "app.focus_next"), ("up", "app.focus_previous")]

    def __init__(
        self,
        title: str,
        sections: Mapping[str, list[Field]],
        values: Mapping[str, object],
        accept: Callable[[dict[str, Any]], Result],
    ) -> None:
        """`accept` gets the fields that were changed, with None for an empty one."""
        self._accept = accept
        fields = [field for fields in sections.values() for field in fields]
        self._paths = [field.key for field in fields if field.kind == "path"]
        self._editors = {field.key: _editor(field, values.get(field.key)) for field in fields}
        self._initial = {key: _value_of(editor) for key, editor in self._editors.items()}
        rows: list[Label | Horizontal] = []
        for heading, own in sections.items():
            rows.append(Label(heading, classes="heading", markup=False))
            rows += [
                Horizontal(Label(each.label), self._editors[each.key], classes="setting") for each in own
            ]
        super().__init__(title, [], _Fields(*rows, id="fields", can_focus=False))
        # With room for the frame, the footer, and an error or a few more lines of text.
        self._rows = self.box.styles.height = len(fields) + 2 * len(sections) + 6

    def on_descendant_focus(self) -> None:
        by_editor = {Chooser: [Hint("← →", "choose")], TextBox: [Hint("^j", "new line")]}
        own = by_editor.get(type(self.focused), [])
        own += [Hint("→", "complete")] if self.focused and self.focused.id in self._paths else []
        moves = [MOVE] if len(self._editors) > 1 else []
        self.footer.hints = [Hint("enter", "apply", "submit"), *moves, *own, CLOSE]

    def show_error(self, error: object = "") -> None:
        super().show_error(error)
        self.box.styles.height = self._rows + len(str(error)) // max(self.box.size.width - 8, 1)
        if isinstance(error, BadKey) and error.key in self._editors:
            self._editors[error.key].focus()

    def action_submit(self) -> None:
        values = {key: _value_of(editor) for key, editor in self._editors.items()}
        changes = {key: value for key, value in values.items() if value != self._initial[key]}

        def accept() -> Result:
            paths = {key: typed_path(str(changes[key])) for key in self._paths if changes.get(key)}
            return self._accept(changes | paths)

        self.close_with(accept)


class _Fields(VerticalScroll, inherit_bindings=False):
    """The arrows move between its fields, and it scrolls to follow them."""
