"""The interface that every lane implements, whether hosted, local or simulated."""

import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Annotated, Protocol

import msgspec
from msgspec import Meta

from .events import LaneEvent
from .request import Request

if TYPE_CHECKING:
    import asyncio

# Monotonic, shared by all processes of a machine, and fine-grained on Windows too.
now = time.perf_counter

Emit = Callable[[float, LaneEvent], None]
"""Reports an event, with the `now()` time at which it happened."""

Launch = Callable[[], Awaitable[None]]
"""Sends the prepared request and emits the reply: Attempt, Sent, content, End."""

ROOM_TO_EMIT: "ContextVar[asyncio.Event | None]" = ContextVar("ROOM_TO_EMIT", default=None)
"""Back-pressure: while the launching task keeps this event clear, an HTTP lane reads no more of its reply."""


def parsing_delay_s(streams: int) -> float:
    """How long a load test's chunks may wait to be parsed. Longer batches cost less, and delay the screen."""
    return min(streams / 256, 1)


class Conditions(msgspec.Struct, frozen=True, kw_only=True):
    """Options that apply equally to every lane in a race."""

    retries: Annotated[int, Meta(ge=0, le=100)] = 2
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 60.0
    """Seconds of silence after which a lane times out."""
    cold: bool = False
    """Connect after the start, so that connection time is included in latency."""
    solo: bool = False
    """Lanes that share a device run one at a time, each with the whole device."""
    paced: bool = False
    """Stream speech in real time, and let the server detect the end of the turn."""


class Lane(Protocol):
    """One model in a race. It must stay usable after any step raises LaneError or is cancelled."""

    async def load(self, emit: Emit) -> None:
        """Does slow setup, such as loading a model. Called before every round, so repeats must be fast."""
        ...

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        """Encodes the request, warms the connection and emits Ready, so that launching only has to send."""
        ...

    async def close(self) -> None: ...
