"""The base of all dialogs (a titled box with an error line and key hints), and their form widgets."""

from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Size
from textual.screen import ModalScreen
from textual.widgets import Checkbox, Input, Label

from ...common.text import one_line
from ..widgets.key_hints import Hint, KeyHints

Result = TypeVar("Result")
CLOSE = Hint("esc", "close", "close")


def input_field(value: str = "", placeholder: str = "", id: str | None = None) -> Input:
    box = Input(value, placeholder, id=id, compact=True, select_on_focus=False)
    box.cursor_blink = False
    return box


class PlainCheckbox(Checkbox):
    """A checkbox that reads without colour. Textual's always shows a cross, and only changes its colour."""

    def __init__(self, label: str, value: bool = False, id: str | None = None) -> None:
        super().__init__(label, value, id=id, compact=True)

    def render(self) -> Content:
        style = self.get_visual_style("toggle--label")
        return Content.assemble("[✓] " if self.value else "[ ] ", self.label.stylize_before(style))

    def get_content_width(self, container: Size, viewport: Size) -> int:
        return self.render().cell_length


class Dialog(ModalScreen[Result | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close")]

    def __init__(self, title: str, hints: list[Hint]) -> None:
        super().__init__()
        self.box = Vertical(id="dialog")
        self.box.border_title = Content(title)
        self.footer = KeyHints(hints)
        self._error = Label(id="error", markup=False)
        self._error.display = False

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with self.box:
            yield from self.body()
            yield self._error
            yield self.footer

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
