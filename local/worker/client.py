"""The engine's end of one worker process."""

import asyncio
from asyncio.subprocess import PIPE, Process

import msgspec

from ...common.extras import installed
from ...common.text import last_line
from ...providers.errors import LaneError, missing_extras
from ...providers.events import Failure, Progress
from ...providers.lane import Conditions, Emit, now
from ..machine import module_command
from .messages import Answer, Finished, Job, Order, encode_line

LONGEST_LINE = 1 << 28
KEPT_STDERR_BYTES = 2000
# How the exit status reads after the signal that Linux sends when memory runs out.
KILLED = -9

_answers = msgspec.json.Decoder(Answer)


class WorkerProcess:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._number = 0
        self._killed = False
        self._stderr_tail = b""
        self._inbox: asyncio.Queue[Answer | None] = asyncio.Queue()
        # Both pipes are always drained, so the worker never blocks on a write between jobs.
        self._readers = asyncio.gather(self._read_answers(), self._read_stderr())

    @classmethod
    async def start(cls) -> "WorkerProcess":
        command = module_command("worker.main")
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, limit=LONGEST_LINE
            )
        except OSError as error:
            advice = "Close other programs, or race fewer local lanes."
            raise LaneError(Failure(f"The model's process could not start: {error}", advice)) from error
        return cls(process)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return not self._killed and self._process.returncode is None

    async def load(self, job: Job, emit: Emit) -> None:
        try:
            await self.run(job, emit)
        except BaseException:
            # Only ending the process stops a download, and frees half a model.
            self.kill()
            raise

    async def run(self, job: Job, emit: Emit, silence_s: float | None = None) -> None:
        """Pass on the job's events until it ends. Cancelling this stops the job and keeps the worker."""
        number = self._send(job)
        try:
            while True:
                async with asyncio.timeout(silence_s):
                    answer = await self._inbox.get()
                if answer is None:
                    self._inbox.put_nowait(None)
                    raise LaneError(await self._death())
                if answer.number != number:
                    continue
                if not isinstance(answer, Finished):
                    emit(answer.at, answer.event)
                elif answer.failure:
                    raise LaneError(answer.failure)
                else:
                    return
        except asyncio.CancelledError:
            self._send(None)
            raise
        except TimeoutError:
            # It may be stuck where it hears no cancellation.
            self.kill()
            advice = "Raise --timeout, shorten the prompt or pick a smaller model."
            raise LaneError(
                Failure(f"The model was silent for {silence_s:g} s.", advice, "timeout")
            ) from None

    def kill(self) -> None:
        """A worker holds nothing that needs saving."""
        if self.alive:
            self._process.kill()
        self._killed = True

    async def close(self) -> None:
        self.kill()
        await asyncio.shield(self._readers)
        await self._process.wait()

    def _send(self, job: Job | None) -> int:
        self._number += 1
        if self.alive and self._process.stdin:
            self._process.stdin.write(encode_line(Order(self._number, job)))
        return self._number

    async def _read_answers(self) -> None:
        assert self._process.stdout
        try:
            async for line in self._process.stdout:
                # Not an answer: what Python printed as it started, or a line that death cut short.
                if line.startswith(b'{"type"') and line.endswith(b"\n"):
                    self._inbox.put_nowait(_answers.decode(line))
        finally:
            self._inbox.put_nowait(None)

    async def _read_stderr(self) -> None:
        assert self._process.stderr
        while piece := await self._process.stderr.read(1 << 16):
            self._stderr_tail = (self._stderr_tail + piece)[-KEPT_STDERR_BYTES:]

    async def _death(self) -> Failure:
        await asyncio.shield(self._readers)
        status = await self._process.wait()
        if status == KILLED:
            return Failure(
                "The model's process was killed, which usually means that memory ran out.",
                "Race again to restart it, with a smaller model or fewer local lanes if it recurs.",
            )
        words = last_line(self._stderr_tail.decode(errors="replace"))
        return Failure(
            f"The model's process died with exit status {status}" + (f": {words}" if words else "."),
            "Race again to restart it. If it recurs, check the install with `streamrace doctor`.",
        )


# Preparing is not a reply, so a short --timeout must not cut it.
_LEAST_PREPARE_PATIENCE_S = 120.0


class RestartableWorker:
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
