"""A reply's audio, and what a player with no buffer would make of it.

The player starts on the first bytes and plays all that it has. When it runs out, it stalls until more come.
"""

from bisect import bisect_right
from typing import NamedTuple

from .pcm import LEVEL_S, SAMPLE_BYTES, peak_level
from .sound import Sounds

# A shorter wait is within the error of our own timestamps.
SHORTEST_STALL_S = 0.001
YIELD_WITHIN_S = 2.0


class Stall(NamedTuple):
    at: float
    seconds: float


class Speech:
    """A spoken reply. A moment is a time on the run's clock; a position is seconds into the audio."""

    def __init__(self) -> None:
        self.rate = 1
        self.first_at: float | None = None
        self.last_at: float | None = None
        self.not_before = 0.0
        """The player is busy until then with an earlier reply."""
        self.ends_at = 0.0
        """When the player runs out of what it has."""
        self.stalls: list[Stall] = []
        self.stalled_s = 0.0
        self._sounds = Sounds(1)
        self._levels = bytearray()
        # Each unbroken stretch of playing.
        self._starts_at: list[float] = []
        self._starts_from: list[float] = []

    def __bool__(self) -> bool:
        return self.first_at is not None

    @property
    def pcm(self) -> bytes:
        return bytes(self._sounds.pcm[: len(self._sounds) * SAMPLE_BYTES])

    @property
    def seconds(self) -> float:
        return len(self._sounds) / self.rate

    @property
    def audible_at(self) -> float | None:
        start = self._sounds.start() if self else None
        return None if start is None else self.time_of(start / self.rate)

    def silent_at(self, position: float | None = None) -> float:
        """When its last sound ends, for a player that stops at this position."""
        end = self._sounds.end(None if position is None else int(position * self.rate)) if self else None
        return self.time_of((end - 1) / self.rate) if end else self.first_at or 0

    def add(self, at: float, pcm: bytes, rate: int) -> None:
        if rate <= 0:
            return
        if not self._sounds.pcm:
            self._sounds = Sounds(rate)
        had = len(self._sounds)
        self._sounds.pcm += pcm
        if len(self._sounds) == had:
            return
        if self.first_at is None:
            self.first_at, self.ends_at, self.rate = at, max(at, self.not_before), rate
        if (waited := at - self.ends_at) > 0 or not had:
            self._starts_at.append(max(at, self.ends_at))
            self._starts_from.append(had / self.rate)
        if waited >= SHORTEST_STALL_S:
            self.stalls.append(Stall(self.ends_at, waited))
            self.stalled_s += waited
        self.last_at, self.ends_at = at, self.time_of(self.seconds)

    def time_of(self, position: float) -> float:
        stretch = max(bisect_right(self._starts_from, position) - 1, 0)
        return self._starts_at[stretch] + position - self._starts_from[stretch]

    def position_at(self, moment: float) -> float:
        stretch = bisect_right(self._starts_at, moment) - 1
        if stretch < 0:
            return 0.0
        limit = self._starts_from[stretch + 1] if stretch + 1 < len(self._starts_at) else self.seconds
        return min(self._starts_from[stretch] + moment - self._starts_at[stretch], limit)

    def stalls_between(self, start: float, end: float) -> bool:
        begun = bisect_right(self.stalls, end, key=lambda stall: stall.at)
        return begun > 0 and sum(self.stalls[begun - 1]) > start

    def levels(self) -> bytearray:
        """The peak level of every LEVEL_S of audio, computed once and only when it is drawn."""
        step = self.rate * LEVEL_S
        for index in range(len(self._levels), int(len(self._sounds) / step)):
            self._levels.append(
                peak_level(self._sounds.between(round(index * step), round((index + 1) * step)))
            )
        return self._levels
