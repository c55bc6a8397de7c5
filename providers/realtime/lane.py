"""The lane for any model that answers over a WebSocket, such as OpenAI Realtime and Gemini Live."""

import asyncio
from functools import cached_property
from itertools import takewhile

from ..audio.user_speech import read_speech, with_speech_in_place
from ..conversation import dropped_extras, fit_conversation
from ..errors import LaneError, lane_error
from ..events import Adapted, Attempt, Audio, End, LaneEvent, Note, Ready, ServedBy, Usage
from ..http.client import USER_AGENT
from ..http.lane import HostedLane
from ..lane import Conditions, Emit, Launch, now
from ..network.retries import RetryableError, with_retries
from ..protocols.base.realtime import RealtimeProtocol
from ..redaction import redact_headers, redact_json, redact_url
from ..request import Message, Request, Settings
from ..spec import LaneSpec
from ..steps import reply_as_message
from .efforts import VoiceEfforts
from .session import Conversation, TurnRequest

# Short, because every other lane waits for this one to be ready.
_PREPARE_TIMEOUT_S = 10.0
_State = tuple[Settings, tuple[Message, ...]]


class RealtimeLane(HostedLane):
    def __init__(self, spec: LaneSpec, conditions: Conditions, warm: bool = True) -> None:
        super().__init__(spec, conditions, warm)
        self._idle: Conversation | None = None
        """A call that is over, and stays open for a follow-up."""
        self._idle_state: _State | None = None
        """The settings and earlier messages that a request must have to continue it."""
        self._calls: dict[object, Conversation] = {}
        """Those that are waiting to start or are under way, by their ids."""

    @cached_property
    def _efforts(self) -> VoiceEfforts:
        return VoiceEfforts(self._spec.model, self._open().protocol.efforts)

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        client, timeout_s = self._open(), self._conditions.timeout
        if file := next((each for each in request.files if each.kind != "audio"), None):
            message = f"This lane takes speech and text, not {file.kind} files such as {file.name}."
            raise lane_error(message, "Race it without the file.", code="unsupported_attachment")
        asked, call_id = with_speech_in_place(request), request.call.id if request.call else object()
        fitted, notes = fit_conversation(asked, client.protocol.extras)
        conversation = self._calls[call_id] = await self._conversation_for(request, call_id)
        rate, notes = conversation.protocol.input.rate, () if conversation.is_open else notes
        recordings = [await read_speech(message, rate) for message in fitted.messages]
        private = await client.private_headers()
        results = takewhile(
            lambda each: each.role == "tool" and request.continues_task, request.messages[::-1]
        )
        turn = TurnRequest(fitted, recordings, USER_AGENT | private, tuple(results)[::-1])
        redactor = client.redactor(private)
        emit = redactor.wrap(emit)
        with redactor.on_failures():
            prepared = self._warm and await self._prepare_early(conversation, turn, emit)
        emit(now(), ready := self._ready(conversation.protocol, asked, private))
        effort_note = "" if "reasoning_effort" in ready.dropped else self._efforts.fit(asked)[1]
        for note in filter(None, (*notes, effort_note, *client.transport.notes)):
            emit(now(), Note(note))

        async def attempt() -> None:
            nonlocal prepared
            try:
                await self._rate_limiter.wait(request.max_tokens, emit)
                emit(now(), Attempt())
                while not (prepared or await self._prepare_turn(conversation, turn, timeout_s, emit)):
                    ready = self._ready(conversation.protocol, asked, private)
                    emit(now(), Adapted(ready.request, ready.dropped))
                    emit(now(), Attempt())
                said, goes_on = await _answer(conversation, fitted, emit)
            except BaseException:
                # Closing the connection also stops the server from generating, and charging for it.
                await conversation.close()
                prepared = False
                raise
            if not goes_on:
                self._calls.pop(call_id, None)
                await self._set_idle(conversation, (request.settings, (*request.messages, said)))

        async def launch() -> None:
            # On a new socket there would be no reply to cut into.
            cuts_in = request.call and request.call.barges_in
            with redactor.on_failures():
                await with_retries(attempt, 0 if cuts_in else self._conditions.retries, emit)

        return launch

    async def hang_up(self) -> None:
        calls, self._calls = self._calls, {}
        await asyncio.gather(*(each.close() for each in calls.values()))

    async def close(self) -> None:
        await self.hang_up()
        await self._set_idle(None)
        await super().close()

    async def _set_idle(self, conversation: Conversation | None, state: _State | None = None) -> None:
        old, self._idle, self._idle_state = self._idle, conversation, state
        if old and old is not conversation:
            await old.close()

    async def _conversation_for(self, request: Request, call_id: object) -> Conversation:
        """The server keeps the history, so only the same call or a direct follow-up may reuse a socket."""
        found, client = self._calls.get(call_id), self._open()
        if not found and self._idle_state == (request.settings, request.messages[:-1]):
            found, self._idle = self._idle, None
        await self._set_idle(None)
        if found and found.is_open:
            return found
        if found:
            await found.close()
        protocol = client.protocol(self._spec, client.endpoint, self._conditions.paced)
        return Conversation(client, protocol, self._conditions.timeout)

    async def _prepare_early(self, conversation: Conversation, turn: TurnRequest, emit: Emit) -> bool:
        """Prepares the turn before the start. False if that failed in a way that a retry may fix."""
        timeout_s = min(_PREPARE_TIMEOUT_S, self._conditions.timeout)
        try:
            if not await self._prepare_turn(conversation, turn, timeout_s, emit):
                await self._prepare_turn(conversation, turn, timeout_s, emit)
        except LaneError as error:
            await conversation.close()
            needs_longer = error.failure.status == "timeout" and timeout_s < self._conditions.timeout
            if needs_longer or isinstance(error, RetryableError):
                return False
            raise
        return True

    async def _prepare_turn(
        self, conversation: Conversation, turn: TurnRequest, timeout_s: float, emit: Emit
    ) -> bool:
        """False if the server refused the effort, so that the turn is to be prepared again without it."""
        fitted, _ = self._efforts.fit(turn.request)
        try:
            await conversation.prepare(turn._replace(request=fitted), timeout_s, emit)
        except LaneError as error:
            if isinstance(error, RetryableError) or not self._efforts.learn(error, turn.request):
                raise
            await conversation.close()
            return False
        return True

    def _ready(self, protocol: RealtimeProtocol, asked: Request, private: dict[str, str]) -> Ready:
        request, _ = self._efforts.fit(asked)
        shown = {
            "url": redact_url(protocol.url()),
            "headers": redact_headers(private),
            "first frame": redact_json(protocol.configure(request)),
        }
        sent = request.settings.given().keys() & protocol.settings
        dropped = [
            name for name, value in asked.settings.given().items() if name not in sent and value is not False
        ]
        if any(tool.strict for tool in request.settings.tools or ()):
            dropped.append("strict")
        dropped += dropped_extras(request, protocol.extras)
        return Ready(request=shown, dropped=tuple(dropped), speaks=self._spec.speaks)


async def _answer(conversation: Conversation, request: Request, emit: Emit) -> tuple[Message, bool]:
    """Takes the turn. Returns what the lane said, and whether the call goes on."""
    kept: list[tuple[float, LaneEvent]] = []

    def relay(at: float, event: LaneEvent) -> None:
        if type(event) is not Audio:
            kept.append((at, event))
        emit(at, event)

    if model := conversation.protocol.served_model:
        emit(now(), ServedBy(model))
    goes_on = await conversation.take_turn(request, relay)
    # The count can come long after the end marker, whose time still holds.
    ended_at, end = next((each for each in reversed(kept) if type(each[1]) is End), (0, None))
    written = max((each.output_tokens or 0 for _, each in kept if type(each) is Usage), default=0)
    if end == End("stop") and written >= request.max_tokens and not conversation.protocol.reports_cap:
        emit(ended_at, End("length"))
    return Message("assistant", reply_as_message(event for _, event in kept).text), goes_on
