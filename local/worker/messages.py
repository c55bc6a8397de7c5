"""What a lane and its worker say to each other: one JSON object a line."""

from typing import Literal, NamedTuple

import msgspec

from ...providers.events import Failure, LaneEvent
from ...providers.request import Request

Precision = Literal["int8", "fp32", "bf16", "fp16"]

DEFAULT_WHISPER = "openai/whisper-tiny"
DEFAULT_VOICE = "en_US-ljspeech-medium"
HEARING_RATE = 16_000


class ModelChoice(msgspec.Struct, frozen=True):
    """All that decides what a worker loads. A lane with an equal choice can take the worker over."""

    model: str
    embeddings: bool = False
    device: str | None = None
    precision: Precision | None = None
    trust_remote_code: bool = False


class CpuShare(msgspec.Struct, frozen=True):
    lanes: int = 1
    """How many compute on the CPU in this race."""
    solo: bool = False
    halved: bool = False
    """The lane's text model and its voice work at the same time."""


class SpeechChoice(msgspec.Struct, frozen=True):
    whisper: str
    voice: str
    device: str | None = None
    """Whisper's. Piper runs on the CPU."""


class SpeechShares(NamedTuple):
    hearing: CpuShare = CpuShare()
    speaking: CpuShare = CpuShare()


class Load(msgspec.Struct, frozen=True, tag=True):
    choice: ModelChoice
    share: CpuShare


class Prepare(msgspec.Struct, frozen=True, tag=True):
    request: Request
    share: CpuShare


class Start(msgspec.Struct, frozen=True, tag=True):
    """Answer the request that was last prepared."""


class LoadSpeech(msgspec.Struct, frozen=True, tag=True):
    choice: SpeechChoice
    shares: SpeechShares


class PrepareSpeech(msgspec.Struct, frozen=True, tag=True):
    shares: SpeechShares


class Hear(msgspec.Struct, frozen=True, tag=True):
    pcm: bytes


class Say(msgspec.Struct, frozen=True, tag=True):
    text: str


Job = Load | Prepare | Start | LoadSpeech | PrepareSpeech | Hear | Say


class Order(msgspec.Struct, frozen=True):
    """Cancels every earlier job. With no job of its own, that is all it does."""

    number: int
    job: Job | None = None


class Report(msgspec.Struct, frozen=True, tag=True):
    number: int
    at: float
    event: LaneEvent


class Finished(msgspec.Struct, frozen=True, tag=True):
    number: int
    failure: Failure | None = None


Answer = Report | Finished


def encode_line(message: Order | Answer) -> bytes:
    return msgspec.json.encode(message) + b"\n"
