"""Splits a model's streamed text into answer, reasoning and tool calls, however it is chunked."""

import re
from collections.abc import Callable, Iterable, Sequence

from ...providers.conversation import CALL, END_CALL
from ...providers.events import Reasoning, Text, TextWasReasoning, ToolCall
from ...providers.protocols.base.think_tags import END_THINK, THINK, UntaggedText

Piece = Text | Reasoning | TextWasReasoning | ToolCall

CALL_OPENERS = (CALL, "[TOOL_CALLS]", "<|python_tag|>")
# Llama 3 marks a call only by starting its answer this way.
BARE_CALL_OPENERS = ('{"name"', '{"type": "function"')
CALL_HEAD = re.compile(
    r'"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"\s*:\s*(?=\{)|^\s*([\w.-]+)\[ARGS\]\s*(?=\{)'
)
MARKERS = (THINK, END_THINK, *CALL_OPENERS, END_CALL, "[ARGS]")
"""The special tokens that the parser needs to see. All others are left out of the reply."""


def split_at(text: str, markers: Iterable[str]) -> tuple[str, str | None, str]:
    """Partition at the first marker. If there is none, the last part is a possible start of one."""
    markers = list(markers)
    if found := [(text.index(marker), marker) for marker in markers if marker in text]:
        at, marker = min(found)
        return text[:at], marker, text[at + len(marker) :]
    earliest = max(len(text) - max(map(len, markers), default=0), 0)
    for at in range(earliest, len(text)):
        if any(marker.startswith(text[at:]) for marker in markers):
            return text[:at], None, text[at:]
    return text, None, ""


class ReplyParser:
    def __init__(
        self, stop: Sequence[str] = (), tools: bool = False, thinking: bool = False, raw: bool = False
    ) -> None:
        """Set `thinking` if the prompt opened the reasoning block. A `raw` reply is treated as all answer."""
        self.stopped = False
        self.calls = 0
        self._stop = stop
        self._tools = tools
        self._buffer = ""
        self._state: Callable[[], bool] = (
            self._answer if raw else self._reasoning if thinking else self._opening
        )
        self._pieces: list[Piece] = []
        self._after_tag = thinking
        self._untagged: UntaggedText | None = None
        """The text so far, while a closing tag could still show it to be reasoning."""
        self._opener = ""
        self._calls_in_block = 0
        self._depth = 0
        self._in_string = self._escaped = False

    def feed(self, text: str) -> list[Piece]:
        self._buffer += text
        # Each state consumes what it can of the buffer, and returns whether to continue.
        while self._buffer and not self.stopped and self._state():
            pass
        pieces, self._pieces = self._pieces, []
        return pieces

    def finish(self) -> list[Piece]:
        """Flush the text that was buffered in case it was the start of a marker."""
        if self._state == self._call_head:
            self._abandon_call(self._buffer)
        elif not self.stopped:
            self._add_piece(Reasoning if self._state == self._reasoning else Text, self._buffer)
        return self._pieces

    def _add_piece(self, kind: type[Text] | type[Reasoning], text: str) -> None:
        # Blank lines around a tag are only layout, and must not count as the first token.
        if text := text.lstrip() if self._after_tag else text:
            self._after_tag = False
            self._pieces.append(kind(text))

    def _opening(self) -> bool:
        """Handle the start of the reply, the only place where <think> opens reasoning."""
        start = self._buffer.lstrip()
        openers = (THINK, *(BARE_CALL_OPENERS if self._tools else ()))
        if start.startswith(THINK):
            self._buffer, self._after_tag, self._state = start.removeprefix(THINK), True, self._reasoning
        elif start.startswith(openers):
            self._state = self._call_head
        elif any(opener.startswith(start) for opener in openers):
            return False
        else:
            self._untagged, self._state = UntaggedText(), self._answer
        return True

    def _reasoning(self) -> bool:
        before, marker, self._buffer = split_at(self._buffer, [END_THINK])
        self._add_piece(Reasoning, before)
        if marker:
            self._after_tag, self._state = True, self._answer
        return bool(marker)

    def _answer(self) -> bool:
        markers = [
            *self._stop,
            *(CALL_OPENERS if self._tools else ()),
            *([END_THINK] if self._untagged else ()),
        ]
        before, marker, self._buffer = split_at(self._buffer, markers)
        self._add_piece(Text, before)
        if self._untagged:
            self._untagged.add(before)
        if marker in self._stop:
            self.stopped = True
        elif marker == END_THINK:
            self._read_unopened_tag()
        elif marker:
            self._opener, self._calls_in_block, self._state = marker, 0, self._call_head
        return bool(marker)

    def _read_unopened_tag(self) -> None:
        if self._untagged and self._untagged.closed_by_tag():
            self._untagged, self._after_tag = None, True
            self._pieces.append(TextWasReasoning())
        else:
            self._add_piece(Text, END_THINK)

    def _call_head(self) -> bool:
        block, closed, rest = self._buffer.partition(END_CALL)
        if head := CALL_HEAD.search(block.replace(CALL_OPENERS[1], " " * len(CALL_OPENERS[1]))):
            self._pieces.append(ToolCall(self.calls, name=head[1] or head[2]))
            self.calls += 1
            self._calls_in_block += 1
            self._buffer, self._state = self._buffer[head.end() :], self._call_arguments
        elif closed:
            self._abandon_call(block, closed)
            self._buffer, self._after_tag, self._state = rest, True, self._answer
        return bool(head or closed)

    def _abandon_call(self, block: str, closer: str = "") -> None:
        """Emit a tool call that cannot be parsed as plain text."""
        if not self._calls_in_block:
            self._add_piece(Text, self._opener + block + closer)
        else:
            self._add_piece(Text, block.lstrip("}], \n"))

    def _call_arguments(self) -> bool:
        taken = 0
        for character in self._buffer:
            taken += 1
            if self._escaped:
                self._escaped = False
            elif self._in_string:
                self._escaped, self._in_string = character == "\\", character != '"'
            else:
                self._in_string = character == '"'
                self._depth += {"{": 1, "}": -1}.get(character, 0)
            if not self._depth:
                self._state = self._call_head
                break
        self._pieces.append(ToolCall(self.calls - 1, arguments=self._buffer[:taken]))
        self._buffer = self._buffer[taken:]
        return True
