"""Plays back a recorded race or load test with its original timing."""

from collections.abc import Callable

from ..providers.lane import now
from ..race.runs.playback import Playback
from ..race.runs.race_run import RaceRun
from ..render.view import View, ViewOptions
from .live_session import COUNTDOWN_S

LOOP_PAUSE_S = 6
"""How long the result is shown before a loop starts again."""
_SCRUB_STEPS = 20
_SPEEDS = (0.1, 0.25, 0.5, 1, 2, 4, 10)


class ReplaySession:
    def __init__(
        self, playback: Playback, speed: float = 1, loop: bool = False, clock: Callable[[], float] = now
    ) -> None:
        self.options = ViewOptions()
        self.speed, self.loop, self.paused = speed, loop, False
        self.playback = playback
        self._clock = clock
        self._advanced_at: float | None = None
        self._countdown = self._time_at_end = 0.0

    @property
    def moving(self) -> bool:
        """Whether the replay is playing, so that new frames are needed."""
        return not self.paused and (self.loop or not self.playback.at_end)

    @property
    def badge(self) -> str:
        return "replay" if self.speed == 1 else f"replay {self.speed:g}×"

    def advance(self) -> None:
        at = self._clock()
        elapsed = 0 if self._advanced_at is None or not self.moving else at - self._advanced_at
        if self._countdown > 0:
            self._countdown -= elapsed
        elif self.playback.at_end and self.loop:
            self._time_at_end += elapsed
            if self._time_at_end >= LOOP_PAUSE_S:
                self.restart()
        elif elapsed:
            self.playback.seek(self.playback.position + elapsed * self.speed)
        self._advanced_at = at if self.moving else None

    def restart(self) -> None:
        self.seek(0)
        self.paused = False
        self._countdown = COUNTDOWN_S if self.options.stage else 0

    def seek(self, position: float) -> None:
        self._countdown = self._time_at_end = 0
        self.playback.seek(position)

    def step(self, forward: bool) -> None:
        self.paused, self._countdown = True, 0
        self.playback.step(forward)

    def scrub(self, steps: int) -> None:
        self.seek(self.playback.position + steps * self.playback.duration / _SCRUB_STEPS)

    def pause(self) -> None:
        if self.playback.at_end and not self.moving:
            self.restart()
        else:
            self.paused = not self.paused

    def change_speed(self, step: int) -> None:
        self.speed = next((each for each in _SPEEDS[::step] if (each - self.speed) * step > 0), self.speed)

    def toggle_loop(self) -> None:
        self.loop = not self.loop

    def view(self) -> View:
        assert isinstance(self.playback.run, RaceRun)
        view = View(self.playback.run, self.playback.at, self.options)
        # The stage has no replay bar to say that it is paused.
        view.badges += ["paused", self.badge] if self.paused and self.options.stage else [self.badge]
        view.countdown = self._countdown if self._countdown > 0 else None
        return view
