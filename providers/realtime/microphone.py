"""Sends the caller's speech at its own pace, as a microphone would."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import chain, repeat

from ..audio.pcm import SAMPLE_BYTES
from ..lane import now
from ..protocols.base.json_fields import encode_json
from ..protocols.base.realtime import RealtimeProtocol
from .websocket import WebSocket

# The size of a typical microphone buffer.
PIECE_S = 0.02
# Far longer than a server needs to be sure that the user has stopped.
_TRAILING_SILENCE_S = 3.0


class Microphone:
    def __init__(self, socket: WebSocket, protocol: RealtimeProtocol) -> None:
        self._socket, self._protocol = socket, protocol
        self._streaming: asyncio.Task[None] | None = None

    def say(self, pieces: Sequence[bytes], began: float, is_answered: Callable[[], bool]) -> None:
        """Silence follows until the lane answers or, if it marks no turns, for as long as the call lasts."""
        self.stop()
        self._streaming = asyncio.create_task(self._stream(pieces, began, is_answered))

    def stop(self) -> None:
        if self._streaming:
            self._streaming.cancel()

    async def _stream(self, pieces: Sequence[bytes], due: float, is_answered: Callable[[], bool]) -> None:
        """Sends each piece when its last sample would have been spoken."""
        protocol, rate = self._protocol, self._protocol.input.rate
        silence, count = bytes(round(rate * PIECE_S) * SAMPLE_BYTES), round(_TRAILING_SILENCE_S / PIECE_S)
        for piece in chain(pieces, repeat(silence, count) if protocol.marks_turns else repeat(silence)):
            frame = encode_json(protocol.speech(piece))
            due += len(piece) / SAMPLE_BYTES / rate
            await asyncio.sleep(due - now())
            if not self._socket.is_open or (protocol.marks_turns and is_answered()):
                break
            await self._socket.send(frame)
        await self._socket.send(*map(encode_json, protocol.end_speech()))
