"""The Textual application around a live race or a replay."""

import gc
from collections.abc import Iterable
from typing import ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.filter import NoColor
from textual.screen import Screen

from ..render.palette import PALETTES
from .screens.race import RaceScreen
from .themes import theme_of


class Dashboard(App[None]):
    TITLE = "streamrace"
    CSS_PATH: ClassVar = ["app.tcss", "dialogs/dialog.tcss"]
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, first_screen: Screen[None], theme: str = "dark") -> None:
        super().__init__()
        self._first_screen = first_screen
        for name, palette in PALETTES.items():
            self.register_theme(theme_of(name, palette))
        self.theme = theme
        self.animation_level = "none"
        if self.no_color:
            # Textual handles NO_COLOR with shades of grey, which a terminal still receives as colours.
            self._filters.append(NoColor())

    def get_default_screen(self) -> Screen[None]:
        return self._first_screen

    def on_ready(self) -> None:
        # Start-up objects are never freed, and each garbage collection that scanned them would cost a frame.
        if not self.is_headless:
            gc.freeze()

    async def on_event(self, event: events.Event) -> None:
        # Focus may move here, before routing, so that all the keys of a fast burst go to the same widget.
        fresh_input = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if fresh_input and isinstance(self.screen, RaceScreen):
            self.screen.preview_input(event)
        await super().on_event(event)

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        if isinstance(screen, RaceScreen):
            for key in screen.commands():
                run = lambda action=key.action: screen.run_action(action)  # noqa: E731
                yield SystemCommand(key.description, f"key: {key.key_display or key.key}", run)
