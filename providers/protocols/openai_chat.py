"""OpenAI's chat completions, with the dialects of the servers that imitate it."""

import re
from itertools import pairwise
from typing import Any

from ..events import Logprob, Note
from ..request import Attachment, CalledTool, Message, Request, Settings
from ..vendors.table import ALL_MEDIA, Vendor
from .anthropic import CACHE_CONTROL
from .base.carried import UNSIGNED, KeptBlocks, arguments_text, carried_blocks, written_text
from .base.counts import first_count
from .base.end_reasons import cuts_short, end_reason
from .base.http import HttpCall, WireProtocol, non_empty, tool_fields
from .base.json_fields import Json, as_audio, as_list, as_number, as_object, as_objects, as_text, dig
from .base.parser import SseParser
from .base.repeats import StreamedText
from .base.tool_calls import Nth
from .openai_usage import report_usage

CACHE_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
"""GPT-5.6 and later otherwise cache a system prompt only with the messages after it."""
TAKES_CACHE_BREAKPOINTS = re.compile(r"(openai/)?gpt-(5\.[6-9]|[6-9])")

_AUDIO_RATE = 24_000
# OpenAI refuses a speaker's name that has one of these.
_NOT_IN_NAMES = re.compile(r"[\s<|\\/>]")


def build(request: Request, model: str, vendor: Vendor) -> HttpCall:
    settings, forced = request.settings, request.settings.forced_tool
    strict = non_empty(strict=request.strict_schema or None)
    schema = {"name": "reply", "schema": settings.json_schema, **strict}
    messages = chat_messages(request, vendor)
    if request.cache_turns:
        _mark_for_cache(messages, model, request.cache)
    if re.match(r"(models/|google/)?gemini-", model):
        for message, sent in zip(reversed(request.messages), reversed(messages), strict=False):
            for call in () if message.carried else sent.get("tool_calls", ()):
                call["extra_content"] = {"google": {"thought_signature": UNSIGNED}}
    body = non_empty(
        model=model,
        messages=messages,
        **completion_fields(request, vendor),
        reasoning_effort=settings.reasoning_effort,
        logprobs=None if settings.logprobs is None else True,
        top_logprobs=settings.logprobs or None,
        tools=function_tools(settings),
        tool_choice={"type": "function", "function": {"name": forced}} if forced else settings.tool_choice,
        response_format=json_format(settings, json_schema=schema),
    )
    renamed = {vendor.renamed.get(name, name): value for name, value in body.items()}
    return HttpCall("/chat/completions", renamed)


def completion_fields(request: Request, vendor: Vendor) -> Json:
    settings = request.settings
    return non_empty(
        stream=True,
        stream_options={"include_usage": True} if vendor.ask_usage else None,
        max_tokens=request.max_tokens,
        **settings.sampling(),
        logit_bias={str(token): bias for token, bias in (settings.logit_bias or {}).items()},
        ignore_eos=settings.ignore_eos,
    )


def chat_messages(request: Request, vendor: Vendor) -> list[Json]:
    settings = request.settings
    messages: list[Json] = [{"role": "system", "content": settings.system}] if settings.system else []
    for message in request.messages:
        media = [_media_part(attachment, settings, vendor) for attachment in message.attachments]
        text = [{"type": "text", "text": message.text}] if message.text else []
        fields = non_empty(
            name=None if message.role == "tool" else _NOT_IN_NAMES.sub("_", message.name),
            tool_calls=[_tool_call(call) for call in message.calls],
            tool_call_id=message.call_id,
        )
        if text or not message.calls:
            fields = {"content": media + text if media else message.text, **fields}
        if message.carried:
            fields |= _carried_fields(message)
        required = vendor.assistant_fields if message.role == "assistant" else {}
        messages.append({"role": message.role, **required, **fields})
    return messages


def _carried_fields(message: Message) -> Json:
    """Reasoning goes back in the field, or the part, that it came in."""
    fields = next(iter(carried_blocks(message, "delta")), {})
    content: str | list[Json] = written_text(message, fields)
    if thoughts := carried_blocks(message, "thinking_parts"):
        text = [{"type": "text", "text": content}] if content else []
        content = [{"type": "thinking", "thinking": thoughts}, *text]
    extras = {block["call"]: block["extra_content"] for block in carried_blocks(message, "extra_content")}
    calls = [_tool_call(c) | non_empty(extra_content=extras.get(n)) for n, c in enumerate(message.calls)]
    details = carried_blocks(message, "reasoning_details")
    return non_empty(**fields | {"content": content}, reasoning_details=details, tool_calls=calls)


