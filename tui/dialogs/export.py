"""Writes the race to a file."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import ProgressBar

from ...common.errors import InputError
from ...export.formats import FORMATS
from ...export.options import ExportOptions
from ...export.write import export_run
from ...race.runs.playback import Playback
from ..widgets.key_hints import Hint
from .base import CLOSE, Dialog, Tick, field
from .files import typed_path
from .picker import STEER_KEYS, Choice, ChoiceList

_USUAL = ".png"


class Export(Dialog[Path]):
    BINDINGS: ClassVar[list[BindingType]] = STEER_KEYS

    def __init__(self, playback: Playback) -> None:
        super().__init__("Export", [Hint("enter", "export", "export"), Hint("↑ ↓", "format", ""), CLOSE])
        self._playback = playback
        self._path = field(f"race-{playback.final.header.created[:19].replace(':', '')}{_USUAL}")
        self._formats = ChoiceList()
        self._numbers_only = Tick("Numbers only: leave out prompts and answers")
        self._progress = ProgressBar(show_eta=False)
        self._progress.display = False

    def body(self) -> ComposeResult:
        yield from (self._path, self._formats, self._numbers_only, self._progress)

    def on_mount(self) -> None:
        spoken = any(lane.speaks for lane in self._playback.final.header.lanes)
        suffixes = sorted(
            (each for each in FORMATS if spoken or not FORMATS[each].audio),
            key=lambda suffix: suffix != _USUAL,
        )
        self._formats.offer([Choice(suffix, suffix, FORMATS[suffix].description) for suffix in suffixes])

    async def action_steer(self, action: str) -> None:
        await self._formats.run_action(action)

    def on_option_list_option_highlighted(self) -> None:
        if choice := self._formats.choice:
            stem, dot, _ = self._path.value.rpartition(".")
            self._path.value = (stem if dot else self._path.value) + choice.value
            self._path.action_end()

    def action_export(self) -> None:
        if not self._progress.display:
            self._progress.display = True
            self.complain()
            options = ExportOptions(theme=self.app.theme, numbers_only=self._numbers_only.value)
            self._write(typed_path(self._path.value).absolute(), options)

    on_input_submitted = action_export

    def action_close(self) -> None:
        """Not while writing, or the user would never hear where the file went."""
        if not self._progress.display:
            super().action_close()

    @work(thread=True)
    def _write(self, path: Path, options: ExportOptions) -> None:
        on_screen = self.app.call_from_thread

        def progress(done: int, total: int) -> None:
            on_screen(self._progress.update, total=total, progress=done)

        try:
            export_run(self._playback, path, replace(options, on_progress=progress))
        except InputError as error:
            on_screen(self._ended, None, error)
        else:
            on_screen(self._ended, path)

    def _ended(self, path: Path | None, problem: object = "") -> None:
        self._progress.display = False
        self.complain(problem)
        if path:
            self.dismiss(path)
