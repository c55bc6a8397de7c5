"""Measures the lag of the engine's event loop, since a timestamp taken during a lag is late too."""

import asyncio
from typing import Self

from ...providers.lane import now

_EVERY_S = 0.01


class LoopLagMonitor:
    late_ms = 0.0

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._watch())
        await asyncio.sleep(0)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._task.cancel()

    async def _watch(self) -> None:
        while True:
            due = now() + _EVERY_S
            await asyncio.sleep(_EVERY_S)
            self.late_ms = max(self.late_ms, round((now() - due) * 1000, 1))
