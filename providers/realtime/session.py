"""A conversation on one WebSocket: configures the session, sends each turn and reads its reply."""

import asyncio
from collections.abc import Iterable
from itertools import chain, repeat
from typing import TYPE_CHECKING, NamedTuple

from ...common.limits import MAX_REPLY_BYTES
from ..audio.pcm import SAMPLE_BYTES
from ..errors import LaneError, lane_error
from ..events import Connected, Content, End, Failure, LaneEvent, Sent, Spoke
from ..http.client import ProviderClient
from ..http.stream import KEEP_ALIVE_FACTOR, TIMEOUT_ADVICE, USAGE_WAIT_S
from ..lane import Emit, now
from ..network.retries import RetryableError, is_retryable
from ..protocols.base.json_fields import Json, encode_json, oversized
from ..protocols.base.parser import is_progress
from ..protocols.base.realtime import RealtimeEventParser, RealtimeMessage, RealtimeProtocol
from ..request import Message, Request
from .websocket import WebSocket

if TYPE_CHECKING:
    from ..audio.decode import Recording

# The size of a typical microphone buffer.
_PACED_PIECE_S = 0.02
_UPLOADED_PIECE_S = 1.0
# Far longer than a server needs to be sure that the user has stopped.
_TRAILING_SILENCE_S = 3.0


class TurnRequest(NamedTuple):
    request: Request
    """Its messages are fit for the protocol."""
    recordings: "list[Recording | None]"
    """The speech in each message."""
    headers: dict[str, str]


