"""Spreads a load test over actors on the user's Ray cluster.

Each actor runs the same traffic code and takes timestamps on its own clock, set when a step begins. Their
records are merged into one run file. API keys are not sent: an actor reads those of its own machine.
"""

import asyncio
import logging
import os
from typing import Any

import msgspec
from msgspec.structs import replace

from ...common.text import last_line, one_line
from ...providers.errors import LaneError, lane_error
from ...providers.events import LaneEvent
from ...providers.lane import now
from ..plan.plan import Plan
from ..records import Record, RunEvent, WorkerLost, encode_line
from .lane_pool import LanePool
from .load_steps import LocalSender
from .load_traffic import StepAssignment, StepTotals
from .recorder import Recorder

_COLLECT_EVERY_S = 0.1
_TIMEOUT_S = 60
_ADVICE = "Check that the cluster is up, and that each node has this version of streamrace and the keys."


class Actor:
    def __init__(self, plan: bytes) -> None:
        self._lines: list[bytes] = []
        self._origin = 0.0
        self._step: asyncio.Task[StepTotals] | None = None
        pool = LanePool(warm=False, adapt=True)
        self._sender = LocalSender(msgspec.json.decode(plan, type=Plan), pool, self._record)

    def _record(self, number: int, lane: int | None, at: float, event: LaneEvent | RunEvent) -> None:
        self._lines.append(encode_line(Record(round(at - self._origin, 6), number, lane, event)))

    async def open(self) -> str:
        """Opens the lanes, and returns an error message if that fails."""
        try:
            await self._sender.open()
        except LaneError as error:
            return error.failure.message
        return ""

    async def begin(self, assignment: StepAssignment, run_clock: float) -> None:
        self._origin = now() - run_clock
        self._step = asyncio.create_task(self._sender.send(assignment))

    async def collect(self) -> tuple[bytes, StepTotals | None]:
        assert self._step
        await asyncio.wait([self._step], timeout=_COLLECT_EVERY_S)
        lines, self._lines = self._lines, []
        return b"".join(lines), self._step.result() if self._step.done() else None

    async def cancel(self) -> None:
        self._sender.cancel()


def _with_shared_limits(plan: Plan, workers: int) -> Plan:
    """Divides each lane's per-minute limits among the workers."""
    lanes = []
    for lane in plan.lanes:
        options = lane.entry.options
        rpm, tpm = (limit and max(limit // workers, 1) for limit in (options.rpm, options.tpm))
        lanes.append(replace(lane, entry=replace(lane.entry, options=replace(options, rpm=rpm, tpm=tpm))))
    return replace(plan, lanes=tuple(lanes))


def _cause(error: Exception) -> str:
    return one_line(last_line(error), 200) or "it stopped answering"


class Cluster:
    def __init__(self, plan: Plan, recorder: Recorder) -> None:
        assert plan.load
        assert plan.load.ray
        self._plan, self._address, self._wanted = plan, plan.load.ray, plan.load.ray_workers
        self._recorder = recorder
        self._actors: dict[int, Any] = {}
        self._faults: tuple[type[Exception], ...] = (TimeoutError,)

    async def open(self) -> None:
        await self._check_reachable()
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        import ray
        from ray.exceptions import RayError

        self._faults += (RayError,)
        try:
            # An address is always given, so this only joins a cluster and never starts one.
            await asyncio.to_thread(ray.init, self._address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise lane_error(f"Cannot join Ray at {self._address}: {_cause(error)}", _ADVICE) from error
        workers = self._wanted or sum(node["Alive"] for node in ray.nodes())
        plan = msgspec.json.encode(_with_shared_limits(self._plan, workers))
        remote: Any = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(Actor)
        self._actors = {worker: remote.remote(plan) for worker in range(workers)}
        await asyncio.gather(*map(self._open_one, list(self._actors)))

    async def _check_reachable(self) -> None:
        """Fails at once on a dead address, which Ray itself would retry for minutes."""
        host, _, port = self._address.removeprefix("ray://").rpartition(":")
        try:
            _, writer = await asyncio.wait_for(asyncio.open_connection(host.strip("[]"), int(port)), 5)
        except OSError as error:
            raise lane_error(f"Nothing answers at {self._address}.", _ADVICE) from error
        writer.close()

    async def _open_one(self, worker: int) -> None:
        try:
            problem = await asyncio.wait_for(self._actors[worker].open.remote(), _TIMEOUT_S)
        except self._faults as error:
            problem = _cause(error)
        if problem:
            self._lose(worker, problem)

    async def send(self, assignment: StepAssignment) -> StepTotals:
        workers = list(self._actors)
        if not workers:
            raise lane_error("No Ray worker is left.", _ADVICE)
        assignment = assignment._replace(
            workers=len(workers), budget=assignment.budget and assignment.budget / len(workers)
        )
        each_worker = await asyncio.gather(
            *(self._follow(w, assignment._replace(worker=n, worker_id=w)) for n, w in enumerate(workers))
        )
        return StepTotals.combined(each_worker)

    async def _follow(self, worker: int, assignment: StepAssignment) -> StepTotals:
        actor, totals = self._actors[worker], None
        try:
            await asyncio.wait_for(actor.begin.remote(assignment, self._recorder.clock()), _TIMEOUT_S)
            while totals is None:
                lines, totals = await asyncio.wait_for(actor.collect.remote(), _TIMEOUT_S)
                self._recorder.forward(lines)
        except self._faults as error:
            self._lose(worker, _cause(error))
            # What it spent is not known, so its whole share of the budget counts as gone.
            return StepTotals(
                assignment.first_number - 1, assignment.budget or 0, False, 0, 0, lost_a_worker=True
            )
        if totals.failure:
            self.cancel()
        return totals

    def _lose(self, worker: int, cause: str) -> None:
        del self._actors[worker]
        self._recorder.record(0, None, now(), WorkerLost(worker, cause))

    def cancel(self) -> None:
        for actor in self._actors.values():
            actor.cancel.remote()

    def close(self) -> None:
        # Ray ends an actor when the last handle to it is dropped.
        self._actors.clear()
