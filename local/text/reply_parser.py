"""Splits a model's streamed text into answer, reasoning and tool calls, however it is chunked.

transformers has a parser too, but it holds a call back until it is whole, knows most formats only by the
model's type, and takes seconds to import.
"""

import re
from collections.abc import Callable, Sequence

from tokenizers import Tokenizer

from ...providers.conversation import CALL, END_CALL
from ...providers.events import Reasoning, Text, TextWasReasoning, ToolCall
from ...providers.protocols.base.think_tags import END_THINK, THINK, UntaggedText
from ...providers.request import Tool
from .call_arguments import Arguments, split_at
from .call_syntax import GEMMA, GEMMA_QUOTE, GRANITE, HARMONY_TURN, LFM, MISTRAL, OLMO

Piece = Text | Reasoning | TextWasReasoning | ToolCall

# Mistral's and Gemma's. Unlike <think>, they count only for a model that has tokens for them.
REASONING_TOKENS = {"[THINK]": "[/THINK]", "<|channel>thought": "<channel|>"}
CALL_OPENERS = (CALL, "<|python_tag|>", *(each.opener for each in (MISTRAL, GRANITE, GEMMA, LFM, OLMO)))
CALL_CLOSERS = [END_CALL, GEMMA.closer, LFM.closer, OLMO.closer]
# Llama 3 marks a call only by starting its answer this way, and Qwen sometimes leaves out its opener.
BARE_CALL_OPENERS = ('{"name"', '{"type": "function"', "<function=")
# What comes before a call's arguments: a pattern whose group is the tool's name, and how to read on.
CALL_HEADS = (
    (re.compile(r"^\s*<function=([^>\n]+)>(?=\s*<)"), Arguments.from_tags),
    (re.compile(r"^\s*([\w.-]+)(?=\s*<arg_key>)"), Arguments.from_tags),
    (re.compile(r"^\s*call:([\w.:-]+)\s*(?=\{)"), Arguments.from_literals),
    (
        re.compile(r"^(?:\s|\[TOOL_CALLS\])*([\w.-]+)(?:\[CALL_ID\]\w*)?\[ARGS\]\s*(?=\{)"),
        Arguments.from_json,
    ),
    (
        re.compile(r'"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"\s*:\s*(?=\{)'),
        Arguments.from_json,
    ),
)
PYTHON_HEAD = (re.compile(r"^[\s[,]*([\w.-]+)(?=\()"), Arguments.from_literals)
RECIPIENT = re.compile(r"\bto=(?:functions\.)?([^\s<]+)")
MESSAGE, END_MESSAGE = "<|message|>", "<|end|>"
MARKERS = {
    *(THINK, END_THINK, "[THINK]", "[/THINK]", "<|channel>", "<channel|>"),
    *(*CALL_OPENERS, *CALL_CLOSERS, "[ARGS]", "[CALL_ID]", GEMMA_QUOTE),
    *("<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"),
}
HARMONY_MARKERS = {"<|start|>", "<|channel|>", "<|constrain|>", MESSAGE, END_MESSAGE}


def reasoning_tags(tokenizer: Tokenizer) -> dict[str, str]:
    """The tags that open a model's reasoning, each with the one that closes it."""
    own = {tag: end for tag, end in REASONING_TOKENS.items() if tokenizer.token_to_id(end) is not None}
    return {THINK: END_THINK, **own}


