"""The audio formats of OpenAI's two voice protocols."""

from typing import Any

from ....common.text import excerpt
from ...audio.encoding import TELEPHONE_RATE, AudioFormat, Encoding
from ...errors import lane_error
from .json_fields import Json, dig

PCM = Encoding("pcm", 24_000)
RATES = range(8_000, 192_001)
BETA_NAMES: dict[AudioFormat, str] = {"pcm": "pcm16", "pcmu": "g711_ulaw", "pcma": "g711_alaw"}


def encoding_of(given: Any, usual: AudioFormat | None) -> Encoding:
    """`given` is a format in a lane's `extra_body`, which the server obeys and so we must too."""
    written = (given if isinstance(given, str) else dig(given, "type")) or usual or "pcm"
    names: dict[str, AudioFormat] = {
        each: name for name, beta in BETA_NAMES.items() for each in (name, beta, f"audio/{name}")
    }
    name, rate = names.get(str(written)), dig(given, "rate") if type(dig(given, "rate")) is int else PCM.rate
    if not name or rate not in RATES:
        cause = f"extra_body asks for the audio format {excerpt(str(given), 60)}, which cannot be read."
        raise lane_error(cause, "Set audio_format to pcm, pcmu or pcma.")
    encoding = Encoding(name, rate if name == "pcm" else TELEPHONE_RATE)
    encoding.decode(b"")  # Loads its tables before anything is timed.
    return encoding


def format_field(encoding: Encoding, always_with_rate: bool = False) -> Json:
    with_rate = always_with_rate or encoding.name == "pcm"
    return {"type": f"audio/{encoding.name}"} | ({"rate": encoding.rate} if with_rate else {})
