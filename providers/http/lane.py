"""The lane for any model that answers over HTTP, and the base that it shares with WebSocket lanes."""

from ..errors import as_lane_error
from ..events import Note, Ready
from ..lane import Conditions, Emit, Launch, now
from ..redaction import redact_headers, redact_url
from ..request import Request
from ..spec import LaneSpec
from .client import ProviderClient
from .encode import encode_request
from .rate_limit import RateLimiter
from .retries import with_retries
from .stream import HttpStream

WARM_UP_S = 3.0


class HostedLane:
    def __init__(self, spec: LaneSpec, conditions: Conditions, warm: bool = True) -> None:
        """With `warm=False`, no warm-up request is sent, but pooled connections are still reused."""
        self._spec, self._conditions = spec, conditions
        self._warm = warm and not conditions.cold
        self._rate_limiter = RateLimiter(spec.entry.options.rpm, spec.entry.options.tpm)
        self._client: ProviderClient | None = None

    async def load(self, emit: Emit) -> None:
        await self._open().private_headers()

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.transport.close()

    def _open(self) -> ProviderClient:
        if self._client is None:
            with as_lane_error():
                self._client = ProviderClient(self._spec, reuse=not self._conditions.cold)
        return self._client


class HttpLane(HostedLane):
    async def prepare(self, request: Request, emit: Emit, warm: bool = True) -> Launch:
        """Pass `warm=False` to skip the warm-up when replacing a request that was just prepared."""
        client = self._open()
        encoded = encode_request(request, self._spec, client.endpoint, client.protocol)
        private = await client.private_headers()
        headers, redactor = client.plain_headers | private, client.redactor(private)
        emit = redactor.wrap(emit)

        async def attempt() -> None:
            await self._rate_limiter.wait(encoded.tokens, emit)
            stream = HttpStream(client.endpoint, client.protocol.parser, self._conditions.timeout, emit)
            await stream.run(client.transport, encoded, headers)

        async def launch() -> None:
            with redactor.on_failures():
                await with_retries(attempt, self._conditions.retries, emit)

        if self._warm and warm:
            await client.warm_up(headers, min(WARM_UP_S, self._conditions.timeout), emit)
        shown = {
            "method": "POST",
            "url": redact_url(encoded.url),
            "headers": client.plain_headers | redact_headers(private),
            "body": encoded.shown_body,
        }
        emit(now(), Ready(request=shown, dropped=encoded.dropped))
        for note in encoded.notes:
            emit(now(), Note(note))
        return launch
