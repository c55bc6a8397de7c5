"""OpenAI's chat completions, with the dialects of the servers that imitate it."""

from typing import Any

from ..events import Cost, EndReason, Facts, Logprob, Note, ServerTimings, Usage
from ..request import Attachment, CalledTool, Request, Settings, Tool
from ..vendors.table import ALL_MEDIA, Vendor
from .base.error_replies import stopped_early
from .base.http import (
    HttpCall,
    WireProtocol,
    base64_of,
    conversation,
    data_uri,
    file_format,
    forced_tool,
    json_format,
    json_schema,
    non_empty,
    sampling_options,
    strict_tool_fields,
)
from .base.json_fields import (
    Json,
    as_amount,
    as_audio,
    as_list,
    as_object,
    as_objects,
    as_text,
    dig,
    encode_json,
    first_count,
)
from .base.parser import SseParser, read_logprobs
from .base.think_tags import ThinkTags

_AUDIO_RATE = 24_000
_USD_PER_XAI_TICK = 1e-10
_END_REASONS: dict[str, EndReason] = {
    "length": "length",
    "model_length": "length",
    "max_tokens": "length",
    "tool_calls": "tool_call",
    "function_call": "tool_call",
    "content_filter": "filtered",
    "sensitive": "filtered",
}
_FAILURE_REASONS = ("error", "abort", "preempt", "insufficient_system_resource", "network_error")


def build(request: Request, model: str, vendor: Vendor) -> HttpCall:
    settings = request.settings
    schema = {
        "name": "reply",
        "schema": json_schema(settings),
        **non_empty(strict=request.strict_schema or None),
    }
    body = non_empty(
        model=model,
        messages=chat_messages(request, vendor),
        **completion_fields(request, vendor),
        reasoning_effort=settings.reasoning_effort,
        logprobs=None if settings.logprobs is None else True,
        top_logprobs=settings.logprobs or None,
        tools=[function_tool(tool) for tool in settings.tools or ()],
        tool_choice=_tool_choice(settings),
        response_format=json_format(settings, json_schema=schema),
    )
    return HttpCall(
        "/chat/completions", {vendor.renamed.get(name, name): value for name, value in body.items()}
    )


def completion_fields(request: Request, vendor: Vendor) -> Json:
    settings = request.settings
    return non_empty(
        stream=True,
        stream_options={"include_usage": True} if vendor.ask_usage else None,
        max_tokens=request.max_tokens,
        **sampling_options(settings),
        logit_bias={str(token): bias for token, bias in (settings.logit_bias or {}).items()},
    )


def chat_messages(request: Request, vendor: Vendor) -> list[Json]:
    settings = request.settings
    messages: list[Json] = [{"role": "system", "content": settings.system}] if settings.system else []
    for message in conversation(request):
        media = [_media_part(attachment, settings, vendor) for attachment in message.attachments]
        content = [*media, {"type": "text", "text": message.text}] if media else message.text
        fields = non_empty(
            name=None if message.role == "tool" else message.name,
            tool_calls=[_tool_call(call) for call in message.calls],
            tool_call_id=message.call_id,
        )
        if content or not message.calls:
            fields = {"content": content, **fields}
        messages.append({"role": message.role, **fields})
    return messages


