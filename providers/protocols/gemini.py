"""Google's generateContent, at the Gemini API and on Vertex."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby
from urllib.parse import quote

from msgspec.structs import replace

from ..events import Usage
from ..request import Attachment, Message, Request, Settings, Tool
from ..vendors.table import ALL_MEDIA, Vendor
from .base.carried import carried_blocks, with_calls
from .base.end_reasons import end_reason
from .base.http import (
    CHAT_SETTINGS,
    SAMPLING_SETTINGS,
    UNSIGNED,
    HttpCall,
    WireProtocol,
    base64_of,
    forced_tool,
    json_schema,
    non_empty,
    thinking_budget,
)
from .base.json_fields import (
    Json,
    as_object,
    as_objects,
    as_text,
    count_where,
    dig,
    first_count,
    priced_tier,
    sum_counts,
)
from .base.parser import SseParser
from .framing.json_array import JsonObjectDecoder

# The range of thinking budgets that every 2.5 model accepts.
_SMALLEST_BUDGET, _LARGEST_BUDGET = 512, 24_576
_RESOLUTIONS = {"low": "MEDIA_RESOLUTION_LOW", "high": "MEDIA_RESOLUTION_HIGH"}


def build(request: Request, model: str, vendor: Vendor) -> HttpCall:
    settings = request.settings
    # Only some models give their calls ids, and only those take them.
    steps = (each for each in request.messages if each.carried and any(each.carried.call_ids))
    parts = partial(_parts, {call.id for each in steps for call in each.calls})
    body = non_empty(
        # Results count as the user's, but may not share a turn with the user's own words.
        contents=[
            {"role": "model" if role == "assistant" else "user", "parts": [*chain(*map(parts, messages))]}
            for role, messages in groupby(request.messages, lambda message: message.role)
        ],
        systemInstruction=settings.system and {"parts": [{"text": settings.system}]},
        generationConfig=non_empty(
            maxOutputTokens=request.max_tokens,
            temperature=settings.temperature,
            topP=settings.top_p,
            seed=settings.seed,
            stopSequences=settings.stop,
            presencePenalty=settings.presence_penalty,
            frequencyPenalty=settings.frequency_penalty,
            thinkingConfig=thinking_config(request, model),
            responseMimeType="application/json" if settings.json_output else None,
            responseJsonSchema=json_schema(settings),
            mediaResolution=_RESOLUTIONS.get(settings.image_detail or ""),
        ),
        tools=settings.tools
        and [{"functionDeclarations": [function_declaration(tool) for tool in settings.tools]}],
        toolConfig=non_empty(functionCallingConfig=_function_calling_config(settings)),
    )
    version = "" if vendor.platform == "vertex" else "/v1beta"
    name = quote(model.removeprefix("models/"), safe="@")
    return HttpCall(f"{version}/models/{name}:streamGenerateContent?alt=sse", body)


def _parts(ids: set[str], message: Message) -> list[Json]:
    def named(name: str, call_id: str) -> Json:
        return {"name": name, "id": call_id} if call_id in ids else {"name": name}

    if message.role == "tool":
        response = {"error" if message.is_error else "output": message.text}
        return [{"functionResponse": named(message.name, message.call_id) | {"response": response}}]
    calls = [{"functionCall": named(call.name, call.id) | {"args": call.arguments}} for call in message.calls]
    if own := carried_blocks(message, "parts"):
        return [*with_calls(own, calls, lambda part: "functionCall" in part)]
    calls = [call | {"thoughtSignature": UNSIGNED} for call in calls]
    text = [{"text": message.text}] if message.text else []
    return [*map(_media_part, message.attachments), *text, *calls]


def _media_part(attachment: Attachment) -> Json:
    return {"inlineData": {"mimeType": attachment.media_type, "data": base64_of(attachment)}}


def function_declaration(tool: Tool) -> Json:
    return non_empty(name=tool.name, description=tool.description, parametersJsonSchema=tool.parameters)


def _function_calling_config(settings: Settings) -> Json:
    if name := forced_tool(settings):
        return {"mode": "ANY", "allowedFunctionNames": [name]}
    return non_empty(
        mode="ANY" if settings.tool_choice == "required" else (settings.tool_choice or "").upper()
    )


def thinking_config(request: Request, model: str) -> Json | None:
    effort = request.settings.reasoning_effort
    if effort is None:
        return None
    if effort == "none":
        return {"thinkingBudget": 0}
    if re.search(r"gemini-(live-)?2", model):
        budget = min(max(thinking_budget(request), _SMALLEST_BUDGET), _LARGEST_BUDGET)
        return {"includeThoughts": True, "thinkingBudget": budget}
    return {"includeThoughts": True, "thinkingLevel": "XHIGH" if effort == "max" else effort.upper()}


def read_usage(usage: object, reply: str = "candidates") -> Usage:
    def modality(details: str, name: str) -> int | None:
        rows = dig(usage, f"{details}TokensDetails")
        return count_where(rows, "tokenCount", modality=name) if rows else None

    thoughts = dig(usage, "thoughtsTokenCount")
    return Usage(
        sum_counts(dig(usage, "promptTokenCount"), dig(usage, "toolUsePromptTokenCount")),
        sum_counts(dig(usage, f"{reply}TokenCount"), thoughts),
        first_count(thoughts),
        first_count(dig(usage, "cachedContentTokenCount")),
        input_audio_tokens=modality("prompt", "AUDIO"),
        output_audio_tokens=modality(reply, "AUDIO"),
        cached_audio_tokens=modality("cache", "AUDIO"),
        output_image_tokens=modality(reply, "IMAGE"),
        service_tier=priced_tier(dig(usage, "serviceTier"), dig(usage, "trafficType")),
    )


class GeminiParser(SseParser):
    def start(self) -> None:
        super().start()
        self._array = JsonObjectDecoder() if "json" in self.content_type else None

    def messages(self, data: bytes) -> Iterator[Json]:
        if self._array is None:
            return super().messages(data)
        return map(self.decode, self._array.feed(data))

    def read(self, message: Json) -> None:
        self.identify(message.get("responseId"), message.get("modelVersion"))
        candidate = next(iter(as_objects(message.get("candidates"))), {})
        for part in as_objects(as_object(candidate.get("content")).get("parts")):
            # A signature belongs to its own part, even an empty one, so parts are never joined.
            if self.kept and any(part.values()):
                self.kept.begin("parts", part)
            if call := as_object(part.get("functionCall")):
                self.whole_tool_call(call.get("name"), call.get("args"), call.get("id"))
            elif part.get("thought"):
                self.reasoning(part.get("text"), summary=True)
            else:
                self.text(part.get("text"))
        if dig(message, "promptFeedback", "blockReason"):
            self.end("filtered")
        elif (reason := as_text(candidate.get("finishReason"))) not in ("", "FINISH_REASON_UNSPECIFIED"):
            self.end(end_reason(reason, candidate.get("finishMessage"), unknown=None))
        if usage := message.get("usageMetadata"):
            counts, total = read_usage(usage), first_count(dig(usage, "totalTokenCount"))
            thoughts = counts.reasoning_tokens or 0
            answer = (counts.output_tokens or 0) - thoughts
            if total == (counts.input_tokens or 0) + answer and answer > thoughts > 0:
                counts = replace(counts, output_tokens=answer)  # This server's count includes the thoughts.
            self.usage(counts, total)


GEMINI = WireProtocol(
    title="Gemini",
    build=build,
    parser=GeminiParser,
    settings=(*CHAT_SETTINGS, *SAMPLING_SETTINGS, "image_detail"),
    attachments=ALL_MEDIA,
    extras=("tool_messages",),
    models_route="/v1beta/models?pageSize=1000",
)
