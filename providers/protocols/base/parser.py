"""Base classes for reply parsers. They do no I/O: bytes go to `feed`, and events come out of `report`."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NoReturn

from ....common.text import excerpt
from ...errors import LaneError
from ...events import (
    Audio,
    Embedding,
    End,
    EndReason,
    Failure,
    Identified,
    LaneEvent,
    Logprob,
    Reasoning,
    ServerTimings,
    Text,
    ToolCall,
    Usage,
)
from ..framing.json_array import JsonObjectDecoder
from ..framing.sse import LineDecoder, SseDecoder
from .error_replies import stream_failure
from .json_fields import (
    Json,
    as_number,
    as_object,
    as_text,
    as_vector,
    decode_json,
    dig,
    encode_json,
    malformed,
    try_json,
)

TRUNCATED = Failure(
    "The stream ended before the reply was complete.",
    "The server, or a proxy on the way, dropped it. Race again to retry.",
    "truncated",
)
_NO_USAGE, _NO_TIMINGS = Usage(), ServerTimings()


class Parser:
    """Parses one reply. Raises only LaneError, and only after reporting everything that preceded it."""

    def __init__(self, report: Callable[[LaneEvent], None], model: str, content_type: str) -> None:
        self.report = report
        self.model = model
        self.content_type = content_type
        self.ended = False
        """The end marker has arrived."""
        self.done = False
        """Nothing more is expected, not even usage."""
        self.reasoned = False
        self._messages = 0
        self._joined = False
        self._identified = False
        self._usage = _NO_USAGE
        self._calls: dict[Hashable, int] = {}
        self._named_calls: set[int] = set()
        self.start()

    # Hooks for subclasses.

    def start(self) -> None:
        """Sets up the protocol's own state."""

    def messages(self, data: bytes) -> Iterator[Json]:
        """Yields each message that these bytes complete."""
        raise NotImplementedError

    def leftover(self) -> str:
        """Trailing text that did not form a complete message."""
        return ""

    def read(self, message: Json) -> None:
        """Reports what one message holds, by calling `text`, `reasoning`, `usage`, `end` and the like."""
        raise NotImplementedError

    def on_done_marker(self) -> None:
        """Called when the server sends `[DONE]`."""
        self.done = True

    def flush_text(self) -> None:
        """Called when the reply stops, to report any text that is still buffered."""

    # Called by the transport.

    def feed(self, data: bytes) -> None:
        try:
            for message in self.messages(data):
                self._dispatch(message)
        except LaneError:
            self.flush_text()
            raise

    def finish(self) -> None:
        """Ends the input. Raises LaneError if the reply is incomplete."""
        rest = self.leftover().strip()
        if isinstance(message := try_json(rest), dict):
            self._dispatch(message)
        elif rest == "[DONE]":
            self.on_done_marker()
        self.flush_text()
        if self.ended:
            return
        if rest and not self._messages and not rest.startswith(("{", "[")):
            raise malformed(f"The reply is not in this protocol: {excerpt(rest)}")
        raise LaneError(TRUNCATED)

    def _dispatch(self, message: Json) -> None:
        self._messages += 1
        self._joined = False
        self.read(message)

    # Helpers for `read`.

    def text(self, value: Any, logprobs: tuple[Logprob, ...] = ()) -> None:
        if text := as_text(value):
            self.report(Text(text, logprobs, joined=self._join()))

    def reasoning(self, value: Any, summary: bool = False) -> None:
        if text := as_text(value):
            self.reasoned = True
            self.report(Reasoning(text, summary, joined=self._join()))

    def hidden_reasoning(self) -> None:
        self.reasoned = True
        self.report(Reasoning("", summary=True))

    def tool_call(self, key: Hashable, name: Any = None, arguments: Any = None) -> None:
        """Reports a fragment of the call identified by `key`. Calls are renumbered from 0."""
        index = self._calls.setdefault(key, len(self._calls))
        name = "" if index in self._named_calls else as_text(name)
        arguments = encode_json(arguments) if isinstance(arguments, dict) else as_text(arguments)
        if name:
            self._named_calls.add(index)
        if name or arguments:
            self.report(ToolCall(index, name, arguments, joined=self._join()))

    def whole_tool_call(self, name: Any, arguments: Any) -> None:
        self.tool_call(object(), name, arguments)

    def audio(self, pcm: bytes, rate: int) -> None:
        if pcm:
            self.report(Audio(pcm, rate, joined=self._join()))

    def embeddings(self, vectors: list[Any]) -> None:
        if not vectors or not all(vectors):
            raise malformed("The reply holds no embedding.")
        for vector in vectors:
            self.report(Embedding(as_vector(vector), joined=self._join()))
        self.end("stop", last=True)

    def identify(self, response_id: Any) -> None:
        if not self._identified and response_id and isinstance(response_id, str):
            self._identified = True
            self.report(Identified(response_id[:200]))

    def usage(self, usage: Usage) -> None:
        if usage.reasoning_tokens and not self.reasoned:
            self.hidden_reasoning()
        if usage not in (self._usage, _NO_USAGE):
            self._usage = usage
            self.report(usage)

    def timings(self, timings: ServerTimings) -> None:
        if timings != _NO_TIMINGS:
            self.report(timings)

    def end(self, reason: EndReason, last: bool = False) -> None:
        """Reports the end marker. Pass `last` if nothing follows it, not even usage."""
        self.done |= last
        if not self.ended:
            self.ended = True
            self.report(End("tool_call" if reason == "stop" and self._calls else reason))

    def check_for_error(self, message: Json) -> None:
        if message.get("error") or message.get("errors"):
            self.fail(message)

    def fail(self, error: Any) -> NoReturn:
        raise LaneError(stream_failure(error))

    def _join(self) -> bool:
        """Whether the current message has already produced content."""
        joined, self._joined = self._joined, True
        return joined


