"""The lanes on offer, each with its queue."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from ..common.errors import InputError, did_you_mean
from ..common.text import excerpt
from ..providers.lane import Conditions, Lane
from ..providers.request import Settings
from ..providers.spec import LaneSpec
from .errors import ApiError, bad_field
from .limits import REMOTE_AT_ONCE, SHUTDOWN_GRACE_S

Route = Literal["chat", "completions", "embeddings"]


def check_servable(specs: Sequence[LaneSpec]) -> None:
    if not specs:
        raise InputError("There is no lane to serve. Name one, such as fake:fast.")
    for spec in specs:
        if spec.hears:
            raise InputError(f"{spec.name} is a voice lane. Only text and embeddings can be served.")


@dataclass(eq=False)
class Backend:
    spec: LaneSpec
    lane: Lane
    defaults: Settings
    """What a request's own settings are laid over."""
    turns: asyncio.Semaphore
    capacity: int
    """Requests being answered and waiting, together."""
    loaded: asyncio.Event = field(default_factory=asyncio.Event)
    admitted: int = 0
    work: set[asyncio.Task[None]] = field(default_factory=set)

    @property
    def embeds(self) -> bool:
        return self.spec.api == "embeddings"

    @contextmanager
    def place_in_queue(self) -> Iterator[None]:
        if self.admitted >= self.capacity:
            message = f"{self.spec.name} already has {self.admitted} requests. Try again shortly."
            raise ApiError(429, message, code="queue_full")
        self.admitted += 1
        try:
            yield
        finally:
            self.admitted -= 1


class Backends:
    def __init__(
        self,
        specs: Sequence[LaneSpec],
        lanes: Sequence[Lane],
        settings: Settings,
        conditions: Conditions,
        queue: int,
    ) -> None:
        self._all: list[Backend] = []
        whole_machine = asyncio.Semaphore()
        for spec, lane in zip(specs, lanes, strict=True):
            at_once = 1 if spec.local else REMOTE_AT_ONCE
            turns = whole_machine if spec.local and conditions.solo else asyncio.Semaphore(at_once)
            defaults = settings.overridden_by(spec.entry.settings)
            self._all.append(Backend(spec, lane, defaults, turns, at_once + queue))

    def __iter__(self) -> Iterator[Backend]:
        return iter(self._all)

    def called(self, name: str) -> list[Backend]:
        """By the lane's own name or, failing that, by its model's."""
        named = [backend for backend in self if backend.spec.name == name]
        return named or [backend for backend in self if name in _other_names(backend.spec)]

    def find(self, model: str, route: Route | None = None) -> Backend:
        found = self.called(model)
        if not found:
            names = [backend.spec.name for backend in self]
            message = f"There is no model {excerpt(model)!r} here.{did_you_mean(model[:200], names)}"
            raise ApiError(404, f"{message} There are: {', '.join(names)}.", "model", "model_not_found")
        able = [backend for backend in found if route is None or backend.embeds == (route == "embeddings")]
        if not able:
            does = "only embeds text" if found[0].embeds else "is not an embedding model"
            raise bad_field("model", f"{found[0].spec.name} {does}.")
        return next((backend for backend in able if backend.spec.api == route), able[0])

    async def drain(self) -> None:
        """Replies under way get a moment to end. The rest are then cut, and their clients told."""
        if under_way := {task for backend in self if backend.loaded.is_set() for task in backend.work}:
            await asyncio.wait(under_way, timeout=SHUTDOWN_GRACE_S)
        for backend in self:
            for task in backend.work:
                task.cancel()


def _other_names(spec: LaneSpec) -> tuple[str, ...]:
    return spec.model, f"{spec.provider}:{spec.model}", f"{spec.provider}/{spec.api}:{spec.model}"
