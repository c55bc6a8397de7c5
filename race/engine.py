"""The engine's process: it does all the timing, away from anything that draws.

Commands come on standard input and records leave on standard output. When its input closes, however the
parent went, it cancels the race, completes the run file and exits.
"""

import asyncio
import contextlib
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable

import msgspec

from ..providers.lane import now
from .commands import Cancel, Command, Start
from .heat import Heat
from .recorder import Recorder
from .records import RunEnded
from .stable import Stable


class Job:
    """The rounds of one Start command."""

    def __init__(self, start: Start, stable: Stable, recorder: Recorder) -> None:
        self._heat: Heat | None = None
        self._stopped = False
        self.task = asyncio.create_task(self._race(start, stable, recorder))

    def cancel(self, lane: int | None = None) -> None:
        self._stopped |= lane is None
        if self._heat:
            self._heat.cancel(lane)

    async def _race(self, start: Start, stable: Stable, recorder: Recorder) -> None:
        recorder.begin(start.origin, start.path)
        lanes = await stable.lanes_for(start.plan.lanes, start.plan.conditions)
        last_round = start.first_round + start.plan.rounds - 1
        for number in range(start.first_round, last_round + 1):
            self._heat = Heat(start.plan, lanes, number, recorder)
            if self._stopped:
                # Stopped before it began: the round is still recorded, with every lane cancelled.
                asyncio.get_running_loop().call_soon(self._heat.cancel)
            await self._heat.run(last_round, start.plan.countdown_s if number == start.first_round else 0)
            if self._stopped:
                break
        recorder.record(0, None, now(), RunEnded())
        recorder.end()


def _read_commands(deliver: Callable[[Command | None], object]) -> None:
    # A file object of its own: the interpreter could not close sys.stdin while this thread held it.
    with os.fdopen(os.dup(sys.stdin.fileno()), "rb") as lines:
        try:
            for line in lines:
                deliver(msgspec.json.decode(line, type=Command))
        finally:
            deliver(None)


async def serve(recorder: Recorder) -> None:
    loop = asyncio.get_running_loop()
    commands: asyncio.Queue[Command | None] = asyncio.Queue()

    def deliver(command: Command | None) -> None:
        loop.call_soon_threadsafe(commands.put_nowait, command)

    def stop_if_crashed(task: asyncio.Task[None]) -> None:
        if task.cancelled() or task.exception():
            deliver(None)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: deliver(None))
    threading.Thread(target=_read_commands, args=(deliver,), daemon=True).start()
    stable, job = Stable(), None
    try:
        while True:
            command = await commands.get()
            if job:
                job.cancel(command.lane if isinstance(command, Cancel) else None)
            if isinstance(command, Cancel):
                continue
            if job:
                await job.task
            if command is None:
                return
            job = Job(command, stable, recorder)
            job.task.add_done_callback(stop_if_crashed)
    finally:
        recorder.end()
        await stable.close()


def main() -> None:
    # Closing fails when the parent has gone, and then nobody is left to tell.
    with contextlib.suppress(BrokenPipeError), os.fdopen(os.dup(sys.stdout.fileno()), "wb") as pipe:
        # A library that prints must not corrupt the records.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        recorder = Recorder(pipe)
        # A full collection over the imported modules would hold up a stamp for many milliseconds.
        gc.freeze()
        try:
            asyncio.run(serve(recorder))
        finally:
            recorder.close()


if __name__ == "__main__":
    main()