class SseParser(Parser):
    def start(self) -> None:
        self._events = SseDecoder()

    def messages(self, data: bytes) -> Iterator[Json]:
        for name, text in self._events.feed(data):
            if name == "error":
                self.fail(try_json(text) or text)
            if text.startswith("[DONE]"):
                self.on_done_marker()
            elif name == "message":
                if text and not text.isspace():
                    yield as_object(decode_json(text))
            # A named event may be one that we do not know, and those need not hold JSON.
            elif text.lstrip().startswith("{"):
                yield as_object(decode_json(text))

    def leftover(self) -> str:
        return self._events.leftover()


class JsonLinesParser(Parser):
    def start(self) -> None:
        self._lines = LineDecoder()

    def messages(self, data: bytes) -> Iterator[Json]:
        for line in self._lines.feed(data):
            if line and not line.isspace():
                yield as_object(decode_json(line))

    def leftover(self) -> str:
        return self._lines.leftover()


class JsonValuesParser(Parser):
    """Parses one JSON object, or an array of them, reading each as soon as it is complete."""

    def start(self) -> None:
        self._objects = JsonObjectDecoder()

    def messages(self, data: bytes) -> Iterator[Json]:
        return (as_object(decode_json(text)) for text in self._objects.feed(data))


def read_logprobs(entries: Any) -> tuple[Logprob, ...]:
    """Parses logprobs in OpenAI's format, which Ollama shares."""
    logprobs: list[Logprob] = []
    for entry in entries if isinstance(entries, list) else ():
        if chosen := _token_and_logprob(entry):
            others = entry.get("top_logprobs")
            alternatives = map(_token_and_logprob, others if isinstance(others, list) else ())
            logprobs.append(Logprob(*chosen, tuple(filter(None, alternatives))))
    return tuple(logprobs)


def _token_and_logprob(entry: Any) -> tuple[str, float] | None:
    token, logprob = dig(entry, "token"), as_number(dig(entry, "logprob"))
    return (token, float(logprob)) if isinstance(token, str) and logprob is not None else None
