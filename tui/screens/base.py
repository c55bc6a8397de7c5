"""The base of the race and load-test screens: messages, the theme, and exporting."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from textual.screen import Screen

from ...common.errors import InputError
from ...common.text import printable
from ...race.runs.playback import Playback


class BaseScreen(Screen[None]):
    def redraw(self) -> None:
        raise NotImplementedError

    def playback_to_export(self) -> Playback:
        """The run to export. Raises InputError while there is nothing to export."""
        raise NotImplementedError

    def show_message(self, message: str, error: bool = False) -> None:
        self.app.clear_notifications()
        severity = "error" if error else "information"
        self.notify(printable(message), severity=severity, timeout=8 if error else 5, markup=False)

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Catches an InputError and shows it as a message."""
        try:
            yield
        except InputError as error:
            self.show_message(str(error), error=True)

    def on_canvas_redraw_needed(self) -> None:
        self.redraw()

    def action_theme(self) -> None:
        self.app.theme = "light" if self.app.theme == "dark" else "dark"
        self.redraw()

    def action_export(self) -> None:
        from ..dialogs.export import ExportDialog

        def done(path: Path | None) -> None:
            if path:
                self.show_message(f"Exported to {path}")

        with self.showing_errors():
            self.app.push_screen(ExportDialog(self.playback_to_export()), done)
