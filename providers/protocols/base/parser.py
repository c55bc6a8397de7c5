"""Base classes for reply parsers. They do no I/O: bytes go to `feed`, and events come out of `report`."""

from collections.abc import Iterable, Iterator

from ....common.text import excerpt
from ...errors import LaneError
from ...events import Failure
from ..framing.json_array import JsonObjectDecoder
from ..framing.sse import LineDecoder, SseDecoder
from .error_replies import StreamError, is_error
from .json_fields import Json, as_object, decode_json, malformed, try_json
from .reporter import Report, Reporter

TRUNCATED = Failure(
    "The stream ended before the reply was complete.",
    "The server, or a proxy on the way, dropped it. Race again to retry.",
    "truncated",
)


class Parser(Reporter):
    """Parses one reply: a JSON object, or an array of them, unless a subclass frames it otherwise.

    Raises only LaneError, and only after reporting everything that preceded it.
    """

    def __init__(self, report: Report, model: str, content_type: str, max_tokens: int | None = None) -> None:
        super().__init__(report, model, max_tokens)
        self.content_type = content_type
        self._objects = JsonObjectDecoder()
        self._messages = 0
        self.start()

    # Hooks for subclasses.

    def start(self) -> None:
        """Sets up the protocol's own state."""

    def messages(self, data: bytes) -> Iterator[Json]:
        """Yields each message that these bytes complete."""
        return self.json_objects(data)

    def leftover(self) -> str:
        """Trailing text that did not form a complete message."""
        return ""

    def read(self, message: Json) -> None:
        """Reports what one message holds, by calling `text`, `reasoning`, `usage`, `end` and the like."""
        raise NotImplementedError

    def on_done_marker(self) -> None:
        """Called when the server sends `[DONE]`."""
        if self.marker:
            self.end(self.marker, last=True)
        self.done = True

    def check_for_error(self, message: Json) -> None:
        if is_error(message):
            raise StreamError(message)

    # Called by the transport.

    def feed(self, data: bytes) -> None:
        self._read_all(self.messages(data))

    def finish(self) -> None:
        """Ends the input. Raises LaneError if the reply is incomplete."""
        rest = self.leftover().strip()
        values = whole if isinstance(whole := try_json(rest), list) else [whole]
        self._read_all(each for each in values if isinstance(each, dict))
        if rest == "[DONE]":
            self.on_done_marker()
        if self.marker and (self.ended or self._between_thought_and_answer):
            self.end(self.marker, last=True)
        self.flush_text()
        if self.ended:
            return
        if rest and not self._messages and not rest.startswith(("{", "[")):
            raise malformed(f"The reply is not in this protocol: {excerpt(rest)}")
        raise LaneError(TRUNCATED)

    def _read_all(self, messages: Iterable[Json]) -> None:
        try:
            for message in messages:
                self._messages += 1
                if self._messages > self.runaway_at:
                    raise self._runaway("events")
                self._joined = False
                self.check_for_error(message)
                self.read(message)
        except LaneError:
            self.flush_text()
            raise

    # Helpers for `messages`.

    def decode(self, text: str) -> Json:
        return as_object(decode_json(text, self._halves.stand_in))

    def json_objects(self, data: bytes) -> Iterator[Json]:
        return map(self.decode, self._objects.feed(data))


class SseParser(Parser):
    def start(self) -> None:
        super().start()
        self._events = SseDecoder()

    def messages(self, data: bytes) -> Iterator[Json]:
        for name, text in self._events.feed(data):
            if name == "error":
                raise StreamError(try_json(text) or text)
            if text.startswith("[DONE]"):
                self.on_done_marker()
            # A named event may be one that we do not know, and those need not hold JSON.
            elif (start := text.lstrip()[:1]) == "{" or (start and name == "message"):
                yield self.decode(text)

    def leftover(self) -> str:
        return self._events.leftover()


class JsonLinesParser(Parser):
    def start(self) -> None:
        self._lines = LineDecoder()
        # A gateway's error is one object, which may take many lines.
        self._framing = self._objects if self.content_type == "application/json" else self._lines

    def messages(self, data: bytes) -> Iterator[Json]:
        for line in self._framing.feed(data):
            if line and not line.isspace():
                yield self.decode(line)

    def leftover(self) -> str:
        return self._lines.leftover()
