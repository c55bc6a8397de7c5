"""Measures the lag of the engine's event loop, since a timestamp taken during a lag is late too."""

import asyncio
from typing import Self

from ...providers.lane import now

_EVERY_S = 0.01


class LoopLagMonitor:
    late_ms = 0.0
    usual_late_ms = 0.0
    """How long an event at a random moment waits for the loop."""

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._watch())
        await asyncio.sleep(0)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._task.cancel()

    async def _watch(self) -> None:
        began, waited = now(), 0.0
        while True:
            due = now() + _EVERY_S
            await asyncio.sleep(_EVERY_S)
            late = now() - due
            waited += late * late / 2
            self.late_ms = max(self.late_ms, round(late * 1000, 1))
            self.usual_late_ms = round(waited / (now() - began) * 1000, 1)
