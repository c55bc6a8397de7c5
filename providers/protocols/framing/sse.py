"""Incremental decoders for lines and for server-sent events, following the WHATWG specification."""

from collections.abc import Iterator

from ....common.limits import MAX_EVENT_BYTES
from ..base.json_fields import oversized


class LineDecoder:
    """Splits bytes into lines that end in LF, CR or CR LF, however the bytes are chunked."""

    def __init__(self) -> None:
        self._partial = bytearray()
        self._after_cr = False
        self._encoding = "utf-8-sig"

    def feed(self, data: bytes) -> Iterator[str]:
        if not data:
            return
        skip_lf = self._after_cr and data[0] == 0x0A
        self._after_cr = data[-1] == 0x0D
        lines = (data[1:] if skip_lf else data).splitlines()
        rest = b"" if data[-1] in b"\r\n" else lines.pop()
        for line in lines:
            if self._partial:
                line = self._partial + line
                self._partial = bytearray()
            if len(line) > MAX_EVENT_BYTES:
                raise oversized("A line of the reply", MAX_EVENT_BYTES)
            yield line.decode(self._encoding, "replace")
            self._encoding = "utf-8"  # Only the stream's first bytes can be a byte-order mark.
        self._partial += rest
        if len(self._partial) > MAX_EVENT_BYTES:
            raise oversized("A line of the reply", MAX_EVENT_BYTES)

    def leftover(self) -> str:
        return self._partial.decode(self._encoding, "replace")


class SseDecoder:
    def __init__(self) -> None:
        self._lines = LineDecoder()
        self._name = ""
        self._data: list[str] = []
        self._stray: list[str] = []
        self._data_size = self._stray_size = 0

    def feed(self, data: bytes) -> Iterator[tuple[str, str]]:
        """Yields each event's name and data."""
        for line in self._lines.feed(data):
            if line:
                self._read_field(line)
                continue
            name, lines = self._name, self._data
            self._name, self._data, self._data_size = "", [], 0
            if lines:
                yield name or "message", "\n".join(lines)

    def leftover(self) -> str:
        """What formed no event by the end of the stream: unterminated data, or else lines that are not SSE.

        The specification discards both, but a server that fails or does not stream may reply in plain JSON.
        """
        if line := self._lines.leftover():
            self._read_field(line)
        return "\n".join(self._data or self._stray)

    def _read_field(self, line: str) -> None:
        field, _, value = line.partition(":")
        if field == "error":  # Older llama.cpp.
            self._name, field = field, "data"
        if field == "data":
            self._data.append(value.removeprefix(" "))
            self._data_size += len(line)
            if self._data_size > MAX_EVENT_BYTES:
                raise oversized("An event of the reply", MAX_EVENT_BYTES)
        elif field == "event":
            self._name = value.removeprefix(" ")
        elif field not in ("", "id", "retry") and self._stray_size < MAX_EVENT_BYTES:
            self._stray.append(line)
            self._stray_size += len(line)
