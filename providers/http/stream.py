"""Sends one HTTP request and reads its streamed reply, enforcing the time-outs."""

import asyncio
from collections.abc import Callable, Mapping

import aiohttp
from msgspec.structs import replace

from ...common.limits import MAX_REPLY_BYTES, RUNAWAY_CHARACTERS_PER_TOKEN
from ..errors import LaneError, lane_error
from ..events import Attempt, Content, Facts, Failure, LaneEvent, Note, Responded, Usage
from ..lane import ROOM_TO_EMIT, Emit, now
from ..network.kernel_timestamps import StampedSocket, socket_of
from ..network.read_ahead import keep_reading, reading_ahead
from ..network.retries import RetryableError, is_retryable, is_retryable_status, requested_wait_s
from ..network.transport import Transport, end_if_disconnected, read_body, read_some
from ..protocols.base.carried import KeptBlocks
from ..protocols.base.counts import priced_tier
from ..protocols.base.error_replies import (
    TEMPLATE_REFUSED,
    StreamError,
    advice_for,
    http_failure,
    is_out_of_credit,
)
from ..protocols.base.json_fields import encode_json, oversized
from ..protocols.base.parser import Parser
from ..protocols.base.reporter import is_progress
from ..vendors.endpoint import Endpoint
from .adapting.encode import EncodedRequest
from .response_headers import header_facts

KEEP_ALIVE_FACTOR = 5
"""A server that sends only keep-alives times out after this multiple of the normal time-out."""

USAGE_WAIT_S = 5.0
ERROR_BODY_WAIT_S = 2.0
TIMEOUT_ADVICE = "Raise --timeout if the model needs longer, or race again."
_CHECK_EVERY_S = 1.0
_BATCH_CHECK_S = 0.05
_CLOSE_WAIT_S = 0.25
_ERROR_BODY_BYTES = 65_536
# A read can hold a megabyte once it is decompressed, and parsing that in one go would delay other lanes.
_SLICE_BYTES = 4096
_TURN_S = 0.001
_LONGEST_TURN_S = 0.01
_MOST_EMPTY_TURNS = 1000


class Refusal(LaneError):
    """The server will not take the request as it stands. Its answer may say what to change."""

    def __init__(self, failure: Failure, status: int, body: str) -> None:
        super().__init__(failure)
        self.status, self.body = status, body


