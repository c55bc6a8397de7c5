"""The engine's end of a pipeline's Whisper model and Piper voice."""

from collections.abc import Callable

from ...providers.events import Heard, LaneEvent
from ...providers.lane import Emit
from ...providers.request import Turn
from ..worker.client import RestartableWorker
from ..worker.messages import Hear, LoadSpeech, PrepareSpeech, Say, SpeechChoice, SpeechShares


class SpeechWorker(RestartableWorker):
    def __init__(self, choice: SpeechChoice) -> None:
        super().__init__("A voice: pipeline", "local", "voice")
        self.choice = choice
        self.shares: Callable[[], SpeechShares] = SpeechShares
        self.heard: dict[Turn, str] = {}
        """The words of earlier spoken turns, which a follow-up's history lacks."""

    async def load(self, emit: Emit) -> None:
        await self.start(LoadSpeech(self.choice, self.shares()), emit)

    async def prepare(self, emit: Emit) -> None:
        await self.load(emit)
        await self.run(PrepareSpeech(self.shares()), emit, preparing=True)

    async def hear(self, pcm: bytes, emit: Emit) -> str:
        words = ""

        def note_words(at: float, event: LaneEvent) -> None:
            nonlocal words
            words += event.text if isinstance(event, Heard) else ""
            emit(at, event)

        await self.run(Hear(pcm), note_words)
        return words

    async def say(self, text: str, emit: Emit) -> None:
        await self.run(Say(text), emit)
