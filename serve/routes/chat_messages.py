"""Validates OpenAI chat messages and converts them to the lanes' `Message`."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict

from ...common.errors import InputError
from ...providers.request import Attachment, CalledTool, Message
from ...race.config.attachments import MEDIA_TYPES, from_base64, from_data_url
from ..bodies import Body, if_string, parse_json
from ..errors import bad_field


class Url(Body):
    url: str
    detail: Literal["auto", "low", "high"] = "auto"


class InputAudio(Body):
    data: str
    format: str


class File(Body):
    file_data: str
    filename: str = ""


class Part(Body):
    type: Literal["text", "image_url", "audio_url", "video_url", "input_audio", "file"]
    text: str | None = None
    image_url: Url | None = None
    audio_url: Url | None = None
    video_url: Url | None = None
    input_audio: InputAudio | None = None
    file: File | None = None


class LenientBody(Body):
    """Ignores unknown fields, which client libraries add to the replies that they send back."""

    model_config = ConfigDict(extra="ignore")


class CalledFunction(LenientBody):
    name: str
    arguments: Annotated[dict[str, Any], if_string(lambda text: parse_json(text or "{}"))]


class Call(LenientBody):
    id: str
    type: Literal["function"] = "function"
    function: CalledFunction


class ChatMessage(Body):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[list[Part] | None, if_string(lambda text: [{"type": "text", "text": text}])] = None
    name: str = ""
    tool_calls: list[Call] | None = None
    tool_call_id: str | None = None
    # Clients send these back with an earlier reply. They are ignored.
    reasoning_content: Any = None
    annotations: Any = None
    parsed: Any = None


def read_messages(given: list[ChatMessage]) -> tuple[str | None, tuple[Message, ...]]:
    """Return the system prompt and the messages after it."""
    messages: list[Message] = []
    tools_by_call: dict[str, str] = {}
    for number, message in enumerate(given):
        messages.append(_read(message, f"messages[{number}]", tools_by_call))
        tools_by_call |= {call.id: call.name for call in messages[-1].calls}
    system = messages.pop(0).text if messages[0].role == "system" else None
    if not messages:
        raise bad_field("messages", "a system message needs another message after it.")
    return system or None, tuple(messages)


def image_detail(given: list[ChatMessage]) -> str | None:
    """The images' detail level. Lanes accept only one level per request."""
    images = (part.image_url for message in given for part in message.content or () if part.image_url)
    levels = {image.detail for image in images} - {"auto"}
    if len(levels) > 1:
        raise bad_field("messages", "the images of one request must all have the same detail.")
    return next(iter(levels), None)


def _read(message: ChatMessage, path: str, tools_by_call: dict[str, str]) -> Message:
    role, name = "system" if message.role == "developer" else message.role, message.name
    if message.tool_call_id is not None and role != "tool":
        raise bad_field(f"{path}.tool_call_id", "only a tool message may have it.")
    if message.tool_calls is not None and role != "assistant":
        raise bad_field(f"{path}.tool_calls", "only an assistant message may have them.")
    if role == "tool":
        if message.tool_call_id not in tools_by_call:
            raise bad_field(f"{path}.tool_call_id", "it must be the id of a call in an earlier message.")
        name = tools_by_call[message.tool_call_id or ""]
    if message.content is None and not message.tool_calls:
        raise bad_field(f"{path}.content", "this field is required.")

    parts = [_read_part(part, f"{path}.content[{n}]") for n, part in enumerate(message.content or ())]
    files = tuple(part for part in parts if isinstance(part, Attachment))
    if files and role != "user":
        raise bad_field(f"{path}.content", "only a user message may contain a file.")
    text = "\n".join(part for part in parts if isinstance(part, str))
    calls = (CalledTool(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or ())
    return Message(role, text, files, tuple(calls), message.tool_call_id or "", name)


def _read_part(part: Part, path: str) -> str | Attachment:
    path = f"{path}.{part.type}"
    try:
        match getattr(part, part.type):
            case str(text):
                return text
            case InputAudio(data=data, format=extension):
                return from_base64(MEDIA_TYPES.get(f".{extension}", ""), data)
            case Url(url=url) | File(file_data=url):
                return from_data_url(url, "this server fetches no URLs. Send the file as a base64 data: URL.")
    except InputError as error:
        raise bad_field(path, str(error)) from None
    raise bad_field(path, "this field is required.")
