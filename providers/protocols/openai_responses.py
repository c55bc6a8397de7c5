"""OpenAI's Responses API."""

from ..events import Usage
from ..request import Attachment, Message, Request, Settings, Tool
from ..vendors.table import Vendor
from .base.end_reasons import end_reason
from .base.http import (
    CACHE_BREAKPOINT,
    CHAT_SETTINGS,
    TAKES_CACHE_BREAKPOINTS,
    HttpCall,
    WireProtocol,
    data_uri,
    forced_tool,
    function_fields,
    json_format,
    json_schema,
    non_empty,
)
from .base.json_fields import Json, as_object, as_text, dig, encode_json, first_count, priced_tier
from .base.parser import SseParser, read_logprobs
from .openai_chat import reported_cost

_SMALLEST_CAP = 16


def build(request: Request, model: str, vendor: Vendor) -> HttpCall:
    settings = request.settings
    effort = settings.reasoning_effort
    text_format = json_format(
        settings, name="reply", schema=json_schema(settings), strict=request.strict_schema
    )
    items, instructions = _input(request), settings.system
    if request.cache and instructions and TAKES_CACHE_BREAKPOINTS.match(model):
        # `instructions` cannot hold a breakpoint.
        part = {"type": "input_text", "text": instructions, **CACHE_BREAKPOINT}
        items, instructions = [{"role": "developer", "content": [part]}, *items], None
    body = non_empty(
        model=model,
        input=items,
        instructions=instructions,
        stream=True,
        store=False,
        max_output_tokens=max(request.max_tokens, _SMALLEST_CAP),
        temperature=settings.temperature,
        top_p=settings.top_p,
        top_logprobs=settings.logprobs,
        include=None if settings.logprobs is None else ["message.output_text.logprobs"],
        reasoning=effort and non_empty(effort=effort, summary=None if effort == "none" else "auto"),
        tools=[_tool(tool) for tool in settings.tools or ()],
        tool_choice=tool_choice(settings),
        text=non_empty(format=text_format),
    )
    note = (
        f"Its cap is {_SMALLEST_CAP} tokens, the API's minimum." if request.max_tokens < _SMALLEST_CAP else ""
    )
    return HttpCall("/responses", body, note=note)


def tool_choice(settings: Settings) -> Json | str | None:
    name = forced_tool(settings)
    return {"type": "function", "name": name} if name else settings.tool_choice


def _input(request: Request) -> list[Json]:
    items: list[Json] = []
    for message in request.messages:
        media = [_media_part(attachment, request.settings) for attachment in message.attachments]
        text = [{"type": "input_text", "text": message.text}] if message.text else []
        content = media + text if media else message.text
        if message.role != "tool" and (content or not message.calls):
            items.append({"role": message.role, "content": content})
        items += tool_items(message)
    return items


def tool_items(message: Message) -> list[Json]:
    """A message's calls, or the result that it is."""
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.call_id, "output": message.text}]
    return [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": encode_json(c.arguments)}
        for c in message.calls
    ]


def _media_part(attachment: Attachment, settings: Settings) -> Json:
    if attachment.kind == "pdf":
        return {"type": "input_file", "filename": attachment.name, "file_data": data_uri(attachment)}
    return {
        "type": "input_image",
        "image_url": data_uri(attachment),
        "detail": settings.image_detail or "auto",
    }


def _tool(tool: Tool) -> Json:
    # Unlike chat, this API is strict unless told otherwise.
    return {"type": "function", **function_fields(tool), "strict": tool.strict}


class ResponsesParser(SseParser):
    def start(self) -> None:
        super().start()
        self._calls_with_arguments: set[int | None] = set()
        self._web_searches = 0
        self._refusal_streamed = False

    def read(self, message: Json) -> None:
        kind = as_text(message.get("type"))
        match kind.removeprefix("response."):
            case "output_text.delta":
                self.text(message.get("delta"), read_logprobs(message.get("logprobs")))
            case "refusal.delta":
                self._refusal_streamed = True
                self.refusal(message.get("delta"))
            case "refusal.done" if not self._refusal_streamed:
                self.refusal(message.get("refusal"))
            case "reasoning_summary_text.delta":
                self.reasoning(message.get("delta"), summary=True)
            case "reasoning_text.delta":
                self.reasoning(message.get("delta"))
            case "function_call_arguments.delta":
                self._read_tool_call(message, {}, message.get("delta"))
            case "output_item.added" | "output_item.done":
                self._read_item(message, done=kind.endswith("done"))
            case "created" | "in_progress":
                self.identify(dig(message, "response", "id"), dig(message, "response", "model"))
            case "completed" | "incomplete" | "failed":
                self._read_ending(kind, as_object(message.get("response")))
            case "error":
                self.fail(message)
            case _:
                self.check_for_error(message)

    def _read_item(self, message: Json, done: bool) -> None:
        item = as_object(message.get("item"))
        if item.get("type") == "function_call":
            index = first_count(message.get("output_index"))
            # Some servers stream no arguments, and give them whole at the end.
            whole = done and index not in self._calls_with_arguments
            self._read_tool_call(message, item, item.get("arguments") if whole else None)
            if not done:
                self._calls_with_arguments.discard(index)
        elif item.get("type") == "web_search_call" and done:
            self._web_searches += dig(item, "action", "type") in ("search", None)
        elif item.get("type") == "reasoning" and done and not self.reasoned:
            self.hidden_reasoning()

    def _read_tool_call(self, message: Json, item: Json, arguments: object) -> None:
        index = first_count(message.get("output_index"))
        if arguments:
            self._calls_with_arguments.add(index)
        self.tool_call(index, item.get("name"), arguments, item.get("call_id"))

    def _read_ending(self, kind: str, response: Json) -> None:
        if kind.endswith("failed") or response.get("error"):
            self.fail(response.get("error") or "The response failed.")
        self.identify(response.get("id"), response.get("model"))
        incomplete = kind.endswith("incomplete") or response.get("status") == "incomplete"
        reason = as_text(dig(response, "incomplete_details", "reason"))
        self.end(end_reason(reason, unknown="length" if incomplete else "stop"), last=True)
        usage = response.get("usage")
        self.usage(
            Usage(
                first_count(dig(usage, "input_tokens")),
                first_count(dig(usage, "output_tokens")),
                first_count(dig(usage, "output_tokens_details", "reasoning_tokens")),
                first_count(dig(usage, "input_tokens_details", "cached_tokens")),
                first_count(dig(usage, "input_tokens_details", "cache_write_tokens")),
                web_searches=self._web_searches or None,
                service_tier=priced_tier(response.get("service_tier")),
            )
        )
        if cost := reported_cost(usage):
            self.report(cost)


RESPONSES = WireProtocol(
    title="OpenAI Responses",
    build=build,
    parser=ResponsesParser,
    settings=(*CHAT_SETTINGS, "strict", "logprobs", "image_detail"),
    attachments=("image", "pdf"),
    extras=("tool_messages", "late_system"),
)
