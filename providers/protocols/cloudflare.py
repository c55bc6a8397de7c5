"""Cloudflare Workers AI, which streams in its own format or OpenAI's, depending on the model."""

from urllib.parse import quote

from ..request import Request
from ..vendors.table import Vendor
from .base.end_reasons import end_reason
from .base.http import BASIC_SETTINGS, HttpCall, WireProtocol, non_empty
from .base.json_fields import Json, as_objects, as_text, encode_json
from .openai_chat import ChatParser, chat_messages, function_tools, json_format


def build(request: Request, model: str, vendor: Vendor) -> HttpCall:
    settings = request.settings
    body = non_empty(
        messages=chat_messages(request, vendor),
        stream=True,
        max_tokens=request.max_tokens,
        **settings.sampling(),
        tools=function_tools(settings),
        response_format=json_format(settings, json_schema=settings.json_schema),
    )
    return HttpCall(f"/run/{quote(model, safe='@/')}", body)


class CloudflareParser(ChatParser):
    gives_finish_reason = False

    def read(self, message: Json) -> None:
        if not message.get("choices"):
            # A token such as `true` or `42` can arrive as that JSON value.
            if (token := message.get("response")) is not None:
                self.text(self._streamed.add(token if isinstance(token, str) else encode_json(token)))
            for call in as_objects(message.get("tool_calls")):
                if "function" in call:
                    self.read_tool_calls([call])
                else:
                    self.whole_tool_call(call.get("name"), call.get("arguments"), call.get("id"))
            if reason := as_text(message.get("finish_reason")):
                self.end(end_reason(reason))
        super().read(message)


CLOUDFLARE = WireProtocol(
    title="Cloudflare Workers AI",
    build=build,
    parser=CloudflareParser,
    settings=(*BASIC_SETTINGS, "seed", "presence_penalty", "frequency_penalty", "tools", "json_output"),
    attachments=("image",),
    extras=("tool_messages", "late_system"),
    models_route="/models/search?per_page=1000",
)
