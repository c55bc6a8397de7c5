"""The controls of a replay, of a race or a load test: its position, which can be dragged, and its hints."""

from textual import events
from textual.content import Content
from textual.widget import Widget

from ...common.text import duration
from ..replay_session import ReplaySession
from .key_hints import Hint

_LEFT, _RIGHT = 11, 30


class ReplayBar(Widget):
    ALLOW_SELECT = False

    def __init__(self, session: ReplaySession) -> None:
        super().__init__()
        self.session = session

    @property
    def hints(self) -> list[str | Hint]:
        play = Hint("space", "pause" if self.session.moving else "play", "replay('pause')")
        return [play, "leave", "step", "scrub", "speed", "export", "loop"]

    @property
    def _cells(self) -> int:
        return max(self.size.width - _LEFT - _RIGHT, 2)

    def render(self) -> Content:
        session, playback = self.session, self.session.playback
        state = "■ ended" if playback.at_end else "‖ paused" if session.paused else "▶ playing"
        fraction = playback.position / playback.duration if playback.duration else 1
        played = round(fraction * (self._cells - 1))
        times = f" {duration(playback.position * 1000):>6} of {duration(playback.duration * 1000)}"
        return Content.assemble(
            (f" {state}".ljust(_LEFT), "$text-muted"),
            ("━" * played + "●", "$accent"),
            ("─" * (self._cells - 1 - played), "$border-blurred"),
            times,
            (f" {session.speed:g}×{' loop' if session.loop else ''}", "$text-muted"),
        )

    async def on_mouse_down(self, event: events.MouseDown) -> None:
        self.capture_mouse()
        await self.on_mouse_move(event)

    async def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self.app.mouse_captured is self:
            position = (event.x - _LEFT) / (self._cells - 1) * self.session.playback.duration
            await self.run_action(f"screen.replay('seek', {position})")

    def on_mouse_up(self) -> None:
        self.release_mouse()
