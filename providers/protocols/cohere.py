"""Cohere's chat, in both versions, and its embeddings."""

from typing import Any

from ..conversation import text_to_embed
from ..events import Usage
from ..request import SAMPLING_SETTINGS, Request, Settings
from ..vendors.table import Vendor
from .base.carried import carried_blocks
from .base.counts import first_count
from .base.end_reasons import end_reason
from .base.http import BASIC_SETTINGS, CHAT_SETTINGS, HttpCall, WireProtocol, function_fields, non_empty
from .base.json_fields import Json, as_list, as_object, as_text, dig
from .base.parser import JsonLinesParser, Parser, SseParser
from .base.repeats import StreamedText
from .openai_chat import chat_messages

_TOOL_CHOICES = {"required": "REQUIRED", "none": "NONE"}
_MODELS_ROUTE = "/v1/models?page_size=1000"


def build_chat(request: Request, model: str, vendor: Vendor) -> HttpCall:
    settings = request.settings
    # Cohere's tool_choice cannot name a tool, so a forced tool is sent as the only one.
    forced = settings.forced_tool
    tools = [tool for tool in settings.tools or () if forced in (None, tool.name)]
    messages = chat_messages(request, vendor)
    for message, sent in zip(reversed(request.messages), reversed(messages), strict=False):
        # Cohere refuses content beside calls, except from the models that think, which have no plan.
        if thoughts := carried_blocks(message, "thinking"):
            sent["content"] = thoughts + ([{"type": "text", "text": message.text}] if message.text else [])
        elif message.calls:
            plans = [block["tool_plan"] for block in carried_blocks(message, "plan")]
            sent |= non_empty(tool_plan="".join([*plans, sent.pop("content", "")]))
    body = non_empty(
        model=model,
        messages=messages,
        **_shared_fields(request),
        tools=[{"type": "function", "function": function_fields(tool)} for tool in tools],
        strict_tools=any(tool.strict for tool in tools) or None,
        tool_choice="REQUIRED" if forced else _TOOL_CHOICES.get(settings.tool_choice or ""),
        thinking=_thinking(request),
        response_format=_response_format(settings, "json_schema"),
    )
    return HttpCall("/v2/chat", body)


def build_v1(request: Request, model: str, vendor: Vendor) -> HttpCall:
    *earlier, last = request.messages
    body = non_empty(
        model=model,
        message=last.text,
        preamble=request.settings.system,
        chat_history=[
            {"role": "USER" if each.role == "user" else "CHATBOT", "message": each.text} for each in earlier
        ],
        **_shared_fields(request),
        response_format=_response_format(request.settings, "schema"),
    )
    return HttpCall("/v1/chat", body)


def build_embed(request: Request, model: str, vendor: Vendor) -> HttpCall:
    texts = request.inputs or [text_to_embed(request)]
    body = {"model": model, "texts": texts, "input_type": "search_query", "embedding_types": ["float"]}
    return HttpCall("/v2/embed", body | non_empty(output_dimension=request.dimensions))


def _shared_fields(request: Request) -> Json:
    sampling = request.settings.sampling(top_p="p", stop="stop_sequences")
    if "p" in sampling:
        sampling["p"] = min(sampling["p"], 0.99)  # Cohere's maximum.
    return {"stream": True, "max_tokens": request.max_tokens, **sampling}


def _thinking(request: Request) -> Json | None:
    effort = request.settings.reasoning_effort
    if effort == "none":
        return {"type": "disabled"}
    return effort and {"type": "enabled", "token_budget": request.thinking_budget}


def _response_format(settings: Settings, schema_field: str) -> Json | None:
    if not settings.json_output:
        return None
    return non_empty(type="json_object", **{schema_field: settings.json_schema})


class CohereParser(SseParser):
    def read(self, message: Json) -> None:
        payload = dig(message, "delta", "message")
        match message.get("type"):
            case "content-start" | "content-delta":
                content = as_object(dig(payload, "content"))
                self.reasoning(content.get("thinking"))
                self.text(content.get("text"))
                if self.kept and (thought := content.get("thinking")):
                    self.kept.add("thinking", {"type": "thinking", "thinking": thought})
            case "tool-plan-delta":
                self.reasoning(plan := dig(payload, "tool_plan"))
                if self.kept and plan:
                    self.kept.add("plan", {"tool_plan": plan})
            case "tool-call-start" | "tool-call-delta":
                self.function_call(first_count(message.get("index")), dig(payload, "tool_calls"))
            case "message-start":
                self.identify(message.get("id"))
            case "message-end":
                delta = as_object(message.get("delta"))
                _finish(self, delta, delta.get("usage"))


class CohereV1Parser(JsonLinesParser):
    def start(self) -> None:
        super().start()
        self._streamed = StreamedText()

    def read(self, message: Json) -> None:
        match message.get("event_type"):
            case "text-generation":
                self.text(self._streamed.add(message.get("text")))
            case "stream-start":
                self.identify(message.get("generation_id"))
            case "stream-end":
                if not as_text(message.get("finish_reason")).startswith("ERROR"):  # Its text is the error's.
                    self.text(self._streamed.rest_of(dig(message, "response", "text"), self._messages))
                _finish(self, message, dig(message, "response", "meta"))


class CohereEmbedParser(Parser):
    def read(self, message: Json) -> None:
        self.identify(message.get("id"))
        self.embeddings(as_list(dig(message, "embeddings", "float")))
        self.usage(Usage(first_count(dig(message, "meta", "billed_units", "input_tokens"))))


def _finish(parser: Parser, ending: Json, usage: Any) -> None:
    parser.end(end_reason(as_text(ending.get("finish_reason")), ending.get("error")), last=True)
    # `tokens` is what the model really read and wrote; `billed_units` leaves out its hidden preamble.
    billed = dig(usage, "billed_units")
    counts = dig(usage, "tokens")
    parser.usage(
        Usage(
            first_count(dig(counts, "input_tokens"), dig(billed, "input_tokens")),
            first_count(dig(counts, "output_tokens"), dig(billed, "output_tokens")),
            first_count(dig(counts, "reasoning_tokens")),
            cached_tokens=first_count(dig(usage, "cached_tokens")),
            billed_input_tokens=first_count(dig(billed, "input_tokens")),
            billed_output_tokens=first_count(dig(billed, "output_tokens")),
        )
    )


COHERE = WireProtocol(
    title="Cohere chat",
    build=build_chat,
    parser=CohereParser,
    settings=(*CHAT_SETTINGS, *SAMPLING_SETTINGS, "strict", "image_detail"),
    attachments=("image",),
    extras=("tool_messages", "late_system"),
    models_route=_MODELS_ROUTE,
)
COHERE_V1 = WireProtocol(
    title="Cohere chat v1",
    build=build_v1,
    parser=CohereV1Parser,
    settings=(*BASIC_SETTINGS, *SAMPLING_SETTINGS, "json_output"),
    models_route=_MODELS_ROUTE,
)
COHERE_EMBED = WireProtocol(
    title="Cohere embed",
    build=build_embed,
    parser=CohereEmbedParser,
    extras=("dimensions",),
    models_route=_MODELS_ROUTE,
)
