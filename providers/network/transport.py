"""An HTTP connection pool that reports when a connection opens and when a request is sent."""

import asyncio
import io
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from yarl import URL

from ...common.limits import MB
from ...common.text import excerpt
from ..errors import OUT_OF_FILES, LaneError, is_out_of_files, lane_error
from ..events import Connected, Failure, Sent
from ..lane import Emit, now
from .certificates import tls_context
from .kernel_timestamps import open_socket
from .proxies import find_proxy, proxy_note
from .retries import RetryableError

NETWORK_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)

_IDLE_CONNECTION_S = 300
_CLOSING_S = 0.1
_LONGEST_HEADER = 65_536


class Transport:
    """One lane's connections. No limit on their number, no redirects, no cookies and no ~/.netrc."""

    def __init__(self, base_url: str, reuse: bool) -> None:
        self._host = urlsplit(base_url).netloc
        self.reply_ended_at = -math.inf
        self.proxy = find_proxy(base_url)
        self.notes = (proxy_note(self.proxy),) if self.proxy else ()
        uses_tls = any(url.lower().startswith("https:") for url in (base_url, self.proxy or ""))
        self.tls = tls_context() if uses_tls else True
        trace = aiohttp.TraceConfig()
        trace.on_connection_create_start.append(_connecting)
        trace.on_connection_create_end.append(_connected)
        trace.on_request_chunk_sent.append(_sending)
        if reuse:
            pooling: dict[str, Any] = {"keepalive_timeout": _IDLE_CONNECTION_S}
        else:
            pooling = {"force_close": True, "use_dns_cache": False}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=open_socket, ssl=self.tls, **pooling),
            trace_configs=[trace],
            cookie_jar=aiohttp.DummyCookieJar(),
            # aiohttp's read time-out makes a timer for every chunk; the caller keeps one for the whole reply.
            timeout=aiohttp.ClientTimeout(),
            max_field_size=_LONGEST_HEADER,
        )

    async def send(
        self, url: str, headers: Mapping[str, str], body: bytes | None, emit: Emit
    ) -> aiohttp.ClientResponse:
        """Sends a POST, or a GET if there is no body. Emits Connected on connecting, and Sent for a POST."""
        # Streaming a large body lets the event loop read other lanes between its chunks.
        data = io.BytesIO(body) if body and len(body) > MB else body
        began, request = now(), {"emit": emit, "unsent": body is not None, "connected": False}
        follows_a_reply = began - self.reply_ended_at < _CLOSING_S
        try:
            return await self._session.request(
                "GET" if body is None else "POST",
                # By default, yarl would undo the percent-encoding of a Bedrock model's name.
                URL(url, encoded=url.isascii()),
                headers=headers,
                data=data,
                proxy=self.proxy,
                allow_redirects=False,
                trace_request_ctx=request,
            )
        except NETWORK_ERRORS as error:
            # llama.cpp closes a connection just after its reply, unannounced. Using it was our fault.
            dropped = isinstance(error, aiohttp.ServerDisconnectedError | aiohttp.ClientOSError)
            if not (dropped and follows_a_reply and not request["connected"] and now() - began < _CLOSING_S):
                raise self.explain(error) from None
        return await self.send(url, headers, body, emit)

    async def close(self) -> None:
        await self._session.close()

    def explain(self, error: Exception) -> LaneError:
        """Converts a network error to a LaneError. aiohttp's own message may quote secrets in the URL."""
        host = self._host
        match error:
            case OSError() if is_out_of_files(error):
                return LaneError(OUT_OF_FILES)
            case aiohttp.ClientHttpProxyError():
                message = f"The proxy refused to connect to {host}: HTTP {error.status}."
                return lane_error(message, "Check HTTPS_PROXY, or list the host in NO_PROXY.")
            case aiohttp.ClientConnectorCertificateError():
                reason = getattr(error.certificate_error, "verify_message", "it could not be verified")
                advice = "For a private authority, add its certificate to the system's, or set SSL_CERT_FILE."
                return lane_error(f"The TLS certificate of {host} is not trusted: {reason}.", advice)
            case aiohttp.ClientSSLError():
                advice = "If the server does not use TLS, start its address with http://."
                return lane_error(f"The TLS handshake with {host} failed.", advice)
            case aiohttp.ClientConnectorError() if self.proxy:
                message = f"Cannot connect through the proxy at {error.host}:{error.port}."
                return lane_error(message, "Check HTTPS_PROXY and HTTP_PROXY, or use NO_PROXY.")
            case aiohttp.ClientConnectorDNSError():
                advice = "Check the address, and that this machine is online."
                return lane_error(f"The name {error.host} could not be found (DNS).", advice)
            case aiohttp.ClientConnectorError():
                reason = os.strerror(error.errno) if error.errno else "none of its addresses answered"
                advice = "Check that the server is running, and the address and port."
                return RetryableError(Failure(f"Cannot connect to {host}: {reason.lower()}.", advice))
            case aiohttp.InvalidURL():
                advice = "Check the lane's URL and any proxy's."
                return lane_error("The address is not valid.", advice)
            case aiohttp.ClientResponseError():
                message = f"The answer from {host} is not valid HTTP: {excerpt(error.message, 80)}"
                return lane_error(message, "Check the port, and whether the address needs https://.")
        advice = "Race again. If it keeps happening, check the server's log, and whether it needs https://."
        return RetryableError(Failure(f"{host} closed the connection without answering.", advice))


async def read_some(response: aiohttp.ClientResponse) -> bytes:
    """The next bytes of the body. Empty once it has ended, whether cleanly or not."""
    try:
        return await response.content.readany()
    except NETWORK_ERRORS as error:
        # aiohttp raises as soon as it sees an error, even with good data still in its buffer.
        response.content.set_exception(None)  # pyright: ignore[reportArgumentType]
        data = response.content.read_nowait()
        response.content.set_exception(error)
        return data


def end_if_disconnected(response: aiohttp.ClientResponse) -> None:
    # When chunked encoding breaks, aiohttp closes the socket but leaves its reader waiting.
    if response.connection and response.connection.closed and not response.content.is_eof():
        response.content.set_exception(aiohttp.ClientPayloadError())


async def read_body(response: aiohttp.ClientResponse, limit: int, timeout_s: float) -> str:
    """Reads as much of the body as arrives within the limits. Text that was cut short ends in "…"."""
    body = bytearray()
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            while len(body) < limit and (data := await read_some(response)):
                body += data
    text = body[:limit].decode("utf-8-sig", "replace")
    is_whole = response.content.at_eof() and len(body) <= limit
    return text if is_whole or text.rstrip()[-1:] in ("", "}", "]") else f"{text}…"


async def _connecting(_session: aiohttp.ClientSession, context: SimpleNamespace, _details: object) -> None:
    context.connecting_since = now()
    context.trace_request_ctx["connected"] = True


async def _connected(_session: aiohttp.ClientSession, context: SimpleNamespace, _details: object) -> None:
    at = now()
    context.trace_request_ctx["emit"](at, Connected((at - context.connecting_since) * 1000))


async def _sending(_session: aiohttp.ClientSession, context: SimpleNamespace, _details: object) -> None:
    """Emits Sent with the body's first chunk, so that latency includes the upload, as it does for a user."""
    at, request = now(), context.trace_request_ctx
    if request["unsent"]:
        request["unsent"] = False
        request["emit"](at, Sent())
