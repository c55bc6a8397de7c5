"""A dialog of labelled fields, which stays open until their values are accepted."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Label

from ...common.text import one_line
from ...race.config.keys import BadKey
from ..widgets.chooser import Chooser
from ..widgets.key_hints import Hint
from ..widgets.text_box import TextBox
from .base import CLOSE, MOVE, Dialog, Result, input_field
from .files import PathSuggester, typed_path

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
    BINDINGS: ClassVar = [("down", "app.focus_next"), ("up", "app.focus_previous"), ("enter", "submit")]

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
            rows.append(Label(heading, classes="heading"))
            rows += [
                Horizontal(Label(each.label), self._editors[each.key], classes="setting") for each in own
            ]
        super().__init__(title, [], _Fields(*rows, id="fields", can_focus=False))
        # With room for the frame, the footer, and an error or a few more lines of text.
        self.box.styles.height = len(fields) + 2 * len(sections) + 6

    def on_descendant_focus(self) -> None:
        own = {Chooser: [Hint("← →", "choose")], TextBox: [Hint("^j", "new line")]}
        self.footer.hints = [Hint("enter", "apply", "submit"), MOVE, *own.get(type(self.focused), []), CLOSE]

    def show_error(self, error: object = "") -> None:
        super().show_error(error)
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
