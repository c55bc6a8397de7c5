"""A conversation on one WebSocket: configures the session, sends each turn and reads its reply."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ...common.limits import MAX_REPLY_BYTES
from ..errors import LaneError, lane_error
from ..events import Connected, Failure, Hushed
from ..http.client import ProviderClient
from ..http.stream import KEEP_ALIVE_FACTOR, TIMEOUT_ADVICE
from ..lane import Emit, now
from ..network.retries import RetryableError, is_retryable
from ..protocols.base.json_fields import Json, encode_json, oversized
from ..protocols.base.realtime import RealtimeMessage, RealtimeProtocol
from ..request import Message, Request
from .microphone import PIECE_S, Microphone
from .reply import Reply, UnmarkedReply
from .websocket import WebSocket

if TYPE_CHECKING:
    from ..audio.decode import Recording

_UPLOADED_PIECE_S = 1.0
_GOODBYE_WAIT_S = 1.0


class TurnRequest(NamedTuple):
    request: Request
    """Its messages are fit for the protocol."""
    recordings: "list[Recording | None]"
    """The speech in each message."""
    headers: dict[str, str]
    results: tuple[Message, ...] = ()
    """In a task, the results of the lane's last calls, under its own ids."""


class Conversation:
    def __init__(self, client: ProviderClient, protocol: RealtimeProtocol, timeout_s: float) -> None:
        self.protocol = protocol
        self._client, self._timeout_s = client, timeout_s
        self._socket: WebSocket | None = None
        self._microphone: Microphone | None = None
        self._end_of_turn: list[str] = []
        self._speech: Recording | None = None
        self._has_results = False
        self._latest: Reply | None = None
        self._spoken: Reply | None = None
        """The last reply to have had audio, before the latest."""
        # Replies come in order, so each reads the socket in its turn.
        self._reading = asyncio.Lock()
        self._waiting: asyncio.Timeout | None = None
        self._billed_s = 0.0

    @property
    def is_open(self) -> bool:
        return self._socket is not None and self._socket.is_open

    async def prepare(self, turn: TurnRequest, timeout_s: float, emit: Emit) -> None:
        """Does everything that precedes t0: connects unless already open, and uploads the turn."""
        request, recordings, headers, results = turn
        self._has_results = bool(results and self._socket)
        if self._has_results:
            self._speech, self._end_of_turn = None, list(map(encode_json, self.protocol.results(results)))
            return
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

    async def take_turn(self, request: Request, emit: Emit) -> bool:
        """Ends the user's turn and reads the reply. Returns whether the call goes on.

        Raises RetryableError for a transient failure.
        """
        assert self._socket
        assert self._microphone
        socket, microphone, began, protocol = self._socket, self._microphone, now(), self.protocol
        paced = self._speech if protocol.paced else None
        if self._speech:
            emit(began, self._speech.spoken(protocol.paced))
        reply = self._next_reply(request, began, began + (paced.voiced_s if paced else 0), emit)
        clock = asyncio.get_running_loop().call_later(reply.t0 - now(), reply.start_clock)
        try:
            if paced:
                microphone.say(paced.pieces(PIECE_S), began, lambda: reply.has_content)
            else:
                reply.start_clock()
                await socket.send(*self._end_of_turn)
            async with self._reading:
                await self._read(socket, reply)
        except LaneError as error:
            # After the end marker, an error loses only the usage and does not fail the turn.
            if not reply.parser.ended:
                raise error if reply.has_content else _mark_if_retryable(error) from None
            await self.close()
        finally:
            clock.cancel()
            if protocol.marks_turns and reply is self._latest:
                microphone.stop()
        reply.finish()
        goes_on = not reply.call.is_last or (request.in_task and bool(reply.parser.calls))
        if protocol.goodbye and not goes_on:
            await self._say_goodbye(socket, reply)
        elif reply.parser.calls and not (request.in_task or reply.next):
            await self.close()  # The server would wait for results that never come.
        total = reply.parser.billed_s or self._billed_s
        if total and (usage := reply.parser.bill(total - self._billed_s)):
            self._billed_s = total
            emit(now(), usage)
        return goes_on

    async def close(self) -> None:
        socket, self._socket = self._socket, None
        self._latest = self._spoken = None
        if self._microphone:
            self._microphone.stop()
        if socket:
            await socket.close()

    async def _open(self, request: Request, headers: dict[str, str], emit: Emit) -> None:
        began, protocol = now(), self.protocol
        socket = self._socket = await WebSocket.open(self._client, protocol.url(), headers)
        self._microphone, self._billed_s = Microphone(socket, protocol), 0
        emit(now(), Connected((now() - began) * 1000))
        parser = protocol.new_parser(lambda _: None)
        while protocol.greets and parser.greeting is None:
            parser.feed((await socket.receive())[1])
        protocol.adapt_to(parser.greeting or {})
        await self._send([protocol.configure(request)])
        while parser.phase != "configured":
            parser.feed((await socket.receive())[1])
        if not protocol.marks_turns:
            self._microphone.say((), now(), lambda: False)

    async def _prepare_turn(self, message: Message, speech: "Recording | None") -> None:
        assert self._socket
        protocol, self._speech = self.protocol, speech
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

    def _next_reply(self, request: Request, began: float, t0: float, emit: Emit) -> Reply:
        reply = (Reply if self.protocol.marks_turns else UnmarkedReply)(self.protocol, request, t0, emit)
        before, self._latest = self._latest, reply
        reply.follows_another = before is not None and self.protocol.spec.speaks
        reply.parser.phase = "given_results" if self._has_results else "talking"
        if before:
            before.next, self._spoken = reply, before if before.has_audio else self._spoken
        if self._spoken and reply.call.barges_in:
            reply.cuts_into, reply.began_at = self._spoken, began
            self._spoken.cut_by, self._spoken.parser.may_be_cut = reply, True
        if self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)  # The reply that is being read may now be over.
        return reply

    async def _send(self, frames: Iterable[Json]) -> None:
        for frame in frames:
            if self._socket:
                await self._socket.send(encode_json(frame))

    async def _read(self, socket: WebSocket, reply: Reply) -> None:
        size = 0
        reply.begin_reading()
        while (over_at := reply.over_at) is None or over_at > now():
            deadline = over_at or reply.deadline(self._timeout_s)
            try:
                async with asyncio.timeout(deadline - now()) as self._waiting:
                    at, frame = await socket.receive()
            except TimeoutError:
                if over_at is None and now() >= deadline:
                    raise LaneError(self._timeout_failure(reply)) from None
                continue
            finally:
                self._waiting = None
            size += len(frame)
            if size > MAX_REPLY_BYTES:
                raise oversized("The reply", MAX_REPLY_BYTES)
            reply.read(at, frame)
            if reply.parser.stop_playing:
                reply.parser.stop_playing = False
                await self._stop_playing(at)

    async def _stop_playing(self, at: float) -> None:
        """Does as a good client would when the server hears the caller: tells it how much was heard."""
        reply = self._latest
        if not (reply and reply.cuts_into) or reply.has_hushed or at < reply.began_at:
            return
        reply.has_hushed, cut, heard = True, reply.cuts_into.parser, reply.call.over
        reply.emit(at, Hushed())
        if at < heard.ends_at or not cut.ended:
            await self._send(self.protocol.truncate(cut, heard.position_at(at)))

    async def _say_goodbye(self, socket: WebSocket, reply: Reply) -> None:
        """The session is billed while it is open, and its last frame has the final figure."""
        await self._send(self.protocol.goodbye)
        with suppress(TimeoutError, LaneError):
            async with asyncio.timeout(_GOODBYE_WAIT_S):
                while self._socket and reply.parser.phase != "hung_up":
                    reply.read(*await socket.receive())
        await self.close()

    def _timeout_failure(self, reply: Reply) -> Failure:
        waited = f"was silent for {self._timeout_s:g} s"
        if now() - reply.read_at < self._timeout_s * 0.99 and self.protocol.marks_turns:
            waited = f"sent no more of its reply for {self._timeout_s * KEEP_ALIVE_FACTOR:g} s"
        advice = TIMEOUT_ADVICE
        if self.protocol.paced and self._speech and not reply.has_content:
            advice = "It may not have detected speech in the recording."
        return Failure(f"Timed out: {self._client.endpoint.host} {waited}.", advice, "timeout")


def _mark_if_retryable(error: LaneError) -> LaneError:
    return RetryableError(error.failure) if is_retryable(error.failure) else error
