"""The base of the race and load-test screens: frames, the footer, messages, help and exporting."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from textual import events, work
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from ...common.errors import InputError
from ...common.text import printable
from ...race.runs.playback import Playback
from ..keys import Keys, hints_for
from ..widgets.key_hints import Hint, KeyHints
from ..widgets.replay_bar import ReplayBar


class BaseScreen(Screen[Any]):
    KEYS: ClassVar[Keys]

    def __init__(self, *above_footer: Widget) -> None:
        super().__init__()
        self.footer = KeyHints()
        self._parts = (*above_footer, self.footer)
        self._next_frame: asyncio.TimerHandle | None = None

    def compose(self) -> ComposeResult:
        return self._parts

    def next_frame(self, routine: bool) -> float | None:
        """Catches up with the run. Returns the seconds until the next frame, or None if nothing moves."""
        raise NotImplementedError

    def playback_to_export(self) -> Playback:
        """The run to export. It is called in a thread, and raises InputError if there is none."""
        raise NotImplementedError

    def preview_input(self, event: events.Key | events.Paste) -> None:
        """Called with each key or paste before it is routed to a widget."""

    def catch_up(self, routine: bool = False) -> None:
        """Shows the run as it is now. `routine` means that only time has passed since the last frame."""
        if not self.is_running or not self.footer.is_mounted:
            return
        loop = asyncio.get_running_loop()
        began = loop.time()
        wait = self.next_frame(routine)
        if self._next_frame:
            self._next_frame.cancel()
        # An idle screen has no timer, and so does no work.
        if wait is not None:
            # The answer to a key gets a whole frame's time in which to be painted.
            due = (began if routine else loop.time()) + wait
            self._next_frame = loop.call_at(due, self.call_later, self.catch_up, True)

    def on_mount(self) -> None:
        self.watch(self.app, "theme", lambda: self.catch_up(), init=False)

    def on_screen_resume(self) -> None:
        self.catch_up()

    def on_unmount(self) -> None:
        if self._next_frame:
            self._next_frame.cancel()

    def show_hints(self, *wanted: str | Hint, typing: bool = False) -> None:
        self.footer.hints = hints_for(self.KEYS, [*wanted, "help"], typing)

    def show_message(self, message: str, error: bool = False) -> None:
        self.app.clear_notifications()
        severity = "error" if error else "information"
        self.notify(printable(message), severity=severity, timeout=8 if error else 4, markup=False)

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Catches an InputError and shows it as a message."""
        try:
            yield
        except InputError as error:
            self.show_message(str(error), error=True)

    def action_theme(self) -> None:
        self.app.theme = "light" if self.app.theme == "dark" else "dark"

    def action_replay(self, method: str, *arguments: object) -> None:
        getattr(self.query_one(ReplayBar).session, method)(*arguments)
        self.catch_up()

    def action_back(self) -> None:
        if self.is_active and len(self.app.screen_stack) > 1:
            self.dismiss()

    def action_leave(self) -> None:
        if self.is_active:
            (self.dismiss if len(self.app.screen_stack) > 1 else self.app.exit)()

    # Dialogs are imported when first opened, so that they do not delay the first frame.

    def action_help(self) -> None:
        from ..dialogs.help import help_dialog

        self.app.push_screen(help_dialog(self.KEYS))

    @work(exclusive=True, group="export")
    async def action_export(self) -> None:
        from ..dialogs.export import ExportDialog

        def done(path: Path | None) -> None:
            if path:
                self.show_message(f"Exported to {path}")
                for warning in dialog.warnings:
                    self.notify(printable(warning), severity="warning", timeout=12, markup=False)

        with self.showing_errors():
            dialog = ExportDialog(await asyncio.to_thread(self.playback_to_export))
            self.app.push_screen(dialog, done)
