"""The engine's process: it does all the timing, apart from any drawing.

Commands come on standard input and records leave on standard output. When its input closes, for whatever
reason, it cancels the race, completes the run file and exits.
"""

import asyncio
import contextlib
import gc
import os
import signal
import threading
from collections.abc import Callable
from typing import BinaryIO

import msgspec

from ...common.limits import allow_many_files
from ...common.pipes import claim_pipes
from ...providers.errors import failure_from
from ...providers.lane import now
from ...providers.network.read_ahead import new_event_loop, parse_in_batches
from ..commands import Cancel, Command
from ..plan.judging import JudgingPlan
from ..records import RunEnded, Stopped
from .budget import Budget
from .judging import Judging
from .lane_pool import LanePool
from .load_steps import LoadTest
from .recorder import Recorder
from .rounds import Race

# With hundreds of streams open, a collection takes longer than the gap between two chunks. A reply leaves no
# cycles behind, so garbage is collected between rounds and steps, and seldom reaches this count.
_OBJECTS_BEFORE_COLLECTING = 100_000
# Long enough to close a socket politely. A killed worker may take seconds to free its memory.
_CLOSING_S = 0.3

Job = Race | LoadTest | Judging


async def _record(job: Job, recorder: Recorder, budget: Budget) -> None:
    parse_in_batches(isinstance(job, LoadTest))
    gc.collect()
    try:
        await job.run()
    except Exception as error:
        # With no request open, nothing else would say why the run is unfinished.
        recorder.record(0, None, now(), Stopped(failure_from(error).full_message, failed=True))
        raise
    recorder.record(0, None, now(), RunEnded(round(budget.spent_usd, 9)))
    recorder.end()


def _read_commands(lines: BinaryIO, deliver: Callable[[Command | None], object]) -> None:
    with lines:
        try:
            for line in lines:
                deliver(msgspec.json.decode(line, type=Command))
        finally:
            deliver(None)


async def serve(lines: BinaryIO, recorder: Recorder) -> None:
    loop = asyncio.get_running_loop()
    commands: asyncio.Queue[Command | None] = asyncio.Queue()

    def deliver(command: Command | None) -> None:
        loop.call_soon_threadsafe(commands.put_nowait, command)

    def stop_if_crashed(task: asyncio.Task[None]) -> None:
        if task.cancelled() or task.exception():
            deliver(None)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: deliver(None))
    threading.Thread(target=_read_commands, args=(lines, deliver), daemon=True).start()
    # A race warms each connection first. In a load test, or for a judge, that would double the traffic.
    pool, unwarmed_pool = LanePool(adapt=True), LanePool(warm=False, adapt=True)
    budget = Budget()
    job: Job | None = None
    task: asyncio.Task[None] | None = None
    try:
        while True:
            command = await commands.get()
            if job:
                job.cancel(command.lane if isinstance(command, Cancel) else None)
            if isinstance(command, Cancel):
                continue
            if task:
                await task
            if command is None:
                return
            recorder.begin(command.origin, command.path)
            if isinstance(plan := command.plan, JudgingPlan):
                budget.begin_run(plan.budget, command.spent_usd)
                job = Judging(plan, unwarmed_pool, recorder, budget)
            else:
                budget.begin_run(plan.workload.budget, command.spent_usd)
                kind, own_pool = (LoadTest, unwarmed_pool) if plan.load else (Race, pool)
                job = kind(plan, own_pool, recorder, budget)
            task = asyncio.create_task(_record(job, recorder, budget))
            task.add_done_callback(stop_if_crashed)
    finally:
        recorder.end()
        await asyncio.wait([asyncio.gather(pool.close(), unwarmed_pool.close())], timeout=_CLOSING_S)


def main() -> None:
    allow_many_files()
    lines, pipe = claim_pipes()
    # Closing fails when the parent has gone, and then nobody is left to tell.
    with contextlib.suppress(BrokenPipeError), pipe:
        recorder = Recorder(pipe)
        # A full collection over the imported modules would delay a timestamp for many milliseconds.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BEFORE_COLLECTING)
        with asyncio.Runner(loop_factory=new_event_loop) as runner:
            try:
                runner.run(serve(lines, recorder))
            finally:
                recorder.close()
            # An ordinary exit would wait for threads that cannot be cancelled, such as a look-up of a name.
            os._exit(0)


if __name__ == "__main__":
    main()
