"""The lane behind every hosted model and server."""

import asyncio
from itertools import count

from msgspec.structs import replace

from .address import check_url
from .errors import InputError, LaneError, as_lane_error, did_you_mean
from .events import LaneEvent, Note, Ready, Retrying
from .exchange import Exchange
from .lane import Conditions, Emit, Lane, Launch, now
from .outgoing import Outgoing, encode_request
from .redaction import public_headers, public_url
from .request import Request
from .retries import MAX_TOTAL_WAIT_S, PassingError, backoff_s
from .server import Server
from .socket_lane import SocketLane
from .spec import LaneEntry, LaneSpec
from .throttle import Throttle
from .vendors import BUILT_IN, VendorRows, find_row, provider_names

WARM_UP_S = 3.0


def open_remote_lane(spec: LaneSpec, conditions: Conditions, warm: bool = True) -> Lane:
    """Without `warm`, no request goes ahead of the real one, which still uses the pool's connections."""
    return (SocketLane if spec.on_socket else RemoteLane)(spec, conditions, warm)


async def list_models(provider: str, vendor_rows: VendorRows, url: str | None = None) -> list[str]:
    names = provider_names(vendor_rows)
    with as_lane_error():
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
    with as_lane_error():
        server = Server(spec, reuse=False)
    try:
        return await server.models()
    finally:
        await server.transport.close()


class RemoteLane:
    def __init__(self, spec: LaneSpec, conditions: Conditions, warm: bool = True) -> None:
        self._spec = spec
        self._warm = warm and not conditions.cold
        self._conditions = conditions
        self._throttle = Throttle(spec.entry.options.rpm, spec.entry.options.tpm)
        self._server: Server | None = None

    async def load(self, emit: Emit) -> None:
        await self._open().private_headers()

    async def prepare(self, request: Request, emit: Emit, warm: bool = True) -> Launch:
        """`warm` is False for a request that replaces one which was just prepared."""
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

        if self._warm and warm:
            await server.warm_up(headers, min(WARM_UP_S, self._conditions.timeout), emit)
        shown = {
            "method": "POST",
            "url": public_url(outgoing.url),
            "headers": server.plain_headers | public_headers(private),
            "body": outgoing.shown_body,
        }
        emit_scrubbed(now(), Ready(request=shown, dropped=outgoing.dropped))
        for note in outgoing.notes:
            emit(now(), Note(note))
        return launch

    async def close(self) -> None:
        server, self._server = self._server, None
        if server:
            await server.transport.close()

    def _open(self) -> Server:
        if self._server is None:
            with as_lane_error():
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
