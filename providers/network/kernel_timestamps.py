"""Timestamps for when bytes arrived, which is earlier than they are read if the event loop is busy.

Linux timestamps each packet on arrival. Elsewhere, or if that is unreliable, the time of the read is used.
"""

import socket
import struct
import sys
import time
from collections import deque
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import aiohttp

from ..lane import now

# Missing from Python's socket module. The few architectures that use another number get no timestamps.
_SO_TIMESTAMPNS = 35
_TIMESPEC = struct.Struct("@ll")
_OUT_OF_ORDER_PACKETS = slice(224, 228)
"""Where `tcp_info` counts out-of-order packets, since Linux 5.4."""
_ANCILLARY_BYTES = 64
# asyncio asks for 256 kB per read, which makes the allocator map new memory every time.
_LONGEST_READ = 1 << 16
_NEGLIGIBLE_S = 0.001
# Kernel timestamps use the wall clock, so an older one is assumed to mean that the clock was adjusted.
_OLDEST_S = 1.0

_by_descriptor: "WeakValueDictionary[int, StampedSocket]" = WeakValueDictionary()


class StampedSocket(socket.socket):
    arrived_at = 0.0
    """The arrival time of the last byte that `recv` or `recv_into` returned."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.ahead: deque[tuple[float, bytes]] = deque()
        """Reads that were taken before the event loop asked for them, each with its arrival time."""
        self.bytes_ahead = 0

    def recv(self, bufsize: int, flags: int = 0, /) -> bytes:
        if self.ahead:
            at, data = self.ahead.popleft()
            self.bytes_ahead -= len(data)
        else:
            data, ancillary, _, _ = self.recvmsg(min(bufsize, _LONGEST_READ), _ANCILLARY_BYTES, flags)
            at = self._stamp(ancillary)
        self.arrived_at = max(at, self.arrived_at)
        return data

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        # TLS connections read through this method.
        size, ancillary, _, _ = self.recvmsg_into(
            [memoryview(buffer)[: nbytes or None]], _ANCILLARY_BYTES, flags
        )
        self.arrived_at = max(self._stamp(ancillary), self.arrived_at)
        return size

    def read_ahead(self) -> bytes:
        try:
            data, ancillary, _, _ = self.recvmsg(_LONGEST_READ, _ANCILLARY_BYTES)
        except BlockingIOError:
            return b""
        except OSError:
            data, ancillary = b"", []  # A reset ends a reply as a close does.
        self.ahead.append((self._stamp(ancillary), data))
        self.bytes_ahead += len(data)
        return data

    def _stamp(self, ancillary: list[tuple[int, int, bytes]]) -> float:
        wall, at = time.time(), now()
        for _, kind, value in ancillary:
            if kind == _SO_TIMESTAMPNS:
                seconds, nanoseconds = _TIMESPEC.unpack(value)
                age = wall - seconds - nanoseconds / 1e9
                if 0 < age < _NEGLIGIBLE_S or (0 < age < _OLDEST_S and self._all_in_order()):
                    at -= age
        return at

    def _all_in_order(self) -> bool:
        """Whether no packet came out of order. One that did was unreadable until the gap was filled."""
        info = self.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _OUT_OF_ORDER_PACKETS.stop)
        return info[_OUT_OF_ORDER_PACKETS] == bytes(4)


def open_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    if sys.platform != "linux":
        return socket.socket(*address[:3])
    opened = StampedSocket(*address[:3])
    with suppress(OSError):
        opened.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
    _by_descriptor[opened.fileno()] = opened
    return opened


def stamped(wrapper: Any) -> StampedSocket | None:
    """The StampedSocket behind asyncio's socket wrapper."""
    return _by_descriptor.get(wrapper.fileno()) if wrapper else None


def socket_of(response: aiohttp.ClientResponse) -> StampedSocket | None:
    """The response's socket. None if it arrived whole and its connection is already back in the pool."""
    transport = response.connection and response.connection.transport
    return stamped(transport.get_extra_info("socket")) if transport else None
