"""Amazon Bedrock's ConverseStream, with a bearer key."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count
from urllib.parse import quote

from ..conversation import FILLER
from ..events import ServerTimings, Usage
from ..request import Attachment, Message, Request, Settings, Tool
from ..vendors.table import ALL_MEDIA, Vendor
from .anthropic import THOUGHT_BLOCKS, alternating_turns, cached_turns, spoken_blocks, thinking_and_effort
from .base.carried import KeptBlocks
from .base.counts import count_where, first_count, priced_tier, sum_counts
from .base.end_reasons import end_reason
from .base.error_replies import StreamError
from .base.http import CHAT_SETTINGS, HttpCall, WireProtocol, non_empty, tool_fields, tool_schema
from .base.json_fields import Json, as_amount, as_object, as_text, dig, encode_json, try_json
from .base.parser import Parser
from .framing.aws_eventstream import EventStreamDecoder

_CLAUDE_THAT_CACHES = re.compile(r"claude-(?!v2|instant|3-(haiku|sonnet|opus|5-sonnet-20240620))")
_TAKES_A_STATUS = re.compile(r"claude|amazon\.nova")


def build(request: Request, model: str, vendor: Vendor) -> HttpCall:
    settings = request.settings
    thinking, effort = _reasoning(request, model)
    schema = settings.json_schema
    turns = list(alternating_turns(request, partial(_blocks, model, count(1))))
    system: list[Json] = [{"text": settings.system}] if settings.system else []
    tool_config = _tool_config(settings)
    if request.cache_turns:
        # Nova takes no mark on a result, so all through a task the user's own words keep theirs.
        keeps_marks = request.in_task and "amazon.nova" in model
        ends = cached_turns(turn for turn in turns if not keeps_marks or _is_text(turn[1]))
        shared = (dig(tool_config, "tools"), system) if request.cache else ([], [])
        for blocks in filter(None, _cached(model, *shared, ends)):
            blocks.append({"cachePoint": {"type": "default"}})
    sampling = settings.sampling(top_p="topP", stop="stopSequences")
    body = non_empty(
        messages=[{"role": role, "content": blocks} for role, blocks in turns],
        system=system,
        inferenceConfig={"maxTokens": request.max_tokens, **sampling},
        toolConfig=tool_config,
        outputConfig=non_empty(effort=effort, textFormat=schema and _text_format(schema)),
        additionalModelRequestFields=non_empty(thinking=thinking),
    )
    dropped = {
        "reasoning_effort": settings.reasoning_effort and not (thinking or effort),
        "json_output": settings.json_output and not schema,
        "tools": settings.tools and "toolConfig" not in body,
    }
    route = f"/model/{quote(model, safe='')}/converse-stream"
    return HttpCall(route, body, tuple(filter(dropped.get, dropped)))


def _cached(model: str, tools: list[Json], system: list[Json], turns: list[list[Json]]) -> list[list[Json]]:
    """The lists that end with a cache point. Bedrock refuses one wherever the model does not take it."""
    if _CLAUDE_THAT_CACHES.search(model):
        return [tools, system, *turns]
    if "amazon.nova" in model:
        return [system, *filter(_is_text, turns)]
    return [system] if "amazon.ergo" in model else []


def _is_text(blocks: list[Json]) -> bool:
    return all(block.keys() <= {"text"} for block in blocks)


def _reasoning(request: Request, model: str) -> tuple[Json | None, str | None]:
    if "claude" in model:
        return thinking_and_effort(request, model)
    effort = request.settings.reasoning_effort
    return None, None if effort == "none" else "low" if effort == "minimal" else effort


def _blocks(model: str, file_numbers: Iterator[int], message: Message) -> list[Json]:
    if message.role == "tool":
        status = non_empty(status="error" if message.is_error and _TAKES_A_STATUS.search(model) else None)
        return [{"toolResult": {"toolUseId": message.call_id, "content": [{"text": message.text}], **status}}]
    media = [_media_block(file, next(file_numbers)) for file in message.attachments]
    # Here DeepSeek's R1 refuses its own reasoning.
    refused = THOUGHT_BLOCKS if "deepseek.r1" in model else ()
    spoken = [_spoken_block(block) for block in spoken_blocks(message) if block["type"] not in refused]
    # Bedrock refuses a document that has no text beside it.
    filler = [{"text": FILLER}] if not message.text and any("document" in block for block in media) else []
    return [*media, *filler, *spoken]


def _spoken_block(block: Json) -> Json:
    """Bedrock's form of one of Anthropic's blocks."""
    match block["type"]:
        case "tool_use":
            return {"toolUse": {"toolUseId": block["id"], "name": block["name"], "input": block["input"]}}
        case "thinking":
            thought = {"text": block.get("thinking", ""), **non_empty(signature=block.get("signature"))}
            return {"reasoningContent": {"reasoningText": thought}}
        case "redacted_thinking":
            return {"reasoningContent": {"redactedContent": block["data"]}}
    return {"text": block["text"]}


def _media_block(attachment: Attachment, number: int) -> Json:
    block = {"format": attachment.format, "source": {"bytes": attachment.base64()}}
    # A document's name must be unique and may not contain a dot, so the file name cannot be used.
    if attachment.kind == "pdf":
        return {"document": block | {"name": f"document {number}"}}
    return {attachment.kind: block}


def _tool_config(settings: Settings) -> Json | None:
    # Bedrock has no "none" choice, so tools are forbidden by omitting them.
    if not settings.tools or settings.tool_choice == "none":
        return None
    modes: dict[str | None, Json] = {"auto": {"auto": {}}, "required": {"any": {}}}
    name = settings.forced_tool
    choice = {"tool": {"name": name}} if name else modes.get(settings.tool_choice)
    return non_empty(tools=[_tool_spec(tool) for tool in settings.tools], toolChoice=choice)


def _tool_spec(tool: Tool) -> Json:
    schema = {"json": tool_schema(tool.parameters)}
    return {"toolSpec": tool_fields(tool, inputSchema=schema, strict=tool.strict or None)}


def _text_format(schema: Json) -> Json:
    structure = {"jsonSchema": {"name": "reply", "schema": encode_json(schema)}}
    return {"type": "json_schema", "structure": structure}


class BedrockParser(Parser):
    def start(self) -> None:
        self._frames = EventStreamDecoder()
        self._first_byte = b""

    def messages(self, data: bytes) -> Iterator[Json]:
        # No frame begins with a brace, but an error that a gateway sends with HTTP 200 does.
        self._first_byte = self._first_byte or data[:1]
        if self._first_byte == b"{":
            yield from self.json_objects(data)
            return
        for headers, payload in self._frames.feed(data):
            if code := headers.get(":exception-type") or headers.get(":error-code"):
                message = headers.get(":error-message") or dig(try_json(payload), "message") or code
                raise StreamError({"message": message, "code": code})
            if payload:
                yield {"event": headers.get(":event-type"), "body": self.decode(payload)}

    def read(self, message: Json) -> None:
        body = as_object(message.get("body"))
        self.check_for_error(body)
        block = first_count(body.get("contentBlockIndex"))
        match message.get("event"):
            case "contentBlockDelta":
                self._read_delta(block, as_object(body.get("delta")))
            case "contentBlockStart" if name := dig(body, "start", "toolUse", "name"):
                self.tool_call(block, name, None, dig(body, "start", "toolUse", "toolUseId"))
                if self.kept:
                    self.kept.begin("content", {"type": "tool_use"}, block)
            case "messageStop":
                self.end(end_reason(as_text(body.get("stopReason"))))
            case "metadata":
                self.identify(model=dig(body, "trace", "promptRouter", "invokedModelId"))
                self._read_usage_and_timings(body)

    def _read_delta(self, block: int | None, delta: Json) -> None:
        if self.kept:
            _keep_delta(self.kept, block, delta)
        self.text(delta.get("text"))
        if reasoning := as_object(delta.get("reasoningContent")):
            self.reasoning(reasoning.get("text"))
            if "redactedContent" in reasoning or ("signature" in reasoning and not self.reasoned):
                self.hidden_reasoning()
        if tool := as_object(delta.get("toolUse")):
            self.tool_call(block, None, tool.get("input"))

    def _read_usage_and_timings(self, body: Json) -> None:
        usage = body.get("usage")
        cached, written = dig(usage, "cacheReadInputTokens"), dig(usage, "cacheWriteInputTokens")
        self.usage(
            Usage(
                sum_counts(dig(usage, "inputTokens"), cached, written),
                first_count(dig(usage, "outputTokens")),
                cached_tokens=first_count(cached),
                cache_write_tokens=first_count(written),
                cache_write_1h_tokens=count_where(dig(usage, "cacheDetails"), "inputTokens", ttl="1h"),
                service_tier=priced_tier(dig(body, "serviceTier", "type")),
            ),
            dig(usage, "totalTokens"),
        )
        self.timings(ServerTimings(total_ms=as_amount(dig(body, "metrics", "latencyMs"))))
        if self.marker:
            self.end(self.marker, last=True)


def _keep_delta(kept: KeptBlocks, index: int | None, delta: Json) -> None:
    """Keeps it in Anthropic's form, so that the two protocols share their rules."""
    thought = as_object(delta.get("reasoningContent"))
    if data := thought.get("redactedContent"):
        kept.begin("content", {"type": "redacted_thinking", "data": data}, (index, "redacted"))
    elif thought:
        fields = {"type": "thinking", "thinking": thought.get("text"), "signature": thought.get("signature")}
        kept.add("content", fields, (index, "thinking"))
    if text := delta.get("text"):
        kept.add("content", {"type": "text", "text": text}, (index, "text"))


BEDROCK = WireProtocol(
    title="Bedrock ConverseStream",
    build=build,
    parser=BedrockParser,
    settings=(*CHAT_SETTINGS, "strict", "stop"),
    attachments=ALL_MEDIA,
    extras=("tool_messages",),
    history_needs_tools=True,
    closes_schemas=True,
    models_route="/foundation-models",
)
