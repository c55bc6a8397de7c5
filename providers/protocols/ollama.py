"""Ollama's own chat, generate and embed routes."""

from functools import partial

from ..conversation import transcript
from ..events import ServerTimings, Usage
from ..request import SAMPLING_SETTINGS, Request
from ..vendors.table import Vendor
from .base.carried import carried_blocks, written_text
from .base.counts import first_count
from .base.end_reasons import end_reason
from .base.http import BASIC_SETTINGS, HttpCall, WireProtocol, non_empty
from .base.json_fields import Json, as_amount, as_list, as_object, as_objects, as_text
from .base.parser import JsonLinesParser, Parser
from .openai_chat import function_tools, read_logprobs
from .openai_embeddings import build as build_embeddings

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
            images=[file.base64() for file in message.attachments],
            tool_calls=[{"function": {"name": c.name, "arguments": c.arguments}} for c in message.calls],
            tool_name=message.name if message.role == "tool" else None,
        )
        messages.append({"role": message.role, "content": written_text(message, own), **fields})
    body = non_empty(model=model, messages=messages, tools=function_tools(settings))
    return HttpCall("/api/chat", body | _shared_fields(request))


def build_generate(request: Request, model: str, vendor: Vendor) -> HttpCall:
    body = non_empty(
        model=model,
        prompt=request.raw or transcript(request),
        raw=None if request.raw is None else True,
        system=request.settings.system,
        images=[file.base64() for file in request.files],
        **_shared_fields(request),
    )
    return HttpCall("/api/generate", body)


def _shared_fields(request: Request) -> Json:
    settings = request.settings
    effort = settings.reasoning_effort
    return non_empty(
        stream=True,
        truncate=False,  # Otherwise it silently drops what does not fit in the context.
        think=effort and _THINK.get(effort, effort),
        format=settings.json_schema or ("json" if settings.json_output else None),
        logprobs=None if settings.logprobs is None else True,
        top_logprobs=settings.logprobs or None,
        options={"num_predict": request.max_tokens, **settings.sampling()},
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
            self.function_call(object(), call)
        if message.get("done") is True:
            self.end(end_reason(as_text(message.get("done_reason"))), last=True)
            _read_usage_and_timings(self, message)


class OllamaEmbedParser(Parser):
    def read(self, message: Json) -> None:
        self.identify(model=message.get("model"))
        self.embeddings(as_list(message.get("embeddings")))
        _read_usage_and_timings(self, message)


def _read_usage_and_timings(parser: Parser, message: Json) -> None:
    names = ("prompt_eval_count", "eval_count", "prompt_eval_cached_count")
    read, made, cached = (first_count(message.get(name)) for name in names)
    parser.usage(Usage(read, made, cached_tokens=cached))
    stages = ("load", "prompt_eval", "eval", "total")
    load, prompt, reply, total = (as_amount(message.get(f"{each}_duration"), _MS_PER_NS) for each in stages)
    parser.timings(ServerTimings(load_ms=load, prompt_ms=prompt, completion_ms=reply, total_ms=total))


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
    build=partial(build_embeddings, route="/api/embed"),
    parser=OllamaEmbedParser,
    extras=("dimensions",),
    models_route=_MODELS_ROUTE,
)
