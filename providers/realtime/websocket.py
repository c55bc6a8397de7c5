"""A WebSocket connection that timestamps each frame on arrival."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from itertools import count

import aiohttp
from aiohttp import WSCloseCode, WSMsgType
from msgspec.structs import replace

from ...common.limits import MAX_EVENT_BYTES, MAX_REPLY_BYTES
from ...common.text import excerpt
from ..errors import LaneError
from ..events import Failure
from ..http.client import ProviderClient
from ..http.stream import ERROR_BODY_WAIT_S, http_error
from ..lane import now
from ..network.kernel_timestamps import open_socket, stamped
from ..network.transport import NETWORK_ERRORS
from ..protocols.base.error_replies import credit_advice
from ..protocols.base.json_fields import malformed, oversized
from ..protocols.base.parser import TRUNCATED

_PONG_WAIT_S = 2.0
_CLOSE_WAIT_S = 0.25
# Frames that have already arrived are read without waiting, so a flood must give way to other lanes.
_FRAMES_PER_TURN = 32
_FRAME_OVERHEAD_BYTES = 1000
_DROPPED = replace(TRUNCATED, message="The connection dropped before the reply was complete.")


class WebSocket:
    def __init__(self, session: aiohttp.ClientSession, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._session, self._socket = session, socket
        self._inbox: asyncio.Queue[tuple[float, bytes] | Failure] = asyncio.Queue()
        self._pong_received = asyncio.Event()
        self._unread_bytes = self._received = 0
        # It runs between turns too, since a server hangs up on a client that ignores its pings.
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def open(cls, client: ProviderClient, url: str, headers: Mapping[str, str]) -> "WebSocket":
        async def only_upgrades(
            request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            # By default, aiohttp would follow a redirect with the key, and discard an error response's body.
            response = await send(request)
            if response.status == 101:
                return response
            async with response:
                raise await http_error(response, client.endpoint, ERROR_BODY_WAIT_S)

        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(socket_factory=open_socket, ssl=client.transport.tls),
            middlewares=[only_upgrades],
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
        )
        try:
            socket = await session.ws_connect(
                url,
                headers=headers,
                proxy=client.transport.proxy,
                autoping=False,
                autoclose=False,
                max_msg_size=MAX_EVENT_BYTES,
            )
        except BaseException as error:
            await session.close()
            if isinstance(error, NETWORK_ERRORS):
                raise client.transport.explain(error) from None
            raise
        return cls(session, socket)

    @property
    def is_open(self) -> bool:
        return not self._reader.done()

    async def send(self, *frames: str) -> None:
        # If the server has disconnected, the reader reports its close reason, which is more informative.
        with suppress(*NETWORK_ERRORS):
            for frame in frames:
                await self._socket.send_str(frame)

    async def flush(self) -> None:
        """Waits until the server has received every frame. Frames are ordered, so a pong proves that."""
        if self.is_open:
            self._pong_received.clear()
            with suppress(TimeoutError, *NETWORK_ERRORS):
                await self._socket.ping()
                await asyncio.wait_for(self._pong_received.wait(), _PONG_WAIT_S)

    async def receive(self) -> tuple[float, bytes]:
        self._received += 1
        if self._received % _FRAMES_PER_TURN == 0:
            await asyncio.sleep(0)
        item = await self._inbox.get()
        if isinstance(item, Failure):
            self._inbox.put_nowait(item)
            raise LaneError(item)
        self._unread_bytes -= len(item[1]) + _FRAME_OVERHEAD_BYTES
        return item

    async def close(self) -> None:
        self._reader.cancel()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._socket.close(), _CLOSE_WAIT_S)
        finally:
            await self._session.close()

    async def _read(self) -> None:
        stamped_socket = stamped(self._socket.get_extra_info("socket"))
        frames = count(1)
        while self._unread_bytes <= MAX_REPLY_BYTES:
            if next(frames) % _FRAMES_PER_TURN == 0:
                await asyncio.sleep(0)
            message = await self._socket.receive()
            at = stamped_socket.arrived_at if stamped_socket else now()
            if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                data = message.data.encode() if message.type is WSMsgType.TEXT else message.data
                self._unread_bytes += len(data) + _FRAME_OVERHEAD_BYTES
                self._inbox.put_nowait((at, data))
            elif message.type is WSMsgType.PING:
                with suppress(*NETWORK_ERRORS):
                    await self._socket.pong(message.data)
            elif message.type is WSMsgType.PONG:
                self._pong_received.set()
            else:
                self._inbox.put_nowait(_close_failure(message))
                break
        else:
            self._inbox.put_nowait(oversized("The reply", MAX_REPLY_BYTES).failure)
        self._pong_received.set()


def _close_failure(message: aiohttp.WSMessage) -> Failure:
    if isinstance(error := message.data, aiohttp.WebSocketError):
        if error.code == WSCloseCode.MESSAGE_TOO_BIG:
            return oversized("A frame", MAX_EVENT_BYTES).failure
        return malformed(f"The server broke the WebSocket protocol: {excerpt(str(error))}").failure
    if message.type is not WSMsgType.CLOSE:
        return _DROPPED
    code, reason = message.data, excerpt(message.extra or "", 600)
    if not reason and code in (0, WSCloseCode.OK, WSCloseCode.GOING_AWAY):
        return Failure(
            "The server closed the socket before the reply was complete.", _DROPPED.advice, "truncated"
        )
    client_error = code in (WSCloseCode.INVALID_TEXT, WSCloseCode.POLICY_VIOLATION) or code >= 4000
    advice = credit_advice(reason) or (
        "Check the model's name, the key and the lane's settings." if client_error else "Race again to retry."
    )
    return Failure(
        f"The server closed the socket ({code}): {reason or 'no reason given'}", advice, code=str(code)
    )
