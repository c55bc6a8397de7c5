"""Google's generateContent, at the Gemini API and on Vertex."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby
from urllib.parse import quote

from msgspec.structs import replace

from ..events import Usage
from ..request import SAMPLING_SETTINGS, Attachment, Message, Request, Settings
from ..vendors.table import ALL_MEDIA, Vendor
from .base.carried import UNSIGNED, carried_blocks, with_calls
from .base.counts import count_where, first_count, priced_tier, sum_counts
from .base.end_reasons import end_reason
from .base.http import CHAT_SETTINGS, HttpCall, WireProtocol, non_empty, tool_fields
from .base.json_fields import Json, as_object, as_objects, as_text, dig
from .base.parser import SseParser

# The range of thinking budgets that every 2.5 model accepts.
_SMALLEST_BUDGET, _LARGEST_BUDGET = 512, 24_576
_RENAMED = {"top_p": "topP", "stop": "stopSequences"}
_RENAMED |= {"presence_penalty": "presencePenalty", "frequency_penalty": "frequencyPenalty"}
_RESOLUTIONS = {"low": "MEDIA_RESOLUTION_LOW", "high": "MEDIA_RESOLUTION_HIGH"}


def build(request: Request, model: str, vendor: Vendor) -> HttpCall:
    # Only some models give their calls ids, and only those take them.
    steps = (each for each in request.messages if each.carried and any(each.carried.call_ids))
    parts = partial(_parts, {call.id for each in steps for call in each.calls})
    # Results count as the user's, but may not share a turn with the user's own words.
    contents = [
        {"role": "model" if role == "assistant" else "user", "parts": [*chain(*map(parts, messages))]}
        for role, messages in groupby(request.messages, lambda message: message.role)
    ]
    body = {"contents": contents, **configuration(request, model)}
    version = "" if vendor.platform == "vertex" else "/v1beta"
    name = quote(model.removeprefix("models/"), safe="@")
    return HttpCall(f"{version}/models/{name}:streamGenerateContent?alt=sse", body)


def configuration(request: Request, model: str) -> Json:
    """The fields for the settings, which Gemini Live shares."""
    settings = request.settings
    functions = [tool_fields(tool, parametersJsonSchema=tool.parameters) for tool in settings.tools or ()]
    return non_empty(
        systemInstruction=settings.system and {"parts": [{"text": settings.system}]},
        generationConfig=non_empty(
            maxOutputTokens=request.max_tokens,
            **settings.sampling(**_RENAMED),
            thinkingConfig=_thinking_config(request, model),
            responseMimeType="application/json" if settings.json_output else None,
            responseJsonSchema=settings.json_schema,
            mediaResolution=_RESOLUTIONS.get(settings.image_detail or ""),
        ),
        tools=functions and [{"functionDeclarations": functions}],
        toolConfig=non_empty(functionCallingConfig=_function_calling_config(settings)),
    )


def _parts(ids: set[str], message: Message) -> list[Json]:
    def own_id(call_id: str) -> Json:
        return {"id": call_id} if call_id in ids else {}

    if message.role == "tool":
        return [{"functionResponse": own_id(message.call_id) | function_response(message)}]
    calls = [{"functionCall": own_id(c.id) | {"name": c.name, "args": c.arguments}} for c in message.calls]
    if own := carried_blocks(message, "parts"):
        return [*with_calls(own, calls, lambda part: "functionCall" in part)]
    calls = [call | {"thoughtSignature": UNSIGNED} for call in calls]
    text = [{"text": message.text}] if message.text else []
    return [*map(_media_part, message.attachments), *text, *calls]


def function_response(result: Message) -> Json:
    return {"name": result.name, "response": {"error" if result.is_error else "output": result.text}}


def _media_part(attachment: Attachment) -> Json:
    return {"inlineData": {"mimeType": attachment.media_type, "data": attachment.base64()}}


def _function_calling_config(settings: Settings) -> Json:
    if name := settings.forced_tool:
        return {"mode": "ANY", "allowedFunctionNames": [name]}
    choice = settings.tool_choice or ""
    return non_empty(mode="ANY" if choice == "required" else choice.upper())


def _thinking_config(request: Request, model: str) -> Json | None:
    effort = request.settings.reasoning_effort
    if effort is None:
        return None
    if effort == "none":
        return {"thinkingBudget": 0}
    if re.search(r"gemini-(live-)?2", model):
        budget = min(max(request.thinking_budget, _SMALLEST_BUDGET), _LARGEST_BUDGET)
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
    def messages(self, data: bytes) -> Iterator[Json]:
        return self.json_objects(data) if "json" in self.content_type else super().messages(data)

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
