"""When bytes reached this machine, which is earlier than we read them whenever we are busy.

Linux stamps each packet as it arrives. Elsewhere, or where that stamp cannot be trusted, the read is stamped.
"""

import socket
import struct
import sys
import time
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import aiohttp

from ..lane import now

# Python does not name it. On the few processors that number it otherwise, no stamp comes.
_SO_TIMESTAMPNS = 35
_TIMESPEC = struct.Struct("@ll")
_OUT_OF_ORDER_PACKETS = slice(224, 228)
"""In Linux's `tcp_info`, from 5.4."""
_ROOM_FOR_STAMP = 64
# asyncio asks for 256 kB, which is allocated, and mapped afresh, for every read.
_LONGEST_READ = 1 << 16
_NEGLIGIBLE_S = 0.001
# The kernel stamps by the wall clock, so anything older is taken for that clock having been set.
_OLDEST_S = 1.0

_by_descriptor: "WeakValueDictionary[int, StampedSocket]" = WeakValueDictionary()


class StampedSocket(socket.socket):
    arrived_at = 0.0
    """Of the last byte read."""

    def recv(self, bufsize: int, flags: int = 0, /) -> bytes:
        data, extras, _, _ = self.recvmsg(min(bufsize, _LONGEST_READ), _ROOM_FOR_STAMP, flags)
        self._stamp(extras)
        return data

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        """TLS reads this way."""
        size, extras, _, _ = self.recvmsg_into([memoryview(buffer)[: nbytes or None]], _ROOM_FOR_STAMP, flags)
        self._stamp(extras)
        return size

    def _stamp(self, extras: list[tuple[int, int, bytes]]) -> None:
        wall, at = time.time(), now()
        for _, kind, value in extras:
            if kind == _SO_TIMESTAMPNS:
                seconds, nanoseconds = _TIMESPEC.unpack(value)
                age = wall - seconds - nanoseconds / 1e9
                if 0 < age < _NEGLIGIBLE_S or (0 < age < _OLDEST_S and self._all_in_order()):
                    at -= age
        self.arrived_at = max(at, self.arrived_at)

    def _all_in_order(self) -> bool:
        """A packet that came ahead of a lost one was of no use until the gap was filled."""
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
    """The socket behind what asyncio shows of it."""
    return _by_descriptor.get(wrapper.fileno()) if wrapper else None


def socket_of(response: aiohttp.ClientResponse) -> StampedSocket | None:
    """None also for a reply that came whole, and has given its connection back."""
    wire = response.connection and response.connection.transport
    return stamped(wire.get_extra_info("socket")) if wire else None