def _mark_for_cache(messages: list[Json], model: str, with_system: bool) -> None:
    """Marks the ends of what is to be cached, for the models that need it. Tools come before them all."""
    system = [message for message in messages[:1] if with_system and message["role"] == "system"]
    if "claude" in model.lower():
        # As in `cached_turns`: where the previous request ended, and where this one does.
        ends = [message for message, after in pairwise(messages) if after["role"] == "assistant"]
        marked, mark = [*system, *ends[-1:], messages[-1]], CACHE_CONTROL
    else:
        marked, mark = system if TAKES_CACHE_BREAKPOINTS.match(model) else [], CACHE_BREAKPOINT
    for message in marked:
        if content := message.get("content"):
            parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
            message["content"] = [*parts[:-1], parts[-1] | mark]


def _tool_call(call: CalledTool) -> Json:
    function = {"name": call.name, "arguments": arguments_text(call)}
    return {"id": call.id, "type": "function", "function": function}


def function_tools(settings: Settings) -> list[Json]:
    tools = settings.tools or ()
    functions = (tool_fields(tool, parameters=tool.parameters, strict=tool.strict or None) for tool in tools)
    return [{"type": "function", "function": function} for function in functions]


def json_format(settings: Settings, **schema_fields: Any) -> Json | None:
    """The response format. `schema_fields` are included only if there is a schema."""
    if settings.json_schema is not None:
        return {"type": "json_schema", **schema_fields}
    return {"type": "json_object"} if settings.json_output else None


def _media_part(attachment: Attachment, settings: Settings, vendor: Vendor) -> Json:
    match attachment.kind:
        case "image":
            kind, value = "image_url", non_empty(url=attachment.data_uri(), detail=settings.image_detail)
        case "pdf" if vendor.pdf_part == "document_url":
            kind, value = "document_url", attachment.data_uri()
        case "pdf":
            kind, value = "file", {"filename": attachment.name, "file_data": attachment.data_uri()}
        case "audio" if vendor.audio_part == "bare":
            kind, value = "input_audio", attachment.base64()
        case "audio" if vendor.audio_part != "audio_url":
            data = attachment.data_uri() if vendor.audio_part == "data_uri" else attachment.base64()
            kind, value = "input_audio", {"data": data, "format": attachment.format}
        case other:
            kind, value = f"{other}_url", {"url": attachment.data_uri()}
    return {"type": kind, kind: value}


