"""Decodes and resamples the user's speech. It imports numpy, so only voice races load it."""

import io
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import soundfile
import soxr

from ...common.errors import InputError
from ..events import Spoke
from ..request import Attachment
from .pcm import FULL_SCALE, LEVEL_S, SAMPLE_BYTES, peak_level
from .sound import Sounds

# OpenAI rejects a shorter audio buffer.
SHORTEST_S = 0.1
LONGEST_S = 120


@dataclass(frozen=True)
class Recording:
    pcm: bytes
    rate: int
    voiced_s: float
    """Seconds from the start to the end of the last sound."""
    lead_s: float = 0
    """Seconds before the first sound."""

    @property
    def seconds(self) -> float:
        return len(self.pcm) / SAMPLE_BYTES / self.rate

    def pieces(self, seconds: float) -> list[bytes]:
        size = round(self.rate * seconds) * SAMPLE_BYTES
        return [self.pcm[start : start + size] for start in range(0, len(self.pcm), size)]

    def spoken(self, paced: bool = False) -> Spoke:
        """The event for this speech. A paced turn ends at the last sound; any other, at the file's end."""
        seconds = self.voiced_s if paced else self.seconds
        pieces = self.pieces(LEVEL_S)[: round(seconds / LEVEL_S)]
        return Spoke(seconds, bytes(peak_level(memoryview(piece).cast("h")) for piece in pieces), paced)


# Every lane, turn and call hears the same few recordings.
@lru_cache(maxsize=64)
def decode_recording(file: Attachment, rate: int) -> Recording:
    samples, source_rate = _decode(file)
    if not len(samples):
        raise InputError(f"{file.name} is empty: it holds no samples.")
    seconds = len(samples) / source_rate
    if seconds < SHORTEST_S:
        raise InputError(
            f"{file.name} is too short: {seconds * 1000:.0f} ms, where a turn needs {SHORTEST_S * 1000:.0f}."
        )
    if seconds > LONGEST_S:
        raise InputError(f"{file.name} is too long: a spoken turn may last {LONGEST_S} s.")
    # Resampling overshoots, and a float file may be beyond full scale to begin with.
    mono = np.nan_to_num(samples).clip(-1, 1).mean(axis=1)
    scaled = np.rint(soxr.resample(mono, source_rate, rate) * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1)
    sounds = Sounds(rate)
    sounds.pcm += scaled.astype("<i2").tobytes()
    if not (end := sounds.end()):
        raise InputError(f"{file.name} is silent: mixed to mono, it has no sound that is clear of its noise.")
    return Recording(bytes(sounds.pcm), rate, end / rate, (sounds.start() or 0) / rate)


def _decode(file: Attachment) -> tuple[np.ndarray, int]:
    """Returns samples and their rate, decoding at most a second past the length limit."""
    try:
        with soundfile.SoundFile(io.BytesIO(file.data)) as sound:
            max_frames = (LONGEST_S + 1) * sound.samplerate
            return sound.read(max_frames, dtype="float32", always_2d=True), sound.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{file.name} is not audio that a voice lane can read ({error.error_string.rstrip('.')}). "
            "Use WAV, FLAC, OGG or MP3."
        ) from None
