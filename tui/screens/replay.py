"""The screen that replays a recorded race."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from ...race.runs.playback import Playback
from ...render.view import View
from ..replay_session import ReplaySession
from ..widgets.key_hints import Hint
from ..widgets.scrub_bar import ScrubBar
from .load import LoadReplayScreen
from .race import EXPORT_KEY, HELP_HINT, HELP_KEY, LANE_KEYS, VIEW_KEYS, ZOOM_HINTS, RaceScreen
from .replay_keys import LEAVE_KEYS, PLAY_KEYS, ReplayControls


class ReplayScreen(RaceScreen, ReplayControls):
    KEYS: ClassVar = {
        "Replay": PLAY_KEYS,
        "Lane": LANE_KEYS,
        "View": VIEW_KEYS,
        "Keep": [EXPORT_KEY, HELP_KEY, *LEAVE_KEYS],
    }
    BINDINGS: ClassVar[list[BindingType]] = [*PLAY_KEYS, *LEAVE_KEYS]

    def __init__(self, session: ReplaySession) -> None:
        super().__init__(session)
        self.session = session
        self._bar = ScrubBar(session)

    def compose(self) -> ComposeResult:
        yield self.board
        yield self._bar
        yield self.hints

    def update_controls(self, view: View) -> None:
        self._bar.display = self.hints.display = not self.options.present
        self._bar.refresh()
        playing = [*self.play_hints(), Hint("p", "present", "present")]
        self.hints.show([*(ZOOM_HINTS if self.options.zoomed else playing), HELP_HINT])

    def action_back(self) -> None:
        if not self.step_back():
            super().action_back()


def replay_screen(path: Path, speed: float = 1, loop: bool = False, present: bool = False) -> ReplayControls:
    session = ReplaySession(Playback.open(path), speed, loop)
    if session.playback.header.load:
        return LoadReplayScreen(session)
    session.options.present = present
    session.restart()
    return ReplayScreen(session)
