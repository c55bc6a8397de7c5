"""The client side of a worker, whose process starts on first use, and again after it has died."""

import asyncio
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from typing import Any

import msgspec

from ...common.extras import installed
from ...common.text import last_line
from ...providers.errors import LaneError, lane_error, missing_extras
from ...providers.events import Failure, LaneEvent, Progress
from ...providers.lane import Conditions, Emit, now
from ..machine import module_command
from .messages import Command, CpuShare, Job, Response, encode_line

# asyncio buffers this much of a pipe unasked, so the worker never blocks on a write between jobs.
MAX_LINE_BYTES = 1 << 28
STDERR_TAIL_BYTES = 2000
# The exit status after SIGKILL, which Linux sends when memory runs out.
KILLED_STATUS = -9
# --timeout is meant for replies, so a short one must not interrupt preparation.
MIN_PREPARE_TIMEOUT_S = 120.0

_response_decoder = msgspec.json.Decoder(Response)


class WorkerClient:
    def __init__(self, purpose: str, *extras: str) -> None:
        self.conditions = Conditions()
        self.cpu_share: Callable[[], CpuShare] = CpuShare
        self.worker: Process | None = None
        self._purpose, self._extras = purpose, extras
        self._job_id, self._killed = 0, False
        self._latest: dict[type[LaneEvent], Any] = {}
        """The latest event of each kind."""

    @property
    def _running(self) -> Process | None:
        return self.worker if self.worker and self.worker.returncode is None and not self._killed else None

    async def start(self, load_job: Job, emit: Emit) -> None:
        if self._running:
            return
        if not installed(*self._extras):
            raise missing_extras(self._purpose, *self._extras)
        await self.close()
        self._latest.clear()
        emit(now(), Progress("starting"))
        try:
            self.worker = await asyncio.create_subprocess_exec(
                *module_command("worker.main"), stdin=PIPE, stdout=PIPE, stderr=PIPE, limit=MAX_LINE_BYTES
            )
        except OSError as error:
            advice = "Close other programs, or race fewer local lanes."
            raise lane_error(f"The model's process could not start: {error}", advice) from error
        self._killed, self._exit = False, asyncio.create_task(_explain_exit(self.worker))
        try:
            await self._follow(load_job, emit, None)
        except BaseException:
            # Killing the process is the only way to stop a download or free a half-loaded model.
            self._kill()
            raise

    async def run(self, job: Job, emit: Emit, preparing: bool = False) -> None:
        """Run a job, emitting its events until it ends. Cancelling stops the job but keeps the worker."""
        timeout_s = max(self.conditions.timeout, MIN_PREPARE_TIMEOUT_S if preparing else 0)
        try:
            await self._follow(job, emit, timeout_s)
        except asyncio.CancelledError:
            self._send(None)
            raise
        except TimeoutError:
            # It may be stuck in code that never checks for cancellation.
            self._kill()
            advice = "Raise --timeout, shorten the prompt or pick a smaller model."
            raise lane_error(f"The model was silent for {timeout_s:g} s.", advice, "timeout") from None

    async def close(self) -> None:
        if self.worker:
            self._kill()
            await asyncio.shield(self._exit)

    async def _follow(self, job: Job, emit: Emit, idle_timeout_s: float | None) -> None:
        assert self.worker
        assert self.worker.stdout
        self._send(job)
        own = b'{"job_id":%d,' % self._job_id
        while True:
            async with asyncio.timeout(idle_timeout_s):
                line = await self.worker.stdout.readline()
            if not line.endswith(b"\n"):
                raise LaneError(await asyncio.shield(self._exit))
            # Skip what a cancelled job went on to send, and anything that Python printed at start-up.
            if not line.startswith(own):
                continue
            response = _response_decoder.decode(line)
            if response.event is None:
                return
            if isinstance(response.event, Failure):
                raise LaneError(response.event)
            self._latest[type(response.event)] = response.event
            emit(response.at, response.event)

    def _send(self, job: Job | None) -> None:
        self._job_id += 1
        if (process := self._running) and process.stdin:
            process.stdin.write(encode_line(Command(self._job_id, job)))

    def _kill(self) -> None:
        # No graceful shutdown: a worker holds nothing that needs saving.
        if process := self._running:
            process.kill()
        self._killed = True


async def _explain_exit(process: Process) -> Failure:
    """Wait for the process to end, keeping only the last of what it prints."""
    printed = b""
    while process.stderr and (piece := await process.stderr.read(1 << 16)):
        printed = (printed + piece)[-STDERR_TAIL_BYTES:]
    if (status := await process.wait()) == KILLED_STATUS:
        return Failure(
            "The model's process was killed, which usually means that memory ran out.",
            "Race again to restart it, with a smaller model or fewer local lanes if it recurs.",
        )
    detail = last_line(printed.decode(errors="replace"))
    return Failure(
        f"The model's process died with exit status {status}" + (f": {detail}" if detail else "."),
        "Race again to restart it. If it recurs, check the install with `streamrace doctor`.",
    )
