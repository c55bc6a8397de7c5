"""The lane behind OpenAI Realtime and Gemini Live."""

from typing import TYPE_CHECKING

from ..audio.user_speech import read_speech
from ..errors import LaneError
from ..events import Attempt, Failure, LaneEvent, Ready, Text
from ..http.client import USER_AGENT
from ..http.lane import HostedLane
from ..http.retries import RetryableError, until_answered
from ..lane import Conditions, Emit, Launch, now
from ..protocols.base.realtime import RealtimeProtocol
from ..redaction import public_headers, public_json, public_url
from ..request import Request, Settings, Turn
from ..spec import LaneSpec
from .session import Conversation

if TYPE_CHECKING:
    from ..audio.decode import Recording

# Every other lane waits for this one to be ready.
_STAGING_S = 10.0


class RealtimeLane(HostedLane):
    def __init__(self, spec: LaneSpec, conditions: Conditions, warm: bool = True) -> None:
        super().__init__(spec, conditions, warm)
        self._kept: Conversation | None = None
        """Open and idle: staged for the start, or waiting for a follow-up."""
        self._kept_for: tuple[Settings, tuple[Turn, ...]] | None = None

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        server = self._open()
        _refuse_other_files(request)
        speech = await read_speech(request, server.protocol.input_rate)
        private = await server.private_headers()
        headers, scrubber = USER_AGENT | private, server.scrubber(private)
        emit = scrubber.ahead_of(emit)
        with scrubber.on_failures():
            conversation = await self._conversation_for(request)
            staged = self._warm and await self._stage_early(conversation, request, speech, headers, emit)
        emit(now(), self._ready(conversation.talk, request, private))

        async def launch() -> None:
            with scrubber.on_failures():
                await self._answer(conversation, request, speech, headers, staged, emit)

        return launch

    async def close(self) -> None:
        await self._keep(None)
        await super().close()

    async def _keep(self, conversation: Conversation | None) -> None:
        old, self._kept, self._kept_for = self._kept, conversation, None
        if old and old is not conversation:
            await old.close()

    async def _conversation_for(self, request: Request) -> Conversation:
        """The server remembers what was said, so only the very next turn may use the same socket."""
        kept, server = self._kept, self._open()
        if not (kept and kept.is_open and self._kept_for == (request.settings, request.history)):
            talk = server.protocol(self._spec, server.endpoint, self._conditions.paced)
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
            if hurried or isinstance(error, RetryableError):
                return False
            raise
        return True

    def _ready(self, talk: RealtimeProtocol, request: Request, private: dict[str, str]) -> Ready:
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

        async def attempt() -> None:
            nonlocal staged
            try:
                await self._throttle.wait(request.max_tokens, emit)
                emit(now(), Attempt())
                if not staged:
                    await conversation.stage(request, speech, headers, self._conditions.timeout, emit)
                await conversation.take_turn(note_words)
            except BaseException:
                # Hanging up is also what stops the server generating, and charging for it.
                await conversation.close()
                staged = False
                raise

        if self._kept is conversation:
            self._kept = None
        await until_answered(attempt, self._conditions.retries, emit)
        await self._keep(conversation)
        self._kept_for = request.settings, (*request.history, Turn(request.prompt, "".join(words)))


def _refuse_other_files(request: Request) -> None:
    for file in request.attachments:
        if file.kind != "audio":
            message = f"This lane takes speech and text, not {file.kind} files such as {file.name}."
            raise LaneError(Failure(message, "Race it without the file.", code="unsupported_attachment"))
