"""A lane whose model runs in a worker process."""

from collections.abc import Callable

from ..providers.events import Attempt, LaneEvent, Ready, Sent
from ..providers.lane import Emit, Launch, now
from ..providers.request import Request, bad_request
from .worker.client import RestartableWorker
from .worker.messages import CpuShare, Load, ModelChoice, Prepare, Start


class LocalLane(RestartableWorker):
    def __init__(self, choice: ModelChoice) -> None:
        super().__init__("A local model", "local")
        self.choice = choice
        self.device = choice.device
        """The requested device, until the worker reports the one that it uses."""
        self.cpu_share: Callable[[], CpuShare] = CpuShare
        self.turn = 0

    async def load(self, emit: Emit) -> None:
        await self.start(Load(self.choice, self.cpu_share(), self.turn), emit)

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        if request.files:
            message = f"A local lane accepts only text, not {request.files[0].name}."
            raise bad_request(
                "prompt", message, "Leave out the file, or race a hosted model that can read it."
            )
        await self.load(emit)

        def record_device(at: float, event: LaneEvent) -> None:
            if isinstance(event, Ready):
                self.device = event.device
            emit(at, event)

        await self.run(Prepare(request, self.cpu_share()), record_device, preparing=True)

        async def launch() -> None:
            emit(now(), Attempt())
            emit(now(), Sent())
            await self.run(Start(), emit)

        return launch