def _tool_call(call: CalledTool) -> Json:
    function = {"name": call.name, "arguments": encode_json(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def function_tool(tool: Tool) -> Json:
    return {"type": "function", "function": strict_tool_fields(tool, parameters=tool.parameters)}


def _media_part(attachment: Attachment, settings: Settings, vendor: Vendor) -> Json:
    match attachment.kind:
        case "image":
            kind, value = "image_url", non_empty(url=data_uri(attachment), detail=settings.image_detail)
        case "pdf" if vendor.pdf_part == "document_url":
            kind, value = "document_url", data_uri(attachment)
        case "pdf":
            kind, value = "file", {"filename": attachment.name, "file_data": data_uri(attachment)}
        case "audio" if vendor.audio_part == "bare":
            kind, value = "input_audio", base64_of(attachment)
        case "audio" if vendor.audio_part != "audio_url":
            data = data_uri(attachment) if vendor.audio_part == "data_uri" else base64_of(attachment)
            kind, value = "input_audio", {"data": data, "format": file_format(attachment)}
        case other:
            kind, value = f"{other}_url", {"url": data_uri(attachment)}
    return {"type": kind, kind: value}


def _tool_choice(settings: Settings) -> Json | str | None:
    name = forced_tool(settings)
    return {"type": "function", "function": {"name": name}} if name else settings.tool_choice


class ChatParser(SseParser):
    def start(self) -> None:
        super().start()
        self._think = ThinkTags()
        self._call_ids: dict[int | None, str] = {}

    def read(self, message: Json) -> None:
        self.identify(message.get("id"))
        choices = as_list(message.get("choices"))
        choice = as_object(choices[0]) if choices else {}
        if choice.get("index"):  # `extra_body` asked for several choices; only the first is measured.
            choice = {}
        self.read_choice(choice)
        groq = message.get("x_groq")
        if "error" in message or "errors" in message or groq or "error" in choice:
            for part in (message, choice, groq):
                self.check_for_error(part if isinstance(part, dict) else {})
        if message.get("object") == "error":
            self.fail(message)
        if reason := choice.get("finish_reason"):
            self._finish(as_text(reason))
        usage = message.get("usage") or choice.get("usage") or (groq and dig(groq, "usage"))
        if usage or reason or not choices:
            self._read_usage_and_timings(message, usage)

    def read_choice(self, choice: Json) -> None:
        delta = as_object(choice["delta"] if "delta" in choice else choice.get("message"))
        if thought := delta.get("reasoning_content") or delta.get("reasoning"):
            self.reasoning(thought)
        content = delta.get("content")
        if type(content) is list:
            self._read_parts(content)
        elif content is not None:
            logprobs = choice.get("logprobs")
            self.content(as_text(content), read_logprobs(dig(logprobs, "content")) if logprobs else ())
        if refusal := delta.get("refusal"):
            self.text(refusal)
        if audio := delta.get("audio"):
            self._read_audio(as_object(audio))
        if calls := delta.get("tool_calls"):
            self.read_tool_calls(calls)

    def content(self, text: str, logprobs: tuple[Logprob, ...] = ()) -> None:
        if self._think.stage == "answering":
            self.text(text, logprobs)
            return
        for is_reasoning, piece in self._think.split(text):
            self._report_text(is_reasoning, piece, logprobs)

    def read_tool_calls(self, calls: Any) -> None:
        for call in as_objects(calls):
            index, function = first_count(call.get("index")), as_object(call.get("function"))
            # Some servers number every call 0, or not at all: there a new id with a name starts a new call.
            if function.get("name") and call.get("id"):
                self._call_ids[index] = str(call["id"])
            self.tool_call(
                (index, self._call_ids.get(index)), function.get("name"), function.get("arguments")
            )

    def on_done_marker(self) -> None:
        if not self.ended:
            self._finish("stop")
            self.report(Note("The server ended the stream without saying why the reply stopped."))
        super().on_done_marker()

    def flush_text(self) -> None:
        self._report_text(*self._think.flush())

    def _report_text(self, is_reasoning: bool, text: str, logprobs: tuple[Logprob, ...] = ()) -> None:
        if is_reasoning:
            self.reasoning(text)
        else:
            self.text(text, logprobs)

    def _read_parts(self, parts: list[Any]) -> None:
        for part in as_objects(parts):
            if part.get("type") == "text":
                self.content(as_text(part.get("text")))
            elif part.get("type") in ("thinking", "reasoning"):
                thoughts = part.get("thinking") or part.get("summary")
                for thought in [{"text": thoughts}] if isinstance(thoughts, str) else as_objects(thoughts):
                    self.reasoning(thought.get("text"), summary="summary" in part)

    def _read_audio(self, audio: Json) -> None:
        self.text(audio.get("transcript"))
        self.audio(as_audio(audio.get("data")), _AUDIO_RATE)

    def _finish(self, reason: str) -> None:
        if reason in _FAILURE_REASONS:
            raise stopped_early(reason)
        self.flush_text()
        self.end(_END_REASONS.get(reason, "stop"))

    def _read_usage_and_timings(self, message: Json, usage: Any) -> None:
        self.usage(_usage(usage, message.get("timings")))
        self.timings(_timings(message, usage))
        if speeds := _speeds(dig(usage, "extra")):
            self.report(speeds)
        if cost := reported_cost(usage):
            self.report(cost)


def reported_cost(usage: Any) -> Cost | None:
    """The cost that OpenRouter, Perplexity and xAI report in their usage."""
    amounts = (
        as_amount(dig(usage, "cost")),
        as_amount(dig(usage, "cost", "total_cost")),
        as_amount(dig(usage, "cost_in_usd_ticks"), _USD_PER_XAI_TICK),
    )
    return next((Cost(float(usd)) for usd in amounts if usd is not None), None)


def _usage(usage: Any, llama_cpp: Any) -> Usage:
    prompt = first_count(dig(usage, "prompt_tokens"))
    output = first_count(dig(usage, "completion_tokens"), dig(llama_cpp, "predicted_n"))
    reasoning = first_count(
        dig(usage, "completion_tokens_details", "reasoning_tokens"), dig(usage, "reasoning_tokens")
    )
    # xAI leaves reasoning out of completion_tokens, which can only be detected from the total.
    if reasoning and output is not None and dig(usage, "total_tokens") == (prompt or 0) + output + reasoning:
        output += reasoning
    cached = first_count(
        dig(usage, "prompt_tokens_details", "cached_tokens"),
        dig(usage, "prompt_cache_hit_tokens"),
        dig(usage, "cached_tokens"),
        dig(llama_cpp, "cache_n"),
    )
    if prompt is None and (evaluated := first_count(dig(llama_cpp, "prompt_n"))) is not None:
        prompt = evaluated + (cached or 0)
    written = first_count(dig(usage, "prompt_tokens_details", "cache_write_tokens"))
    return Usage(prompt, output, reasoning, cached, written)


def _timings(message: Json, usage: Any) -> ServerTimings:
    # Groq and SambaNova report timings in `usage`, MLC and streamrace in `usage.extra`, others beside it.
    places = (usage, dig(usage, "extra"), message.get("time_info"), message.get("perf_metrics"))
    # An earlier place wins.
    given = {
        name: value
        for place in places[::-1]
        if type(place) is dict
        for name, value in place.items()
        if value is not None
    }

    def ms(*names: str) -> float | None:
        return as_amount(given[found[0]], 1000) if (found := [n for n in names if n in given]) else None

    return ServerTimings(
        queue_ms=ms("queue_time", "queue_s"),
        prompt_ms=ms("prompt_time", "prefill_s") or as_amount(dig(message, "timings", "prompt_ms")),
        first_token_ms=ms("time_to_first_token", "ttft_s", "server-time-to-first-token"),
        completion_ms=ms("completion_time", "decode_s") or as_amount(dig(message, "timings", "predicted_ms")),
        total_ms=ms("total_time", "total_latency", "end_to_end_latency_s", "server-processing-time"),
    )


def _speeds(extra: Any) -> Facts | None:
    names = ("prefill_tokens_per_s", "decode_tokens_per_s")
    speeds = {f"server_{name}": speed for name in names if (speed := as_amount(dig(extra, name)))}
    return Facts({name: round(speed, 1) for name, speed in speeds.items()}) if speeds else None


CHAT = WireProtocol(
    title="OpenAI chat",
    build=build,
    parser=ChatParser,
    settings=(*Settings.__struct_fields__, "strict", "forced_tool_choice"),
    attachments=ALL_MEDIA,
    extras=("tool_messages", "late_system", "speaker_names"),
)
