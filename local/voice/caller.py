"""A process that says the caller's typed turns. It reads a list of texts, and writes one of WAV files."""

import sys

import msgspec

from ...providers.audio.pcm import encode_wav
from ...providers.errors import LaneError
from ..hub import find_voice
from ..worker.messages import DEFAULT_VOICE
from .text_to_speech import Voice


def main() -> None:
    try:
        voice = Voice(find_voice(DEFAULT_VOICE, lambda at, event: None), threads=0)
    except LaneError as error:
        sys.exit(error.failure.full_message)
    files: list[bytes] = []
    for text in msgspec.json.decode(sys.stdin.buffer.read(), type=list[str]):
        said = list(voice.synthesize(text))
        files.append(encode_wav(b"".join(each.pcm for each in said), said[0].rate if said else 8_000))
    sys.stdout.buffer.write(msgspec.json.encode(files))


if __name__ == "__main__":
    main()
