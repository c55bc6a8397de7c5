"""The playback controls shared by the replays of a race and of a load test."""

from ...race.runs.playback import Playback
from ..replay_session import ReplaySession
from ..widgets.key_hints import Hint
from ..widgets.scrub_bar import ScrubBar
from .base import BaseScreen

_SCRUB_STEPS = 20


class ReplayControls(BaseScreen):
    session: ReplaySession

    def playback_to_export(self) -> Playback:
        return self.session.playback

    def play_hints(self) -> list[str | Hint]:
        play = Hint("space", "pause" if self.session.moving else "play", "pause")
        return [play, "leave", "step", "scrub", "speed", "export", "loop"]

    def on_scrub_bar_scrubbed(self, message: ScrubBar.Scrubbed) -> None:
        self.session.seek(message.position)
        self.catch_up()

    def action_pause(self) -> None:
        if self.session.playback.at_end and not self.session.moving:
            self.session.restart()
        else:
            self.session.paused = not self.session.paused
        self.catch_up()

    def action_restart(self) -> None:
        self.session.restart()
        self.catch_up()

    def action_step(self, forward: bool) -> None:
        self.session.step(forward)
        self.catch_up()

    def action_scrub(self, steps: int) -> None:
        playback = self.session.playback
        self.session.seek(playback.position + steps * playback.duration / _SCRUB_STEPS)
        self.catch_up()

    def action_speed(self, faster: bool) -> None:
        self.session.change_speed(faster)
        self.catch_up()

    def action_loop(self) -> None:
        self.session.loop = not self.session.loop
        self.catch_up()

    def action_back(self) -> None:
        if self.is_active and len(self.app.screen_stack) > 1:
            self.dismiss()

    def action_leave(self) -> None:
        if self.is_active and len(self.app.screen_stack) == 1:
            self.app.exit()
        else:
            ReplayControls.action_back(self)
