"""The screen that replays a recorded race."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from ...race.runs.playback import Playback
from ...render.mode import DASHBOARD, STAGE
from ...render.view import View
from .. import keys
from ..replay_session import ReplaySession
from ..saved_runs import Reuse
from ..widgets.scrub_bar import ScrubBar
from .load import LoadReplayScreen
from .race import RaceScreen
from .replay_controls import ReplayControls


class ReplayScreen(RaceScreen, ReplayControls):
    AUTO_FOCUS = "Board"
    KEYS: ClassVar = keys.REPLAY
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings_of(KEYS)

    def __init__(self, session: ReplaySession, on_reuse: Callable[[Reuse], None] | None = None) -> None:
        super().__init__(session)
        self.session, self._on_reuse = session, on_reuse
        self._bar = ScrubBar(session)

    def compose(self) -> ComposeResult:
        yield from (self.board, self._bar, self.footer)

    def update_controls(self, view: View) -> None:
        self._bar.display = self.footer.display = not view.mode.stage
        self._bar.refresh()
        play, *rest = self.play_hints()
        rounds = ["round"] if view.has_rounds_to_step_through else []
        reuse = ["rerun", "continue"] if self._on_reuse else []
        usual = [play, *rounds, *reuse, *rest, "present"]
        self.show_hints(*(self.viewing_hints(view) or usual))

    def action_back(self) -> None:
        if not self.step_back():
            super().action_back()

    def action_reuse(self, reuse: Reuse) -> None:
        if self._on_reuse:
            self.dismiss()
            self._on_reuse(reuse)
        else:
            self.show_message("To race a run again, open it from the dashboard's history.")


def replay_screen(path: Path, speed: float = 1, loop: bool = False, present: bool = False) -> ReplayControls:
    session = ReplaySession(Playback.open(path), speed, loop)
    if session.playback.header.load:
        return LoadReplayScreen(session)
    session.options.mode = STAGE if present else DASHBOARD
    session.restart()
    return ReplayScreen(session)


def result_screen(playback: Playback, on_reuse: Callable[[Reuse], None]) -> ReplayControls:
    """A replay that stands at its end."""
    session = ReplaySession(playback)
    session.seek(playback.duration)
    return LoadReplayScreen(session) if playback.header.load else ReplayScreen(session, on_reuse)