class Conversation:
    def __init__(self, client: ProviderClient, protocol: RealtimeProtocol, timeout_s: float) -> None:
        self.protocol = protocol
        self._client, self._timeout_s = client, timeout_s
        self._socket: WebSocket | None = None
        self._end_of_turn: list[str] = []
        self._spoke: Spoke | None = None
        self._paced_speech: Recording | None = None

    @property
    def is_open(self) -> bool:
        return self._socket is not None and self._socket.is_open

    async def prepare(self, turn: TurnRequest, timeout_s: float, emit: Emit) -> None:
        """Does everything that precedes t0: connects unless already open, and uploads the turn."""
        request, recordings, headers = turn
        try:
            async with asyncio.timeout(timeout_s):
                if self._socket is None:
                    await self._open(request, headers, emit)
                    earlier = zip(request.messages[:-1], recordings, strict=False)
                    history = [
                        RealtimeMessage(each, speech.pcm if speech else b"") for each, speech in earlier
                    ]
                    await self._send(self.protocol.add_messages(history))
                await self._prepare_turn(request.messages[-1], recordings[-1])
        except TimeoutError:
            step = "get its session ready" if self._socket else "answer"
            message = f"Timed out: {self._client.endpoint.host} did not {step} within {timeout_s:g} s."
            raise lane_error(message, TIMEOUT_ADVICE, "timeout") from None
        except LaneError as error:
            raise _mark_if_retryable(error) if self._socket else error from None

    async def take_turn(self, max_tokens: int, emit: Emit) -> None:
        """Ends the user's turn and reads the reply. Raises RetryableError for a transient failure."""
        assert self._socket
        began = now()
        if self._spoke:
            emit(began, self._spoke)
        t0 = began + (self._paced_speech.voiced_s if self._paced_speech else 0)
        reply = _Reply(self.protocol.parser, max_tokens, t0, emit)
        speaking = (
            asyncio.create_task(self._speak(self._paced_speech, began, reply)) if self._paced_speech else None
        )
        try:
            if not speaking:
                reply.start_clock()
                await self._socket.send(*self._end_of_turn)
            await self._read(self._socket, reply)
        except LaneError as error:
            # After the end marker, an error loses only the usage and does not fail the turn.
            if not reply.parser.ended:
                raise error if reply.parser.has_content else _mark_if_retryable(error) from None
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
        socket = self._socket = await WebSocket.open(self._client, self.protocol.url(), headers)
        emit(now(), Connected((now() - began) * 1000))
        parser = self.protocol.parser(lambda _: None)
        while self.protocol.greets and parser.greeting is None:
            parser.feed((await socket.receive())[1])
        self.protocol.adapt_to(parser.greeting or {})
        await self._send([self.protocol.configure(request)])
        while not parser.configured:
            parser.feed((await socket.receive())[1])

    async def _prepare_turn(self, message: Message, speech: "Recording | None") -> None:
        assert self._socket
        protocol = self.protocol
        self._spoke = speech and speech.spoken(protocol.paced)
        self._paced_speech = speech if protocol.paced else None
        self._end_of_turn = list(map(encode_json, protocol.end_speech() if speech else protocol.ask(message)))
        if not speech:
            return
        if message.text.strip():
            await self._send(protocol.add_messages([RealtimeMessage(message)]))
        await self._send(protocol.begin_speech())
        # A voice agent uploads speech while the user is talking, so the upload does not count as latency.
        if not protocol.paced:
            await self._send(map(protocol.speech, speech.pieces(_UPLOADED_PIECE_S)))
            await self._socket.flush()

    async def _send(self, frames: Iterable[Json]) -> None:
        assert self._socket
        for frame in frames:
            await self._socket.send(encode_json(frame))

    async def _speak(self, speech: "Recording", began: float, reply: "_Reply") -> None:
        """Streams speech in real time, sending each piece when its last sample would have been spoken."""
        assert self._socket
        silence = bytes(round(speech.rate * _PACED_PIECE_S) * SAMPLE_BYTES)
        pieces = chain(
            speech.pieces(_PACED_PIECE_S), repeat(silence, round(_TRAILING_SILENCE_S / _PACED_PIECE_S))
        )
        due = began
        for piece in pieces:
            due += len(piece) / SAMPLE_BYTES / speech.rate
            await asyncio.sleep(due - now())
            if due >= reply.t0:
                reply.start_clock()
            if reply.parser.has_content:
                break
            await self._send([self.protocol.speech(piece)])
        await self._socket.send(*self._end_of_turn)

    async def _read(self, socket: WebSocket, reply: "_Reply") -> None:
        size = 0
        while not reply.parser.done:
            try:
                async with asyncio.timeout(reply.deadline(self._timeout_s) - now()):
                    at, frame = await socket.receive()
            except TimeoutError:
                raise LaneError(self._timeout_failure(reply)) from None
            size += len(frame)
            if size > MAX_REPLY_BYTES:
                raise oversized("The reply", MAX_REPLY_BYTES)
            reply.read(at, frame)
            while reply.parser.frames_to_send:
                await self._send([reply.parser.frames_to_send.pop(0)])

    def _timeout_failure(self, reply: "_Reply") -> Failure:
        waited = f"was silent for {self._timeout_s:g} s"
        if now() - reply.read_at < self._timeout_s * 0.99:
            waited = f"sent no more of its reply for {self._timeout_s * KEEP_ALIVE_FACTOR:g} s"
        advice = TIMEOUT_ADVICE
        if self._paced_speech and not reply.parser.has_content:
            advice = "It may not have detected speech in the recording. Try without --paced."
        return Failure(f"Timed out: {self._client.endpoint.host} {waited}.", advice, "timeout")


class _Reply:
    """One turn's events, each stamped with the arrival of its frame."""

    def __init__(self, parser: type[RealtimeEventParser], max_tokens: int, t0: float, emit: Emit) -> None:
        self.parser = parser(self._report, max_tokens)
        self.t0 = self.read_at = self._progress_at = t0
        self._emit = emit
        self._started = False

    def start_clock(self) -> None:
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
                message = f"It began to answer {self.t0 - self.read_at:.2f} s before the user had finished."
                advice = "It mistook a pause for the end. Shorten the pause, or race without --paced."
                raise lane_error(message, advice)
            self.start_clock()
        if is_progress(event):
            self._progress_at = self.read_at
        # Other events may come from frames queued before this turn, so they get the current time.
        self._emit(self.read_at if isinstance(event, Content | End) else now(), event)


def _mark_if_retryable(error: LaneError) -> LaneError:
    return RetryableError(error.failure) if is_retryable(error.failure) else error
