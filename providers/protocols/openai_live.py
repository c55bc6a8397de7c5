"""GPT-Live, at OpenAI and Azure. It marks no turns, and calls tools through a second model."""

from collections.abc import Sequence

from ..errors import lane_error
from ..events import Usage
from ..request import Message, Request
from .base.audio_formats import encoding_of, format_field
from .base.counts import MOST_TOKENS, first_count
from .base.error_replies import StreamError
from .base.http import merged, non_empty
from .base.json_fields import Json, as_number, as_object, as_text, dig
from .base.realtime import RealtimeEventParser, RealtimeMessage, RealtimeProtocol
from .openai_responses import task_fields, tool_items

_BACKEND_ADVICE = (
    'Name the model that it delegates to: extra_body = { delegation = { responses = { model = "…" } } }.'
)
_MOST_HISTORY = 128
_ROLES = {"system": "developer", "user": "user", "assistant": "assistant"}


class GptLiveParser(RealtimeEventParser):
    def start(self) -> None:
        self._backend_tokens = {"input_tokens": 0, "output_tokens": 0}

    def read(self, message: Json) -> None:
        match as_text(message.get("type")):
            case "session.started":
                self.phase = "configured"
            case "session.output_audio.delta" if not self.ended:
                self.encoded_audio(message.get("delta"), self.encoding.rate)
            case "session.output_transcript.delta" if not self.ended:
                self.answer(message.get("delta"))
            case "session.input_transcript.delta":
                self.heard(message.get("delta"))
            case "session.delegation.created":
                if dig(message, "delegation", "target") == "client":
                    raise lane_error("It handed the question to a backend, and has none.", _BACKEND_ADVICE)
                self.phase = self.phase if self.working else "delegating"
            case "response.event":
                self._read_backend(as_object(message.get("event")))
            case "session.usage.updated":
                self._read_seconds(message)
            case "session.closed":
                self._read_seconds(message)
                self.phase = "hung_up"
                if (reason := as_text(message.get("reason"))) == "content":
                    self.end("filtered", last=True)
                elif not self.ended:
                    raise StreamError(f"The server closed the session: {reason or 'no reason given'}.")

    def _read_backend(self, event: Json) -> None:
        item, response = as_object(event.get("item")), as_object(event.get("response"))
        match event.get("type"):
            case "response.output_item.done" if item.get("type") == "function_call":
                self.whole_tool_call(item.get("name"), item.get("arguments"), item.get("call_id"))
            case "response.output_text.delta" if self.working:
                self.phase = "delegating"
            case "response.completed" | "response.incomplete":
                self.phase = "talking"
                for name in self._backend_tokens:
                    count = first_count(dig(response, "usage", name)) or 0
                    self._backend_tokens[name] += count if count <= MOST_TOKENS else 0
                if self.calls:
                    self.end("stop", last=True)
            case "response.failed":
                raise StreamError(response.get("error") or "Its backend failed.")
            case "error":
                raise StreamError(event)

    def _read_seconds(self, message: Json) -> None:
        self.billed_s = max(as_number(dig(message, "usage", "seconds")) or 0, self.billed_s)

    def bill(self, seconds: float) -> Usage:
        read, written = self._backend_tokens.values()
        return Usage(session_seconds=max(seconds, 0), billed_input_tokens=read, billed_output_tokens=written)


class GptLive(RealtimeProtocol):
    title = "GPT-Live"
    parser = GptLiveParser
    marks_turns = False
    goodbye = ({"type": "session.close"},)
    settings = ("system", "tools", "tool_choice")
    efforts = ()
    extras = ("late_system",)

    def start(self) -> None:
        given = dig(self.extra_body, "audio", "format")
        self.input = self.output = encoding_of(given, self.options.audio_format)

    def url(self) -> str:
        return self.url_of("/live/sessions")

    def configure(self, request: Request) -> Json:
        settings, backend = request.settings, dig(self.extra_body, "delegation", "responses")
        if settings.tools and not dig(backend, "model"):
            raise lane_error("GPT-Live calls tools only through a second model.", _BACKEND_ADVICE)
        voice = non_empty(voice=self.options.voice)
        session = non_empty(
            model=self.spec.model,
            instructions=settings.system,
            audio=non_empty(format=format_field(self.output, always_with_rate=True), output=voice),
            input=[_history_item(each) for each in request.messages[:-1] if each.text][-_MOST_HISTORY:],
            delegation=backend and {"type": "responses", "responses": task_fields(settings)},
        )
        return {"type": "session.start", "session": merged(session, self.extra_body)}

    def add_messages(self, messages: Sequence[RealtimeMessage]) -> list[Json]:
        return []  # Its history goes in the first frame.

    def ask(self, message: Message) -> list[Json]:
        raise lane_error("GPT-Live takes no typed turn.", "Add --speak, or give it a recording alone.")

    def results(self, results: Sequence[Message]) -> list[Json]:
        items = [{"type": "response.item.create", "item": tool_items(each)[0]} for each in results]
        return [*items, {"type": "response.create"}]

    def speech(self, pcm: bytes) -> Json:
        return {"type": "session.input_audio.append", "audio": self.encoded(pcm)}


def _history_item(message: Message) -> Json:
    kind = "output_text" if message.role == "assistant" else "input_text"
    content = [{"type": kind, "text": message.text}]
    return {"type": "message", "role": _ROLES[message.role], "content": content}
