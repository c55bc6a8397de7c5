"""The lane behind every hosted model and server."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from msgspec.structs import replace

from .address import check_url
from .endpoint import find_endpoint
from .errors import InputError, LaneError, did_you_mean
from .events import Failure, LaneEvent, Note, Ready, Retrying
from .exchange import Exchange, refusal
from .google_login import GoogleLogin
from .lane import Conditions, Emit, Lane, Launch, now
from .limits import MAX_EVENT_BYTES, MB
from .outgoing import Outgoing, encode_request
from .protocols.catalog import PROTOCOLS
from .redaction import Scrubber, public_headers, public_url, secrets_in_json, secrets_in_url
from .reply_json import decode_json, dig, malformed
from .request import Request
from .retries import MAX_TOTAL_WAIT_S, PassingError, backoff_s
from .spec import LaneEntry, LaneSpec
from .throttle import Throttle
from .transport import LARGE_BODY_BYTES, Transport, read_body
from .vendors import BUILT_IN, VendorRows, find_row, load_vendor, provider_names

WARM_UP_S = 3.0
_LISTING_S = 15.0
# A compressed stream tends to be buffered on its way, which would blur arrival times.
_COMMON_HEADERS = {
    "content-type": "application/json",
    "accept-encoding": "identity",
    "user-agent": "streamrace",
}


def open_remote_lane(spec: LaneSpec, conditions: Conditions) -> Lane:
    return RemoteLane(spec, conditions)


async def list_models(provider: str, vendor_rows: VendorRows, url: str | None = None) -> list[str]:
    names = provider_names(vendor_rows)
    with _as_lane_error():
        name = names.get(provider.lower())
        if name is None or name in BUILT_IN:
            raise InputError(f"{provider!r} is not a hosted provider.{did_you_mean(provider, names)}")
        if url:
            check_url(url, "The URL")
    row = find_row(name, vendor_rows)
    return await list_lane_models(
        LaneSpec(entry=LaneEntry(name), name=name, provider=name, model="", url=url, vendor_row=row)
    )


async def list_lane_models(spec: LaneSpec) -> list[str]:
    """The models at a lane's address, asked for with the lane's own key and headers."""
    with _as_lane_error():
        server = Server(spec, reuse=False)
    try:
        return await server.models()
    finally:
        await server.transport.close()


class Server:
    """The far end of a lane: its address, the headers that it gets and the connections to it."""

    def __init__(self, spec: LaneSpec, reuse: bool) -> None:
        options = spec.entry.options
        vendor = load_vendor(spec.provider, spec.vendor_row)
        self.endpoint = find_endpoint(vendor, spec.url, options)
        self.protocol = PROTOCOLS[vendor.protocol, spec.api or "chat"]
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

    async def private_headers(self) -> dict[str, str]:
        """The key and the user's own headers: none of their values is ever shown."""
        return _lower_case(await self._login.headers() if self._login else {}, self._private_headers)

    def scrubber(self, private_headers: dict[str, str]) -> Scrubber:
        return Scrubber([*self._secrets, *secrets_in_json(private_headers)])

    async def warm_up(self, headers: dict[str, str], patience_s: float, emit: Emit) -> None:
        """Any answer leaves a connection open. If there is none, the attempt will find out why."""
        url = self.endpoint.url(self.endpoint.vendor.warm_path or self._models_route())
        events: list[tuple[float, LaneEvent]] = []
        with suppress(LaneError, TimeoutError):
            async with asyncio.timeout(patience_s):
                response = await self.transport.send(url, headers, None, lambda *event: events.append(event))
                async with response:
                    await read_body(response, MAX_EVENT_BYTES, patience_s * 2)
            for at, event in events:
                emit(at, event)

    async def models(self) -> list[str]:
        private = await self.private_headers()
        scrubber = self.scrubber(private)
        try:
            async with asyncio.timeout(_LISTING_S):
                names = _model_names(await self._fetch_listing(self.plain_headers | private))
        except TimeoutError:
            message = f"Timed out: {self.endpoint.host} did not list its models within {_LISTING_S:g} s."
            raise LaneError(Failure(message, "Check the address and the network.", "timeout")) from None
        except LaneError as error:
            raise LaneError(scrubber.failure(error.failure)) from None
        return sorted({scrubber.text(name) for name in names if name.isprintable()})

    async def _fetch_listing(self, headers: dict[str, str]) -> Any:
        url = self.endpoint.url(self._models_route())
        if self.endpoint.vendor.protocol == "bedrock" and self.endpoint.official:
            url = url.replace("//bedrock-runtime.", "//bedrock.", 1)
        async with await self.transport.send(url, headers, None, lambda *_: None) as response:
            if response.status != 200:
                raise await refusal(response, self.endpoint, _LISTING_S)
            return decode_json(await read_body(response, MAX_EVENT_BYTES, _LISTING_S * 2))

    def _models_route(self) -> str:
        return "/models" if self.endpoint.vendor.platform == "vertex" else self.protocol.models_route


