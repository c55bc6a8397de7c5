"""The screen that replays a recorded race."""

from pathlib import Path
from typing import ClassVar

from ...race.runs.playback import Playback
from ...render.view import View
from .. import keys
from ..replay_session import ReplaySession
from ..saved_runs import Reuse
from ..widgets.replay_bar import ReplayBar
from .base import BaseScreen
from .load import LoadReplayScreen
from .race import RaceScreen


class ReplayScreen(RaceScreen):
    """Over the dashboard, its result is the way in which the user wants to reuse the run, if any."""

    AUTO_FOCUS = "Board"
    KEYS: ClassVar = keys.REPLAY
    BINDINGS: ClassVar = keys.bindings_of(KEYS)

    def __init__(self, session: ReplaySession) -> None:
        self.session, self._bar = session, ReplayBar(session)
        super().__init__(session, self._bar)

    def playback_to_export(self) -> Playback:
        return self.session.playback

    def update_controls(self, view: View) -> None:
        self._bar.display = self.footer.display = not view.options.stage
        self._bar.refresh()
        play, *rest = self._bar.hints
        rounds = ["round"] if view.has_rounds_to_step_through else []
        reuse = [] if self is self.app.screen_stack[0] else ["rerun", "continue"]
        self.show_hints(*(self.viewing_hints(view) or [play, *rounds, *reuse, *rest, "present"]))

    def action_back(self) -> None:
        if not self.step_back():
            super().action_back()

    def action_reuse(self, reuse: Reuse) -> None:
        if self is self.app.screen_stack[0]:
            self.show_message("To race a run again, open it from the dashboard's history.")
        else:
            self.dismiss(reuse)


def screen_for(session: ReplaySession) -> BaseScreen:
    return (LoadReplayScreen if session.playback.header.load else ReplayScreen)(session)


def replay_screen(path: Path, speed: float = 1, loop: bool = False, present: bool = False) -> BaseScreen:
    session = ReplaySession(Playback.open(path), speed, loop)
    session.options.stage = present and not session.playback.header.load
    session.restart()
    return screen_for(session)
