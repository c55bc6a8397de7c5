"""Gemini Live, at the Gemini API and on Vertex."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from msgspec.structs import asdict, replace

from ..audio.encoding import Encoding
from ..events import Text, Usage
from ..request import Message, Request
from .base.counts import with_parts_left_out
from .base.end_reasons import end_reason
from .base.error_replies import StreamError
from .base.http import BASIC_SETTINGS, merged, non_empty
from .base.json_fields import Json, as_object, as_objects, as_text, dig
from .base.realtime import RealtimeEventParser, RealtimeMessage, RealtimeProtocol, socket_url
from .gemini import GEMINI, configuration, function_response, read_usage

_METHOD = "BidiGenerateContent"
_ROUTE = f"/ws/google.ai.generativelanguage.v1beta.GenerativeService.{_METHOD}"
_VERTEX_ROUTE = f"/ws/google.cloud.aiplatform.v1.LlmBidiService/{_METHOD}"
_FROM_VERSION = re.compile(r"/v\d+(?:(?:alpha|beta)\d*)?(?:/(.*))?$")
# Nearly every other reason for completing a turn names a filter.
_ORDINARY_ENDS = ("", "TURN_COMPLETE_REASON_UNSPECIFIED", "NEED_MORE_INPUT")


class LiveParser(RealtimeEventParser):
    def start(self) -> None:
        self._interrupted = False
        self._earlier_counts = Usage()
        """The usage of the turn's earlier responses, each of which is billed by itself."""

    def read(self, message: Json) -> None:
        if "setupComplete" in message:
            self.phase = "configured"
        calls = as_objects(as_object(message.get("toolCall")).get("functionCalls"))
        for call in calls:
            self.whole_tool_call(call.get("name"), call.get("args"), call.get("id"))
        content = as_object(message.get("serverContent"))
        self.heard(dig(content, "inputTranscription", "text"))
        for part in as_objects(as_object(content.get("modelTurn")).get("parts")):
            self._read_part(part)
        if (transcript := as_text(dig(content, "outputTranscription", "text"))) and self.ended:
            self.aside(Text, transcript)  # It trails the speech.
        else:
            self.answer(transcript)
        self._read_turn_state(content)
        if calls:
            self.end("stop", last=True)  # It sends no marker while it waits for their results.
        if usage := message.get("usageMetadata"):
            self._read_usage(usage)
        if content.get("turnComplete"):
            self._earlier_counts = self.counts

    def _read_part(self, part: Json) -> None:
        media = as_object(part.get("inlineData"))
        kind = as_text(media.get("mimeType")) or "audio/pcm"
        if media and kind.startswith("audio/pcm"):
            rate = re.search(r"rate=(\d{1,9})", kind)
            self.encoded_audio(media.get("data"), int(rate[1]) if rate else self.encoding.rate)
        elif part.get("thought"):
            self.reasoning(part.get("text"), summary=True)
        else:
            self.text(part.get("text"))

    def _read_turn_state(self, content: Json) -> None:
        reason, status = as_text(content.get("turnCompleteReason")), content.get("interactionStatus")
        complete = bool(content.get("turnComplete") or (status == "IDLE" and self.has_content))
        if reason not in _ORDINARY_ENDS:
            self.ended = False  # A failure counts, even after generationComplete.
            self.end(end_reason(reason, unknown="filtered"), last=complete and status != "IN_PROGRESS")
        self.stop_playing |= bool(content.get("interrupted"))
        if content.get("interrupted") and not self.ended:
            if self.may_be_cut:
                self.end("interrupted")
            elif self.has_content:
                raise StreamError("The server interrupted its reply, on hearing more speech.")
            self._interrupted = True
        if (self._interrupted or self.working) and not self.has_content and not self.ended:
            # It will answer yet: this ends a false start, or the step that made the calls.
            self.false_starts += complete and self._interrupted
            self._interrupted &= not complete
        elif status == "IN_PROGRESS":
            self.ended, self.marker = False, None  # It has spoken a filler, and is working on the answer.
        # turnComplete may wait until the audio would have played, so the earlier marker ends the reply.
        elif complete or content.get("generationComplete"):
            self.end("stop", last=complete)

    def _read_usage(self, usage: object) -> None:
        # Vertex calls the response "candidates".
        counts = read_usage(usage, "candidates" if dig(usage, "candidatesTokenCount") else "response")
        counts = with_parts_left_out(counts, dig(usage, "totalTokenCount"))
        sums = {
            name: earlier + (getattr(counts, name) or 0)
            for name, earlier in asdict(self._earlier_counts).items()
            if isinstance(earlier, int)
        }
        self.usage(replace(counts, **sums))


