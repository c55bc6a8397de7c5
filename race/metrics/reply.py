"""`Reply`: the content of one reply, and when each piece of it came."""

from bisect import bisect_left
from typing import Any

import msgspec

from ...common.files import nested_too_deep
from ...providers.events import Content, Embedding, Reasoning, Text, ToolCall
from .chunks import Chunks


def characters_of(content: Content) -> str:
    if isinstance(content, Text | Reasoning):
        return content.text
    return content.name + content.arguments if isinstance(content, ToolCall) else ""


def parsed_arguments(arguments: str) -> Any:
    """A tool call's arguments as JSON, or as text if they do not parse, as when the call was cut short."""
    try:
        return arguments if nested_too_deep(arguments) else msgspec.json.decode(arguments.strip() or "{}")
    except ValueError:
        return arguments


def as_streamed(call: ToolCall) -> str:
    return (f"\n→ {call.name} " if call.name else "") + call.arguments


def parsed_calls(calls: list[tuple[str, str]]) -> list[tuple[str, Any]]:
    return [(name, parsed_arguments(text)) for name, text in calls]


class Reply:
    def __init__(self) -> None:
        self.contents: list[Content] = []
        self.content_at: list[float] = []
        self.chunks = Chunks()
        self.answer_chunks = Chunks()
        """From the first content that is neither reasoning nor blank."""
        self.answer_length = 0
        """The answer's characters, without the space around it."""
        self.leading_space = 0
        self.first_word_at: float | None = None
        self.reasoning_shown = False

    def _append(self, at: float, content: Content, text: str) -> bool:
        """Whether it made the answer longer."""
        self.contents.append(content)
        self.content_at.append(at)
        self.chunks.add(at, content, text)
        answer = self.answer_chunks
        if isinstance(content, Reasoning):
            self.reasoning_shown = self.reasoning_shown or not text.isspace()
            return False
        if text.isspace():
            if answer.at:
                answer.add(at, content, text)
            return False
        if not answer.at:
            self.leading_space = len(text) - len(text.lstrip())
        if self.first_word_at is None and type(content) is Text:
            self.first_word_at = at
        answer.add(at, content, text)
        self.answer_length = answer.characters[-1] - self.leading_space - len(text) + len(text.rstrip())
        return True

    @property
    def text(self) -> str:
        return "".join([content.text for content in self.contents if isinstance(content, Text)])

    @property
    def reasoning(self) -> str:
        return "".join([content.text for content in self.contents if isinstance(content, Reasoning)])

    @property
    def tool_calls(self) -> list[tuple[str, str]]:
        """Each call's name, and its arguments as they were sent."""
        names: dict[int, str] = {}
        arguments: dict[int, list[str]] = {}
        for piece in self.contents:
            if isinstance(piece, ToolCall):
                names[piece.index] = names.get(piece.index) or piece.name
                arguments.setdefault(piece.index, []).append(piece.arguments)
        return [(name, "".join(arguments[index])) for index, name in names.items()]

    @property
    def written_calls(self) -> list[str]:
        return [f"{name}({arguments})" for name, arguments in self.tool_calls]

    @property
    def dimensions(self) -> int | None:
        first = self.contents[0] if self.contents else None
        return len(first.vector) if isinstance(first, Embedding) else None

    def answer_reaches(self, length: int) -> float | None:
        """When the chunk arrived that brought the answer to this length."""
        index = bisect_left(self.answer_chunks.characters, length + self.leading_space)
        return self.answer_chunks.at[index] if index < len(self.answer_chunks) else None
