"""Client-side rate limiting of a lane's requests and tokens per minute."""

import asyncio
from collections import deque

from ..events import Throttled
from ..lane import Emit, now

WINDOW_S = 60.0


class RateLimiter:
    def __init__(self, rpm: int | None, tpm: int | None) -> None:
        self._rpm, self._tpm = rpm, tpm
        self._reservations: deque[tuple[float, int]] = deque()

    async def wait(self, tokens: int, emit: Emit) -> None:
        if self._rpm is None and self._tpm is None:
            return
        requested_at = now()
        start = self.reserve(tokens, requested_at)
        if start > requested_at:
            emit(requested_at, Throttled(start - requested_at))
            try:
                await asyncio.sleep(start - requested_at)
            except asyncio.CancelledError:
                if (start, tokens) in self._reservations:
                    self._reservations.remove((start, tokens))
                raise

    def reserve(self, tokens: int, at: float) -> float:
        """Reserves the next free start time. A request larger than `tpm` gets a whole minute to itself."""
        while self._reservations and self._reservations[0][0] <= at - WINDOW_S:
            self._reservations.popleft()
        start = max(at, self._reservations[-1][0]) if self._reservations else at
        requests, total = 1, tokens
        for earlier, earlier_tokens in reversed(self._reservations):
            requests, total = requests + 1, total + earlier_tokens
            if (self._rpm and requests > self._rpm) or (self._tpm and total > self._tpm):
                start = max(start, earlier + WINDOW_S)
                break
        self._reservations.append((start, tokens))
        return start
