"""The microphone and the speaker. If one is missing, only the features that need it fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..common.errors import InputError
from ..common.extras import missing
from ..providers.audio.pcm import SAMPLE_BYTES, encode_wav
from ..providers.lane import now
from ..providers.request import Attachment

_ALTERNATIVES = {
    "microphone": "Attach a recording with alt+u instead.",
    "loudspeaker": "Export the replies as a .wav file with ctrl+s instead.",
}


@contextmanager
def _sounddevice(device: str) -> Iterator[Any]:
    try:
        import sounddevice
    except ImportError:
        raise InputError(missing(f"The {device}", "voice")) from None
    except OSError:
        library = "the PortAudio library is missing (Debian calls it libportaudio2)"
        raise InputError(f"There is no {device} to use: {library}. {_ALTERNATIVES[device]}") from None
    try:
        yield sounddevice
    except sounddevice.PortAudioError as error:
        # "device -1" is how PortAudio reports that there is no default device.
        cause = "" if "device -1" in error.args[0] else f" ({error.args[0]})"
        raise InputError(f"There is no {device} to use{cause}. {_ALTERNATIVES[device]}") from None


class Microphone:
    """Records from construction until `stop`."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        with _sounddevice("microphone") as sounddevice:
            self._stream = sounddevice.RawInputStream(channels=1, dtype="int16", callback=self._on_samples)
            self._stream.start()
        self._rate = round(self._stream.samplerate)

    @property
    def seconds(self) -> float:
        return sum(map(len, self._pieces)) / SAMPLE_BYTES / self._rate

    def stop(self) -> Attachment:
        self._stream.stop()
        self._stream.close()
        return Attachment("The recording", "audio/wav", encode_wav(b"".join(self._pieces), self._rate))

    def _on_samples(self, samples: Any, *_: object) -> None:
        self._pieces.append(bytes(samples))


class Speaker:
    """Plays audio from construction until it ends or `stop` is called."""

    def __init__(self, pcm: bytes, rate: int) -> None:
        self._seconds = len(pcm) / SAMPLE_BYTES / rate
        with _sounddevice("loudspeaker") as sounddevice:
            sounddevice.play(memoryview(pcm).cast("h"), rate)
        self.stop = sounddevice.stop
        self._began = now()

    @property
    def position(self) -> float | None:
        """Seconds into the audio, or None once it is over."""
        played = now() - self._began
        return played if played < self._seconds else None
