"""The spoken question that ships with the package. Piper's en_US-ljspeech-medium voice said it."""

from pathlib import Path

from ...providers.request import Attachment

WORDS = "Can you explain why the sky is blue?"
FILE = Path(__file__).with_name("question.wav")


def spoken_question() -> Attachment:
    return Attachment(FILE.name, "audio/wav", FILE.read_bytes())
