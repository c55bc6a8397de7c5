"""Drives the engine's process from a screen or a script, and folds what it reports."""

import os
import queue
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from ..common.paths import runs_folder
from ..providers.events import Failure
from ..providers.lane import now
from .commands import Cancel, Start
from .engine_process import EngineProcess
from .plan.plan import Plan
from .records import Outcome, Record, RunEnded, RunEvent, encode_line, record_decoder
from .results import load_verdict
from .results.verdict import judge
from .runs import run_file
from .runs.load_run import LoadRun
from .runs.race_run import Run


def _append(run: Run | LoadRun, record: Record) -> None:
    """Adds to a run that the engine is no longer writing."""
    run.apply(record)
    if run.path and not run.save_error:
        try:
            run_file.append(run.path, record)
        except OSError as error:
            run.save_error = error.strerror


def _create_file(run: Run | LoadRun, save: Path | bool, kept: bool = True) -> None:
    if not save:
        return
    run.path = runs_folder() / f"{run.header.id}{run_file.SUFFIX}" if save is True else save.absolute()
    try:
        run_file.create(run.path, run.header)
    except OSError as error:
        run.save_error = error.strerror
    if kept and not run.save_error:
        run_file.point_last_at(run.path)


class LiveRun(Run):
    def __init__(self, plan: Plan) -> None:
        super().__init__(run_file.new_header(plan))
        self.plan = plan
        self.origin = now()
        self.planned_rounds = plan.workload.warmup + plan.rounds
        self.records: list[Record] = []
        """So that it can be exported even when it is not saved."""

    def apply(self, record: Record) -> None:
        self.records.append(record)
        super().apply(record)

    def clock(self) -> float:
        return now() - self.origin

    def annotate(self, event: RunEvent, lane: int | None = None) -> None:
        _append(self, Record(self.last_at, len(self.rounds), lane, event))

    def note_outcome(self) -> None:
        self.annotate(Outcome(judge(self).winner))


class LiveLoad(LoadRun):
    def __init__(self, plan: Plan) -> None:
        super().__init__(run_file.new_header(plan))
        self.origin = now()

    def clock(self) -> float:
        return now() - self.origin

    def note_outcome(self) -> None:
        _append(self, Record(self.last_at, 0, None, Outcome(load_verdict.winner(self))))


class Engine:
    """`on_news` is called from another thread when `poll` has something to fold."""

    def __init__(
        self, on_news: Callable[[], None] = lambda: None, process: EngineProcess | None = None
    ) -> None:
        self._on_news = on_news
        self._process = process
        self._awaited: deque[LiveRun | LiveLoad] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def warm_up(self) -> EngineProcess:
        """Starts the engine's process, or starts it again if it has died."""
        self._process = self._process or EngineProcess(self._on_news)
        return self._process

    def start(self, plan: Plan, save: Path | bool = True) -> LiveRun:
        """`save` is a path, True for the user's data folder, or False to keep nothing."""
        run = LiveRun(plan)
        _create_file(run, save)
        self._send(run, plan, first_round=1)
        return run

    def start_load(self, plan: Plan, save: Path | bool, kept: bool) -> LiveLoad:
        """A file that is not `kept` is only for reading the results back, so it is not the last run."""
        run = LiveLoad(plan)
        _create_file(run, save, kept)
        self._send(run, plan, first_round=1)
        return run

    def add_rounds(self, run: LiveRun, plan: Plan) -> None:
        """Appends the plan's rounds to the run. The plan must send the same requests to the same lanes."""
        # Only the header's seed is stored, so every round must come from it.
        plan = replace(plan, seed=run.header.seed)
        run.running, run.planned_rounds = True, len(run.rounds) + plan.rounds
        self._send(run, plan, first_round=len(run.rounds) + 1)

    def cancel(self, lane: int | None = None) -> None:
        if self._process:
            self._process.send(encode_line(Cancel(lane)))

    def poll(self, timeout: float = 0) -> bool:
        """Folds all that has arrived, waiting this long for the first of it. Says whether there was any."""
        process = self._process
        if process is None:
            return False
        try:
            batches = [process.news.get(timeout=timeout)]
        except queue.Empty:
            return False
        batches += [process.news.get() for _ in range(process.news.qsize())]
        self._fold(batches)
        if batches[-1] is None:
            self.close()
        return True

    def close(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        cause = process.stop()
        self._fold([process.news.get() for _ in range(process.news.qsize())])
        while self._awaited:
            failure = Failure(f"The timing engine stopped ({cause}).", "Race again to restart it.")
            self._awaited.popleft().abandon(failure)

    def _send(self, run: LiveRun | LiveLoad, plan: Plan, first_round: int) -> None:
        # An engine that died while idle is noticed here, so that this run gets a new one.
        self.poll()
        path = os.fsencode(run.path) if run.path and not run.save_error else None
        self._awaited.append(run)
        self.warm_up().send(encode_line(Start(plan, run.origin, path, first_round)))

    def _fold(self, batches: list[bytes | None]) -> None:
        for batch in filter(None, batches):
            for record in record_decoder.decode_lines(batch):
                run = self._awaited[0]
                run.apply(record)
                if type(record.event) is RunEnded:
                    self._awaited.popleft()
                    run.note_outcome()
