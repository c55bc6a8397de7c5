"""Holds a lane to the requests and tokens a minute that its user allows."""

import asyncio
from collections import deque

from ..events import Throttled
from ..lane import Emit, now

WINDOW_S = 60.0


class Throttle:
    def __init__(self, rpm: int | None, tpm: int | None) -> None:
        self._rpm, self._tpm = rpm, tpm
        self._booked: deque[tuple[float, int]] = deque()

    async def wait(self, tokens: int, emit: Emit) -> None:
        if self._rpm is None and self._tpm is None:
            return
        asked = now()
        start = self.book(tokens, asked)
        if start > asked:
            emit(asked, Throttled(start - asked))
            try:
                await asyncio.sleep(start - asked)
            except asyncio.CancelledError:
                if (start, tokens) in self._booked:
                    self._booked.remove((start, tokens))
                raise

    def book(self, tokens: int, at: float) -> float:
        """When the request may start, in its turn. One that is larger than `tpm` gets a minute to itself."""
        while self._booked and self._booked[0][0] <= at - WINDOW_S:
            self._booked.popleft()
        start = max(at, self._booked[-1][0]) if self._booked else at
        requests, total = 1, tokens
        for earlier, earlier_tokens in reversed(self._booked):
            requests, total = requests + 1, total + earlier_tokens
            if (self._rpm and requests > self._rpm) or (self._tpm and total > self._tpm):
                start = max(start, earlier + WINDOW_S)
                break
        self._booked.append((start, tokens))
        return start
