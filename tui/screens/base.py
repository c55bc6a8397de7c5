"""What the screens of a race and of a load test both do: messages, the theme, and exporting."""

from pathlib import Path

from textual.screen import Screen

from ...common.errors import InputError
from ...common.text import printable
from ...race.runs.playback import Playback


class BoardScreen(Screen[None]):
    def redraw(self) -> None:
        raise NotImplementedError

    def to_export(self) -> Playback:
        """The run to export. Raises InputError while there is nothing to export."""
        raise NotImplementedError

    def tell(self, message: str, error: bool = False) -> None:
        self.app.clear_notifications()
        severity = "error" if error else "information"
        self.notify(printable(message), severity=severity, timeout=8 if error else 5, markup=False)

    def on_canvas_stale(self) -> None:
        self.redraw()

    def action_theme(self) -> None:
        self.app.theme = "light" if self.app.theme == "dark" else "dark"
        self.redraw()

    def action_export(self) -> None:
        from ..dialogs.export import Export

        def done(path: Path | None) -> None:
            if path:
                self.tell(f"Exported to {path}")

        try:
            self.app.push_screen(Export(self.to_export()), done)
        except InputError as error:
            self.tell(str(error), error=True)
