"""`WireProtocol`, which defines an HTTP protocol, and helpers for building request bodies."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from ...request import TOOL_MODES, Attachment, Extra, Message, Request, Settings, Tool
from ...vendors.table import MediaKind, Vendor
from .json_fields import Json
from .parser import Parser

BASIC_SETTINGS = ("system", "max_tokens", "temperature", "top_p")
SAMPLING_SETTINGS = ("seed", "stop", "presence_penalty", "frequency_penalty")
_TOOL_SETTINGS = ("tools", "tool_choice", "forced_tool_choice")
CHAT_SETTINGS = (*BASIC_SETTINGS, *_TOOL_SETTINGS, "reasoning_effort", "json_output")
CACHE_CONTROL = {"cache_control": {"type": "ephemeral"}}
"""Claude's mark on the last block to cache."""
CACHE_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
"""The same for GPT-5.6 and later, which otherwise cache a system prompt only with the messages after it."""
TAKES_CACHE_BREAKPOINTS = re.compile(r"(openai/)?gpt-(5\.[6-9]|[6-9])")
# Newer Gemini models reject an earlier tool call that has no signature. This is Google's placeholder for one.
UNSIGNED = "skip_thought_signature_validator"
ENCRYPTED_REASONING = "reasoning.encrypted_content"
"""Asks Responses for reasoning that can be sent back, since the server is told to store none."""

_THINKING_SHARES = {"minimal": 0.1, "low": 0.2, "medium": 0.5, "high": 0.8, "xhigh": 0.9, "max": 0.95}


class HttpCall(NamedTuple):
    route: str
    body: Json
    dropped: tuple[str, ...] = ()
    """Settings that the protocol supports, but not with the requested value."""
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class WireProtocol:
    title: str
    build: Callable[[Request, str, Vendor], HttpCall]
    """Takes the request (with unsupported settings already removed), the model and the vendor."""
    parser: type[Parser]
    settings: tuple[str, ...] = ()
    """The supported settings, which may include "strict" and "forced_tool_choice"."""
    attachments: tuple[MediaKind, ...] = ()
    extras: tuple[Extra, ...] = ()
    history_needs_tools: bool = False
    """Earlier tool calls are refused or lost unless the request offers tools."""
    closes_schemas: bool = False
    """It has no JSON mode without a schema, and takes only Claude's part of JSON Schema."""
    models_route: str = "/models"
    headers: Mapping[str, str] = field(default_factory=dict)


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


def transcript(request: Request) -> str:
    """Flattens the conversation, for protocols that take a single prompt string."""
    messages = request.messages
    if len(messages) == 1:
        return messages[0].text
    return "\n\n".join([*(f"{message.role.title()}: {message.text}" for message in messages), "Assistant:"])


def non_empty(**fields: Any) -> Json:
    """Builds a dict without the fields that are None or empty, so that unset options are not sent."""
    return {name: value for name, value in fields.items() if value not in (None, "", {}, [], ())}


def merged(base: Json, extra: Json) -> Json:
    """Deep-merges `extra` into a copy of `base`."""
    result = dict(base)
    for name, value in extra.items():
        both_dicts = isinstance(value, dict) and isinstance(base.get(name), dict)
        result[name] = merged(base[name], value) if both_dicts else value
    return result


def forced_tool(settings: Settings) -> str | None:
    return None if settings.tool_choice in TOOL_MODES else settings.tool_choice


def thinking_budget(request: Request) -> int:
    """Converts the reasoning effort to a share of the token cap, for protocols that take a budget."""
    return max(1, int(request.max_tokens * _THINKING_SHARES[request.settings.reasoning_effort or "medium"]))


def json_schema(settings: Settings) -> Json | None:
    return settings.json_output if isinstance(settings.json_output, dict) else None


def json_format(settings: Settings, **schema_fields: Any) -> Json | None:
    """An OpenAI-style response format. `schema_fields` are included only if there is a schema."""
    if json_schema(settings) is not None:
        return {"type": "json_schema", **schema_fields}
    return {"type": "json_object"} if settings.json_output else None


def tool_schema(parameters: Json | None) -> Json:
    return parameters or {"type": "object", "properties": {}}


def sampling_options(settings: Settings) -> Json:
    """The sampling settings under OpenAI's names, which several other protocols share."""
    return non_empty(
        **{name: getattr(settings, name) for name in ("temperature", "top_p", *SAMPLING_SETTINGS)}
    )


def strict_tool_fields(tool: Tool, **schema_field: Any) -> Json:
    """A tool's definition, for protocols that support `strict`. Each has its own field for the schema."""
    return non_empty(name=tool.name, description=tool.description, **schema_field, strict=tool.strict or None)


def function_fields(tool: Tool) -> Json:
    return non_empty(name=tool.name, description=tool.description, parameters=tool_schema(tool.parameters))


def base64_of(attachment: Attachment) -> str:
    return b64encode(attachment.data).decode()


def data_uri(attachment: Attachment) -> str:
    return f"data:{attachment.media_type};base64,{base64_of(attachment)}"


def file_format(attachment: Attachment) -> str:
    """The short name that some protocols want in place of a media type."""
    names = {"audio/mpeg": "mp3", "video/quicktime": "mov", "video/x-matroska": "mkv"}
    return names.get(attachment.media_type) or attachment.media_type.partition("/")[2]
