"""The bundled question, "Can you explain why the sky is blue?", in Piper's en_US-ljspeech-medium voice."""

from pathlib import Path

from ...providers.request import Attachment

FILE = Path(__file__).with_name("question.wav")


def spoken_question() -> Attachment:
    return Attachment(FILE.name, "audio/wav", FILE.read_bytes())
