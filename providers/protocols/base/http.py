"""What every protocol provides: a request builder and a parser."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from ...request import TOOL_MODES, Attachment, Extra, Message, Request, Settings, Tool
from ...vendors.table import MediaKind, Vendor
from .json_fields import Json
from .parser import Parser

BASIC_SETTINGS = ("system", "max_tokens", "temperature", "top_p")
SAMPLING_SETTINGS = ("seed", "stop", "presence_penalty", "frequency_penalty")
TOOL_SETTINGS = ("tools", "tool_choice", "forced_tool_choice")

_THINKING_SHARES = {"minimal": 0.1, "low": 0.2, "medium": 0.5, "high": 0.8, "xhigh": 0.9, "max": 0.95}


class Call(NamedTuple):
    route: str
    body: Json
    dropped: tuple[str, ...] = ()
    """Settings that the protocol has, but not with the value asked for."""
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class WireProtocol:
    title: str
    build: Callable[[Request, str, Vendor], Call]
    """Takes the request with only `settings` left in it, the model and the vendor."""
    parser: type[Parser]
    settings: tuple[str, ...] = ()
    """Those it can express; also "strict" and "forced_tool_choice"."""
    attachments: tuple[MediaKind, ...] = ()
    extras: tuple[Extra, ...] = ()
    models_route: str = "/models"
    headers: Mapping[str, str] = field(default_factory=dict)


def conversation(request: Request) -> Iterator[Message]:
    if request.messages:
        yield from request.messages
        return
    attachments = request.attachments
    for turn in request.history:
        yield Message("user", turn.user, attachments)
        # Several providers refuse an empty message, and a lane may well have answered nothing.
        yield Message("assistant", turn.assistant if turn.assistant.strip() else "…")
        attachments = ()
    yield Message("user", request.prompt, attachments)


def sides(request: Request, parts: Callable[[Message], list[Json]]) -> Iterator[tuple[str, list[Json]]]:
    """For protocols in which only a user and an assistant speak, in turn. Tools speak as the user."""
    for answers, messages in groupby(conversation(request), lambda message: message.role == "assistant"):
        yield "assistant" if answers else "user", [part for message in messages for part in parts(message)]


def transcript(request: Request) -> str:
    """A conversation for a protocol that takes one string."""
    messages = list(conversation(request))
    if len(messages) == 1:
        return messages[0].text
    return "\n\n".join([*(f"{message.role.title()}: {message.text}" for message in messages), "Assistant:"])


def present(**fields: Any) -> Json:
    """The fields that have a value: one that the user did not set is not sent."""
    return {name: value for name, value in fields.items() if value not in (None, "", {}, [], ())}


def merged(base: Json, extra: Json) -> Json:
    """In depth, so that one field of a table can be changed."""
    whole = dict(base)
    for name, value in extra.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(name), dict)
        whole[name] = merged(base[name], value) if both_tables else value
    return whole


def forced_tool(settings: Settings) -> str | None:
    return None if settings.tool_choice in TOOL_MODES else settings.tool_choice


def thinking_budget(request: Request) -> int:
    """An effort as a share of the cap, for protocols that count reasoning in tokens."""
    return max(1, int(request.max_tokens * _THINKING_SHARES[request.settings.reasoning_effort or "medium"]))


def json_schema(settings: Settings) -> Json | None:
    return settings.json_output if isinstance(settings.json_output, dict) else None


def tool_schema(parameters: Json | None) -> Json:
    return parameters or {"type": "object", "properties": {}}


def function_fields(tool: Tool) -> Json:
    return present(name=tool.name, description=tool.description, parameters=tool_schema(tool.parameters))


def base64_of(attachment: Attachment) -> str:
    return b64encode(attachment.data).decode()


def data_uri(attachment: Attachment) -> str:
    return f"data:{attachment.media_type};base64,{base64_of(attachment)}"


def file_format(attachment: Attachment) -> str:
    """The short name that some protocols want in place of a media type."""
    names = {"audio/mpeg": "mp3", "video/quicktime": "mov", "video/x-matroska": "mkv"}
    return names.get(attachment.media_type) or attachment.media_type.partition("/")[2]
