"""Reads a recorded conversation, as OpenAI's or Anthropic's API or a ShareGPT file holds it."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from ....common.errors import InputError, located
from ....common.text import excerpt
from ....providers.protocols.base.json_fields import encode_json
from ....providers.request import Attachment, CalledTool, Message
from ...plan.case import CaseTurn
from ..attachments import MEDIA_TYPES, from_base64, from_data_url
from ..fields import Fields, as_text, plain_key, unpacked

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "bot", "ai"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "function_call_output"), "tool"),
}
# No vendor takes back the reasoning of another's model.
_THINKING = ("reasoning", "thinking", "redacted_thinking")


def is_chat(value: Any) -> bool:
    """Whether this is a list of messages, and not one of cases or prompts."""
    if not (isinstance(value, list | tuple) and value and isinstance(value[0], dict)):
        return False
    keys = set(map(plain_key, value[0]))
    return bool(keys & {"role", "from"} and keys & {"content", "value", "parts", "tool_calls"})


def read_chat(given: Any, record: Fields) -> tuple[str, list[CaseTurn]]:
    """The system prompt, and a turn for each point at which the assistant spoke or is to speak."""
    if not isinstance(given, list | tuple):
        raise InputError("messages must be a list.")
    log = _Log()
    for number, each in enumerate(given, start=1):
        with located(f"message {number}"):
            for message in read_message(each, record):
                log.add(message)
    return "\n\n".join(log.system), log.turns()


class _Log:
    """Pairs each call with its result, since no vendor takes one without the other."""

    def __init__(self) -> None:
        self.system: list[str] = []
        self._messages: list[Message] = []
        self._awaited: list[tuple[str, CalledTool]] = []
        """The calls with no result yet, each beside the id that the file gave it."""
        self._ids: set[str] = set()

    def add(self, message: Message) -> None:
        last = self._messages[-1] if self._messages else None
        if message.role == "tool":
            self._messages.append(self._paired(message))
        elif not (message.text.strip() or message.calls or message.attachments):
            if message.role == "user":
                raise InputError("it is empty.")
        elif message.role == "system" and not last:
            self.system.append(message.text)
        elif last and last.role == message.role == "assistant":
            text = "\n\n".join(filter(None, [last.text, message.text]))
            self._messages[-1] = replace(last, text=text, calls=last.calls + self._awaiting(message.calls))
        else:
            self._check_answered()
            self._messages.append(replace(message, calls=self._awaiting(message.calls)))

    def _awaiting(self, calls: tuple[CalledTool, ...]) -> tuple[CalledTool, ...]:
        for call in calls:
            is_new = call.id and call.id not in self._ids
            unique = call.id if is_new else f"call_{len(self._ids) + 1}_{call.id}"
            self._ids.add(unique)
            self._awaited.append((call.id, replace(call, id=unique.removesuffix("_"))))
        return tuple(call for _, call in self._awaited[len(self._awaited) - len(calls) :])

    def _paired(self, result: Message) -> Message:
        for index, (given_id, call) in enumerate(self._awaited):
            if given_id == result.call_id if given_id and result.call_id else result.name in ("", call.name):
                del self._awaited[index]
                return replace(result, call_id=call.id, name=call.name)
        named = f" with the id {excerpt(result.call_id, 60)!r}" if result.call_id else ""
        raise InputError(f"it is a tool's result, but no call{named} is waiting for one.")

    def _check_answered(self) -> None:
        if self._awaited:
            raise InputError(f"the call of {excerpt(self._awaited[0][1].name, 60)} has no result.")

    def turns(self) -> list[CaseTurn]:
        if not any(message.role == "user" for message in self._messages):
            raise InputError("the conversation has no message from the user.")
        if self._messages[-1].role != "assistant":
            self._check_answered()
        turns: list[CaseTurn] = []
        said: list[Message] = []
        for message in self._messages:
            # A greeting that comes before the user's first words answers nothing, so it is only history.
            if message.role == "assistant" and (turns or any(each.role == "user" for each in said)):
                turns.append(CaseTurn(tuple(said), reference=message))
                said = []
            else:
                said.append(message)
        if said and all(message.role == "system" for message in said):
            raise InputError("the conversation ends with a system message, which nothing answers.")
        return [*turns, CaseTurn(tuple(said))] if said else turns


def read_message(given: Any, record: Fields) -> Iterator[Message]:
    """Anthropic puts tools' results inside a user message, so one message may become several."""
    if not isinstance(given, dict):
        raise InputError('a message is an object with a "role" and a "content".')
    fields = record.inner(given, "messages.")
    kind = fields.text("type")
    written = (fields.text("role", "from") or kind).strip().lower()
    if written in _THINKING:
        return
    content = fields.take("content", "value", "parts", "text", "output", "refusal")
    if written == "function_call":
        yield Message("assistant", "", calls=_calls(content or given))
        for key in ("name", "arguments", "call_id", "id"):
            fields.take(key)
        return
    role: Any = _ROLES.get(written)
    if role is None:
        cause = f"the role {excerpt(written, 40)!r} is not known" if written else "it has no role"
        raise InputError(f"{cause}. Use system, user, assistant or tool.")
    if role == "tool":
        call_id = fields.text("tool_call_id", "call_id")
        yield Message(role, _result_text(content), call_id=call_id, name=fields.text("name"))
        return
    parts = [_part(each) for each in (content if isinstance(content, list) else [content])]
    yield from (part for part in parts if isinstance(part, Message))
    calls = tuple(part for part in parts if isinstance(part, CalledTool))
    calls += _calls(fields.take("tool_calls", "function_call"))
    files = tuple(part for part in parts if isinstance(part, Attachment))
    text = "\n".join(part for part in parts if isinstance(part, str) and part)
    if calls and role != "assistant":
        raise InputError("only the assistant can call a tool.")
    if files and role != "user":
        raise InputError("only the user can send a file.")
    if text or files or calls or not any(isinstance(part, Message) for part in parts):
        yield Message(role, text, files, calls)


