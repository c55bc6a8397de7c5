"""Anthropic's Messages API."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, takewhile

from ..events import Usage
from ..request import Attachment, Message, Request, Settings, Tool
from ..vendors.table import Vendor
from .base.carried import carried_blocks, with_calls
from .base.counts import count_where, first_count, priced_tier, sum_counts
from .base.end_reasons import end_reason
from .base.http import CHAT_SETTINGS, HttpCall, WireProtocol, non_empty, tool_fields, tool_schema
from .base.json_fields import Json, as_object, as_objects, as_text, dig, try_json
from .base.parser import SseParser

_TAKES_A_BUDGET = re.compile(r"claude-(3|[a-z]+-4(-[0-5](?!\d)|-\d{8}|@|$))")
# It refuses "disabled". With "between_tools", which other models refuse, it answers without thinking.
_THINKS_BETWEEN_TOOLS = re.compile(r"claude-sonnet-5[-.]5(?!\d)")
_SMALLEST_BUDGET = 1024
_INPUT_PARTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
# The top-level counts leave out these steps, which are billed all the same.
_SIDE_STEPS = ("compaction", "advisor_message")
_BLOCK_OF_DELTA = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "thinking"}
THOUGHT_BLOCKS = ("thinking", "redacted_thinking")
CACHE_CONTROL = {"cache_control": {"type": "ephemeral"}}
"""Claude's mark on the last block to cache."""


def build(request: Request, model: str, vendor: Vendor) -> HttpCall:
    settings = request.settings
    thinking, effort = thinking_and_effort(request, model)
    schema = settings.json_schema
    turns = list(alternating_turns(request, _blocks))
    system: list[Json] = [{"type": "text", "text": settings.system}] if settings.system else []
    tools = [_tool(tool) for tool in settings.tools or ()]
    if request.cache_turns:
        for blocks in filter(None, (*((tools, system) if request.cache else ()), *cached_turns(turns))):
            blocks[-1] |= CACHE_CONTROL
    body = non_empty(
        model=model,
        messages=[{"role": role, "content": _content(blocks)} for role, blocks in turns],
        system=_content(system),
        stream=True,
        max_tokens=request.max_tokens,
        **settings.sampling(stop="stop_sequences"),
        thinking=thinking,
        output_config=non_empty(effort=effort, format=schema and {"type": "json_schema", "schema": schema}),
        tools=tools,
        tool_choice=_tool_choice(settings),
    )
    dropped = {
        "reasoning_effort": settings.reasoning_effort and not thinking,
        "json_output": settings.json_output and not schema,
    }
    return HttpCall("/v1/messages", body, tuple(filter(dropped.get, dropped)))


def alternating_turns(
    request: Request, parts: Callable[[Message], list[Json]]
) -> Iterator[tuple[str, list[Json]]]:
    """Groups messages into alternating user and assistant turns. Tool results count as the user's."""
    for is_reply, messages in groupby(request.messages, lambda message: message.role == "assistant"):
        yield "assistant" if is_reply else "user", [part for message in messages for part in parts(message)]


def cached_turns(turns: Iterable[tuple[str, list[Json]]]) -> list[list[Json]]:
    """The blocks of the turns whose ends are marked for the prompt cache.

    The last is written for the next request. The one before is where the previous request ended, which
    vendors would miss after many calls, because they search only 20 blocks back from a mark.
    """
    return [blocks for role, blocks in turns if role == "user"][-2:]


def thinking_and_effort(request: Request, model: str) -> tuple[Json | None, str | None]:
    """Claude's `thinking` and `effort`. Older models take a budget below the cap; newer ones, a level."""
    effort = request.settings.reasoning_effort
    if effort is None:
        return None, None
    if effort == "none":
        return {"type": "between_tools" if _THINKS_BETWEEN_TOOLS.search(model) else "disabled"}, None
    if not _TAKES_A_BUDGET.search(model):
        return {"type": "adaptive", "display": "summarized"}, "low" if effort == "minimal" else effort
    # With a budget, a reply that goes on from tool calls needs the signed thinking that led to them.
    replies = (each for each in reversed(request.messages) if each.role == "assistant")
    steps = list(takewhile(lambda each: each.calls, replies))
    blocks = carried_blocks(steps[-1], "content") if steps else []
    if steps and not any(block.get("type") in THOUGHT_BLOCKS for block in blocks):
        return None, None
    budget = max(_SMALLEST_BUDGET, request.thinking_budget)
    return ({"type": "enabled", "budget_tokens": budget} if budget < request.max_tokens else None), None


def _blocks(message: Message) -> list[Json]:
    if message.role == "tool":
        error = non_empty(is_error=message.is_error or None)
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.text, **error}]
    return [*map(_media_block, message.attachments), *spoken_blocks(message)]


def spoken_blocks(message: Message) -> list[Json]:
    """Its text and calls. A step of a task has them in the order that they came, among its thinking."""
    text = [{"type": "text", "text": message.text}] if message.text else []
    calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in message.calls]
    own = [_with_input(block) for block in carried_blocks(message, "content")]
    # Claude sometimes writes a blank text, and always refuses one.
    own = [block for block in own if block.get("type") != "text" or str(block.get("text", "")).strip()]
    return [*with_calls(own or text, calls, lambda block: block.get("type") == "tool_use")]


