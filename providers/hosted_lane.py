"""What lanes over HTTP and over a socket share: their server and their per-minute limits."""

from .errors import as_lane_error
from .lane import Conditions, Emit
from .server import Server
from .spec import LaneSpec
from .throttle import Throttle


class HostedLane:
    def __init__(self, spec: LaneSpec, conditions: Conditions, warm: bool = True) -> None:
        """Without `warm`, nothing goes ahead of the real request, which still uses the pool's connections."""
        self._spec, self._conditions = spec, conditions
        self._warm = warm and not conditions.cold
        self._throttle = Throttle(spec.entry.options.rpm, spec.entry.options.tpm)
        self._server: Server | None = None

    async def load(self, emit: Emit) -> None:
        await self._open().private_headers()

    async def close(self) -> None:
        server, self._server = self._server, None
        if server:
            await server.transport.close()

    def _open(self) -> Server:
        if self._server is None:
            with as_lane_error():
                self._server = Server(self._spec, reuse=not self._conditions.cold)
        return self._server
