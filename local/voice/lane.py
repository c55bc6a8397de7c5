"""The voice pipeline lane: Whisper transcribes, any text lane replies, and Piper speaks each clause."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ...providers.audio.user_speech import read_speech, with_speech_in_place
from ...providers.conversation import FILLER, paragraphs
from ...providers.errors import lane_error
from ...providers.events import (
    Attempt,
    Audio,
    End,
    Hushed,
    LaneEvent,
    Note,
    Ready,
    Retrying,
    Sent,
    Stage,
    Text,
    TextWasReasoning,
    Throttled,
)
from ...providers.http.lane import HttpLane
from ...providers.lane import Emit, Lane, Launch, now
from ...providers.request import Attachment, Message, Request
from ..worker.messages import WHISPER_SAMPLE_RATE
from .clauses import ClauseSplitter
from .client import SpeechWorker

if TYPE_CHECKING:
    from ...providers.audio.decode import Recording

END_SILENCE_S = 0.5
"""The silence that a paced pipeline waits for before it ends the user's turn. It is OpenAI's default."""
YIELD_AFTER_S = 0.7
"""A pipeline stops once the caller has talked over it for this long, which "mm-hmm" does not take."""


class VoicePipeline:
    def __init__(self, text: Lane, speech: SpeechWorker) -> None:
        self._text, self._speech = text, speech
        self._heard: dict[tuple[Attachment, ...], str] = {}
        """The transcripts of a call's recordings, which its later turns and steps bring again."""
        self._replying: asyncio.Task[None] | None = None

    async def load(self, emit: Emit) -> None:
        await _run_concurrently(self._speech.load(emit), self._text.load(emit))

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        request = with_speech_in_place(request)
        recording = await read_speech(request.messages[-1], WHISPER_SAMPLE_RATE)
        if recording and request.call and request.call.barges_in:
            return partial(self._barge_in, request, recording, emit)
        return await self._prepare(request, recording, _Turn(self._speech, emit))

    async def _barge_in(self, request: Request, recording: "Recording", emit: Emit) -> None:
        turn, replying = _Turn(self._speech, emit), self._replying
        turn.begin(recording)
        await asyncio.sleep(min(recording.voiced_s, YIELD_AFTER_S))
        if recording.voiced_s >= YIELD_AFTER_S:
            emit(now(), Hushed())
            if replying:
                replying.cancel()
        elif request.call and request.call.backchannel:
            emit(now(), Sent())
            emit(now(), End())
            return
        # Its workers do one thing at a time.
        if replying:
            await asyncio.wait([replying])
        await (await self._prepare(request, recording, turn))()

    async def _prepare(self, request: Request, recording: "Recording | None", turn: "_Turn") -> Launch:
        await self._speech.prepare(turn.emit)
        earlier = [await self._as_text(message, reply) for message, reply in pairwise(request.messages)]
        request = replace(request, messages=(*earlier, request.messages[-1]))
        # There is no transcript yet, so a placeholder warms the connection and checks the settings.
        launch = await self._text.prepare(_text_request(request, FILLER if recording else ""), turn.relay)
        return partial(self._run_turn, turn, request, recording, launch)

    async def close(self) -> None:
        await asyncio.gather(self._speech.close(), self._text.close())

    async def _as_text(self, message: Message, reply: Message) -> Message:
        """An earlier message, with its speech written out. That is done before the clock starts."""
        transcript = self._heard.get(message.attachments)
        if transcript is None and (recording := await read_speech(message, WHISPER_SAMPLE_RATE)):
            transcript = await self._speech.transcribe(recording.pcm, lambda at, event: None)
            self._heard[message.attachments] = transcript
        elif transcript is None and message.role == "user":
            transcript = self._speech.transcripts.get((message.text, reply.text))
        return _with_transcript(message, transcript or "")

    async def _run_turn(
        self, turn: "_Turn", request: Request, recording: "Recording | None", launch: Launch
    ) -> None:
        transcript = await turn.listen(recording)
        if recording:
            self._heard[request.messages[-1].attachments] = transcript
            prepare = self._text.prepare
            if isinstance(self._text, HttpLane):
                prepare = partial(self._text.prepare, warm=False)
            launch = await prepare(_text_request(request, transcript), turn.relay)
        self._replying = asyncio.create_task(turn.reply(launch))
        try:
            await self._replying
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            turn.emit(now(), End("interrupted"))
        finally:
            if transcript:
                self._speech.transcripts[request.messages[-1].text, turn.text] = transcript


