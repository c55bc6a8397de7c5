"""The controls of a replay, of a race or a load test: its position, which can be dragged, and its keys."""

from textual import events
from textual.content import Content
from textual.widget import Widget

from ...common.text import duration
from ..replay_session import ReplaySession
from .key_hints import Hint

_LEFT, _RIGHT = 11, 30
_SCRUB_STEPS = 20
_SPEEDS = (0.1, 0.25, 0.5, 1, 2, 4, 10)


class ReplayBar(Widget):
    ALLOW_SELECT = False

    def __init__(self, session: ReplaySession) -> None:
        super().__init__()
        self._session = session

    @property
    def hints(self) -> list[str | Hint]:
        play = Hint("space", "pause" if self._session.moving else "play", "replay('pause')")
        return [play, "leave", "step", "scrub", "speed", "export", "loop"]

    @property
    def _cells(self) -> int:
        return max(self.size.width - _LEFT - _RIGHT, 2)

    def render(self) -> Content:
        session, playback = self._session, self._session.playback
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
            await self.run_action(f"screen.replay('seek({(event.x - _LEFT) / (self._cells - 1)})')")

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def action_seek(self, share: float) -> None:
        self._session.seek(share * self._session.playback.duration)

    def action_scrub(self, steps: int) -> None:
        playback = self._session.playback
        self._session.seek(playback.position + steps * playback.duration / _SCRUB_STEPS)

    def action_pause(self) -> None:
        if self._session.playback.at_end and not self._session.moving:
            self._session.restart()
        else:
            self._session.paused = not self._session.paused

    def action_restart(self) -> None:
        self._session.restart()

    def action_step(self, forward: bool) -> None:
        self._session.step(forward)

    def action_speed(self, step: int) -> None:
        now = self._session.speed
        beyond = (speed for speed in _SPEEDS[::step] if (speed - now) * step > 0)
        self._session.speed = next(beyond, now)

    def action_loop(self) -> None:
        self._session.loop = not self._session.loop
