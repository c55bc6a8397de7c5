"""The client for the worker that holds a pipeline's Whisper model and Piper voice."""

from ...providers.events import Heard
from ...providers.lane import Emit
from ..worker.client import WorkerClient
from ..worker.messages import LoadSpeech, PrepareSpeech, SpeechChoice, Synthesize, Transcribe


class SpeechWorker(WorkerClient):
    def __init__(self, choice: SpeechChoice) -> None:
        super().__init__("A voice: pipeline", "local", "voice")
        self.choice = choice
        self.transcripts: dict[tuple[str, str], str] = {}
        """Transcripts of earlier spoken turns, which a follow-up lacks, by the typed text and the reply."""

    async def load(self, emit: Emit) -> None:
        await self.start(LoadSpeech(self.choice, self.cpu_share()), emit)

    async def prepare(self, emit: Emit) -> None:
        await self.load(emit)
        await self.run(PrepareSpeech(self.cpu_share()), emit, preparing=True)

    async def transcribe(self, pcm: bytes, emit: Emit) -> str:
        await self.run(Transcribe(pcm), emit)
        return self._latest[Heard].text

    async def synthesize(self, text: str, emit: Emit) -> None:
        await self.run(Synthesize(text), emit)