class Live(RealtimeProtocol):
    title = "Gemini Live"
    parser = LiveParser
    input = Encoding("pcm", 16_000)
    transcript_lag_s = 0.25
    reports_cap = False
    models_route = GEMINI.models_route
    settings = (*BASIC_SETTINGS, "seed", "reasoning_effort", "tools")
    efforts = ("none", "minimal", "low", "medium", "high")
    extras = ()  # Most Live models refuse tool calls in a history, so they get them as text.

    def url(self) -> str:
        parts = urlsplit(self.endpoint.base_url)
        if _METHOD in parts.path:
            path = parts.path[: parts.path.index(_METHOD)] + _METHOD
        else:
            path = _FROM_VERSION.sub("", parts.path) + (_VERTEX_ROUTE if self._on_vertex else _ROUTE)
        return socket_url(parts._replace(path=path).geturl())

    def configure(self, request: Request) -> Json:
        name = self.options.voice
        voice = name and {"voiceConfig": {"prebuiltVoiceConfig": {"voiceName": name}}}
        request = replace(request, settings=request.settings.only(self.settings))
        setup = {"model": self._model(), **configuration(request, self.spec.model)}
        modality = "AUDIO" if self.spec.speaks else "TEXT"
        setup["generationConfig"] |= non_empty(responseModalities=[modality], speechConfig=voice)
        if not self.paced:
            setup["realtimeInputConfig"] = {"automaticActivityDetection": {"disabled": True}}
        if self.spec.speaks:
            setup["outputAudioTranscription"] = {}
        return {"setup": merged(setup, self.extra_body)}

    def add_messages(self, messages: Sequence[RealtimeMessage]) -> list[Json]:
        return [self._content(messages, complete=False)] if messages else []

    def ask(self, message: Message) -> list[Json]:
        return [self._content([RealtimeMessage(message)], complete=True)]

    def results(self, results: Sequence[Message]) -> list[Json]:
        answers = [{"id": each.call_id, **function_response(each)} for each in results]
        return [{"toolResponse": {"functionResponses": answers}}]

    def begin_speech(self) -> list[Json]:
        return [] if self.paced else [{"realtimeInput": {"activityStart": {}}}]

    def speech(self, pcm: bytes) -> Json:
        return {"realtimeInput": {"audio": self._blob(pcm)}}

    def end_speech(self) -> list[Json]:
        return [{"realtimeInput": {"audioStreamEnd": True} if self.paced else {"activityEnd": {}}}]

    @property
    def _on_vertex(self) -> bool:
        return self.endpoint.vendor.platform == "vertex"

    def _model(self) -> str:
        """The model's resource name. On Vertex it includes the project and location, and the URL does not."""
        name = f"models/{self.spec.model.removeprefix('models/')}"
        place = _FROM_VERSION.search(urlsplit(self.endpoint.base_url).path)
        return f"{place[1]}/{name}" if self._on_vertex and place and place[1] else name

    def _blob(self, pcm: bytes) -> Json:
        return {"data": self.encoded(pcm), "mimeType": f"audio/pcm;rate={self.input.rate}"}

    def _content(self, messages: Sequence[RealtimeMessage], complete: bool) -> Json:
        turns: list[Json] = []
        for message, pcm in messages:
            parts: list[Json] = [{"text": message.text}] if message.text else []
            if pcm:
                parts.append({"inlineData": self._blob(pcm)})
            turns.append({"role": "user" if message.role == "user" else "model", "parts": parts})
        return {"clientContent": {"turns": turns, "turnComplete": complete}}
