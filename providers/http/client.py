"""The client for one hosted lane: its endpoint, protocol, headers and connection pool."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urljoin

from ...common.limits import MAX_EVENT_BYTES
from ..errors import LaneError
from ..events import LaneEvent
from ..lane import Emit
from ..network.transport import Transport, read_body
from ..protocols.registry import apis_of, load_protocol
from ..redaction import Redactor, secrets_in_json, secrets_in_url
from ..request import Request
from ..spec import LaneSpec
from ..vendors.endpoint import find_endpoint
from ..vendors.google_auth import GoogleLogin
from ..vendors.lookup import load_vendor

USER_AGENT = {"user-agent": "streamrace"}
# A compressed stream tends to be buffered on its way, which would blur arrival times.
_COMMON_HEADERS = {"content-type": "application/json", "accept-encoding": "identity"} | USER_AGENT


class ProviderClient:
    def __init__(self, spec: LaneSpec, reuse: bool) -> None:
        options = spec.entry.options
        vendor = load_vendor(spec.provider, spec.vendor_row)
        self.endpoint = find_endpoint(vendor, spec.url, options)
        self.protocol = load_protocol(vendor.protocol, spec.api or apis_of(vendor.protocol)[0])
        self.plain_headers = _COMMON_HEADERS | dict(self.protocol.headers)
        self._own_headers = (self.endpoint.key_headers, vendor.headers, options.headers or {})
        self._secrets = [
            *(value.removeprefix("Bearer ") for value in self.endpoint.key_headers.values()),
            *secrets_in_url(self.endpoint.base_url),
            *secrets_in_json([vendor.extra_body, options.extra_body]),
        ]
        credentials = self.endpoint.google_credentials
        self._login = GoogleLogin(credentials) if credentials else None
        self.transport = Transport(self.endpoint.base_url, reuse)
        self._reuse = reuse
        self._between_steps: list[Transport] = []

    @asynccontextmanager
    async def transport_for(self, request: Request) -> AsyncIterator[Transport]:
        """Where connections are not reused, a task still connects only for its first step."""
        if self._reuse or not request.in_task:
            yield self.transport
            return
        transport = self._between_steps.pop(0) if self._between_steps else None
        if transport and not request.continues_task:
            transport = await transport.close()
        transport = transport or Transport(self.endpoint.base_url, reuse=True)
        try:
            yield transport
        finally:
            self._between_steps.append(transport)

    async def close(self) -> None:
        for transport in (self.transport, *self._between_steps):
            await transport.close()

    async def private_headers(self) -> dict[str, str]:
        """The key and the user's own headers. Their values are never shown."""
        groups = (await self._login.headers() if self._login else {}, *self._own_headers)
        return {name.lower(): value for group in groups for name, value in group.items()}

    def redactor(self, private_headers: dict[str, str]) -> Redactor:
        return Redactor([*self._secrets, *secrets_in_json(private_headers)])

    async def warm_up(self, headers: dict[str, str], timeout_s: float, emit: Emit) -> str:
        """Opens a connection with a cheap GET, and returns its body. The real request reports any error."""
        route = self.endpoint.vendor.warm_path
        url = self.endpoint.url(route) if route else self.models_url()
        events: list[tuple[float, LaneEvent]] = []
        with suppress(LaneError, TimeoutError):
            async with asyncio.timeout(timeout_s):
                response = await self.transport.send(url, headers, None, lambda *event: events.append(event))
                async with response:
                    body = await read_body(response, MAX_EVENT_BYTES, timeout_s * 2)
            for at, event in events:
                emit(at, event)
            return body
        return ""

    def models_url(self) -> str:
        if self.endpoint.vendor.platform == "vertex":
            return urljoin(self.endpoint.base_url, "/v1beta1/publishers/google/models")
        return self.endpoint.url(self.protocol.models_route)
