"""The lane behind OpenAI Realtime and Gemini Live."""

import asyncio
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from .conversation import Conversation
from .errors import LaneError, as_lane_error
from .events import Attempt, Failure, LaneEvent, Ready, Retrying, Text
from .lane import Conditions, Emit, Launch, now
from .protocols.gemini_live import Live
from .protocols.openai_realtime import Realtime
from .protocols.talk import Talk
from .redaction import public_headers, public_json, public_url
from .request import Request, Settings, Turn
from .retries import MAX_TOTAL_WAIT_S, PassingError, backoff_s
from .server import Server
from .spec import LaneSpec
from .spoken_turn import read_speech
from .throttle import Throttle

if TYPE_CHECKING:
    from .recording import Recording

TALKS: dict[str | None, type[Talk]] = {"realtime": Realtime, "live": Live}
# Every other lane waits for this one to be ready.
_STAGING_S = 10.0


class SocketLane:
    def __init__(self, spec: LaneSpec, conditions: Conditions, warm: bool = True) -> None:
        self._spec, self._conditions = spec, conditions
        self._early = warm and not conditions.cold
        self._throttle = Throttle(spec.entry.options.rpm, spec.entry.options.tpm)
        self._server: Server | None = None
        self._kept: Conversation | None = None
        """Open and idle: staged for the start, or waiting for a follow-up."""
        self._kept_for: tuple[Settings, tuple[Turn, ...]] | None = None

    async def load(self, emit: Emit) -> None:
        await self._open().private_headers()

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        server = self._open()
        _refuse_other_files(request)
        speech = await read_speech(request, TALKS[self._spec.api].input_rate)
        private = await server.private_headers()
        headers, scrubber = {"user-agent": "streamrace"} | private, server.scrubber(private)

        def emit_scrubbed(at: float, event: LaneEvent) -> None:
            emit(at, scrubber.event(event))

        try:
            conversation = await self._conversation_for(request)
            staged = self._early and await self._stage_early(conversation, request, speech, headers, emit)
        except LaneError as error:
            raise LaneError(scrubber.failure(error.failure)) from None
        emit_scrubbed(now(), self._ready(conversation.talk, request, private))
        answer = partial(self._answer, conversation, request, speech, headers, staged, emit_scrubbed)

        async def launch() -> None:
            try:
                await answer()
            except LaneError as error:
                raise LaneError(scrubber.failure(error.failure)) from None

        return launch

    async def close(self) -> None:
        await self._keep(None)
        server, self._server = self._server, None
        if server:
            await server.transport.close()

    def _open(self) -> Server:
        if self._server is None:
            with as_lane_error():
                self._server = Server(self._spec, reuse=False)
        return self._server

    async def _keep(self, conversation: Conversation | None) -> None:
        old, self._kept, self._kept_for = self._kept, conversation, None
        if old and old is not conversation:
            await old.close()

    async def _conversation_for(self, request: Request) -> Conversation:
        """The server remembers what was said, so only the very next turn may use the same socket."""
        kept, server = self._kept, self._open()
        if not (kept and kept.is_open and self._kept_for == (request.settings, request.history)):
            talk = TALKS[self._spec.api](self._spec, server.endpoint, self._conditions.paced)
            kept = Conversation(server, talk, self._conditions.timeout)
        await self._keep(kept)
        return kept

    async def _stage_early(
        self,
        conversation: Conversation,
        request: Request,
        speech: "Recording | None",
        headers: dict[str, str],
        emit: Emit,
    ) -> bool:
        """What may go better with more time or another try is left until after the start."""
        patience_s = min(_STAGING_S, self._conditions.timeout)
        try:
            await conversation.stage(request, speech, headers, patience_s, emit)
        except LaneError as error:
            await conversation.close()
            hurried = error.failure.status == "timeout" and patience_s < self._conditions.timeout
            if hurried or isinstance(error, PassingError):
                return False
            raise
        return True

    def _ready(self, talk: Talk, request: Request, private: dict[str, str]) -> Ready:
        shown = {
            "url": public_url(talk.url()),
            "headers": public_headers(private),
            "first frame": public_json(talk.configure(request)),
        }
        dropped = [name for name in request.settings.given() if name not in talk.settings]
        dropped += ["strict"] * any(tool.strict for tool in request.settings.tools or ())
        return Ready(request=shown, dropped=tuple(dropped), speaks=self._spec.speaks)

    async def _answer(
        self,
        conversation: Conversation,
        request: Request,
        speech: "Recording | None",
        headers: dict[str, str],
        staged: bool,
        emit: Emit,
    ) -> None:
        words: list[str] = []

        def note_words(at: float, event: LaneEvent) -> None:
            if isinstance(event, Text):
                words.append(event.text)
            emit(at, event)

        if self._kept is conversation:
            self._kept = None
        waited_s = 0.0
        for attempts in count(1):
            try:
                await self._throttle.wait(request.max_tokens, emit)
                emit(now(), Attempt())
                if not staged:
                    await conversation.stage(request, speech, headers, self._conditions.timeout, emit)
                await conversation.take_turn(note_words)
                break
            except BaseException as error:
                # Hanging up is also what stops the server generating, and charging for it.
                await conversation.close()
                if not isinstance(error, PassingError):
                    raise
                wait_s = backoff_s(attempts) if error.wait_s is None else error.wait_s
                waited_s += wait_s
                if attempts > self._conditions.retries or waited_s > MAX_TOTAL_WAIT_S:
                    raise
                emit(now(), Retrying(error.failure.message, wait_s))
            staged = False
            await asyncio.sleep(wait_s)
        await self._keep(conversation)
        self._kept_for = request.settings, (*request.history, Turn(request.prompt, "".join(words)))


def _refuse_other_files(request: Request) -> None:
    for file in request.attachments:
        if file.kind != "audio":
            message = f"This lane takes speech and text, not {file.kind} files such as {file.name}."
            raise LaneError(Failure(message, "Race it without the file.", code="unsupported_attachment"))
