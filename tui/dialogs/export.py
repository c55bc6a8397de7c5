"""The dialog that exports a run to a file."""

import re
from dataclasses import replace
from pathlib import Path

from textual import work
from textual.app import ComposeResult
from textual.widgets import ProgressBar

from ...common.errors import InputError
from ...export.formats import FORMATS
from ...export.options import ExportOptions
from ...export.write import export_run
from ...race.runs.playback import Playback
from ..widgets.key_hints import Hint
from .base import CLOSE, PlainCheckbox, input_field
from .files import typed_path
from .picker import Choice, ChoiceList, ListDialog

_DEFAULT_SUFFIX = ".png"
# Its name differs from the picture's, so that exporting both keeps both.
_CARD = Choice("-card.png", "card", "the verdict and a bar for each lane, to post")


class ExportDialog(ListDialog[Path]):
    def __init__(self, playback: Playback) -> None:
        super().__init__("Export", [Hint("enter", "export", "export"), Hint("↑ ↓", "format", ""), CLOSE])
        self._playback = playback
        self.warnings: list[str] = []
        timestamp = playback.final.header.created[:19].replace(":", "")
        self._path = input_field(f"race-{timestamp}{_DEFAULT_SUFFIX}")
        self._formats = self.list_widget = ChoiceList()
        self._numbers_only = PlainCheckbox("Numbers only: leave out prompts and answers")
        self._progress = ProgressBar(show_eta=False)
        self._progress.display = False

    def body(self) -> ComposeResult:
        yield from (self._path, self._formats, self._numbers_only, self._progress)

    def on_mount(self) -> None:
        spoken = any(lane.speaks for lane in self._playback.final.header.lanes)
        suffixes = [suffix for suffix in FORMATS if spoken or not FORMATS[suffix].audio]
        suffixes.sort(key=lambda suffix: suffix != _DEFAULT_SUFFIX)
        picture, *others = (Choice(each, each, FORMATS[each].description) for each in suffixes)
        self._formats.set_choices([picture, _CARD, *others])

    def on_option_list_option_highlighted(self) -> None:
        if choice := self._formats.choice:
            self._path.value = re.sub(r"(-card)?\.\w*$", "", self._path.value) + choice.value
            self._path.action_end()

    def action_export(self) -> None:
        if not self._progress.display:
            self._progress.display = True
            self.show_error()
            card = self._formats.choice == _CARD
            options = ExportOptions(card=card, theme=self.app.theme, numbers_only=self._numbers_only.value)
            self._write(typed_path(self._path.value).absolute(), options)

    on_input_submitted = action_export

    def action_close(self) -> None:
        # Stay open while writing, or the user would never be told where the file went.
        if not self._progress.display:
            super().action_close()

    @work(thread=True)
    def _write(self, path: Path, options: ExportOptions) -> None:
        call_in_ui = self.app.call_from_thread

        def progress(done: int, total: int) -> None:
            call_in_ui(self._progress.update, total=total, progress=done)

        try:
            export_run(
                self._playback, path, replace(options, on_progress=progress, on_warning=self.warnings.append)
            )
        except InputError as error:
            call_in_ui(self._finish, None, error)
        else:
            call_in_ui(self._finish, path)

    def _finish(self, path: Path | None, error: object = "") -> None:
        self._progress.display = False
        self.show_error(error)
        if path:
            self.dismiss(path)
