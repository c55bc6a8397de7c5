"""How audio is written on a socket: as 16-bit PCM, or as a telephone line's G.711."""

import io
from functools import cache
from typing import Any, Literal, NamedTuple

from ...common.extras import missing
from ..errors import lane_error

AudioFormat = Literal["pcm", "pcmu", "pcma"]
TELEPHONE_RATE = 8_000


@cache
def _tables(name: AudioFormat) -> tuple[Any, Any, Any]:
    """numpy, each code's sample, and each sample's code. libsndfile is too slow to open for every chunk."""
    try:
        import numpy
        import soundfile
    except ImportError:
        raise lane_error(missing("Telephone audio", "voice"), "") from None
    raw: dict[str, Any] = {"format": "RAW", "subtype": "ULAW" if name == "pcmu" else "ALAW"}
    codes, file = io.BytesIO(bytes(range(256))), io.BytesIO()
    samples, _ = soundfile.read(codes, dtype="int16", samplerate=TELEPHONE_RATE, channels=1, **raw)
    soundfile.write(file, numpy.arange(2**16, dtype="u2").view("i2").clip(-32_767), TELEPHONE_RATE, **raw)
    return numpy, samples.astype("<i2"), numpy.frombuffer(file.getvalue(), "u1")


class Encoding(NamedTuple):
    name: AudioFormat
    rate: int

    def encode(self, pcm: bytes) -> bytes:
        if self.name == "pcm":
            return pcm
        numpy, _, codes = _tables(self.name)
        return codes[numpy.frombuffer(pcm, "<u2")].tobytes()

    def decode(self, data: bytes) -> bytes:
        if self.name == "pcm":
            return data
        numpy, samples, _ = _tables(self.name)
        return samples[numpy.frombuffer(data, "u1")].tobytes()
