"""The engine's end of a pipeline's Whisper model and Piper voice."""

from collections.abc import Callable

from ..providers.errors import LaneError
from ..providers.events import Failure, Heard, LaneEvent, Progress
from ..providers.lane import Conditions, Emit, now
from ..providers.request import Turn
from .lane import LEAST_PREPARE_PATIENCE_S
from .machine import PIPELINE_INSTALL_ADVICE, pipeline_extras_installed
from .messages import Hear, LoadSpeech, PrepareSpeech, Say, SpeechChoice, SpeechShares
from .process import WorkerProcess


class SpeechWorker:
    def __init__(self, choice: SpeechChoice) -> None:
        self.choice = choice
        self.conditions = Conditions()
        self.shares: Callable[[], SpeechShares] = SpeechShares
        self.heard: dict[Turn, str] = {}
        """The words of earlier spoken turns, which a follow-up's history lacks."""
        self._process: WorkerProcess | None = None

    async def load(self, emit: Emit) -> WorkerProcess:
        if not (self._process and self._process.alive):
            if not pipeline_extras_installed():
                message = "A voice: pipeline needs the `local` and `voice` extras."
                raise LaneError(Failure(message, PIPELINE_INSTALL_ADVICE))
            await self.close()
            emit(now(), Progress("starting"))
            self._process = await WorkerProcess.start()
            await self._process.load(LoadSpeech(self.choice, self.shares()), emit)
        return self._process

    async def prepare(self, emit: Emit) -> None:
        process = await self.load(emit)
        await process.run(PrepareSpeech(self.shares()), emit, LEAST_PREPARE_PATIENCE_S)

    async def hear(self, pcm: bytes, emit: Emit) -> str:
        words = ""

        def note_words(at: float, event: LaneEvent) -> None:
            nonlocal words
            words += event.text if isinstance(event, Heard) else ""
            emit(at, event)

        assert self._process
        await self._process.run(Hear(pcm), note_words, self.conditions.timeout)
        return words

    async def say(self, text: str, emit: Emit) -> None:
        assert self._process
        await self._process.run(Say(text), emit, self.conditions.timeout)

    async def close(self) -> None:
        if self._process:
            await self._process.close()
            self._process = None
