"""A worker process that stays loaded from race to race, and is started again if it has died."""

from ..providers.errors import missing_extras
from ..providers.events import Progress
from ..providers.extras import installed
from ..providers.lane import Conditions, Emit, now
from .messages import Job
from .process import WorkerProcess

# Preparing is not a reply, so a short --timeout must not cut it.
_LEAST_PREPARE_PATIENCE_S = 120.0


class KeptWorker:
    def __init__(self, purpose: str, *extras: str) -> None:
        self.conditions = Conditions()
        self.worker: WorkerProcess | None = None
        self._purpose, self._extras = purpose, extras

    async def start(self, loading: Job, emit: Emit) -> None:
        if self.worker and self.worker.alive:
            return
        if not installed(*self._extras):
            raise missing_extras(self._purpose, *self._extras)
        await self.close()
        emit(now(), Progress("starting"))
        self.worker = await WorkerProcess.start()
        await self.worker.load(loading, emit)

    async def run(self, job: Job, emit: Emit, preparing: bool = False) -> None:
        assert self.worker
        await self.worker.run(job, emit, max(self.conditions.timeout, _LEAST_PREPARE_PATIENCE_S * preparing))

    async def close(self) -> None:
        if self.worker:
            await self.worker.close()
            self.worker = None
