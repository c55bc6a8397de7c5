"""The lane behind every model that answers over HTTP."""

from .events import Note, Ready
from .exchange import Exchange
from .hosted_lane import HostedLane
from .lane import Emit, Launch, now
from .outgoing import encode_request
from .redaction import public_headers, public_url
from .request import Request
from .retries import until_answered

WARM_UP_S = 3.0


class RemoteLane(HostedLane):
    async def prepare(self, request: Request, emit: Emit, warm: bool = True) -> Launch:
        """`warm` is False for a request that replaces one which was just prepared."""
        server = self._open()
        outgoing = encode_request(request, self._spec, server.endpoint, server.protocol)
        private = await server.private_headers()
        headers, scrubber = server.plain_headers | private, server.scrubber(private)
        emit = scrubber.ahead_of(emit)

        async def attempt() -> None:
            await self._throttle.wait(outgoing.tokens, emit)
            exchange = Exchange(server.endpoint, server.protocol.parser, self._conditions.timeout, emit)
            await exchange.run(server.transport, outgoing, headers)

        async def launch() -> None:
            with scrubber.on_failures():
                await until_answered(attempt, self._conditions.retries, emit)

        if self._warm and warm:
            await server.warm_up(headers, min(WARM_UP_S, self._conditions.timeout), emit)
        shown = {
            "method": "POST",
            "url": public_url(outgoing.url),
            "headers": server.plain_headers | public_headers(private),
            "body": outgoing.shown_body,
        }
        emit(now(), Ready(request=shown, dropped=outgoing.dropped))
        for note in outgoing.notes:
            emit(now(), Note(note))
        return launch
