"""A replay's position, which can be clicked or dragged."""

from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from ...common.text import duration
from ..replay_session import ReplaySession

_LEFT, _RIGHT = 11, 30


class ScrubBar(Widget):
    ALLOW_SELECT = False

    @dataclass
    class Scrubbed(Message):
        position: float

    def __init__(self, session: ReplaySession) -> None:
        super().__init__()
        self._session = session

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

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.capture_mouse()
        self._scrub(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._scrub(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _scrub(self, event: events.MouseEvent) -> None:
        fraction = (event.x - _LEFT) / (self._cells - 1)
        self.post_message(self.Scrubbed(fraction * self._session.playback.duration))
