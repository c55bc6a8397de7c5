"""Splits a model's streamed text into answer, reasoning and tool calls, however it is chunked.

transformers has a parser too, but it holds a call back until it is whole, knows most formats only by the
model's type, and takes seconds to import.
"""

import re
from collections.abc import Sequence

from tokenizers import Tokenizer

from ...providers.conversation import CALL, END_CALL
from ...providers.events import Reasoning, Text, TextWasReasoning, ToolCall
from ...providers.protocols.base.think_tags import CLOSERS, LONE_CLOSERS, THINK, UntaggedText
from ...providers.request import Tool
from .call_arguments import Arguments
from .call_syntax import GEMMA, GEMMA_QUOTE, GRANITE, HARMONY_TURN, LFM, MISTRAL, OLMO
from .cursor import Cursor, Reading

Piece = Text | Reasoning | TextWasReasoning | ToolCall

# Waiting to see whether a bracket opens [THINK] would make the first token of a JSON list late.
REASONING_TAGS = {tag: end for tag, end in CLOSERS.items() if not tag.startswith("[")}
CALL_OPENERS = (CALL, "<|python_tag|>", *(each.opener for each in (MISTRAL, GRANITE, GEMMA, LFM, OLMO)))
CALL_CLOSERS = [END_CALL, GEMMA.closer, LFM.closer, OLMO.closer]
# Llama 3 marks a call only by starting its answer this way, and Qwen sometimes leaves out its opener.
BARE_CALL_OPENERS = ('{"name"', '{"type": "function"', "<function=")
# A JSON answer may start so too, and must not be held back until it is whole.
NOT_A_CALL = re.compile(r'\s*\{"name"\s*:\s*"[^"]*"\s*,\s*"(?!arguments"|parameters")[^"]*"')
# What comes before a call's arguments: a pattern whose group is the tool's name, and how to read on.
CALL_HEADS = (
    (re.compile(r"^\s*<function=([^>{\n]+)>(?=\s*<)"), Arguments.from_tags),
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
# Blank lines after a tag must not count as the first token, or as a stop string.
LAYOUT = re.compile(r"\s*(?=\S)")
RECIPIENT = re.compile(r"\bto=(?:functions\.)?([^\s<]+)")
MESSAGE, END_MESSAGE = "<|message|>", "<|end|>"
MARKERS = {
    *(*CLOSERS, *CLOSERS.values(), "<|channel>"),
    *(*CALL_OPENERS, *CALL_CLOSERS, "[ARGS]", "[CALL_ID]", GEMMA_QUOTE),
    *("<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"),
}
HARMONY_MARKERS = {"<|start|>", "<|channel|>", "<|constrain|>", MESSAGE, END_MESSAGE}


def reasoning_tokens(tokenizer: Tokenizer) -> dict[str, str]:
    """The tags around reasoning that are this model's own tokens, and so mean what they say anywhere."""
    # An answer may well mention <think>.
    return {
        tag: end for tag, end in CLOSERS.items() if tag != THINK and tokenizer.token_to_id(end) is not None
    }


class ReplyParser:
    def __init__(
        self,
        stop: Sequence[str] = (),
        tools: Sequence[Tool] = (),
        begun: str = "",
        tags: dict[str, str] | None = None,
        raw: bool = False,
    ) -> None:
        """`begun` is the start of the reply that the prompt wrote, and `tags` are its `reasoning_tokens`."""
        self.stopped = False
        self.calls = 0
        harmony = begun.startswith(HARMONY_TURN)
        self.markers = HARMONY_MARKERS if harmony else MARKERS
        """The special tokens that the parser needs to see. All others are left out of the reply."""
        self._stop, self._own_tags = stop, tags or {}
        self._schemas = {tool.name: tool.parameters for tool in tools}
        self._cursor = Cursor(begun)
        self._pieces: list[Piece] = []
        self._untagged: UntaggedText | None = None
        """The text so far, while a closing tag could still show it to be reasoning."""
        self._reading = self._text_until() if raw else self._messages() if harmony else self._reply()

    def feed(self, text: str) -> list[Piece]:
        self._cursor.text += text
        next(self._reading, None)
        pieces, self._pieces = self._pieces, []
        return pieces

    def finish(self) -> list[Piece]:
        """Flush the text that was held back in case it was the start of a marker."""
        self._cursor.ended = True
        return self.feed("")

    def _reply(self) -> Reading[None]:
        tags = REASONING_TAGS | self._own_tags
        if tag := (yield from self._cursor.opener(list(tags))):
            self._cursor.text = self._cursor.text.partition(tag)[2]
            yield from self._reasoning(tags[tag])
        if self._schemas and (yield from self._cursor.opener(BARE_CALL_OPENERS)):
            yield from self._calls("")
        elif not tag:
            self._untagged = UntaggedText()

        markers = [*self._own_tags, *self._own_tags.values(), *(CALL_OPENERS if self._schemas else ())]
        while marker := (yield from self._text_until(*markers, *(LONE_CLOSERS if self._untagged else ()))):
            if marker in self._own_tags:
                yield from self._reasoning(self._own_tags[marker])
            elif marker in CALL_OPENERS:
                yield from self._calls(marker)
            elif self._untagged and self._untagged.closed_by_tag():
                self._untagged = None
                self._pieces.append(TextWasReasoning())
                yield from self._cursor.take(LAYOUT)
            elif marker not in self._own_tags.values():
                self._add(Text, marker)

    def _messages(self) -> Reading[None]:
        """Read a reply in Harmony, where each message's header says whom it is for."""
        while not self.stopped:
            while MESSAGE not in self._cursor.text:
                # A header that was cut off is not text, but a reply that has none is.
                text = self._cursor.text.removeprefix(HARMONY_TURN)
                if self._cursor.ended and not text.startswith(("<|", " to")):
                    self._add(Text, text)
                yield
            header, _, self._cursor.text = self._cursor.text.partition(MESSAGE)
            if recipient := RECIPIENT.search(header):
                self._add_call(recipient[1])
                yield from self._cursor.until([END_MESSAGE], self._add_arguments)
            elif "<|channel|>analysis" in header:
                yield from self._reasoning(END_MESSAGE)
            else:
                yield from self._text_until(END_MESSAGE)

    def _text_until(self, *markers: str) -> Reading[str]:
        """Read the answer up to one of the markers and return it, or "" at a stop string."""
        marker = yield from self._cursor.until([*self._stop, *markers], self._add_answer)
        self.stopped = marker in self._stop
        return "" if self.stopped else marker

    def _reasoning(self, end: str) -> Reading[None]:
        self._untagged = None
        yield from self._cursor.take(LAYOUT)
        yield from self._cursor.until([end], lambda text: self._add(Reasoning, text))
        yield from self._cursor.take(LAYOUT)

    def _calls(self, opener: str) -> Reading[None]:
        """Read the calls up to a closer. If there is none that can be parsed, it is all plain text."""
        cursor, earlier = self._cursor, self.calls
        heads = (PYTHON_HEAD, *CALL_HEADS) if opener in (LFM.opener, OLMO.opener) else CALL_HEADS
        while True:
            block, closer, rest = cursor.partition(CALL_CLOSERS)
            if not opener and self.calls == earlier and NOT_A_CALL.match(block):
                return
            if found := [(head, reader) for pattern, reader in heads if (head := pattern.search(block))]:
                head, reader = found[0]
                self._add_call(head[1])
                cursor.text = cursor.text[head.end() :]
                for _ in reader(Arguments(cursor, self._add_arguments, self._schemas.get(head[1]))):
                    self._add_arguments(cursor.rest() if cursor.ended else "")
                    yield
            elif closer or cursor.ended:
                break
            else:
                yield
        if closer and block.strip() in self._schemas:
            # GLM writes a call that has no arguments as its name alone.
            self._add_call(block.strip())
            self._add_arguments("{}")
        else:
            self._add(Text, opener + block + closer if self.calls == earlier else block.lstrip("}], \n"))
        cursor.text = rest
        yield from cursor.take(LAYOUT)

    def _add(self, kind: type[Text] | type[Reasoning], text: str) -> None:
        if text:
            self._pieces.append(kind(text))

    def _add_answer(self, text: str) -> None:
        self._add(Text, text)
        if self._untagged:
            self._untagged.add(text)

    def _add_call(self, name: str) -> None:
        self._pieces.append(ToolCall(self.calls, name=name))
        self.calls += 1

    def _add_arguments(self, text: str) -> None:
        # One token's arguments make one piece.
        if self._pieces and isinstance(last := self._pieces[-1], ToolCall) and not last.name:
            self._pieces[-1] = ToolCall(last.index, arguments=last.arguments + text)
        elif text:
            self._pieces.append(ToolCall(self.calls - 1, arguments=text))
