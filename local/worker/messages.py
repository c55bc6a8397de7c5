"""The messages between a lane and its worker process, sent as one JSON object per line."""

import msgspec

from ...providers.events import LaneEvent
from ...providers.request import Request
from ...providers.spec import Precision

DEFAULT_WHISPER = "openai/whisper-tiny"
DEFAULT_VOICE = "en_US-ljspeech-medium"
WHISPER_SAMPLE_RATE = 16_000
TRYING = "trying "
"""A stage of loading that starts with this goes on to name the fast path that is being tried."""
EVERY_PATH = "its fast paths"


class ModelChoice(msgspec.Struct, frozen=True):
    """The model that a worker loads, and how. A lane with an equal choice can reuse the worker."""

    model: str
    embeddings: bool = False
    device: str | None = None
    precision: Precision | None = None
    trust_remote_code: bool = False


class CpuShare(msgspec.Struct, frozen=True):
    lanes: int = 1
    """The number of lanes that use the CPU in this race."""
    solo: bool = False
    halved: bool = False
    """Whether the lane's share is split between its text model and its voice, which run concurrently."""


class SpeechChoice(msgspec.Struct, frozen=True):
    whisper: str
    voice: str
    device: str | None = None
    """Whisper's device. Piper always runs on the CPU."""
    language: str | None = None


class Load(msgspec.Struct, frozen=True, tag=True):
    choice: ModelChoice
    share: CpuShare
    turn: int = 0
    """How many earlier lanes also leave the choice of a GPU to their workers."""
    crashed: dict[str, str] = {}
    """The fast paths that broke an earlier worker, or EVERY_PATH, each with the failure's message."""


class Prepare(msgspec.Struct, frozen=True, tag=True):
    request: Request
    share: CpuShare


class Start(msgspec.Struct, frozen=True, tag=True):
    """Run the request that was prepared last."""


class LoadSpeech(msgspec.Struct, frozen=True, tag=True):
    choice: SpeechChoice
    share: CpuShare


class PrepareSpeech(msgspec.Struct, frozen=True, tag=True):
    share: CpuShare


class Transcribe(msgspec.Struct, frozen=True, tag=True):
    pcm: bytes


class Synthesize(msgspec.Struct, frozen=True, tag=True):
    text: str


Job = Load | Prepare | Start | LoadSpeech | PrepareSpeech | Transcribe | Synthesize


class Command(msgspec.Struct, frozen=True):
    """A message to the worker. It cancels every earlier job, then runs `job` if there is one."""

    job_id: int
    job: Job | None = None


class Response(msgspec.Struct, frozen=True):
    """A message from the worker. A job's last has a `Failure` or, if all went well, no event."""

    job_id: int
    at: float
    event: LaneEvent | None


def encode_line(message: Command | Response) -> bytes:
    return msgspec.json.encode(message) + b"\n"
