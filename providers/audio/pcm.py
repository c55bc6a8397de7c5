"""Constants and helpers for mono, 16-bit little-endian audio that do not need numpy."""

import io
import wave

SAMPLE_BYTES = 2
FULL_SCALE = 32_768
AUDIBLE = 328
"""-40 dBFS. A sound begins and ends with a sample that is at least this large."""
LEVEL_S = 0.02
"""Seconds of audio per peak level."""


def peak_level(samples: memoryview) -> int:
    """The peak from 0 to 255. It is only for display, so every third sample is enough."""
    some = samples[::3]
    return min(max(max(some), -min(some)) >> 7, 255) if some else 0


def encode_wav(pcm: bytes, rate: int) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, SAMPLE_BYTES, rate, 0, "NONE", ""))
        writer.writeframes(pcm[: len(pcm) // SAMPLE_BYTES * SAMPLE_BYTES])
    return file.getvalue()
