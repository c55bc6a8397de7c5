"""The race's settings as a form."""

from typing import ClassVar

import msgspec
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.suggester import SuggestFromList
from textual.widgets import Input, Label

from ...common.errors import InputError
from ...common.text import one_line
from ...providers.request import DEFAULT_MAX_TOKENS
from ...race.config.keys import BadKey, with_keys
from ...race.config.setup import Setup
from ...race.metrics.definitions import METRICS
from ..widgets.key_hints import Hint
from .base import CLOSE, Dialog, PlainCheckbox, input_field

_PROVIDER_DEFAULT = "the provider's default"
_FIELDS = {
    "system": ("System prompt", "none"),
    "max_tokens": ("Token cap", str(DEFAULT_MAX_TOKENS)),
    "temperature": ("Temperature", _PROVIDER_DEFAULT),
    "top_p": ("Top-p", _PROVIDER_DEFAULT),
    "seed": ("Seed", "none"),
    "reasoning_effort": ("Reasoning effort", "none, minimal, low, medium, high, xhigh or max"),
    "rounds": ("Rounds", "one for each prompt"),
    "warmup": ("Warm-up rounds", ""),
    "budget": ("Budget, $", "none"),
    "metric": ("Winner by", "same_length_ms for text, else total_ms"),
    "timeout": ("Time-out, s", ""),
    "retries": ("Retries", ""),
}
_CHECKBOXES = {
    "cold": "Cold: connect after the start",
    "solo": "Solo: local lanes on one device run in turn",
    "paced": "Paced: stream speech, and let the server detect its end",
}


def _values(setup: Setup) -> dict[str, object]:
    fields = msgspec.structs.asdict
    return fields(setup) | fields(setup.settings) | fields(setup.conditions) | fields(setup.workload)


class SettingsForm(Dialog[Setup]):
    BINDINGS: ClassVar[list[BindingType]] = [("down", "app.focus_next"), ("up", "app.focus_previous")]

    def __init__(self, setup: Setup) -> None:
        super().__init__("Settings", [Hint("enter", "apply", "apply"), Hint("↑ ↓", "move", ""), CLOSE])
        self._setup = setup
        values = _values(setup)
        self._initial_text = {
            key: "" if values[key] is None else one_line(str(values[key]), 10_000) for key in _FIELDS
        }

    def body(self) -> ComposeResult:
        with VerticalScroll(id="fields", can_focus=False):
            for key, (label, placeholder) in _FIELDS.items():
                box = input_field(self._initial_text[key], placeholder, id=key)
                box.suggester = SuggestFromList(METRICS) if key == "metric" else None
                yield Horizontal(Label(label), box, classes="setting")
            yield Label()
            for key, label in _CHECKBOXES.items():
                yield PlainCheckbox(label, getattr(self._setup.conditions, key), id=key)

    def action_apply(self) -> None:
        defaults = _values(Setup())
        typed = {key: self.query_one(f"#{key}", Input).value.strip() for key in _FIELDS}
        # A field that was not touched keeps its value, with any line breaks that the form cannot show.
        changes = {
            key: text or defaults[key] for key, text in typed.items() if text != self._initial_text[key]
        }
        changes |= {key: self.query_one(f"#{key}", PlainCheckbox).value for key in _CHECKBOXES}
        try:
            setup = with_keys(self._setup, changes)
        except InputError as error:
            self.show_error(error)
            if isinstance(error, BadKey):
                self.query_one(f"#{error.key}").focus()
        else:
            self.dismiss(setup)

    on_input_submitted = action_apply