def _with_input(block: Json) -> Json:
    """The input of a tool that the server ran itself came as text."""
    if "partial_json" not in block:
        return block
    return non_empty(**block | {"partial_json": None}) | {"input": try_json(str(block["partial_json"])) or {}}


def _content(blocks: list[Json]) -> list[Json] | str:
    return blocks[0]["text"] if [block.keys() for block in blocks] == [{"type", "text"}] else blocks


def _media_block(attachment: Attachment) -> Json:
    source = {"type": "base64", "media_type": attachment.media_type, "data": attachment.base64()}
    return {"type": "document" if attachment.kind == "pdf" else "image", "source": source}


def _tool(tool: Tool) -> Json:
    return tool_fields(tool, input_schema=tool_schema(tool.parameters), strict=tool.strict or None)


def _tool_choice(settings: Settings) -> Json:
    if name := settings.forced_tool:
        return {"type": "tool", "name": name}
    return non_empty(type="any" if settings.tool_choice == "required" else settings.tool_choice)


class AnthropicParser(SseParser):
    def start(self) -> None:
        super().start()
        self._counts: Json = {}
        self._stop_reason = self._block = ""

    def read(self, message: Json) -> None:
        match message.get("type"):
            case "content_block_delta":
                self._read_delta(message, as_object(message.get("delta")))
            case "content_block_start":
                self._read_block(first_count(message.get("index")), as_object(message.get("content_block")))
            case "content_block_stop" if self._block == "thinking" and not self.reasoned:
                self.hidden_reasoning()
            case "message_start":
                self.identify(dig(message, "message", "id"), dig(message, "message", "model"))
                # This output count is a placeholder, and would be wrong if the reply were truncated.
                self._read_usage(as_object(dig(message, "message", "usage")) | {"output_tokens": None})
            case "message_delta":
                self._stop_reason = as_text(dig(message, "delta", "stop_reason")) or self._stop_reason
                self._read_usage(as_object(message.get("usage")))
            case "message_stop":
                self.end(end_reason(self._stop_reason), last=True)
                if not self.written:
                    self._read_usage({})  # Only now can a count of no output be believed.
            case "message":  # The server did not stream.
                self.identify(message.get("id"), message.get("model"))
                for index, block in enumerate(as_objects(message.get("content"))):
                    self._read_block(index, block)
                self.end(end_reason(as_text(message.get("stop_reason"))), last=True)
                self._read_usage(as_object(message.get("usage")))

    def _read_block(self, index: int | None, block: Json) -> None:
        self._block = as_text(block.get("type"))
        if self.kept:
            self.kept.begin("content", block, (index, self._block))
        if self._block == "tool_use":
            self.tool_call(index, block.get("name"), block.get("input") or None, block.get("id"))
        elif self._block == "redacted_thinking":
            self.hidden_reasoning()
        elif self._block == "thinking":
            self.reasoning(block.get("thinking"))
        elif self._block == "text":
            self.text(block.get("text"))

    def _read_delta(self, message: Json, delta: Json) -> None:
        if self.kept and delta.get("type") != "citations_delta":
            kind = _BLOCK_OF_DELTA.get(str(delta.get("type")), self._block)
            self.kept.add("content", delta | {"type": kind}, (first_count(message.get("index")), kind))
        match delta.get("type"):
            case "text_delta":
                self.text(delta.get("text"))
            case "thinking_delta":
                self.reasoning(delta.get("thinking"))
            case "input_json_delta" if self._block == "tool_use":  # Not a tool that the server runs itself.
                self.tool_call(first_count(message.get("index")), None, delta.get("partial_json"))

    def _read_usage(self, usage: Json) -> None:
        counts = self._counts
        # A zero erases no count, unless those tokens have only moved to another part of the input.
        earlier, later = (sum_counts(*map(each.get, _INPUT_PARTS)) or 0 for each in (counts, usage))
        for name, value in usage.items():
            if value or (value == 0 and (name not in counts or (name in _INPUT_PARTS and later >= earlier))):
                counts[name] = value

        def with_side_steps(name: str) -> int | None:
            steps = (count_where(counts.get("iterations"), name, type=kind) for kind in _SIDE_STEPS)
            return sum_counts(counts.get(name), *steps)

        cached, written = map(with_side_steps, _INPUT_PARTS[1:])
        output, billed_output = first_count(counts.get("output_tokens")), with_side_steps("output_tokens")
        self.usage(
            Usage(
                sum_counts(with_side_steps("input_tokens"), cached, written),
                output,
                first_count(dig(counts, "output_tokens_details", "thinking_tokens")),
                cached,
                written,
                cache_write_1h_tokens=first_count(dig(counts, "cache_creation", "ephemeral_1h_input_tokens")),
                billed_output_tokens=None if billed_output == output else billed_output,
                web_searches=first_count(dig(counts, "server_tool_use", "web_search_requests")),
                service_tier=priced_tier(counts.get("speed")),
            ),
            counts.get("total_tokens"),
        )


ANTHROPIC = WireProtocol(
    title="Anthropic Messages",
    build=build,
    parser=AnthropicParser,
    settings=(*CHAT_SETTINGS, "strict", "stop"),
    attachments=("image", "pdf"),
    extras=("tool_messages",),
    closes_schemas=True,
    models_route="/v1/models?limit=1000",
    # The later version rejects temperature on every model, and gateways may not know it.
    headers={"anthropic-version": "2023-06-01"},
)
