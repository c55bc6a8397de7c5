"""The spoken question that ships with the package. As a program, it makes the file anew with Piper."""

from pathlib import Path

from ..providers.attachments import read_attachment
from ..providers.request import Attachment

WORDS = "Can you explain why the sky is blue?"
FILE = Path(__file__).with_name("question.wav")


def spoken_question() -> Attachment:
    return read_attachment(FILE)


if __name__ == "__main__":
    from ..providers.pcm import wav_of
    from .files import find_voice
    from .messages import DEFAULT_VOICE
    from .speaking import Voice

    (audio,) = Voice(find_voice(DEFAULT_VOICE, lambda at, event: None), threads=1).say(WORDS)
    FILE.write_bytes(wav_of(audio.pcm, audio.rate))
