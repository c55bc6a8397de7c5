"""The playback controls shared by the replays of a race and of a load test."""

from textual.binding import Binding

from ...race.runs.playback import Playback
from ..replay_session import ReplaySession
from ..widgets.key_hints import Hint
from ..widgets.scrub_bar import ScrubBar
from .base import BaseScreen

_SCRUB_STEPS = 20
PLAY_KEYS = [
    Binding("space", "pause", "Pause or play"),
    Binding("r", "restart", "Play from the start"),
    Binding("full_stop", "step(True)", "Step to the next chunk", key_display="."),
    Binding("comma", "step(False)", "Step back a chunk", key_display=","),
    Binding("right_square_bracket", "scrub(1)", "Scrub forward", key_display="]"),
    Binding("left_square_bracket", "scrub(-1)", "Scrub back", key_display="["),
    Binding("plus,equals_sign", "speed(True)", "Faster, up to 10×", key_display="+"),
    Binding("minus", "speed(False)", "Slower, down to 0.1×", key_display="-"),
    Binding("l", "loop", "Loop"),
]
LEAVE_KEYS = [Binding("escape", "back"), Binding("q", "leave", "Leave the replay")]


class ReplayControls(BaseScreen):
    session: ReplaySession

    def playback_to_export(self) -> Playback:
        return self.session.playback

    def play_hints(self) -> list[Hint]:
        return [
            Hint("space", "pause" if self.session.moving else "play", "pause"),
            Hint(", .", "step", "step(True)"),
            Hint("[ ]", "scrub", "scrub(1)"),
            Hint("- +", "speed", "speed(True)"),
            Hint("q", "leave", "leave"),
            Hint("e", "export", "export"),
            Hint("l", "loop", "loop"),
        ]

    def on_scrub_bar_scrubbed(self, message: ScrubBar.Scrubbed) -> None:
        self.session.seek(message.position)
        self.redraw()

    def action_pause(self) -> None:
        if self.session.playback.at_end and not self.session.moving:
            self.session.restart()
        else:
            self.session.paused = not self.session.paused
        self.redraw()

    def action_restart(self) -> None:
        self.session.restart()
        self.redraw()

    def action_step(self, forward: bool) -> None:
        self.session.step(forward)
        self.redraw()

    def action_scrub(self, steps: int) -> None:
        playback = self.session.playback
        self.session.seek(playback.position + steps * playback.duration / _SCRUB_STEPS)
        self.redraw()

    def action_speed(self, faster: bool) -> None:
        self.session.change_speed(faster)
        self.redraw()

    def action_loop(self) -> None:
        self.session.loop = not self.session.loop
        self.redraw()

    def action_back(self) -> None:
        if len(self.app.screen_stack) > 1:
            self.dismiss()

    def action_leave(self) -> None:
        if len(self.app.screen_stack) > 1:
            self.dismiss()
        else:
            self.app.exit()
