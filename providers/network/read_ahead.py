"""Reads a load test's streams ahead of the event loop, so that their chunks can be parsed in batches.

A chunk must be read before the next one comes, or the two get one timestamp. Parsing it can wait, and costs
less in a batch. The end of a reply must not wait, since the next request follows it. So only plain chunked
HTTP is read ahead, where a read shows that end.
"""

import asyncio
import selectors
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import aiohttp

from ..lane import now, parsing_delay_s
from .kernel_timestamps import StampedSocket

_BATCH_BYTES = 16_384
# Past this the loop is not catching up, and the socket's own buffer pushes back on the server.
_MOST_BYTES_AHEAD = 65_536
_READ_EVERY_S = 0.002
_LONGEST_WAIT_S = 60
_LAST_CHUNK = b"0\r\n\r\n"

_Events = list[tuple[selectors.SelectorKey, int]]


class BatchingSelector(selectors.DefaultSelector):
    """Reads the sockets in `streams` itself, and reports one as readable only once its batch is due."""

    def __init__(self) -> None:
        super().__init__()
        self.enabled = False
        self.streams: dict[int, StampedSocket] = {}
        self.read_at = 0.0
        self._filling: deque[tuple[float, int]] = deque()
        self._due: set[int] = set()

    def select(self, timeout: float | None = None) -> _Events:
        if not self.streams:
            return super().select(timeout)
        until = now() + (0 if self._due_events() else _LONGEST_WAIT_S if timeout is None else timeout)
        while True:
            events = self.read(min(until, self._filling[0][0] if self._filling else until) - now())
            while self._filling and self._filling[0][0] <= self.read_at:
                self._due.add(self._filling.popleft()[1])
            if self._due:
                events += self._due_events()
            if events or self.read_at >= until:
                return events

    def read(self, timeout: float) -> _Events:
        """Reads every stream that has data, and returns the other events."""
        others: _Events = []
        for key, events in super().select(timeout):
            socket = self.streams.get(key.fd)
            if socket is None or events != selectors.EVENT_READ:
                others.append((key, events))
                continue
            data = socket.read_ahead() if socket.bytes_ahead < _MOST_BYTES_AHEAD else b""
            if not data or data.endswith(_LAST_CHUNK) or socket.bytes_ahead > _BATCH_BYTES:
                self._due.add(key.fd)
            elif len(socket.ahead) == 1:
                self._filling.append((now() + parsing_delay_s(len(self.streams)), key.fd))
        self.read_at = now()
        return others

    def _due_events(self) -> _Events:
        self._due = {fd for fd in self._due if fd in self.streams and self.streams[fd].ahead}
        # A socket whose reading is paused has no key.
        return [(key, selectors.EVENT_READ) for key in map(self.get_map().get, self._due) if key]


_selector: BatchingSelector | None = None


def new_event_loop() -> asyncio.AbstractEventLoop:
    """The process's one loop. It can read ahead only on Linux, where the kernel stamps each arrival."""
    global _selector
    _selector = BatchingSelector() if sys.platform == "linux" else None
    return asyncio.SelectorEventLoop(_selector) if _selector else asyncio.new_event_loop()


def parse_in_batches(enabled: bool) -> None:
    if _selector:
        _selector.enabled = enabled


def keep_reading() -> None:
    """Reads the streams if this turn of the loop has gone on for long. Slow work calls it as it goes."""
    if _selector and _selector.streams and now() - _selector.read_at > _READ_EVERY_S:
        _selector.read(0)


@contextmanager
def reading_ahead(
    response: aiohttp.ClientResponse, socket: StampedSocket | None
) -> Iterator[Callable[[int], None] | None]:
    """Yields a function that takes the bytes parsed so far, and moves the next read into the response."""
    protocol = response.connection.protocol if response.connection else None
    if not (_selector and _selector.enabled and socket) or protocol is None or not _is_plain(response):
        yield None
        return
    streams, descriptor, content, reading = _selector.streams, socket.fileno(), response.content, True

    def advance(parsed_bytes: int) -> None:
        # The end of the stream is an empty read, which is left for the transport to find.
        if reading and socket.ahead and socket.ahead[0][1] and parsed_bytes == content.total_bytes:
            protocol.data_received(socket.recv(_MOST_BYTES_AHEAD))
        else:
            keep_reading()

    def stop() -> None:
        nonlocal reading
        # A closed connection's descriptor may already belong to another.
        if reading and streams.get(descriptor) is socket:
            del streams[descriptor]
            if socket.ahead:  # More came after the reply, so the connection is not fit to use again.
                protocol.close()
        reading = False

    streams[descriptor] = socket
    content.on_eof(stop)
    try:
        yield advance
    finally:
        stop()


def _is_plain(response: aiohttp.ClientResponse) -> bool:
    transport = response.connection and response.connection.transport
    is_encrypted = not transport or transport.get_extra_info("sslcontext")
    headers = response.headers
    return (
        headers.get("Transfer-Encoding") == "chunked"
        and "Content-Encoding" not in headers
        and not is_encrypted
    )
