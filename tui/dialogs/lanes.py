"""The dialog for adding, editing, removing and reordering lanes."""

from typing import ClassVar

from textual import work
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Label, OptionList

from ...common.errors import InputError
from ...common.extras import install_advice, installed
from ...common.text import lane_letter
from ...providers.errors import LaneError
from ...providers.simulated import PROFILES
from ...providers.spec import LaneEntry
from ...providers.vendors.lookup import provider_statuses
from ...race.config.defaults import LOCAL_LINE_UP
from ...race.config.setup import Setup
from ...render.palette import PALETTES
from ...render.view import lane_names
from ..widgets.key_hints import Hint
from .base import MOVE, input_field
from .picker import Choice, ChoiceList, ListDialog, fuzzy
from .settings import lane_form

_DONE = Hint("esc", "done", "close")
_SEARCH_HINTS = [
    Hint("enter", "add", "submit"),
    MOVE,
    Hint("tab", "edit the line-up", "app.focus_next"),
    _DONE,
]
_LINE_UP_HINTS = [
    Hint("enter", "edit", "edit"),
    Hint("x", "remove", "remove"),
    Hint("[ ]", "move", "move(1)"),
    Hint("tab", "add lanes", "app.focus_next"),
    _DONE,
]


# The lanes that need no provider: what each is, and the extras that it needs.
_BUILT_IN = {
    "local": ("on this machine", ("local",)),
    "fake": ("simulated", ()),
    "voice": ("speaks for a text lane", ("local", "voice")),
}


def _providers(setup: Setup) -> list[Choice]:
    """Every provider as a choice, with those that are ready to use first."""
    built_in = [
        Choice(f"{name}:", name, f"● {about}")
        if installed(*extras)
        else Choice(f"{name}:", name, f"○ needs the [{','.join(extras)}] extra", available=False)
        for name, (about, extras) in _BUILT_IN.items()
    ]
    statuses = sorted(provider_statuses(setup.vendors), key=lambda each: (not each.has_key, not each.ready))
    hosted: list[Choice] = []
    for status in statuses:
        key_state = "● key is set" if status.has_key else "● needs no key"
        description = key_state if status.ready else f"○ needs {', '.join(status.missing)}"
        hosted.append(Choice(f"{status.name}:", status.name, description, status.ready))
    with_keys = sum(status.has_key for status in statuses)
    return [*hosted[:with_keys], *built_in, *hosted[with_keys:]]


class LanePicker(ListDialog[Setup]):
    BINDINGS: ClassVar = [
        ("x,delete,backspace", "remove"),
        ("left_square_bracket,shift+up", "move(-1)"),
        ("right_square_bracket,shift+down", "move(1)"),
    ]

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._providers = _providers(setup)
        self._models: dict[str, list[str] | None] = {
            "fake": list(PROFILES),
            "voice": [entry.lane for entry in LOCAL_LINE_UP],
            "local": [entry.lane.partition(":")[2] for entry in LOCAL_LINE_UP],
        }
        """Each provider's models, or None while they are being fetched."""
        self._input = input_field(placeholder="A provider, or provider:model")
        self._found = self.list_widget = ChoiceList()
        self._line_up = OptionList(id="line-up", compact=True)
        finder = Vertical(self._input, self._found, id="finder")
        chosen = Vertical(Label(" Line-up", classes="explanation"), self._line_up, id="chosen")
        super().__init__("Lanes", _SEARCH_HINTS, Horizontal(finder, chosen, id="columns"))

    def on_mount(self) -> None:
        self._suggest()
        self._show_line_up(0)

    def on_descendant_focus(self) -> None:
        self.footer.hints = _LINE_UP_HINTS if self.focused is self._line_up else _SEARCH_HINTS

    def on_input_changed(self) -> None:
        self.show_error()
        self._suggest()

    def _suggest(self) -> None:
        typed = self._input.value.strip()
        provider, colon, query = typed.partition(":")
        as_typed = [Choice(typed, typed, "add as typed")] if typed and not typed.endswith(":") else []
        if not colon:
            self._found.set_choices([*fuzzy(typed, self._providers, lambda choice: choice.title), *as_typed])
            return
        name = provider.partition("/")[0].lower()
        # A provider is contacted only once the user has typed its name.
        if name not in self._models and any(c.title == name and c.available for c in self._providers):
            self._models[name] = None
            self._fetch_models(name)
        models = self._models.get(name, [])
        found = [Choice(f"{provider}:{model}", model) for model in fuzzy(query, models or [], str)]
        found.sort(key=lambda choice: choice.title != query)
        loading = [Choice("", f"Asking {name} for its models…", available=False)] if models is None else []
        self._found.set_choices([*found, *(as_typed if query not in (models or []) else []), *loading])

    @work
    async def _fetch_models(self, provider: str) -> None:
        from ...providers.http.list_models import list_models

        try:
            self._models[provider] = await list_models(provider, self._setup.vendors)
        except (LaneError, InputError) as error:
            self._models[provider] = []
            self.show_error(f"{error} You can still type a model's name.")
        self._suggest()

    def _show_line_up(self, highlighted: int) -> None:
        palette = PALETTES[self.app.theme]
        self._line_up.set_options(
            Content.assemble((f" {lane_letter(index)} ", f"bold {palette.lane(index)}"), name)
            for index, name in enumerate(lane_names(self._setup.specs() if self._setup.lanes else ()))
        )
        self._line_up.highlighted = highlighted

    def _set_lanes(self, lanes: list[LaneEntry], highlighted: int) -> bool:
        setup = self._setup.replace(lanes=tuple(lanes))
        try:
            if lanes:
                setup.specs()
        except InputError as error:
            self.show_error(error)
            return False
        self._setup = setup
        self.show_error()
        self._show_line_up(highlighted)
        return True

    def action_submit(self) -> None:
        choice = self._found.choice
        if choice is None or not choice.value:
            return
        if not choice.available:
            advice = f" {install_advice(*_BUILT_IN[choice.title][1])}" if choice.title in _BUILT_IN else ""
            need = choice.description.removeprefix("○ ")
            self.show_error(f"{choice.title} {need}.{advice} Then start streamrace again.")
        elif choice.value.endswith(":"):
            self._input.value = choice.value
            self._input.action_end()
        elif self._set_lanes([*self._setup.lanes, LaneEntry(choice.value)], len(self._setup.lanes)):
            self._input.clear()

    def on_option_list_option_selected(self, message: OptionList.OptionSelected) -> None:
        if message.option_list is self._found:
            self._input.focus()
            self.action_submit()
        else:
            self.action_edit()

    def action_edit(self) -> None:
        if (index := self._line_up.highlighted) is None:
            return
        lanes, specs = self._setup.lanes, self._setup.specs()

        def edited(entry: LaneEntry | None) -> None:
            if entry:
                self._set_lanes([*lanes[:index], entry, *lanes[index + 1 :]], index)

        self.app.push_screen(lane_form(specs[index], lane_names(specs)[index]), edited)

    def action_remove(self) -> None:
        if (index := self._line_up.highlighted) is not None:
            self._set_lanes([entry for place, entry in enumerate(self._setup.lanes) if place != index], index)

    def action_move(self, step: int) -> None:
        lanes, index = list(self._setup.lanes), self._line_up.highlighted
        if index is not None and 0 <= index + step < len(lanes):
            lanes.insert(index + step, lanes.pop(index))
            self._set_lanes(lanes, index + step)

    def action_close(self) -> None:
        # An empty line-up is discarded, since a race needs at least one lane.
        self.dismiss(self._setup if self._setup.lanes else None)
