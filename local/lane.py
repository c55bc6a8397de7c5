"""A lane whose model runs in a worker process."""

from ..providers.errors import LaneError
from ..providers.events import Attempt, Progress, Ready, Sent
from ..providers.lane import Emit, Launch, now
from ..providers.request import Request, bad_request
from .worker.client import WorkerClient
from .worker.messages import EVERY_PATH, TRYING, Job, Load, ModelChoice, Prepare, Start


class LocalLane(WorkerClient):
    def __init__(self, choice: ModelChoice) -> None:
        super().__init__("A local model", "local")
        self.choice = choice
        self.device = choice.device
        """The requested device, until the worker reports the one that it uses."""
        self.turn = 0
        self._crashed: dict[str, str] = {}

    async def load(self, emit: Emit) -> None:
        while True:
            try:
                return await self.start(Load(self.choice, self.cpu_share(), self.turn, self._crashed), emit)
            except LaneError as error:
                # No process recovers from a fault in a GPU kernel or its compiler, so a new one goes without.
                stage = self._latest.get(Progress, Progress("")).stage
                path = stage.removeprefix(TRYING)
                if path == stage or path in self._crashed:
                    raise
                self._crashed[path] = error.failure.message

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        if request.files:
            message = f"A local lane accepts only text, not {request.files[0].name}."
            raise bad_request(
                "prompt", message, "Leave out the file, or race a hosted model that can read it."
            )
        await self.load(emit)
        await self.run(Prepare(request, self.cpu_share()), emit, preparing=True)
        self.device = self._latest[Ready].device

        async def launch() -> None:
            emit(now(), Attempt())
            emit(now(), Sent())
            await self.run(Start(), emit)

        return launch

    async def run(self, job: Job, emit: Emit, preparing: bool = False) -> None:
        try:
            await super().run(job, emit, preparing)
        except LaneError as error:
            message = error.failure.message
            # A fault that the trials missed would fail every later request of this worker.
            if "CUDA error" in message and "out of memory" not in message:
                self._crashed[EVERY_PATH] = message
                self._kill()
            raise
