"""Which arguments of a recorded call another model's call must repeat."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...providers.request import CalledTool, Message, Settings


def fixed_arguments(
    call: CalledTool, said: Iterable[Message], settings: Sequence[Settings]
) -> dict[str, Any]:
    """Its numbers, booleans and members of an enum, and what it copied from the conversation.

    The rest is in the recorded model's own words, which another may choose differently.
    """
    texts = [text for each in said for text in (each.text, *(str(made.arguments) for made in each.calls))]
    texts += [each.system or "" for each in settings]
    schemas = [tool.parameters for each in settings for tool in each.tools or () if tool.name == call.name]
    members = set(_enum_members(schemas))
    conversation = "\n".join(texts).casefold()

    def fixed(value: Any) -> Any:
        """None where nothing in the value is fixed."""
        if isinstance(value, dict):
            return {key: part for key, each in value.items() if (part := fixed(each)) is not None} or None
        if isinstance(value, list):
            # An empty object stands for any object, and nothing stands for any text.
            items = [fixed(each) or {} if isinstance(each, dict) else fixed(each) for each in value]
            return items if items and None not in items else None
        if isinstance(value, str) and not (value in members or _is_copied(value.casefold(), conversation)):
            return None
        return value

    return fixed(call.arguments) or {}


def _enum_members(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        listed = schema["enum"] if isinstance(schema.get("enum"), list) else [schema.get("const")]
        yield from (each for each in listed if isinstance(each, str))
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _enum_members(part)


def _is_copied(text: str, conversation: str) -> bool:
    """As whole words: "en" is not copied from "when"."""
    start = conversation.find(text) if text.strip() else -1
    while start >= 0:
        end = start + len(text)
        edges = (conversation[start - 1 : start] + text[0], text[-1] + conversation[end : end + 1])
        if not any(re.fullmatch(r"[a-z\d]{2}", edge) for edge in edges):
            return True
        start = conversation.find(text, start + 1)
    return False
