"""The client side of a worker: `WorkerProcess` talks to one process, and `RestartableWorker` replaces it."""

import asyncio
from asyncio.subprocess import PIPE, Process
from functools import partial
from typing import Any

import msgspec

from ...common.extras import installed
from ...common.text import last_line
from ...providers.errors import LaneError, lane_error, missing_extras
from ...providers.events import Failure, LaneEvent, Progress
from ...providers.lane import Conditions, Emit, now
from ..machine import module_command
from .messages import Command, Job, Response, encode_line

MAX_LINE_BYTES = 1 << 28
STDERR_TAIL_BYTES = 2000
# The exit status after SIGKILL, which Linux sends when memory runs out.
KILLED_STATUS = -9
# --timeout is meant for replies, so a short one must not interrupt preparation.
MIN_PREPARE_TIMEOUT_S = 120.0

_response_decoder = msgspec.json.Decoder(Response)


class WorkerProcess:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._job_id = 0
        self._killed = False
        self._stderr_tail = b""
        self._inbox: asyncio.Queue[Response | None] = asyncio.Queue()
        # Both pipes are always drained, so the worker never blocks on a write between jobs.
        self._readers = asyncio.gather(self._read_responses(), self._read_stderr())

    @classmethod
    async def start(cls) -> "WorkerProcess":
        command = module_command("worker.main")
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, limit=MAX_LINE_BYTES
            )
        except OSError as error:
            advice = "Close other programs, or race fewer local lanes."
            raise lane_error(f"The model's process could not start: {error}", advice) from error
        return cls(process)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return not self._killed and self._process.returncode is None

    async def run(self, job: Job, emit: Emit, idle_timeout_s: float | None = None) -> None:
        """Run a job, emitting its events until it ends. Cancelling stops the job but keeps the worker."""
        job_id = self._send(job)
        try:
            while True:
                async with asyncio.timeout(idle_timeout_s):
                    response = await self._inbox.get()
                if response is None:
                    self._inbox.put_nowait(None)
                    raise LaneError(await self._exit_failure())
                if response.job_id != job_id:
                    continue
                if response.event is None:
                    return
                if isinstance(response.event, Failure):
                    raise LaneError(response.event)
                emit(response.at, response.event)
        except asyncio.CancelledError:
            self._send(None)
            raise
        except TimeoutError:
            # It may be stuck in code that never checks for cancellation.
            self.kill()
            advice = "Raise --timeout, shorten the prompt or pick a smaller model."
            raise lane_error(f"The model was silent for {idle_timeout_s:g} s.", advice, "timeout") from None

    def kill(self) -> None:
        # No graceful shutdown: a worker holds nothing that needs saving.
        if self.alive:
            self._process.kill()
        self._killed = True

    async def close(self) -> None:
        self.kill()
        await asyncio.shield(self._readers)
        await self._process.wait()

    def _send(self, job: Job | None) -> int:
        self._job_id += 1
        if self.alive and self._process.stdin:
            self._process.stdin.write(encode_line(Command(self._job_id, job)))
        return self._job_id

    async def _read_responses(self) -> None:
        assert self._process.stdout
        try:
            async for line in self._process.stdout:
                # Skip anything that Python printed at start-up, and a last line cut short by a crash.
                if line.startswith(b'{"job_id"') and line.endswith(b"\n"):
                    self._inbox.put_nowait(_response_decoder.decode(line))
        finally:
            self._inbox.put_nowait(None)

    async def _read_stderr(self) -> None:
        assert self._process.stderr
        while piece := await self._process.stderr.read(1 << 16):
            self._stderr_tail = (self._stderr_tail + piece)[-STDERR_TAIL_BYTES:]

    async def _exit_failure(self) -> Failure:
        await asyncio.shield(self._readers)
        status = await self._process.wait()
        if status == KILLED_STATUS:
            return Failure(
                "The model's process was killed, which usually means that memory ran out.",
                "Race again to restart it, with a smaller model or fewer local lanes if it recurs.",
            )
        detail = last_line(self._stderr_tail.decode(errors="replace"))
        return Failure(
            f"The model's process died with exit status {status}" + (f": {detail}" if detail else "."),
            "Race again to restart it. If it recurs, check the install with `streamrace doctor`.",
        )


class RestartableWorker:
    """A worker that starts on first use, and again after its process has died."""

    def __init__(self, purpose: str, *extras: str) -> None:
        self.conditions = Conditions()
        self.worker: WorkerProcess | None = None
        self._purpose, self._extras = purpose, extras
        self._latest: dict[type[LaneEvent], Any] = {}
        """The latest event of each kind."""

    async def start(self, load_job: Job, emit: Emit) -> None:
        if self.worker and self.worker.alive:
            return
        if not installed(*self._extras):
            raise missing_extras(self._purpose, *self._extras)
        await self.close()
        emit = partial(self._relay, emit)
        emit(now(), Progress("starting"))
        self.worker = worker = await WorkerProcess.start()
        try:
            await worker.run(load_job, emit)
        except BaseException:
            # Killing the process is the only way to stop a download or free a half-loaded model.
            worker.kill()
            raise

    async def run(self, job: Job, emit: Emit, preparing: bool = False) -> None:
        assert self.worker
        timeout = max(self.conditions.timeout, MIN_PREPARE_TIMEOUT_S if preparing else 0)
        await self.worker.run(job, partial(self._relay, emit), timeout)

    def _relay(self, emit: Emit, at: float, event: LaneEvent) -> None:
        self._latest[type(event)] = event
        emit(at, event)

    async def close(self) -> None:
        if self.worker:
            await self.worker.close()
            self.worker = None