class RemoteLane:
    def __init__(self, spec: LaneSpec, conditions: Conditions) -> None:
        self._spec = spec
        self._conditions = conditions
        self._throttle = Throttle(spec.entry.options.rpm, spec.entry.options.tpm)
        self._server: Server | None = None

    async def load(self, emit: Emit) -> None:
        await self._open().private_headers()

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        server = self._open()
        outgoing = encode_request(request, self._spec, server.endpoint, server.protocol)
        private = await server.private_headers()
        headers, scrubber = server.plain_headers | private, server.scrubber(private)

        def emit_scrubbed(at: float, event: LaneEvent) -> None:
            emit(at, scrubber.event(event))

        async def launch() -> None:
            try:
                await self._send_until_answered(server, outgoing, headers, emit_scrubbed)
            except LaneError as error:
                raise LaneError(scrubber.failure(error.failure)) from None

        if not self._conditions.cold:
            await server.warm_up(headers, min(WARM_UP_S, self._conditions.timeout), emit)
        shown = {
            "method": "POST",
            "url": public_url(outgoing.url),
            "headers": server.plain_headers | public_headers(private),
            "body": outgoing.shown_body,
        }
        emit_scrubbed(now(), Ready(request=shown, dropped=outgoing.dropped))
        if outgoing.model != self._spec.model:
            emit(now(), Note(f"auto chose {outgoing.model} for this prompt."))
        if len(outgoing.body) > LARGE_BODY_BYTES:
            emit(now(), Note(f"Its times include uploading the {len(outgoing.body) / MB:.1f} MB request."))
        return launch

    async def close(self) -> None:
        server, self._server = self._server, None
        if server:
            await server.transport.close()

    def _open(self) -> Server:
        if self._server is None:
            with _as_lane_error():
                self._server = Server(self._spec, reuse=not self._conditions.cold)
        return self._server

    async def _send_until_answered(
        self, server: Server, outgoing: Outgoing, headers: dict[str, str], emit: Emit
    ) -> None:
        waited_s = 0.0
        for attempts in count(1):
            await self._throttle.wait(outgoing.tokens, emit)
            exchange = Exchange(server.endpoint, server.protocol.parser, self._conditions.timeout, emit)
            try:
                return await exchange.run(server.transport, outgoing, headers)
            except PassingError as error:
                if attempts > self._conditions.retries:
                    raise
                wait_s = backoff_s(attempts) if error.wait_s is None else error.wait_s
                waited_s += wait_s
                if waited_s > MAX_TOTAL_WAIT_S:
                    advice = (
                        f"Race again in {wait_s:,.0f} s: a lane waits at most {MAX_TOTAL_WAIT_S:g} s in all."
                    )
                    raise LaneError(replace(error.failure, advice=advice)) from None
                emit(now(), Retrying(error.failure.message, wait_s))
            await asyncio.sleep(wait_s)


@contextmanager
def _as_lane_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise LaneError(Failure(str(error), "`streamrace doctor` shows what each provider needs.")) from None


def _lower_case(*headers: dict[str, str]) -> dict[str, str]:
    return {name.lower(): value for group in headers for name, value in group.items()}


def _model_names(listing: Any) -> list[str]:
    places = ("data", "models", "result", "modelSummaries", "publisherModels")
    rows = next(
        (rows for rows in (listing, *(dig(listing, p) for p in places)) if isinstance(rows, list)), None
    )
    if rows is None:
        raise malformed("The server's answer is not a list of models.")
    # Cloudflare's `id` is a UUID; elsewhere `name` is only a title when there is an `id`.
    fields = ("name",) if dig(listing, "result") else ("id", "modelId", "model", "name")
    names = (next(filter(None, (dig(row, field) for field in fields)), None) for row in rows)
    return [name.removeprefix("models/") for name in names if isinstance(name, str)]