class ReplyParser:
    def __init__(
        self,
        stop: Sequence[str] = (),
        tools: Sequence[Tool] = (),
        begun: str = "",
        tags: dict[str, str] | None = None,
        raw: bool = False,
    ) -> None:
        """`begun` is the start of the reply that the prompt wrote. A `raw` reply is treated as all answer."""
        self.stopped = False
        self.calls = 0
        self._harmony = begun.startswith(HARMONY_TURN)
        self.markers = HARMONY_MARKERS if self._harmony else MARKERS
        """The special tokens that the parser needs to see. All others are left out of the reply."""
        self._stop = stop
        self._schemas = {tool.name: tool.parameters for tool in tools}
        self._tags = {} if raw else tags or {THINK: END_THINK}
        # An answer may mention <think>, but a tag that is a special token means what it says anywhere.
        own_tags = [each for pair in self._tags.items() if THINK not in pair for each in pair]
        in_answer = [END_MESSAGE] if self._harmony else [*own_tags, *(CALL_OPENERS if tools else ())]
        self._answer_markers = [*stop, *in_answer]
        self._buffer = begun
        self._state: Callable[[], bool] = (
            self._answer if raw else self._header if self._harmony else self._opening
        )
        self._pieces: list[Piece] = []
        self._after_tag = False
        self._end_of_reasoning = END_MESSAGE
        self._untagged: UntaggedText | None = None
        """The text so far, while a closing tag could still show it to be reasoning."""
        self._opener = ""
        self._calls_in_block = 0
        self._arguments = Arguments(Arguments.from_json, None)
        self.feed("")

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
        elif self._state in (self._call_arguments, self._call_message):
            self._add_arguments(self._buffer)
        elif self._state == self._header:
            # A header that was cut off is not text, but a reply that has none is.
            text = self._buffer.removeprefix(HARMONY_TURN)
            self._add_piece(Text, "" if text.startswith(("<|", " to")) else text)
        elif not self.stopped:
            self._add_piece(Reasoning if self._state == self._reasoning else Text, self._buffer)
        return self._pieces

    def _add_piece(self, kind: type[Text] | type[Reasoning], text: str) -> None:
        # Blank lines around a tag are only layout, and must not count as the first token.
        if text := text.lstrip() if self._after_tag else text:
            self._after_tag = False
            self._pieces.append(kind(text))

    def _add_call(self, name: str) -> None:
        self._pieces.append(ToolCall(self.calls, name=name))
        self.calls += 1
        self._calls_in_block += 1

    def _add_arguments(self, text: str) -> None:
        if text:
            self._pieces.append(ToolCall(self.calls - 1, arguments=text))

    def _opening(self) -> bool:
        """Handle the start of the reply, the only place where <think> opens reasoning."""
        start = self._buffer.lstrip()
        openers = (*self._tags, *(BARE_CALL_OPENERS if self._schemas else ()))
        if tag := next((tag for tag in self._tags if start.startswith(tag)), None):
            self._buffer = start.removeprefix(tag)
            self._open_reasoning(tag)
        elif start.startswith(openers):
            self._state = self._call_head
        elif any(opener.startswith(start) for opener in openers):
            return False
        else:
            self._untagged, self._state = UntaggedText(), self._answer
        return True

    def _open_reasoning(self, tag: str) -> None:
        self._untagged, self._end_of_reasoning = None, self._tags[tag]
        self._after_tag, self._state = True, self._reasoning

    def _reasoning(self) -> bool:
        before, marker, self._buffer = split_at(self._buffer, [self._end_of_reasoning])
        self._add_piece(Reasoning, before)
        if marker:
            self._after_tag, self._state = True, self._header if self._harmony else self._answer
        return bool(marker)

    def _answer(self) -> bool:
        markers = [*self._answer_markers, END_THINK] if self._untagged else self._answer_markers
        before, marker, self._buffer = split_at(self._buffer, markers)
        self._add_piece(Text, before)
        if self._untagged:
            self._untagged.add(before)
        if marker is None:
            return False
        if marker in self._stop:
            self.stopped = True
        elif marker == END_MESSAGE:
            self._state = self._header
        elif marker in self._tags:
            self._open_reasoning(marker)
        elif marker in self._tags.values():
            self._read_unopened_tag(marker)
        else:
            self._opener, self._calls_in_block, self._state = marker, 0, self._call_head
        return True

    def _read_unopened_tag(self, tag: str) -> None:
        if self._untagged and self._untagged.closed_by_tag():
            self._untagged, self._after_tag = None, True
            self._pieces.append(TextWasReasoning())
        elif tag == END_THINK:
            self._add_piece(Text, tag)

    def _header(self) -> bool:
        """Read the header of a Harmony message, which says whom the message is for."""
        header, found, body = self._buffer.partition(MESSAGE)
        if not found:
            return False
        self._buffer = body
        if recipient := RECIPIENT.search(header):
            self._add_call(recipient[1])
            self._state = self._call_message
        else:
            self._state = self._reasoning if "<|channel|>analysis" in header else self._answer
        return True

    def _call_message(self) -> bool:
        before, marker, self._buffer = split_at(self._buffer, [END_MESSAGE])
        self._add_arguments(before)
        if marker:
            self._state = self._header
        return bool(marker)

    def _call_head(self) -> bool:
        block, closer, rest = split_at(self._buffer, CALL_CLOSERS)
        heads = (PYTHON_HEAD, *CALL_HEADS) if self._opener in (LFM.opener, OLMO.opener) else CALL_HEADS
        for pattern, reader in heads:
            if head := pattern.search(block):
                self._add_call(head[1])
                self._arguments = Arguments(reader, self._schemas.get(head[1]))
                self._buffer, self._state = self._buffer[head.end() :], self._call_arguments
                return True
        if not closer:
            return False
        if block.strip() in self._schemas:
            # GLM writes a call that has no arguments as its name alone.
            self._add_call(block.strip())
            self._add_arguments("{}")
        else:
            self._abandon_call(block, closer)
        self._buffer, self._after_tag, self._state = rest, True, self._answer
        return True

    def _abandon_call(self, block: str, closer: str = "") -> None:
        """Emit a tool call that cannot be parsed as plain text."""
        if not self._calls_in_block:
            self._add_piece(Text, self._opener + block + closer)
        else:
            self._add_piece(Text, block.lstrip("}], \n"))

    def _call_arguments(self) -> bool:
        text, self._buffer = self._arguments.read(self._buffer)
        self._add_arguments(text)
        if self._arguments.done:
            self._state = self._call_head
        return self._arguments.done
