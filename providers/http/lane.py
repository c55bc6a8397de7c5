"""The lane for any model that answers over HTTP, and the base that it shares with WebSocket lanes."""

from ..errors import as_lane_error
from ..events import Note, Ready
from ..lane import Conditions, Emit, Launch, now
from ..redaction import public_headers, public_url
from ..request import Request
from ..spec import LaneSpec
from .client import ProviderClient
from .encode import encode_request
from .rate_limit import Throttle
from .retries import until_answered
from .stream import HttpStream


class HostedLane:
    def __init__(self, spec: LaneSpec, conditions: Conditions, warm: bool = True) -> None:
        """Without `warm`, nothing goes ahead of the real request, which still uses the pool's connections."""
        self._spec, self._conditions = spec, conditions
        self._warm = warm and not conditions.cold
        self._throttle = Throttle(spec.entry.options.rpm, spec.entry.options.tpm)
        self._server: ProviderClient | None = None

    async def load(self, emit: Emit) -> None:
        await self._open().private_headers()

    async def close(self) -> None:
        server, self._server = self._server, None
        if server:
            await server.transport.close()

    def _open(self) -> ProviderClient:
        if self._server is None:
            with as_lane_error():
                self._server = ProviderClient(self._spec, reuse=not self._conditions.cold)
        return self._server


WARM_UP_S = 3.0


class HttpLane(HostedLane):
    async def prepare(self, request: Request, emit: Emit, warm: bool = True) -> Launch:
        """`warm` is False for a request that replaces one which was just prepared."""
        server = self._open()
        encoded = encode_request(request, self._spec, server.endpoint, server.protocol)
        private = await server.private_headers()
        headers, scrubber = server.plain_headers | private, server.scrubber(private)
        emit = scrubber.ahead_of(emit)

        async def attempt() -> None:
            await self._throttle.wait(encoded.tokens, emit)
            exchange = HttpStream(server.endpoint, server.protocol.parser, self._conditions.timeout, emit)
            await exchange.run(server.transport, encoded, headers)

        async def launch() -> None:
            with scrubber.on_failures():
                await until_answered(attempt, self._conditions.retries, emit)

        if self._warm and warm:
            await server.warm_up(headers, min(WARM_UP_S, self._conditions.timeout), emit)
        shown = {
            "method": "POST",
            "url": public_url(encoded.url),
            "headers": server.plain_headers | public_headers(private),
            "body": encoded.shown_body,
        }
        emit(now(), Ready(request=shown, dropped=encoded.dropped))
        for note in encoded.notes:
            emit(now(), Note(note))
        return launch
