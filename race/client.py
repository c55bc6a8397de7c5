"""`Engine`: starts runs in the engine's process, and applies the records that come back to them."""

import os
import queue
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from ..common.paths import runs_folder
from ..providers.events import Failure
from ..providers.lane import now
from .commands import Cancel, Start
from .config.regrading import Regrading
from .engine_process import EngineProcess
from .metrics.statistics import Share
from .plan.cost_estimate import check_budget
from .plan.judging import JudgingPlan
from .plan.plan import Plan
from .records import Header, Outcome, Record, RunEnded, RunEvent, encode_line, record_decoder
from .results.decision import decide, outcome_of, winner_of
from .runs import run_file
from .runs.base import BaseRun
from .runs.load_run import LoadRun
from .runs.race_run import RaceRun
from .runs.to_judge import judging_of


class _Live(BaseRun):
    """A run that the engine is carrying out, or has just finished."""

    def __init__(self, plan: Plan, header: Header, save: Path | bool, kept: bool = True) -> None:
        """`save` is a path, True for the user's data folder, or False to keep nothing.

        A file that is not `kept` is only for reading the results back, so it does not become `last`.
        """
        super().__init__(header)
        self.plan, self.origin, self.is_scratch = plan, now(), not kept
        if save:
            self.path = runs_folder() / f"{header.id}{run_file.SUFFIX}" if save is True else save.absolute()
            self._write(run_file.create, header)
        run_file.point_last_at(self.saved_path if kept else None)

    def clock(self) -> float:
        return now() - self.origin

    def annotate(self, event: RunEvent, lane: int | None = None) -> None:
        """Adds an event to a run that the engine is no longer writing."""
        record = Record(self.last_at, len(self.rounds) if isinstance(self, RaceRun) else 0, lane, event)
        self.apply(record)
        self._write(run_file.append, record)

    def note_outcome(self) -> None:
        assert isinstance(self, RaceRun | LoadRun)
        outcome = outcome_of(self, decisions := decide(self))
        self.annotate(Outcome(winner_of(outcome, decisions), outcome))

    def take_over(self, records: Sequence[Record]) -> None:
        """Begins with what another run recorded, and carries on from its clock."""
        run_file.fold(self, records)
        self._write(run_file.append, *records)
        self.origin = now() - self.last_at

    def _write(self, write: Callable[..., None], *content: object) -> None:
        try:
            if path := self.saved_path:
                write(path, *content)
        except OSError as error:
            self.save_error = error.strerror


class LiveRace(_Live, RaceRun):
    def __init__(self, plan: Plan, header: Header, save: Path | bool, kept: bool = True) -> None:
        super().__init__(plan, header, save, kept)
        self.planned_rounds = plan.last_round
        self.records: list[Record] = []
        """Kept so that the race can be exported even when it is not saved."""

    def apply(self, record: Record) -> None:
        self.records.append(record)
        super().apply(record)


class LiveLoad(_Live, LoadRun):
    pass


class Engine:
    """A handle on the engine's process. Another thread calls `on_records` when `poll` has work to do."""

    def __init__(
        self, on_records: Callable[[], None] = lambda: None, process: EngineProcess | None = None
    ) -> None:
        self._on_records = on_records
        self._process = process
        self._awaited: deque[LiveRace | LiveLoad] = deque()
        self._spent_usd = 0.0
        self._cancelled = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def warm_up(self) -> EngineProcess:
        """Starts the engine's process, or starts it again if it has died."""
        self._process = self._process or EngineProcess(self._on_records)
        return self._process

    def start(self, plan: Plan, save: Path | bool = True) -> LiveRace:
        self._check(plan)
        self._send(run := LiveRace(plan, run_file.new_header(plan), save), plan)
        return run

    def start_load(self, plan: Plan, save: Path | bool, kept: bool) -> LiveLoad:
        self._check(plan)
        self._send(run := LiveLoad(plan, run_file.new_header(plan), save, kept), plan)
        return run

    def add_rounds(self, run: LiveRace, plan: Plan) -> None:
        """Appends the plan's rounds to the run. It must repeat the run's own plan, or be a follow-up."""
        # Only the header's seed is stored, so every round must come from it.
        self._check(plan := replace(plan, seed=run.header.seed, first_round=len(run.rounds) + 1))
        run.plan, run.running, run.planned_rounds = plan, True, plan.last_round
        self._send(run, plan)

    def regrade(self, regrading: Regrading, save: Path | bool, kept: bool = True) -> LiveRace | LiveLoad:
        """Saves the answers as a new run, and starts the judge on those that are left for it."""
        run = (LiveLoad if regrading.header.load else LiveRace)(regrading.plan, regrading.header, save, kept)
        run.take_over(regrading.records)
        if isinstance(run, LiveRace) and regrading.judging:
            self._judge(run, regrading.judging)
        elif not run.unfinished:
            run.note_outcome()
        return run

    def cancel(self, lane: int | None = None) -> None:
        self._cancelled |= lane is None
        if self._process:
            self._process.send(encode_line(Cancel(lane)))

    def poll(self, timeout: float = 0) -> None:
        """Applies the records that have arrived, waiting this long for the first."""
        if process := self._process:
            try:
                batches = [process.output.get(timeout=timeout)]
            except queue.Empty:
                return
            batches += [process.output.get() for _ in range(process.output.qsize())]
            self._fold(batches)
            if batches[-1] is None:
                self.close()

    def close(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        cause = process.stop()
        self._fold([process.output.get() for _ in range(process.output.qsize())])
        while self._awaited:
            failure = Failure(f"The timing engine stopped ({cause}).", "Race again to restart it.")
            self._awaited.popleft().abandon(failure)

    def _check(self, plan: Plan) -> None:
        # An engine that died while idle is noticed here, so that this run gets a new one.
        self.poll()
        check_budget(plan, self._spent_usd)

    def _send(self, run: LiveRace | LiveLoad, plan: Plan | JudgingPlan) -> None:
        path = os.fsencode(run.saved_path) if run.saved_path else None
        self._awaited.append(run)
        self._cancelled = False
        self.warm_up().send(encode_line(Start(plan, run.origin, path, self._spent_usd)))

    def _judge(self, run: LiveRace, judging: JudgingPlan) -> None:
        run.running, run.judging = True, Share(0, len(judging.answers))
        self._send(run, judging)

    def _judge_next(self, run: LiveRace | LiveLoad) -> bool:
        """Starts the judge on a race that has just ended, unless it was cancelled or replaced."""
        if not (isinstance(run, LiveRace) and self._process) or self._cancelled or self._awaited:
            return False
        if judging := judging_of(run, run.plan):
            self._judge(run, judging)
        return judging is not None

    def _fold(self, batches: list[bytes | None]) -> None:
        for batch in filter(None, batches):
            for record in record_decoder.decode_lines(batch):
                run = self._awaited[0]
                was_judging = isinstance(run, RaceRun) and run.judging
                run.apply(record)
                if type(record.event) is RunEnded:
                    self._awaited.popleft()
                    self._spent_usd = record.event.spent_usd
                    if was_judging or not self._judge_next(run):
                        run.note_outcome()