class _Turn:
    """Merges the three models' events into one lane's, whose clock starts when the user stops speaking."""

    def __init__(self, speech: SpeechWorker, emit: Emit) -> None:
        self.text = ""
        self._speech, self.emit = speech, emit
        self._splitter = ClauseSplitter()
        self._pending_clauses: asyncio.Queue[str | None] = asyncio.Queue()
        self._notes: set[Note] = set()
        self._end: End | None = None
        self._t0 = self._stage_began = self._transcription_s = 0.0
        self._stages: set[str] = set()
        self._retried = self._delayed = self._began_speaking = False

    def begin(self, recording: "Recording | None") -> None:
        began, paced = now(), self._speech.conditions.paced
        self.emit(began, Attempt())
        self._t0 = self._stage_began = began + (recording.voiced_s if recording and paced else 0)
        if recording:
            self.emit(began, recording.spoken(paced))

    async def listen(self, recording: "Recording | None") -> str:
        if not self._t0:
            self.begin(recording)
        paced = self._speech.conditions.paced
        if self._t0 > now():
            await asyncio.sleep(self._t0 - now())
        self.emit(self._t0, Sent())
        if not recording:
            return ""
        if paced:
            await asyncio.sleep(self._t0 + END_SILENCE_S - now())
            self._end_stage("pause", now())
        transcript = await self._speech.transcribe(recording.pcm, self.emit)
        self._end_stage("hear", now())
        if not any(map(str.isalnum, transcript)):
            advice = "Check the recording, or set whisper to a larger model, such as openai/whisper-base."
            raise lane_error("Whisper heard no words in the recording.", advice)
        return transcript

    async def reply(self, launch: Launch) -> None:
        self._transcription_s = now() - self._t0

        async def generate_all() -> None:
            await launch()
            self._enqueue(self._splitter.finish(), now())
            self._pending_clauses.put_nowait(None)

        await _run_concurrently(generate_all(), self._synthesize_all())
        if self._end:
            self.emit(now(), self._end)

    def relay(self, at: float, event: LaneEvent) -> None:
        """Handle an event from the text lane."""
        match event:
            case Text():
                self.emit(at, event)
                self.text += event.text
                self._enqueue(self._splitter.feed(event.text), at)
            case TextWasReasoning():
                self.emit(at, event)
                self._drop_reasoning(at)
            case End():
                self._end = event
            case Ready() if not self._t0:
                choice = self._speech.choice
                shown = {"whisper": choice.whisper, "voice": choice.voice, "text": event.request}
                self.emit(at, replace(event, device=event.device or "cpu", request=shown, speaks=True))
            case Retrying() | Throttled():
                self._delayed, self._retried = True, self._retried or isinstance(event, Retrying)
                self.emit(at, event)
            # As in any lane, such waits are reported separately: only the transcription stays on the clock.
            case Attempt() if self._retried:
                self.emit(at - self._transcription_s, event)
            case Sent() if self._delayed:
                self._stage_began = at
                self.emit(at - self._transcription_s, event)
            case Ready() | Attempt() | Sent():
                pass
            case Note():
                if event not in self._notes:
                    self._notes.add(event)
                    self.emit(at, event)
            case _:
                self.emit(at, event)

    def _drop_reasoning(self, at: float) -> None:
        """Forget the text so far, and leave unsaid what is still waiting to be spoken."""
        self.text, self._splitter = "", ClauseSplitter()
        while not self._pending_clauses.empty():
            self._pending_clauses.get_nowait()
        if self._began_speaking:
            self.emit(at, Note("Its first audio is reasoning, which no tag marked until it was over."))

    def _enqueue(self, clauses: list[str], at: float) -> None:
        for clause in clauses:
            self._end_stage("write", at)
            self._pending_clauses.put_nowait(clause)

    async def _synthesize_all(self) -> None:
        def mark_first_audio(at: float, event: LaneEvent) -> None:
            if isinstance(event, Audio):
                self._end_stage("speak", at)
            self.emit(at, event)

        while clause := await self._pending_clauses.get():
            self._began_speaking = True
            await self._speech.synthesize(clause, mark_first_audio)

    def _end_stage(self, name: str, at: float) -> None:
        if name not in self._stages:
            self._stages.add(name)
            self.emit(at, Stage(name, (at - self._stage_began) * 1000))
            self._stage_began = at


def _text_request(request: Request, transcript: str) -> Request:
    *earlier, last = request.messages
    return replace(request, messages=(*earlier, _with_transcript(last, transcript)), call=None)


def _with_transcript(message: Message, transcript: str) -> Message:
    others = tuple(file for file in message.attachments if file.kind != "audio")
    return replace(message, text=paragraphs([message.text, transcript]), attachments=others)


async def _run_concurrently(*steps: Coroutine[Any, Any, object]) -> None:
    """Run the steps concurrently. The first failure cancels the rest and is raised unwrapped."""
    try:
        async with asyncio.TaskGroup() as group:
            for step in steps:
                group.create_task(step)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
