"""Keeps the blocks of a reply in the vendor's own form, for the next step of a task to send back."""

from collections.abc import Callable, Hashable, Iterable, Iterator

from ...request import CalledTool, Message
from .json_fields import Json, encode_json
from .surrogates import Halves

# Newer Gemini models reject an earlier tool call that has no signature. This is Google's placeholder for one.
UNSIGNED = "skip_thought_signature_validator"
ENCRYPTED_REASONING = "reasoning.encrypted_content"
"""Asks Responses for reasoning that can be sent back, since the server is told to store none."""

# The fields that stream in pieces, in any protocol.
_STREAMED = {"text", "content", "summary", "partial_json", "tool_plan"}
_STREAMED |= {"thinking", "reasoning", "reasoning_content"}


class _Pieces(list[str]):
    """A text that is still growing."""


class KeptBlocks:
    """Lists of blocks, each under a name that its protocol chooses."""

    def __init__(self) -> None:
        self._lists: dict[str, list[Json]] = {}
        self._open: dict[tuple[str, Hashable], Json] = {}

    def begin(self, name: str, fields: Json, key: Hashable = None) -> None:
        self._open.pop((name, key), None)
        self.add(name, fields, key)

    def add(self, name: str, fields: Json, key: Hashable = None) -> None:
        """Adds a delta to the latest block with this key. Its text is appended, and the rest replaces."""
        if (block := self._open.get((name, key))) is None:
            block = self._open[name, key] = {}
            self._lists.setdefault(name, []).append(block)
        for field, value in fields.items():
            if field in _STREAMED and type(value) is str:
                if type(block.get(field)) is not _Pieces:
                    block[field] = _Pieces()
                block[field].append(value)
            elif value or (value is not None and field not in block):
                block[field] = value

    def latest(self, name: str) -> Json:
        return self._open.get((name, None), {})

    def whole(self, halves: Halves) -> dict[str, list[Json]]:
        def joined(value: object) -> object:
            return halves.join(object(), "".join(value)) if type(value) is _Pieces else value

        return {
            name: [{field: joined(value) for field, value in block.items()} for block in blocks]
            for name, blocks in self._lists.items()
        }


def carried_blocks(message: Message, name: str) -> list[Json]:
    """They belong to the message, so they must not be changed."""
    return message.carried.blocks.get(name, []) if message.carried else []


def with_calls(blocks: Iterable[Json], calls: list[Json], is_call: Callable[[Json], bool]) -> Iterator[Json]:
    """The blocks, with each call as it was parsed and given its id, and then any call that they lack."""
    remaining = iter(calls)
    for block in blocks:
        if not is_call(block):
            yield block
        elif call := next(remaining, None):
            yield block | call
    yield from remaining


def arguments_text(call: CalledTool) -> str:
    """As the model wrote them, which its cache holds. Servers that parse them refuse all but an object."""
    return call.written if call.arguments and call.written else encode_json(call.arguments)


def written_text(message: Message, fields: Json) -> str:
    """The reply with any think tags that it came with, which some models need to see again."""
    written = fields.get("content")
    is_whole = isinstance(written, str) and written.strip() and written.endswith(message.text)
    return str(written) if is_whole else message.text
