"""OpenAI Realtime, at OpenAI and Azure, and the beta form of it that compatible servers still speak."""

from collections.abc import Sequence
from urllib.parse import parse_qs, urlencode, urlsplit

from ...common.text import excerpt
from ..events import Facts
from ..request import Message, Request
from ..vendors.urls import add_query
from .base.audio_formats import BETA_NAMES, encoding_of, format_field
from .base.counts import first_count
from .base.end_reasons import end_reason
from .base.error_replies import StreamError
from .base.http import merged, non_empty
from .base.json_fields import Json, as_object, as_objects, as_text, dig
from .base.realtime import RealtimeEventParser, RealtimeMessage, RealtimeProtocol
from .base.reporter import LONGEST_NAME
from .openai_responses import task_fields, tool_items
from .openai_usage import read_usage
from .output_items import OutputItemsParser

_LARGEST_CAP = 4096
_SETTINGS = ("system", "max_tokens", "tools", "tool_choice")


class RealtimeParser(RealtimeEventParser, OutputItemsParser):
    _has_heard = False

    def check_for_error(self, message: Json) -> None:
        # A reply may end just before our request to cancel it arrives.
        if dig(message, "error", "code") != "response_cancel_not_active":
            super().check_for_error(message)

    def call_key(self, message: Json) -> str:
        return as_text(message.get("call_id") or dig(message, "item", "call_id"))

    def read(self, message: Json) -> None:
        kind = as_text(message.get("type"))
        match kind.split("."):
            case ["response", "output_audio" | "audio", "delta"]:
                self.item_id = as_text(message.get("item_id")) or self.item_id
                self.encoded_audio(message.get("delta"), self.encoding.rate)
            case ["input_audio_buffer", "speech_started"]:
                self.stop_playing = True
            case ["response", "created"]:
                self.identify(dig(message, "response", "id"))
            case ["response", "done"]:
                self._finish(as_object(message.get("response")))
            case ["session", "created"]:
                self.greeting = as_object(message.get("session"))
            case ["session", "updated"]:
                self.phase = "configured"
            case ["conversation", "item", "input_audio_transcription", "completed"]:
                # A question that the server split has a whole transcript for each part.
                if said := as_text(message.get("transcript")):
                    self.heard(f" {said.lstrip()}" if self._has_heard else said)
                    self._has_heard = True
            case ["rate_limits", "updated"]:
                for limit in as_objects(message.get("rate_limits")):
                    left = first_count(limit.get("remaining"))
                    if limit.get("name") in ("requests", "tokens") and left is not None:
                        self.report(Facts({f"{limit['name']}_remaining": left}))
            case ["response", *_]:
                self.read_item_event(kind, message)

    def _finish(self, response: Json) -> None:
        status, details = response.get("status"), as_object(response.get("status_details"))
        reason = as_text(details.get("reason"))
        if reason == "turn_detected" and not self.has_content:
            self.false_starts += 1
            return
        is_cut = status == "cancelled" and self.may_be_cut
        if status in ("failed", "cancelled") and reason != "content_filter" and not is_cut:
            cause = f"The server says that the reply {'failed' if status == 'failed' else 'was cancelled'}"
            raise StreamError(details.get("error") or f"{cause}: {reason or 'no reason given'}.")
        self.identify(response.get("id"))
        self.read_output(response)
        ended = end_reason(reason, unknown="length" if status == "incomplete" else "stop")
        self.end("interrupted" if is_cut else ended, last=True)
        self.usage(read_usage(response, response.get("usage")), dig(response, "usage", "total_tokens"))


