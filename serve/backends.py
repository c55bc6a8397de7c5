"""The lanes that the server offers, each with its own request queue."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from ..common.errors import did_you_mean
from ..common.text import excerpt
from ..providers.lane import Lane
from ..providers.request import Settings
from ..providers.spec import LaneSpec
from ..providers.vendors.lookup import provider_names
from ..race.config.setup import Setup
from .errors import ApiError, bad_field

REMOTE_CONCURRENCY = 64
SHUTDOWN_GRACE_S = 5.0

Route = Literal["chat", "completions", "embeddings"]


@dataclass(eq=False)
class Backend:
    spec: LaneSpec
    lane: Lane
    defaults: Settings
    """The settings that apply unless a request overrides them."""
    semaphore: asyncio.Semaphore
    capacity: int
    """The most requests that may be running or queued at once."""
    timeout_s: float
    loaded: asyncio.Event = field(default_factory=asyncio.Event)
    admitted: int = 0
    tasks: set[asyncio.Task[None]] = field(default_factory=set)

    @property
    def embeds(self) -> bool:
        return self.spec.api == "embeddings"

    @contextmanager
    def queue_slot(self) -> Iterator[None]:
        if self.admitted >= self.capacity:
            message = f"{self.spec.name} already has {self.admitted} requests. Try again shortly."
            raise ApiError(429, message, code="queue_full")
        self.admitted += 1
        try:
            yield
        finally:
            self.admitted -= 1


class Backends(list[Backend]):
    def __init__(self, setup: Setup, specs: Sequence[LaneSpec], lanes: Sequence[Lane], queue: int) -> None:
        self.providers = provider_names(setup.vendors)
        """Maps each provider's name or alias to the provider."""
        conditions, solo_semaphore = setup.conditions, asyncio.Semaphore()
        for spec, lane in zip(specs, lanes, strict=True):
            concurrency = 1 if spec.local else REMOTE_CONCURRENCY
            semaphore = solo_semaphore if spec.local and conditions.solo else asyncio.Semaphore(concurrency)
            defaults = setup.settings.overridden_by(spec.entry.settings)
            self.append(Backend(spec, lane, defaults, semaphore, concurrency + queue, conditions.timeout))

    def matching(self, name: str) -> list[Backend]:
        """The backends with this lane name or, if there are none, this model name."""
        named = [backend for backend in self if backend.spec.name == name]
        return named or [backend for backend in self if name in _aliases(backend.spec)]

    def find(self, model: str, route: Route | None = None) -> Backend:
        found = self.matching(model)
        if not found:
            names = [backend.spec.name for backend in self]
            message = f"There is no model {excerpt(model)!r} here.{did_you_mean(model[:200], names)}"
            raise ApiError(404, f"{message} Available: {', '.join(names)}.", "model", "model_not_found")
        capable = [backend for backend in found if route is None or backend.embeds == (route == "embeddings")]
        if not capable:
            problem = "only embeds text" if found[0].embeds else "is not an embedding model"
            raise bad_field("model", f"{found[0].spec.name} {problem}.")
        return next((backend for backend in capable if backend.spec.api == route), capable[0])

    async def drain(self) -> None:
        """Give running requests a grace period, then cancel the rest, whose clients get an error."""
        if in_flight := {task for backend in self if backend.loaded.is_set() for task in backend.tasks}:
            await asyncio.wait(in_flight, timeout=SHUTDOWN_GRACE_S)
        for backend in self:
            for task in backend.tasks:
                task.cancel()


def _aliases(spec: LaneSpec) -> tuple[str, ...]:
    return spec.model, f"{spec.provider}:{spec.model}", f"{spec.provider}/{spec.api}:{spec.model}"
