"""A lane of three models: Whisper hears, any text lane answers, and Piper speaks each clause as it comes."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ...providers.audio.user_speech import UNKNOWN_WORDS, is_spoken_now, read_speech
from ...providers.errors import LaneError
from ...providers.events import (
    Attempt,
    Audio,
    End,
    Failure,
    LaneEvent,
    Note,
    Ready,
    Retrying,
    Sent,
    Stage,
    Text,
    Throttled,
)
from ...providers.http.lane import HttpLane
from ...providers.lane import Emit, Lane, Launch, now
from ...providers.request import Request, Turn
from ..worker.messages import HEARING_RATE
from .clauses import Clauses
from .client import SpeechWorker

if TYPE_CHECKING:
    from ...providers.audio.decode import Recording

END_SILENCE_S = 0.5
"""How long a paced pipeline waits to be sure that the user has stopped: OpenAI's default."""


class Pipeline:
    def __init__(self, text: Lane, speech: SpeechWorker) -> None:
        self._text, self._speech = text, speech
        self._heard = speech.heard

    async def load(self, emit: Emit) -> None:
        await _together(self._speech.load(emit), self._text.load(emit))

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        recording = await read_speech(request, HEARING_RATE) if is_spoken_now(request) else None
        await self._speech.prepare(emit)
        turn = _Turn(self._speech, emit)
        # Until the words are known, a stand-in warms the connection and checks the settings.
        write = await self._text.prepare(self._as_text(request, UNKNOWN_WORDS * bool(recording)), turn.relay)
        return partial(self._answer, turn, request, recording, write)

    async def close(self) -> None:
        await asyncio.gather(self._speech.close(), self._text.close())

    def _as_text(self, request: Request, heard: str) -> Request:
        return replace(
            request,
            prompt=_joined(request.prompt, heard),
            history=tuple(
                Turn(_joined(turn.user, self._heard.get(turn, "")) or UNKNOWN_WORDS, turn.assistant)
                for turn in request.history
            ),
            attachments=tuple(file for file in request.attachments if file.kind != "audio"),
        )

    async def _answer(
        self, turn: "_Turn", request: Request, recording: "Recording | None", write: Launch
    ) -> None:
        heard = await turn.listen(recording)
        if recording:
            prepare = self._text.prepare
            if isinstance(self._text, HttpLane):
                prepare = partial(self._text.prepare, warm=False)
            write = await prepare(self._as_text(request, heard), turn.relay)
        try:
            await turn.reply(write)
        finally:
            if heard:
                self._heard[Turn(request.prompt, turn.text)] = heard


class _Turn:
    """Tells three models' events as those of one lane, whose clock starts when the user stops speaking."""

    def __init__(self, speech: SpeechWorker, emit: Emit) -> None:
        self.text = ""
        self._speech, self._emit = speech, emit
        self._clauses = Clauses()
        self._unsaid: asyncio.Queue[str | None] = asyncio.Queue()
        self._notes: set[Note] = set()
        self._end: End | None = None
        self._t0 = self._stage_began = self._hearing_s = 0.0
        self._stages: set[str] = set()
        self._retried = self._held_back = False

    async def listen(self, recording: "Recording | None") -> str:
        began, paced = now(), self._speech.conditions.paced
        self._emit(began, Attempt())
        self._t0 = self._stage_began = began + (recording.voiced_s if recording and paced else 0)
        if recording:
            self._emit(began, recording.spoken(paced))
        if self._t0 > began:
            await asyncio.sleep(self._t0 - now())
        self._emit(self._t0, Sent())
        if not recording:
            return ""
        if paced:
            await asyncio.sleep(self._t0 + END_SILENCE_S - now())
            self._end_stage("pause", now())
        heard = await self._speech.hear(recording.pcm, self._emit)
        self._end_stage("hear", now())
        if not any(map(str.isalnum, heard)):
            advice = "Check the recording, or set whisper to a larger model, such as openai/whisper-base."
            raise LaneError(Failure("Whisper heard no words in the recording.", advice))
        return heard

    async def reply(self, write: Launch) -> None:
        self._hearing_s = now() - self._t0

        async def write_all() -> None:
            await write()
            self._queue(self._clauses.finish(), now())
            self._unsaid.put_nowait(None)

        await _together(write_all(), self._say_all())
        if self._end:
            self._emit(now(), self._end)

    def relay(self, at: float, event: LaneEvent) -> None:
        """Takes the text lane's events."""
        match event:
            case Text():
                self._emit(at, event)
                self.text += event.text
                self._queue(self._clauses.feed(event.text), at)
            case End():
                self._end = event
            case Ready() if not self._t0:
                choice = self._speech.choice
                shown = {"whisper": choice.whisper, "voice": choice.voice, "text": event.request}
                self._emit(at, replace(event, device=event.device or "cpu", request=shown, speaks=True))
            case Retrying() | Throttled():
                self._held_back, self._retried = True, self._retried or isinstance(event, Retrying)
                self._emit(at, event)
            # As in any lane, such waits are shown apart: the clock restarts with only the hearing on it.
            case Attempt() if self._retried:
                self._emit(at - self._hearing_s, event)
            case Sent() if self._held_back:
                self._stage_began = at
                self._emit(at - self._hearing_s, event)
            case Ready() | Attempt() | Sent():
                pass
            case Note():
                if event not in self._notes:
                    self._notes.add(event)
                    self._emit(at, event)
            case _:
                self._emit(at, event)

    def _queue(self, clauses: list[str], at: float) -> None:
        for clause in clauses:
            self._end_stage("write", at)
            self._unsaid.put_nowait(clause)

    async def _say_all(self) -> None:
        def note_first_audio(at: float, event: LaneEvent) -> None:
            if isinstance(event, Audio):
                self._end_stage("speak", at)
            self._emit(at, event)

        while clause := await self._unsaid.get():
            await self._speech.say(clause, note_first_audio)

    def _end_stage(self, name: str, at: float) -> None:
        if name not in self._stages:
            self._stages.add(name)
            self._emit(at, Stage(name, (at - self._stage_began) * 1000))
            self._stage_began = at


def _joined(typed: str, heard: str) -> str:
    return "\n\n".join(filter(str.strip, [typed, heard]))


async def _together(*steps: Coroutine[Any, Any, object]) -> None:
    """The first failure cancels the rest, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as group:
            for step in steps:
                group.create_task(step)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