class ChatParser(SseParser):
    gives_finish_reason = True

    def start(self) -> None:
        super().start()
        self._streamed = StreamedText()
        self._sends_deltas = self._has_thought_field = False

    def read(self, message: Json) -> None:
        self.identify(message.get("id"), message.get("model"))
        choices = as_list(message.get("choices"))
        choice = as_object(choices[0]) if choices else {}
        if choice.get("index"):  # `extra_body` asked for several choices; only the first is measured.
            choice = {}
        self.read_choice(choice)
        groq = message.get("x_groq")
        if groq or "error" in choice:
            for part in (choice, groq):
                self.check_for_error(part if isinstance(part, dict) else {})
        if reason := choice.get("finish_reason"):
            # OpenRouter's own word can hide the vendor's.
            native = str(choice.get("native_finish_reason"))
            self.end(end_reason(native if cuts_short(native) else as_text(reason)))
        usage = message.get("usage") or choice.get("usage") or (groq and dig(groq, "usage"))
        # Timings can come alone. Cloudflare's text has no choices either, and is spared the search.
        if usage or reason or not (choices or self._joined):
            report_usage(self, message, usage)

    def read_choice(self, choice: Json) -> None:
        delta = choice.get("delta")
        self._sends_deltas = self._sends_deltas or bool(delta)
        self._read_delta(choice, as_object(delta if self._sends_deltas else choice.get("message")))
        # Beside deltas, a `message` is all of the reply so far.
        if self._sends_deltas and "message" in choice and (choice.get("finish_reason") or not delta):
            self._read_closing_message(as_object(choice["message"]))

    def _read_closing_message(self, message: Json) -> None:
        if not self.reasoned:
            if self.kept:
                _keep_delta(self.kept, message | {"content": None})
            self.reasoning(message.get("reasoning_content") or message.get("reasoning"))
        if isinstance(content := message.get("content"), str):
            self.text(self._streamed.rest_of(content, self._messages))
        for position, call in enumerate(as_objects(message.get("tool_calls"))):
            self.function_call(Nth(position), call, closing=True)

    def _read_delta(self, choice: Json, delta: Json) -> None:
        if self.kept:
            _keep_delta(self.kept, delta)
        thought = delta.get("reasoning_content") or delta.get("reasoning")
        self._has_thought_field = self._has_thought_field or bool(thought)
        if details := delta.get("reasoning_details"):
            self._read_reasoning_details(as_objects(details), thought)
        elif thought:
            self.reasoning(thought)
        content = delta.get("content")
        if type(content) is list:
            self._read_parts(content)
        elif content is not None:
            logprobs = read_logprobs(dig(table, "content")) if (table := choice.get("logprobs")) else ()
            self.text(self._streamed.add(content), logprobs)
        if refusal := delta.get("refusal"):
            self.refusal(refusal)
        if audio := delta.get("audio"):
            self.answer(as_object(audio).get("transcript"))
            self.audio(as_audio(audio.get("data")), _AUDIO_RATE)
        if calls := delta.get("tool_calls"):
            self.read_tool_calls(calls)

    def read_tool_calls(self, calls: Any) -> None:
        for call in as_objects(calls):
            number = self.function_call(first_count(call.get("index")), call)
            if self.kept and (extra := call.get("extra_content")):
                self.kept.add("extra_content", {"call": number, "extra_content": extra}, number)

    def on_done_marker(self) -> None:
        if not self.marker:
            capped = self.max_tokens and (self.counts.output_tokens or 0) >= self.max_tokens
            self.end("length" if capped else "stop", last=True)
            if self.gives_finish_reason:
                self.report(Note("The server ended the stream without saying why the reply stopped."))
        super().on_done_marker()

    def _read_reasoning_details(self, details: list[Json], thought: Any) -> None:
        """OpenRouter's account of the reasoning. It repeats `thought`, where the server sends that."""
        kinds = [detail.get("type") for detail in details]
        from_gemini = any(str(detail.get("format")).startswith("google-gemini") for detail in details)
        if not (thought or self._has_thought_field):
            thought = "".join(as_text(detail.get("text") or detail.get("summary")) for detail in details)
        self.reasoning(thought, summary=from_gemini or "reasoning.summary" in kinds)
        if "reasoning.encrypted" in kinds and not self.reasoned:
            self.hidden_reasoning()

    def _read_parts(self, parts: list[Any]) -> None:
        for part in as_objects(parts):
            if part.get("type") == "text":
                self.text(self._streamed.add(part.get("text")))
            elif part.get("type") == "refusal":
                self.refusal(part.get("refusal"))
            elif part.get("type") in ("thinking", "reasoning"):
                thoughts = part.get("thinking") or part.get("summary")
                for thought in [{"text": thoughts}] if isinstance(thoughts, str) else as_objects(thoughts):
                    self.reasoning(thought.get("text"), summary="summary" in part)
                    if self.kept and part["type"] == "thinking":
                        self.kept.add("thinking_parts", {"type": "text", "text": thought.get("text")})


def _keep_delta(kept: KeptBlocks, delta: Json) -> None:
    texts = ("content", "reasoning_content", "reasoning")
    kept.add("delta", {name: delta[name] for name in texts if type(delta.get(name)) is str})
    # A signature covers a whole block, so its pieces are joined. Different blocks can share an index.
    for detail in as_objects(delta.get("reasoning_details") or None):
        last = kept.latest("reasoning_details")
        is_same = all(detail.get(name, last.get(name)) == last.get(name) for name in ("type", "index"))
        is_closed = last.get("data") or (last.get("signature") and detail.get("text"))
        (kept.add if is_same and not is_closed else kept.begin)("reasoning_details", detail)


def read_logprobs(entries: Any) -> tuple[Logprob, ...]:
    """Responses and Ollama share this format."""
    logprobs: list[Logprob] = []
    for entry in entries if isinstance(entries, list) else ():
        if chosen := _token_and_logprob(entry):
            others = entry.get("top_logprobs")
            alternatives = map(_token_and_logprob, others if isinstance(others, list) else ())
            logprobs.append(Logprob(*chosen, tuple(filter(None, alternatives))))
    return tuple(logprobs)


def _token_and_logprob(entry: Any) -> tuple[str, float] | None:
    token, logprob = dig(entry, "token"), as_number(dig(entry, "logprob"))
    return (token, float(logprob)) if isinstance(token, str) and logprob is not None else None


CHAT = WireProtocol(
    title="OpenAI chat",
    build=build,
    parser=ChatParser,
    settings=(*Settings.__struct_fields__, "strict", "forced_tool_choice"),
    attachments=ALL_MEDIA,
    extras=("tool_messages", "late_system", "speaker_names"),
)
