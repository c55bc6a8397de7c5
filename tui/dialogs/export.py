"""The dialog that exports a run to a file."""

import re
from pathlib import Path

from textual.widgets import ProgressBar

from ...export.formats import FORMATS
from ...export.options import ExportOptions
from ...export.write import export_run
from ...race.runs.playback import Playback
from ..widgets.chooser import Chooser
from ..widgets.key_hints import Hint
from .base import CLOSE, input_field
from .form import typed_path
from .picker import Choice, ChoiceList, ListDialog

_DEFAULT_SUFFIX = ".png"
# Its name differs from the picture's, so that exporting both keeps both.
_CARD = Choice("-card.png", "card", "the verdict and a bar for each lane, to post")


class ExportDialog(ListDialog[Path]):
    def __init__(self, playback: Playback) -> None:
        self._playback = playback
        self.warnings: list[str] = []
        timestamp = playback.final.header.created[:19].replace(":", "")
        self._path = input_field(f"race-{timestamp}{_DEFAULT_SUFFIX}")
        self._formats = self.list_widget = ChoiceList()
        self._numbers_only = Chooser({"with prompts and answers": False, "numbers only": True}, False, "keep")
        self._progress = ProgressBar(show_eta=False)
        self._progress.display = False
        hints = [Hint("enter", "export", "submit"), Hint("↑ ↓", "format"), Hint("tab →", "contents"), CLOSE]
        super().__init__("Export", hints, self._path, self._formats, self._numbers_only, self._progress)

    def on_mount(self) -> None:
        spoken = any(lane.speaks for lane in self._playback.final.header.lanes)
        suffixes = [suffix for suffix in FORMATS if spoken or suffix != ".wav"]
        suffixes.sort(key=lambda suffix: suffix != _DEFAULT_SUFFIX)
        picture, *others = (Choice(each, each, FORMATS[each].description) for each in suffixes)
        self._formats.set_choices([picture, _CARD, *others])

    def on_option_list_option_highlighted(self) -> None:
        if choice := self._formats.choice:
            self._path.value = re.sub(r"(-card)?\.\w*$", "", self._path.value) + choice.value
            self._path.action_end()

    def show_error(self, error: object = "") -> None:
        self._progress.display = False
        super().show_error(error)

    def action_submit(self) -> None:
        if self._progress.display:
            return
        self.show_error()
        self._progress.display = True
        typed, call_in_ui = self._path.value, self.app.call_from_thread
        options = ExportOptions(
            card=self._formats.choice == _CARD,
            theme=self.app.theme,
            numbers_only=bool(self._numbers_only.value),
            on_progress=lambda done, total: call_in_ui(self._progress.update, total=total, progress=done),
            on_warning=self.warnings.append,
        )

        def write() -> Path:
            export_run(self._playback, path := typed_path(typed).absolute(), options)
            return path

        self.close_with(write)

    def action_close(self) -> None:
        # Stay open while writing, or the user would never be told where the file went.
        if not self._progress.display:
            super().action_close()
