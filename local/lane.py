"""A lane whose model runs in a worker process."""

from collections.abc import Callable

from ..providers.errors import LaneError
from ..providers.events import Attempt, Failure, LaneEvent, Progress, Ready, Sent
from ..providers.lane import Conditions, Emit, Launch, now
from ..providers.request import Request, unfit
from .machine import INSTALL_ADVICE, local_extra_installed
from .messages import CpuShare, Load, ModelChoice, Prepare, Start
from .process import WorkerProcess

# Preparing is not a reply, so a short --timeout must not cut it.
LEAST_PREPARE_PATIENCE_S = 120.0


class LocalLane:
    def __init__(self, choice: ModelChoice) -> None:
        self.choice = choice
        self.conditions = Conditions()
        self.device = choice.device
        """As asked for, until the worker says where the model landed."""
        self.worker: WorkerProcess | None = None
        self.cpu_share: Callable[[], CpuShare] = CpuShare

    async def load(self, emit: Emit) -> None:
        if self.worker and self.worker.alive:
            return
        if not local_extra_installed():
            raise LaneError(Failure("Local models need the `local` extra.", INSTALL_ADVICE))
        await self.close()
        emit(now(), Progress("starting"))
        self.worker = await WorkerProcess.start()
        await self.worker.load(Load(self.choice, self.cpu_share()), emit)

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        if request.files:
            message = f"A local lane reads only text, not {request.files[0].name}."
            raise unfit("prompt", message, "Leave out the file, or race a hosted model that can read it.")
        await self.load(emit)
        worker = self.worker
        assert worker

        def note_device(at: float, event: LaneEvent) -> None:
            if isinstance(event, Ready):
                self.device = event.device
            emit(at, event)

        patience = max(self.conditions.timeout, LEAST_PREPARE_PATIENCE_S)
        await worker.run(Prepare(request, self.cpu_share()), note_device, patience)

        async def launch() -> None:
            emit(now(), Attempt())
            emit(now(), Sent())
            await worker.run(Start(), emit, self.conditions.timeout)

        return launch

    async def close(self) -> None:
        if self.worker:
            await self.worker.close()
            self.worker = None
