"""Splits a streamed JSON array into its objects as they arrive. A single object is accepted too."""

import re
from collections.abc import Iterator

from ....common.limits import MAX_EVENT_BYTES
from ..base.json_fields import malformed, oversized

_BETWEEN_OBJECTS = re.compile(rb"[\s,\[\]\xef\xbb\xbf]*")
# What matters outside a string, and inside one.
_MARKS = re.compile(rb'[{}"]'), re.compile(rb'["\\]')


class JsonObjectDecoder:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._scanned = self._depth = 0
        self._in_string = False

    def feed(self, data: bytes) -> Iterator[str]:
        self._buffer += data
        while (end := self._find_end()) is not None and end <= MAX_EVENT_BYTES:
            text = self._buffer[:end].decode("utf-8", "replace")
            del self._buffer[:end]
            self._scanned = 0
            yield text
        if len(self._buffer) > MAX_EVENT_BYTES:
            raise oversized("An object in the reply", MAX_EVENT_BYTES)

    def _find_end(self) -> int | None:
        buffer = self._buffer
        if not self._depth:
            gap = _BETWEEN_OBJECTS.match(buffer)
            del buffer[: gap.end() if gap else 0]
            if buffer and not buffer.startswith(b"{"):
                raise malformed("The reply is not the JSON that this protocol sends.")
        while found := _MARKS[self._in_string].search(buffer, self._scanned):
            mark, self._scanned = found[0], found.end()
            if mark == b"\\":
                self._scanned += 1
            elif mark == b'"':
                self._in_string = not self._in_string
            else:
                self._depth += 1 if mark == b"{" else -1
                if not self._depth:
                    return self._scanned
        self._scanned = max(self._scanned, len(buffer))
        return None
