"""The Textual application around a live race or a replay."""

import gc
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.filter import LineFilter, NoColor
from textual.screen import Screen

from ..render.palette import PALETTES
from .keys import every_key
from .screens.base import BaseScreen
from .themes import theme_of

_NO_COLOUR = NoColor()


class Dashboard(App[None]):
    TITLE = "streamrace"
    CSS_PATH: ClassVar = ["app.tcss", "dialogs/dialog.tcss"]
    BINDINGS: ClassVar = [Binding("ctrl+c", "copy_or_quit", priority=True)]

    def __init__(self, first_screen: Screen[Any], theme: str = "dark") -> None:
        super().__init__()
        self._first_screen = first_screen
        for name, palette in PALETTES.items():
            self.register_theme(theme_of(name, palette))
        self.theme = theme
        self.animation_level = "none"

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Textual handles NO_COLOR with shades of grey, which a terminal still receives as colours.
        return [_NO_COLOUR] if self.no_color else super().get_line_filters()

    def get_default_screen(self) -> Screen[Any]:
        return self._first_screen

    def on_ready(self) -> None:
        # Start-up objects are never freed, and each garbage collection that scanned them would cost a frame.
        if not self.is_headless:
            gc.freeze()

    async def on_event(self, event: events.Event) -> None:
        # Focus may move here, before routing, so that all the keys of a fast burst go to the same widget.
        is_input = isinstance(event, events.Key | events.Paste)
        if is_input and not event.is_forwarded and isinstance(self.screen, BaseScreen):
            self.screen.preview_input(event)
        await super().on_event(event)

    def action_copy_or_quit(self) -> None:
        if text := self.screen.get_selected_text():
            self.copy_to_clipboard(text)
            self.screen.clear_selection()
        else:
            self.exit()

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for key in every_key(screen.KEYS) if isinstance(screen, BaseScreen) else ():
            if key.description:
                keys = " or ".join(dict.fromkeys([key.shown(), key.shown(typing=True)]))
                yield SystemCommand(key.description, f"key: {keys}", partial(screen.run_action, key.action))
