"""OpenAI's Responses API."""

from msgspec.structs import replace

from ..request import Attachment, Message, Request, Settings, Tool
from ..vendors.table import Vendor
from ..vendors.thinking import never_thinks
from .base.carried import ENCRYPTED_REASONING, arguments_text, carried_blocks, with_calls
from .base.counts import priced_tier
from .base.end_reasons import end_reason
from .base.error_replies import StreamError
from .base.http import CHAT_SETTINGS, HttpCall, WireProtocol, function_fields, non_empty
from .base.json_fields import Json, as_object, as_objects, as_text, dig
from .base.parser import SseParser
from .openai_chat import CACHE_BREAKPOINT, TAKES_CACHE_BREAKPOINTS, json_format
from .openai_usage import read_usage, reported_cost
from .output_items import OutputItemsParser

_SMALLEST_CAP = 16
_CAP_NOTE = f"Its cap is {_SMALLEST_CAP} tokens, the API's minimum."


def build(request: Request, model: str, vendor: Vendor) -> HttpCall:
    settings = request.settings
    effort = settings.reasoning_effort
    schema = {"name": "reply", "schema": settings.json_schema, "strict": request.strict_schema}
    items, instructions = _input(request), settings.system
    if request.cache and instructions and TAKES_CACHE_BREAKPOINTS.match(model):
        # `instructions` cannot hold a breakpoint.
        part = {"type": "input_text", "text": instructions, **CACHE_BREAKPOINT}
        items, instructions = [{"role": "developer", "content": [part]}, *items], None
    include = [] if settings.logprobs is None else ["message.output_text.logprobs"]
    if request.in_task and not never_thinks(model):
        include.append(ENCRYPTED_REASONING)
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
        include=include,
        reasoning=effort and non_empty(effort=effort, summary=None if effort == "none" else "auto"),
        # Unlike chat, this API is strict unless told otherwise.
        tools=[_tool(tool) | {"strict": tool.strict} for tool in settings.tools or ()],
        tool_choice=_tool_choice(settings),
        text=non_empty(format=json_format(settings, **schema)),
    )
    return HttpCall("/responses", body, note=_CAP_NOTE if request.max_tokens < _SMALLEST_CAP else "")


def task_fields(settings: Settings) -> Json:
    """The system prompt and the tools, as the voice APIs take them."""
    tools = [_tool(tool) for tool in settings.tools or ()]
    return non_empty(instructions=settings.system, tools=tools, tool_choice=tools and _tool_choice(settings))


def _tool(tool: Tool) -> Json:
    return {"type": "function", **function_fields(tool)}


def _tool_choice(settings: Settings) -> Json | str | None:
    name = settings.forced_tool
    return {"type": "function", "name": name} if name else settings.tool_choice


def _input(request: Request) -> list[Json]:
    items: list[Json] = []
    for message in request.messages:
        media = [_media_part(attachment, request.settings) for attachment in message.attachments]
        text = [{"type": "input_text", "text": message.text}] if message.text else []
        content = media + text if media else message.text
        own = _carried_items(message) if message.carried else []
        has_own_text = any(item.get("type") == "message" for item in own)
        if message.role != "tool" and (content or not message.calls) and not has_own_text:
            items.append({"role": message.role, "content": content})
        items += with_calls(own, tool_items(message), lambda item: item.get("type") == "function_call")
    return items


def _carried_items(message: Message) -> list[Json]:
    # A gateway may leave items out of either.
    items = max(carried_blocks(message, "done_items"), carried_blocks(message, "output"), key=len)
    whole = [
        item
        for item in items
        if item.get("type") != "reasoning" or item.get("encrypted_content") or item.get("content")
    ]
    # The server cannot look up reasoning that it did not store, and by their ids it would miss it.
    return whole if len(whole) == len(items) else [non_empty(**item | {"id": None}) for item in whole]


def tool_items(message: Message) -> list[Json]:
    """A message's calls, or the result that it is."""
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.call_id, "output": message.text}]
    return [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": arguments_text(c)}
        for c in message.calls
    ]


def _media_part(attachment: Attachment, settings: Settings) -> Json:
    if attachment.kind == "pdf":
        return {"type": "input_file", "filename": attachment.name, "file_data": attachment.data_uri()}
    detail = settings.image_detail or "auto"
    return {"type": "input_image", "image_url": attachment.data_uri(), "detail": detail}


class ResponsesParser(SseParser, OutputItemsParser):
    def start(self) -> None:
        super().start()
        self._web_searches = 0

    def read(self, message: Json) -> None:
        match kind := as_text(message.get("type")):
            case "response.output_text.delta":  # Nearly every event, so it is spared the longer way.
                self.read_delta("text", message)
            case "response.created" | "response.in_progress":
                self.identify(dig(message, "response", "id"), dig(message, "response", "model"))
            case "response.completed" | "response.incomplete" | "response.failed" | "response.done":
                self._read_ending(kind, as_object(message.get("response")))
            case "" if message.get("object") == "response":  # The server did not stream.
                self._read_ending(kind, message)
            case "response.output_item.done" if dig(message, "item", "type") == "web_search_call":
                self._web_searches += dig(message, "item", "action", "type") in ("search", None)
            case _:
                self.read_item_event(kind, message)
        if self.kept and kind == "response.output_item.done":
            self.kept.begin("done_items", as_object(message.get("item")))

    def _read_ending(self, kind: str, response: Json) -> None:
        states = (kind.removeprefix("response."), response.get("status"))
        self.check_for_error(response)
        if "failed" in states:
            raise StreamError("The response failed.")
        self.identify(response.get("id"), response.get("model"))
        self.read_output(response)
        if self.kept:
            for position, item in enumerate(as_objects(response.get("output"))):
                self.kept.add("output", item, position)
        reason = as_text(dig(response, "incomplete_details", "reason"))
        self.end(end_reason(reason, unknown="length" if "incomplete" in states else "stop"), last=True)
        usage, tier = response.get("usage"), priced_tier(response.get("service_tier"))
        searches = self._web_searches or None
        counts = replace(read_usage(response, usage), web_searches=searches, service_tier=tier)
        self.usage(counts, dig(usage, "total_tokens"))
        self.cost(reported_cost(usage))


RESPONSES = WireProtocol(
    title="OpenAI Responses",
    build=build,
    parser=ResponsesParser,
    settings=(*CHAT_SETTINGS, "strict", "logprobs", "image_detail"),
    attachments=("image", "pdf"),
    extras=("tool_messages", "late_system"),
)