def _calls(given: Any) -> tuple[CalledTool, ...]:
    given = unpacked(given) or []
    return tuple(map(_call, given if isinstance(given, list) else [given]))


def _call(given: Any) -> CalledTool:
    call = given if isinstance(given, dict) else {}
    if isinstance(call.get("function"), dict):
        call = call | call["function"]
    if not (isinstance(name := call.get("name"), str) and name):
        raise InputError("a tool call needs a name.")
    arguments = unpacked(call.get("arguments") or call.get("input") or call.get("args") or {})
    if not isinstance(arguments, dict):
        raise InputError(f"the arguments of {excerpt(name, 60)} are not a JSON object.")
    return CalledTool(as_text(call.get("call_id") or call.get("id") or "", "a call's id"), name, arguments)


def _result_text(content: Any) -> str:
    match content:
        case None | str():
            return content or ""
        case [_, *_] if all(isinstance(part, dict) and part.get("type") == "text" for part in content):
            return "\n".join(as_text(part.get("text", ""), "text") for part in content)
    return encode_json(content)


def _part(part: Any) -> str | Attachment | CalledTool | Message:
    match part:
        case None:
            return ""
        case str() | int() | float():
            return as_text(part, "content")
        case {"type": str(kind)} if kind in _THINKING:
            return ""
        case {"text": str(text)} | {"refusal": str(text)}:
            return text
        case {"type": "tool_use"}:
            return _call(part)
        case {"type": "tool_result"}:
            call_id = as_text(part.get("tool_use_id") or "", "tool_use_id")
            return Message("tool", _result_text(part.get("content")), call_id=call_id)
        case {"source": {"media_type": str(media_type), "data": str(data)}}:
            return from_base64(media_type, data)
        case {"input_audio": {"format": str(extension), "data": str(data)}}:
            return from_base64(MEDIA_TYPES.get(f".{extension}", ""), data)
        case (
            {"image_url": str(url) | {"url": str(url)}}
            | {"file": {"file_data": str(url)}}
            | {"file_data": str(url)}
            | {"source": {"url": str(url)}}
        ):
            return from_data_url(url)
        case {"type": str(kind)}:
            raise InputError(f"content of the type {excerpt(kind, 40)!r} cannot be raced.")
    raise InputError('its content must be text, or a list of parts that each have a "type".')
