"""Amazon's binary event stream: frames with typed headers, a payload and two checksums."""

import struct
from collections.abc import Iterator
from io import BytesIO
from zlib import crc32

from ....common.limits import MAX_EVENT_BYTES
from ..base.json_fields import malformed, oversized

_PRELUDE = struct.Struct(">III")
_CHECKSUM_BYTES = 4
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
_BYTES, _STRING = 6, 7


class EventStreamDecoder:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[dict[str, str], str]]:
        """Yields each frame's payload, after those of its headers whose value is a string."""
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _PRELUDE.size:
            size, headers_size, checksum = _PRELUDE.unpack_from(buffer)
            payload_start, payload_end = _PRELUDE.size + headers_size, size - _CHECKSUM_BYTES
            if crc32(buffer[:8]) != checksum or payload_start > payload_end:
                raise malformed("The reply is not a Bedrock event stream, or was damaged on the way.")
            if size > MAX_EVENT_BYTES:
                raise oversized("A frame of the reply", MAX_EVENT_BYTES)
            if len(buffer) < size:
                return
            frame = bytes(buffer[:size])
            del buffer[:size]
            if crc32(frame[:payload_end]) != int.from_bytes(frame[payload_end:]):
                raise malformed("A frame of the reply failed its checksum.")
            headers = dict(_string_headers(frame[_PRELUDE.size : payload_start]))
            yield headers, frame[payload_start:payload_end].decode("utf-8", "replace")


def _string_headers(data: bytes) -> Iterator[tuple[str, str]]:
    source = BytesIO(data)

    def take(count: int) -> bytes:
        if len(taken := source.read(count)) < count:
            raise malformed("A frame of the reply has a header that is cut short.")
        return taken

    while source.tell() < len(data):
        name, kind = take(take(1)[0]), take(1)[0]
        if kind not in (_BYTES, _STRING, *_FIXED_SIZES):
            raise malformed("A frame of the reply has a header of an unknown type.")
        value = take(_FIXED_SIZES[kind] if kind in _FIXED_SIZES else int.from_bytes(take(2)))
        if kind == _STRING:
            yield name.decode("utf-8", "replace"), value.decode("utf-8", "replace")
