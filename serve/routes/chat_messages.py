"""OpenAI's chat messages, read into a lane's."""

import base64
import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict

from ...providers.request import Attachment, CalledTool, Message
from ...race.config.attachments import MEDIA_TYPES
from ..bodies import Body, parse_json
from ..errors import bad_field

_DATA_URL = re.compile(r"data:([\w/.+-]+)(?:;[^;,]*)*?;base64,")
_EXTENSIONS = {media_type: extension for extension, media_type in MEDIA_TYPES.items()}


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


class Echoed(Body):
    """Clients send our own replies back, with whatever their library has added to them."""

    model_config = ConfigDict(extra="ignore")


class CalledFunction(Echoed):
    name: str
    arguments: Annotated[
        dict[str, Any],
        BeforeValidator(lambda given: parse_json(given or "{}") if isinstance(given, str) else given),
    ]


class Call(Echoed):
    id: str
    type: Literal["function"] = "function"
    function: CalledFunction


class ChatMessage(Body):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[
        list[Part] | None,
        BeforeValidator(lambda given: [{"type": "text", "text": given}] if isinstance(given, str) else given),
    ] = None
    name: str = ""
    tool_calls: list[Call] | None = None
    tool_call_id: str | None = None
    # These come back with an earlier reply, and are no part of what was said.
    reasoning_content: Any = None
    annotations: Any = None
    parsed: Any = None


def read_messages(given: list[ChatMessage]) -> tuple[str | None, tuple[Message, ...]]:
    """The system prompt, and the messages after it."""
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
    """Lanes take one level for a whole request."""
    images = (part.image_url for message in given for part in message.content or () if part.image_url)
    levels = {image.detail for image in images} - {"auto"}
    if len(levels) > 1:
        raise bad_field("messages", "the images of one request must all have the same detail.")
    return next(iter(levels), None)


def _read(message: ChatMessage, place: str, tools_by_call: dict[str, str]) -> Message:
    role, name = "system" if message.role == "developer" else message.role, message.name
    if message.tool_call_id is not None and role != "tool":
        raise bad_field(f"{place}.tool_call_id", "only a tool's message may have it.")
    if message.tool_calls is not None and role != "assistant":
        raise bad_field(f"{place}.tool_calls", "only the assistant's message may have them.")
    if role == "tool":
        if message.tool_call_id not in tools_by_call:
            raise bad_field(f"{place}.tool_call_id", "it must be the id of a call in an earlier message.")
        name = tools_by_call[message.tool_call_id or ""]
    if message.content is None and not message.tool_calls:
        raise bad_field(f"{place}.content", "this field is required.")

    parts = [_read_part(part, f"{place}.content[{n}]") for n, part in enumerate(message.content or ())]
    files = tuple(part for part in parts if isinstance(part, Attachment))
    if files and role != "user":
        raise bad_field(f"{place}.content", "only the user's message may hold a file.")
    text = "\n".join(part for part in parts if isinstance(part, str))
    calls = (CalledTool(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or ())
    return Message(role, text, files, tuple(calls), message.tool_call_id or "", name)


def _read_part(part: Part, place: str) -> str | Attachment:
    place = f"{place}.{part.type}"
    match getattr(part, part.type):
        case str(text):
            return text
        case InputAudio(data=data, format=extension):
            return _attachment(MEDIA_TYPES.get(f".{extension}", ""), data, place)
        case Url(url=url) | File(file_data=url):
            if not (head := _DATA_URL.match(url)):
                raise bad_field(place, "this server fetches no URL. Send the file as a base64 data: URL.")
            return _attachment(head[1].lower(), url[head.end() :], place)
    raise bad_field(place, "this field is required.")


def _attachment(media_type: str, data: str, place: str) -> Attachment:
    if media_type not in _EXTENSIONS:
        raise bad_field(place, f"the file's type must be one of {', '.join(_EXTENSIONS)}.")
    try:
        return Attachment(f"file{_EXTENSIONS[media_type]}", media_type, base64.b64decode(data, validate=True))
    except ValueError:
        raise bad_field(place, "the data is not base64.") from None