class HttpStream:
    _next_turn_at = 0.0
    """Shared by all streams, so that many floods delay a healthy lane no more than one does."""

    def __init__(self, endpoint: Endpoint, timeout_s: float, emit: Emit) -> None:
        self._endpoint, self._timeout_s, self._emit = endpoint, timeout_s, emit
        self._response: aiohttp.ClientResponse | None = None
        self._socket: StampedSocket | None = None
        self._parser: Parser | None = None
        self._read_at = self._progress_at = now()
        self._has_content = False
        self._empty_turns = self._written_by_last_turn = 0
        self._timer: asyncio.TimerHandle | None = None
        self._timeout_scope = asyncio.timeout(None)

    async def run(self, transport: Transport, encoded: EncodedRequest, headers: Mapping[str, str]) -> None:
        """Makes one attempt. Raises RetryableError for a transient failure, and LaneError for any other."""
        keep_reading()
        self._emit(now(), Attempt())
        try:
            async with self._timeout_scope:
                self._watch()
                async with await transport.send(encoded.url, headers, encoded.body, self._emit) as response:
                    await self._read_response(response, encoded)
                transport.reply_ended_at = now()
        except TimeoutError:
            if self._parser:
                self._parser.flush_text()
            if not (self._parser and self._parser.ended):
                raise LaneError(self._timeout_failure()) from None
        finally:
            self._stop_watching()
            if self._parser:
                self._parser.carry()
            # These refer back to this stream. Without a cycle, it is freed with no garbage collection.
            self._parser = self._timer = None

    async def _read_response(self, response: aiohttp.ClientResponse, sent: EncodedRequest) -> None:
        self._response, self._socket = response, socket_of(response)
        self._read_at = self._socket.arrived_at if self._socket else now()
        self._report(Responded(response.status))
        if facts := header_facts(response.headers):
            self._report(Facts(facts))
        if not 200 <= response.status < 300:
            self._stop_watching()
            raise await http_error(response, self._endpoint, min(self._timeout_s, ERROR_BODY_WAIT_S))
        parser = sent.parser(self._report, sent.model, response.content_type, sent.settings.max_tokens)
        self._parser = parser
        if sent.in_task:
            parser.kept = KeptBlocks()
        if tier := priced_tier(response.headers.get("x-gemini-service-tier")):
            parser.usage(Usage(service_tier=tier))
        if sent.own_body.get("echo"):
            parser.echoes = True
            parser.runaway_at += sent.tokens * RUNAWAY_CHARACTERS_PER_TOKEN
        try:
            with reading_ahead(response, self._socket) as advance:
                await self._read_stream(response, parser, advance)
            if sent.settings.ignore_eos and parser.marker == "stop" and not sent.settings.stop:
                self._report(Note("It stopped before its token cap, in spite of ignore_eos."))
        except LaneError as error:
            if self._has_content or parser.ended:
                raise
            if isinstance(error, StreamError) and (status := error.status):
                advice = advice_for(status, error.failure.message, self._endpoint)
                failure = replace(error.failure, advice=advice)
                raise _classified(failure, status, {}, encode_json(error.reply)) from None
            if is_retryable(error.failure):
                raise RetryableError(error.failure) from None
            raise

    async def _read_stream(
        self, response: aiohttp.ClientResponse, parser: Parser, advance: Callable[[int], None] | None
    ) -> None:
        size, room, socket = 0, ROOM_TO_EMIT.get(), self._socket
        while data := await read_some(response):
            self._read_at = socket.arrived_at if socket else now()
            size += len(data)
            if size > MAX_REPLY_BYTES:
                raise oversized("The reply", MAX_REPLY_BYTES)
            if len(data) > _SLICE_BYTES:
                await self._feed_in_turns(parser, data)
            else:
                parser.feed(data)
            if parser.ended or parser.done:
                self._watch()
            if room and not room.is_set():
                self._stop_watching()
                await room.wait()
                # The wait was not the server's, so from here the time-outs go by when bytes are read.
                socket, self._read_at, self._progress_at = None, now(), now()
                self._watch()
            if advance:
                advance(size)
        parser.finish()

    async def _feed_in_turns(self, parser: Parser, data: bytes) -> None:
        self._stop_watching()
        began = now()
        for start in range(0, len(data), _SLICE_BYTES):
            if (took := now() - began) > _TURN_S:
                self._count_turn(parser)
                due = max(HttpStream._next_turn_at, now())
                HttpStream._next_turn_at = due + min(took, _LONGEST_TURN_S)
                await asyncio.sleep(due - now())
                began = now()
            parser.feed(data[start : start + _SLICE_BYTES])
        await asyncio.sleep(0)  # The next read of a compressed stream may never wait.
        self._watch()

    def _count_turn(self, parser: Parser) -> None:
        self._empty_turns = self._empty_turns + 1 if parser.written == self._written_by_last_turn else 0
        self._written_by_last_turn = parser.written
        if self._empty_turns > _MOST_EMPTY_TURNS:
            message = f"Stopped a runaway reply: {self._endpoint.host} sent megabytes with no content."
            raise lane_error(message, "The server, or a proxy on the way, is at fault.", code="runaway_reply")

    def _report(self, event: LaneEvent) -> None:
        if isinstance(event, Content):
            self._has_content = True
        if is_progress(event):
            self._progress_at = self._read_at
        self._emit(self._read_at, event)

    def _deadline(self) -> float:
        if self._parser and self._parser.ended:
            # Only usage is still to come, and then the close that lets the connection be used again.
            wait_s = _CLOSE_WAIT_S if self._parser.done else USAGE_WAIT_S
            since = min(self._read_at, self._progress_at + USAGE_WAIT_S)
            return since + min(wait_s, self._timeout_s)
        return min(self._read_at + self._timeout_s, self._progress_at + self._timeout_s * KEEP_ALIVE_FACTOR)

    def _watch(self) -> None:
        """Schedules the next deadline check. Polling avoids resetting a timer for every chunk."""
        self._stop_watching()
        delay_s = min(self._deadline() - now(), _CHECK_EVERY_S)
        self._timer = asyncio.get_running_loop().call_later(delay_s, self._check_deadline)

    def _check_deadline(self) -> None:
        if self._response:
            end_if_disconnected(self._response)
        if self._deadline() > now():
            self._watch()
        elif self._socket and self._socket.ahead and self._socket.ahead[0][0] < self._deadline():
            # It came in time, and is waiting for its batch.
            self._timer = asyncio.get_running_loop().call_later(_BATCH_CHECK_S, self._check_deadline)
        elif not self._timeout_scope.expired():
            self._timeout_scope.reschedule(0)

    def _stop_watching(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _timeout_failure(self) -> Failure:
        if self._read_at + self._timeout_s > self._deadline():
            waited = f"sent only keep-alives for {self._timeout_s * KEEP_ALIVE_FACTOR:g} s"
        else:
            waited = f"{'was silent for' if self._parser else 'did not answer within'} {self._timeout_s:g} s"
        return Failure(f"Timed out: {self._endpoint.host} {waited}.", TIMEOUT_ADVICE, "timeout")


async def http_error(response: aiohttp.ClientResponse, endpoint: Endpoint, timeout_s: float) -> LaneError:
    body = await read_body(response, _ERROR_BODY_BYTES, timeout_s)
    failure = http_failure(response.status, body, response.headers.get("x-amzn-errortype"), endpoint)
    return _classified(failure, response.status, response.headers, body)


def _classified(failure: Failure, status: int, headers: Mapping[str, str], body: str) -> LaneError:
    if status == 500 and TEMPLATE_REFUSED.search(failure.message):
        return Refusal(failure, status, body)
    if is_retryable_status(status, headers, failure):
        return RetryableError(failure, requested_wait_s(headers, body))
    if status in (400, 404, 422) and not is_out_of_credit(failure):
        return Refusal(failure, status, body)
    return LaneError(failure)
