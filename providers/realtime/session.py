"""A conversation on one socket: configuring it, sending a turn, and reading the reply."""

import asyncio
from collections.abc import Callable, Iterable
from itertools import chain, repeat
from typing import TYPE_CHECKING

from ...common.limits import MAX_REPLY_BYTES
from ..audio.pcm import SAMPLE_BYTES
from ..audio.user_speech import UNKNOWN_WORDS, is_spoken_now
from ..errors import LaneError
from ..events import Connected, Content, End, Failure, LaneEvent, Sent, Spoke
from ..http.client import ProviderClient
from ..http.retries import RetryableError, may_pass
from ..http.stream import KEEP_ALIVE_FACTOR, SILENT_ADVICE, USAGE_WAIT_S
from ..lane import Emit, now
from ..protocols.base.json_fields import Json, encode_json, oversized
from ..protocols.base.realtime import RealtimeEventParser, RealtimeMessage, RealtimeProtocol
from ..request import Request
from .websocket import WebSocket

if TYPE_CHECKING:
    from ..audio.decode import Recording

# What a microphone hands over at a time.
_PACED_PIECE_S = 0.02
_UPLOADED_PIECE_S = 1.0
# Far longer than a server needs to be sure that the user has stopped.
_TRAILING_SILENCE_S = 3.0


class Conversation:
    def __init__(self, server: ProviderClient, talk: RealtimeProtocol, timeout_s: float) -> None:
        self.talk = talk
        self._server, self._timeout_s = server, timeout_s
        self._socket: WebSocket | None = None
        self._cue: list[str] = []
        """The frames that end the user's turn."""
        self._spoke: Spoke | None = None
        self._paced: Recording | None = None

    @property
    def is_open(self) -> bool:
        return self._socket is not None and self._socket.is_open

    async def stage(
        self,
        request: Request,
        speech: "Recording | None",
        headers: dict[str, str],
        patience_s: float,
        emit: Emit,
    ) -> None:
        """Does all that comes before the clock starts. A conversation that is already open goes on."""
        try:
            async with asyncio.timeout(patience_s):
                if self._socket is None:
                    await self._open(request, headers, emit)
                    await self._send(self.talk.recall(_earlier(request, speech)))
                await self._stage_turn(request, speech if is_spoken_now(request) else None)
        except TimeoutError:
            step = "get its session ready" if self._socket else "answer"
            message = f"Timed out: {self._server.endpoint.host} did not {step} within {patience_s:g} s."
            raise LaneError(Failure(message, SILENT_ADVICE, "timeout")) from None
        except LaneError as error:
            raise _passing_if_it_may(error) if self._socket else error from None

    async def take_turn(self, emit: Emit) -> None:
        """Raises PassingError where another attempt is allowed, and otherwise LaneError."""
        assert self._socket
        began = now()
        if self._spoke:
            emit(began, self._spoke)
        reply = _Reply(self.talk.parser, began + (self._paced.voiced_s if self._paced else 0), emit)
        speaking = asyncio.create_task(self._speak(self._paced, began, reply)) if self._paced else None
        try:
            if not speaking:
                reply.clock_started()
                await self._socket.send(*self._cue)
            await self._read(self._socket, reply)
        except LaneError as error:
            # Once the reply is whole, only its usage is lost.
            if not reply.parser.ended:
                raise error if reply.parser.has_content else _passing_if_it_may(error) from None
            await self.close()
        finally:
            if speaking:
                speaking.cancel()

    async def close(self) -> None:
        socket, self._socket = self._socket, None
        if socket:
            await socket.close()

    async def _open(self, request: Request, headers: dict[str, str], emit: Emit) -> None:
        began = now()
        socket = self._socket = await WebSocket.open(self._server, self.talk.url(), headers)
        emit(now(), Connected((now() - began) * 1000))
        parser = self.talk.parser(lambda _: None)
        while self.talk.greets and parser.greeting is None:
            parser.feed((await socket.receive())[1])
        self.talk.adapt_to(parser.greeting or {})
        await self._send([self.talk.configure(request)])
        while not parser.configured:
            parser.feed((await socket.receive())[1])

    async def _stage_turn(self, request: Request, speech: "Recording | None") -> None:
        assert self._socket
        talk = self.talk
        self._spoke = speech and speech.spoken(talk.paced)
        self._paced = speech if talk.paced else None
        self._cue = list(map(encode_json, talk.end_speech() if speech else talk.ask(request.prompt)))
        if speech:
            await self._send(
                talk.recall([RealtimeMessage(True, request.prompt)] if request.prompt.strip() else [])
            )
            await self._send(talk.begin_speech())
        # A voice agent uploads speech while it is being spoken, so the upload is no part of the silence.
        if speech and not talk.paced:
            await self._send(map(talk.speech, speech.pieces(_UPLOADED_PIECE_S)))
            await self._socket.flush()

    async def _send(self, frames: Iterable[Json]) -> None:
        assert self._socket
        for frame in frames:
            await self._socket.send(encode_json(frame))

    async def _speak(self, speech: "Recording", began: float, reply: "_Reply") -> None:
        """Each piece leaves when its last sample would have been spoken."""
        assert self._socket
        quiet = bytes(round(speech.rate * _PACED_PIECE_S) * SAMPLE_BYTES)
        pieces = chain(
            speech.pieces(_PACED_PIECE_S), repeat(quiet, round(_TRAILING_SILENCE_S / _PACED_PIECE_S))
        )
        due = began
        for piece in pieces:
            due += len(piece) / SAMPLE_BYTES / speech.rate
            await asyncio.sleep(due - now())
            if due >= reply.t0:
                reply.clock_started()
            if reply.parser.has_content:
                break
            await self._send([self.talk.speech(piece)])
        await self._socket.send(*self._cue)

    async def _read(self, socket: WebSocket, reply: "_Reply") -> None:
        size = 0
        while not reply.parser.done:
            try:
                async with asyncio.timeout(reply.deadline(self._timeout_s) - now()):
                    at, frame = await socket.receive()
            except TimeoutError:
                raise LaneError(self._silence(reply)) from None
            size += len(frame)
            if size > MAX_REPLY_BYTES:
                raise oversized("The reply", MAX_REPLY_BYTES)
            reply.read(at, frame)
            while reply.parser.answers:
                await self._send([reply.parser.answers.pop(0)])

    def _silence(self, reply: "_Reply") -> Failure:
        waited = f"was silent for {self._timeout_s:g} s"
        if now() - reply.read_at < self._timeout_s * 0.99:
            waited = f"sent no more of its reply for {self._timeout_s * KEEP_ALIVE_FACTOR:g} s"
        advice = SILENT_ADVICE
        if self._paced and not reply.parser.has_content:
            advice = "It may not have taken the recording for speech. Race without --paced to end the turn."
        return Failure(f"Timed out: {self._server.endpoint.host} {waited}.", advice, "timeout")


