"""Ollama's own chat, generate and embed routes."""

from ..conversation import text_to_embed
from ..events import ServerTimings, Usage
from ..request import Request
from ..vendors.table import Vendor
from .base.carried import carried_blocks, written_text
from .base.end_reasons import end_reason
from .base.http import (
    BASIC_SETTINGS,
    SAMPLING_SETTINGS,
    HttpCall,
    WireProtocol,
    base64_of,
    json_schema,
    non_empty,
    sampling_options,
    transcript,
)
from .base.json_fields import Json, as_amount, as_list, as_object, as_objects, as_text, first_count
from .base.parser import JsonLinesParser, JsonValuesParser, Parser, read_logprobs
from .openai_chat import function_tool

_MODELS_ROUTE = "/api/tags"
_MS_PER_NS = 1e-6
_THINK = {"none": False, "minimal": "low", "xhigh": "high", "max": "high"}
_SETTINGS = (*BASIC_SETTINGS, *SAMPLING_SETTINGS, "reasoning_effort", "logprobs", "json_output")


def build_chat(request: Request, model: str, vendor: Vendor) -> HttpCall:
    settings = request.settings
    messages: list[Json] = [{"role": "system", "content": settings.system}] if settings.system else []
    for message in request.messages:
        own = next(iter(carried_blocks(message, "message")), {})
        fields = non_empty(
            thinking=own.get("thinking"),
            images=[*map(base64_of, message.attachments)],
            tool_calls=[
                {"function": {"name": call.name, "arguments": call.arguments}} for call in message.calls
            ],
            tool_name=message.name if message.role == "tool" else None,
        )
        messages.append({"role": message.role, "content": written_text(message, own), **fields})
    tools = [function_tool(tool) for tool in settings.tools or ()]
    return HttpCall(
        "/api/chat", non_empty(model=model, messages=messages, tools=tools, **_shared_fields(request))
    )


def build_generate(request: Request, model: str, vendor: Vendor) -> HttpCall:
    body = non_empty(
        model=model,
        prompt=request.raw or transcript(request),
        raw=None if request.raw is None else True,
        system=request.settings.system,
        images=[*map(base64_of, request.files)],
        **_shared_fields(request),
    )
    return HttpCall("/api/generate", body)


def build_embed(request: Request, model: str, vendor: Vendor) -> HttpCall:
    inputs = request.inputs or text_to_embed(request)
    return HttpCall("/api/embed", non_empty(model=model, input=inputs, dimensions=request.dimensions))


def _shared_fields(request: Request) -> Json:
    settings = request.settings
    effort = settings.reasoning_effort
    return non_empty(
        stream=True,
        truncate=False,  # Otherwise it silently drops what does not fit in the context.
        think=effort and _THINK.get(effort, effort),
        format=json_schema(settings) or ("json" if settings.json_output else None),
        logprobs=None if settings.logprobs is None else True,
        top_logprobs=settings.logprobs or None,
        options={"num_predict": request.max_tokens, **sampling_options(settings)},
    )


class OllamaParser(JsonLinesParser):
    def read(self, message: Json) -> None:
        self.identify(model=message.get("model"))
        chat = as_object(message.get("message"))
        if self.kept:
            self.kept.add("message", {name: chat.get(name) for name in ("content", "thinking")})
        self.reasoning(chat.get("thinking") or message.get("thinking"))
        self.text(chat.get("content") or message.get("response"), read_logprobs(message.get("logprobs")))
        for call in as_objects(chat.get("tool_calls")):
            function = as_object(call.get("function"))
            self.whole_tool_call(function.get("name"), function.get("arguments"), call.get("id"))
        if message.get("done") is True:
            self.end(end_reason(as_text(message.get("done_reason"))), last=True)
            _read_usage_and_timings(self, message)


class OllamaEmbedParser(JsonValuesParser):
    def read(self, message: Json) -> None:
        self.identify(model=message.get("model"))
        self.embeddings(as_list(message.get("embeddings")))
        _read_usage_and_timings(self, message)


def _read_usage_and_timings(parser: Parser, message: Json) -> None:
    names = ("prompt_eval_count", "eval_count", "prompt_eval_cached_count")
    read, made, cached = (first_count(message.get(name)) for name in names)
    parser.usage(Usage(read, made, cached_tokens=cached))
    parser.timings(
        ServerTimings(
            load_ms=as_amount(message.get("load_duration"), _MS_PER_NS),
            prompt_ms=as_amount(message.get("prompt_eval_duration"), _MS_PER_NS),
            completion_ms=as_amount(message.get("eval_duration"), _MS_PER_NS),
            total_ms=as_amount(message.get("total_duration"), _MS_PER_NS),
        )
    )


OLLAMA = WireProtocol(
    title="Ollama chat",
    build=build_chat,
    parser=OllamaParser,
    settings=(*_SETTINGS, "tools"),
    attachments=("image",),
    extras=("tool_messages", "late_system"),
    # A template with no tools leaves calls out, and Ollama objects to one only when tools are offered.
    history_needs_tools=True,
    models_route=_MODELS_ROUTE,
)
OLLAMA_GENERATE = WireProtocol(
    title="Ollama generate",
    build=build_generate,
    parser=OllamaParser,
    settings=_SETTINGS,
    attachments=("image",),
    extras=("raw", "late_system"),
    models_route=_MODELS_ROUTE,
)
OLLAMA_EMBED = WireProtocol(
    title="Ollama embed",
    build=build_embed,
    parser=OllamaEmbedParser,
    extras=("dimensions",),
    models_route=_MODELS_ROUTE,
)
