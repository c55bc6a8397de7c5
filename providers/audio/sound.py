"""Finds where speech begins and ends in audio that may also hold hiss and clicks."""

import math
from bisect import bisect_right
from collections.abc import Sequence

from .pcm import AUDIBLE, SAMPLE_BYTES

_FRAME_S = 0.005
# In frames: a sound lasts 20 ms, and no consonant before or after it takes 300.
_SUSTAINED, _NEAR = 4, 60
# Levels are the RMS of a frame. A sound must be over -42 dBFS, and anything over -30 is one.
_FAINTEST, _SURELY = 260, 1000
_CLEAR = 3
_USUAL_NOISE, _LOUDEST_NOISE, _INAUDIBLE = 65, 400, 33
# Noise all but never peaks at this many times its level.
_CREST = 5


def _quietest_tenth(ranked: Sequence[float], start: int = 0) -> float:
    return ranked[start + (len(ranked) - start) // 10] if len(ranked) > start else 0


def _edge(levels: Sequence[float], threshold: float) -> tuple[int, int, float] | None:
    """The frames between which the first sound begins, and the noise around it."""
    if not (needed := min(_SUSTAINED, len(levels))):
        return None
    starts = (at for at in range(len(levels) - needed + 1) if levels[at] >= threshold)
    loud = soft = next((at for at in starts if min(levels[at : at + needed]) >= threshold), -1)
    if loud < 0:
        return None
    before = sorted(levels[max(loud - _NEAR, 0) : loud])
    noise = _quietest_tenth(before)
    if len(before) < _NEAR:
        # So little may be all "f" or "h". It is noise only if long for one, and also in later pauses.
        later = _quietest_tenth(sorted(levels[loud : loud + 10 * _NEAR]))
        noise = min(noise, max(later if later < threshold and len(before) >= _NEAR // 2 else 0, _USUAL_NOISE))
    audible = max(2 * noise, _INAUDIBLE)
    # It passes over a short gap, such as the one after the burst of a "p".
    while soft > max(loud - _NEAR, 0) and max(levels[max(soft - _SUSTAINED, 0) : soft]) > audible:
        soft -= 1
    return soft, loud, noise


class Sounds:
    """Audio as it arrives. A sound is sustained, and clear of the audio's own noise."""

    def __init__(self, rate: int) -> None:
        self.pcm = bytearray()
        self._frame = max(round(rate * _FRAME_S), 1)
        self._levels: list[float] = []
        self._ranked: list[float] = []
        self._start: tuple[int, int | None] = 0, None
        """The number of frames at which `start` was last worked out, and its value."""

    def __len__(self) -> int:
        """The number of whole samples. A chunk may end in the middle of one."""
        return len(self.pcm) // SAMPLE_BYTES

    def between(self, first: int, last: int) -> memoryview:
        return memoryview(self.pcm[first * SAMPLE_BYTES : min(last, len(self)) * SAMPLE_BYTES]).cast("h")

    def start(self) -> int | None:
        """The first sample of the first sound, with any soft consonant that leads into it."""
        if self._start[0] != len(self) // self._frame:
            threshold, found = self._threshold(), None
            if edge := _edge(self._levels, threshold):
                soft, loud, noise = edge
                first, limit = max(soft - 1, 0) * self._frame, max(AUDIBLE, _CREST * noise)
                samples = enumerate(self.between(first, (loud + 1) * self._frame), start=first)
                found = next((at for at, sample in samples if abs(sample) >= limit), loud * self._frame)
            self._start = len(self._levels), found
        return self._start[1]

    def end(self, until: int | None = None) -> int | None:
        """The sample after the last sound, in all the audio or in that many samples of it."""
        threshold, until = self._threshold(), len(self) if until is None else until
        frames = min(until // self._frame, len(self._levels))
        if not (edge := _edge(self._levels[:frames][::-1], threshold)):
            return None
        soft, loud, noise = edge
        last, limit = min((frames - soft + 1) * self._frame, until), max(AUDIBLE, _CREST * noise)
        samples = enumerate(reversed(self.between((frames - loud - 1) * self._frame, last)))
        usual = (frames - loud) * self._frame
        return next((last - back for back, sample in samples if abs(sample) >= limit), usual)

    def _threshold(self) -> float:
        size, samples = self._frame, self.between(len(self._levels) * self._frame, len(self))
        starts = range(0, len(samples) - size + 1, size)
        if new := [math.hypot(*samples[at : at + size]) / math.sqrt(size) for at in starts]:
            self._levels += new
            self._ranked += new
            self._ranked.sort()
        # Digital silence says nothing of the noise in the rest.
        floor = _quietest_tenth(self._ranked, bisect_right(self._ranked, 1))
        floor = floor if floor <= _LOUDEST_NOISE else _quietest_tenth(self._ranked)
        return min(max(_CLEAR * floor, _FAINTEST), _SURELY)