class _Reply:
    """One turn's events, each stamped with the arrival of its frame."""

    def __init__(
        self, parser: Callable[[Callable[[LaneEvent], None]], RealtimeEventParser], t0: float, emit: Emit
    ) -> None:
        self.parser = parser(self._report)
        self.t0 = self.read_at = self._progress_at = t0
        self._emit = emit
        self._started = False

    def clock_started(self) -> None:
        if not self._started:
            self._started = True
            self._emit(self.t0, Sent())

    def read(self, at: float, frame: bytes) -> None:
        self.read_at = at
        self.parser.feed(frame)

    def deadline(self, timeout_s: float) -> float:
        if self.parser.ended:
            # Gemini holds its usage back until the audio would have finished playing.
            return self._progress_at + self.parser.audio_s + min(USAGE_WAIT_S, timeout_s)
        return min(max(self.read_at, self.t0) + timeout_s, self._progress_at + timeout_s * KEEP_ALIVE_FACTOR)

    def _report(self, event: LaneEvent) -> None:
        if isinstance(event, Content | End):
            if self.read_at < self.t0:
                raise LaneError(
                    Failure(
                        f"It began to answer {self.t0 - self.read_at:.2f} s before the user had finished.",
                        "It took a pause for the end. Shorten the pause, or race without --paced.",
                    )
                )
            self.clock_started()
            self._progress_at = self.read_at
        # What was left over from an earlier turn is news only now.
        self._emit(self.read_at if isinstance(event, Content | End) else now(), event)


def _passing_if_it_may(error: LaneError) -> LaneError:
    return RetryableError(error.failure) if may_pass(error.failure) else error


def _earlier(request: Request, speech: "Recording | None") -> list[RealtimeMessage]:
    pcm = speech.pcm if speech and not is_spoken_now(request) else b""
    messages: list[RealtimeMessage] = []
    for turn in request.history:
        messages += [
            RealtimeMessage(True, turn.user or ("" if pcm else UNKNOWN_WORDS), pcm),
            RealtimeMessage(False, turn.assistant),
        ]
        pcm = b""
    return messages