class Realtime(RealtimeProtocol):
    title = "OpenAI Realtime"
    parser = RealtimeParser
    greets = True
    settings = (*_SETTINGS, "reasoning_effort")
    efforts = ("minimal", "low", "medium", "high", "xhigh")
    extras = ("tool_messages", "late_system")
    _beta = _forces_call = False

    def start(self) -> None:
        extra, usual = self.extra_body, self.options.audio_format
        self.input, self.output = (
            encoding_of(dig(extra, "audio", way, "format") or extra.get(f"{way}_audio_format"), usual)
            for way in ("input", "output")
        )
        detection = dig(extra, "audio", "input", "turn_detection") or extra.get("turn_detection")
        self._cancels_itself = dig(detection, "interrupt_response") is not False

    def url(self) -> str:
        parts = urlsplit(self.url_of("/realtime"))
        query = parse_qs(parts.query)
        name = "deployment" if "api-version" in query else "model"
        added = "" if name in query else urlencode({name: self.spec.model})
        return add_query(parts, added).geturl()

    def adapt_to(self, greeting: Json) -> None:
        model = greeting.get("model")
        self.served_model = excerpt(model, LONGEST_NAME) if isinstance(model, str) else None
        self._beta = "modalities" in greeting and "output_modalities" not in greeting
        if self._beta:
            self.settings = (*_SETTINGS, "temperature")

    def configure(self, request: Request) -> Json:
        settings, options = request.settings, self.options
        cap = request.max_tokens if request.max_tokens <= _LARGEST_CAP else "inf"
        detection = {"type": "server_vad"} if self.paced else None
        self._forces_call |= bool(settings.tools) and settings.forces_call
        session = task_fields(settings)
        if self._beta:
            session |= {"turn_detection": detection} | non_empty(
                modalities=["text", "audio"] if self.spec.speaks else ["text"],
                input_audio_format=BETA_NAMES[self.input.name],
                output_audio_format=BETA_NAMES[self.output.name],
                voice=options.voice,
                temperature=settings.temperature,
                max_response_output_tokens=cap,
            )
        else:
            session |= non_empty(
                type="realtime",
                output_modalities=["audio" if self.spec.speaks else "text"],
                audio={
                    "input": {"format": format_field(self.input), "turn_detection": detection},
                    "output": non_empty(format=format_field(self.output), voice=options.voice),
                },
                reasoning=non_empty(effort=settings.reasoning_effort),
                max_output_tokens=cap,
            )
        return {"type": "session.update", "session": merged(session, self.extra_body)}

    def add_messages(self, messages: Sequence[RealtimeMessage]) -> list[Json]:
        items = (item for message, pcm in messages for item in self._items(message, pcm))
        return [{"type": "conversation.item.create", "item": item} for item in items]

    def ask(self, message: Message) -> list[Json]:
        return [*self.add_messages([RealtimeMessage(message)]), {"type": "response.create"}]

    def results(self, results: Sequence[Message]) -> list[Json]:
        # A call that is forced at every step would never let the task end.
        freed = {"response": {"tool_choice": "auto"}} if self._forces_call else {}
        return [*self.add_messages(list(map(RealtimeMessage, results))), {"type": "response.create", **freed}]

    def truncate(self, reply: RealtimeEventParser, played_s: float) -> list[Json]:
        cancel = [] if self._cancels_itself or reply.ended else [{"type": "response.cancel"}]
        heard = {"item_id": reply.item_id, "content_index": 0, "audio_end_ms": int(played_s * 1000)}
        return [*cancel, *([{"type": "conversation.item.truncate", **heard}] if reply.item_id else [])]

    def speech(self, pcm: bytes) -> Json:
        return {"type": "input_audio_buffer.append", "audio": self.encoded(pcm)}

    def end_speech(self) -> list[Json]:
        return [] if self.paced else [{"type": "input_audio_buffer.commit"}, {"type": "response.create"}]

    def _items(self, message: Message, pcm: bytes) -> list[Json]:
        kind = "input_text" if message.role != "assistant" else "text" if self._beta else "output_text"
        content = [{"type": kind, "text": message.text}] if message.text else []
        if pcm:
            content.append({"type": "input_audio", "audio": self.encoded(pcm)})
        if message.role == "tool" or (message.calls and not content):
            return tool_items(message)
        return [{"type": "message", "role": message.role, "content": content}, *tool_items(message)]
