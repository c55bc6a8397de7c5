"""The one interface behind every lane, whether hosted, local or simulated."""

import time
from collections.abc import Awaitable, Callable
from typing import Annotated, Protocol

import msgspec
from msgspec import Meta

from .events import LaneEvent
from .request import Request

# Monotonic, shared by all processes of a machine, and fine-grained on Windows too.
now = time.perf_counter

Emit = Callable[[float, LaneEvent], None]
"""Takes the moment by `now` at which something happened, and what it was."""

Launch = Callable[[], Awaitable[None]]
"""Sends the prepared request and emits the reply: Attempt, Sent, content, End."""


class Conditions(msgspec.Struct, frozen=True, kw_only=True):
    """The rules that every lane races under."""

    retries: Annotated[int, Meta(ge=0, le=100)] = 2
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 60.0
    """Seconds of silence after which a lane is given up."""
    cold: bool = False
    """Leave connecting until after the start, and count it."""
    solo: bool = False
    """Lanes on one device run in turn, each with the whole of it."""
    paced: bool = False
    """Send speech at the pace it was spoken, and let the server decide when it has ended."""


class Lane(Protocol):
    """Any step may raise LaneError or be cancelled, and the lane must still serve the next round."""

    async def load(self, emit: Emit) -> None:
        """Do what may take long, such as loading a model. Called before each round; quick once done."""
        ...

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        """Encode the request, warm the connection and emit Ready: launching only has to send."""
        ...

    async def close(self) -> None: ...
