"""The client for one hosted lane: its endpoint, protocol, headers and connection pool."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import urljoin, urlsplit

from ...common.limits import MAX_EVENT_BYTES
from ..errors import LaneError, lane_error
from ..events import LaneEvent
from ..lane import Emit
from ..network.transport import Transport, read_body
from ..protocols.base.json_fields import decode_json
from ..protocols.registry import apis_of, load_protocol
from ..redaction import Redactor, redact_url, secrets_in_json, secrets_in_url
from ..request import Request
from ..spec import LaneSpec
from ..vendors.endpoint import find_endpoint
from ..vendors.google_auth import GoogleLogin
from ..vendors.lookup import load_vendor
from ..vendors.urls import add_query
from .model_lists import model_names, next_page_query
from .stream import http_error

USER_AGENT = {"user-agent": "streamrace"}
_LISTING_TIMEOUT_S = 15.0
_MOST_PAGES = 100
# A compressed stream tends to be buffered on its way, which would blur arrival times.
_COMMON_HEADERS = {"content-type": "application/json", "accept-encoding": "identity"} | USER_AGENT


class ProviderClient:
    def __init__(self, spec: LaneSpec, reuse: bool) -> None:
        options = spec.entry.options
        vendor = load_vendor(spec.provider, spec.vendor_row)
        self.endpoint = find_endpoint(vendor, spec.url, options)
        self.protocol = load_protocol(vendor.protocol, spec.api or apis_of(vendor.protocol)[0])
        self.plain_headers = _COMMON_HEADERS | dict(self.protocol.headers)
        self._private_headers = _lower_case(self.endpoint.key_headers, vendor.headers, options.headers or {})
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
        return _lower_case(await self._login.headers() if self._login else {}, self._private_headers)

    def redactor(self, private_headers: dict[str, str]) -> Redactor:
        return Redactor([*self._secrets, *secrets_in_json(private_headers)])

    async def warm_up(self, headers: dict[str, str], timeout_s: float, emit: Emit) -> str:
        """Opens a connection with a cheap GET, and returns its body. The real request reports any error."""
        route = self.endpoint.vendor.warm_path
        url = self.endpoint.url(route) if route else self._models_url()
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

    async def models(self) -> list[str]:
        private = await self.private_headers()
        redactor = self.redactor(private)
        try:
            async with asyncio.timeout(_LISTING_TIMEOUT_S):
                with redactor.on_failures():
                    names = await self._list(self.plain_headers | private)
        except TimeoutError:
            message = (
                f"Timed out: {self.endpoint.host} did not list its models within {_LISTING_TIMEOUT_S:g} s."
            )
            raise lane_error(message, "Check the address and the network.", "timeout") from None
        return sorted({redactor.text(name) for name in names if name.isprintable()})

    async def _list(self, headers: dict[str, str]) -> list[str]:
        url = self._models_url()
        if self.endpoint.vendor.protocol != "bedrock":
            return await self._names_at(url, headers)
        # Bedrock lists models at another host, and its current ones are called only through a profile.
        urls = (url, self.endpoint.url("/inference-profiles?maxResults=1000"))
        if self.endpoint.official:
            urls = [each.replace("//bedrock-runtime.", "//bedrock.", 1) for each in urls]
        names = await self._names_at(urls[0], headers)
        with suppress(LaneError):  # A key need not have the right to list profiles.
            names += await self._names_at(urls[1], headers)
        return names

    async def _names_at(self, url: str, headers: dict[str, str]) -> list[str]:
        names: list[str] = []
        queries = [""]
        while len(queries) <= _MOST_PAGES:
            page = await self._fetch_page(add_query(urlsplit(url), queries[-1]).geturl(), headers)
            # Google leaves an empty list out, so its last page may be `{}`.
            names += model_names(page) if page or not names else []
            if (query := next_page_query(page)) in queries:
                break
            queries.append(query)
        return names

    async def _fetch_page(self, url: str, headers: dict[str, str]) -> Any:
        async with await self.transport.send(url, headers, None, lambda *_: None) as response:
            if response.status == 404:
                message = f"HTTP 404: there is no list of models at {redact_url(url)}."
                raise lane_error(
                    message, "Check the address. A server with no model list can still be raced."
                )
            if response.status != 200:
                raise await http_error(response, self.endpoint, _LISTING_TIMEOUT_S)
            return decode_json(await read_body(response, MAX_EVENT_BYTES, _LISTING_TIMEOUT_S * 2))

    def _models_url(self) -> str:
        if self.endpoint.vendor.platform == "vertex":
            return urljoin(self.endpoint.base_url, "/v1beta1/publishers/google/models")
        return self.endpoint.url(self.protocol.models_route)


def _lower_case(*headers: dict[str, str]) -> dict[str, str]:
    return {name.lower(): value for group in headers for name, value in group.items()}
