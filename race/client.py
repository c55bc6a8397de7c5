"""Drives the engine's process from a screen or a script, and folds what it reports."""

import contextlib
import os
import queue
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import IO, Self

from ..providers.events import Failure
from ..providers.lane import now
from . import runfile
from .commands import Cancel, Command, Start
from .folders import runs_folder
from .load import findings
from .load.fold import LoadRun
from .plan import Plan
from .records import Outcome, Record, RunEnded, RunEvent, encode_line, record_decoder
from .run import Run
from .verdict import judge

_GRACE_S = 5


def _append(run: Run | LoadRun, record: Record) -> None:
    """Adds to a run that the engine is no longer writing."""
    run.apply(record)
    if run.path and not run.save_error:
        try:
            runfile.append(run.path, record)
        except OSError as error:
            run.save_error = error.strerror


def _create_file(run: Run | LoadRun, save: Path | bool, kept: bool = True) -> None:
    if not save:
        return
    run.path = runs_folder() / f"{run.header.id}{runfile.SUFFIX}" if save is True else save.absolute()
    try:
        runfile.create(run.path, run.header)
    except OSError as error:
        run.save_error = error.strerror
    if kept and not run.save_error:
        runfile.point_last_at(run.path)


class LiveRun(Run):
    def __init__(self, plan: Plan) -> None:
        super().__init__(runfile.new_header(plan))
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
        super().__init__(runfile.new_header(plan))
        self.origin = now()

    def clock(self) -> float:
        return now() - self.origin

    def note_outcome(self) -> None:
        _append(self, Record(self.last_at, 0, None, Outcome(findings.winner(self))))


class _Process:
    """The child and its pipes. Threads do the blocking, so a caller never waits on it."""

    def __init__(self, on_news: Callable[[], None]) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            # -P, or a file in the user's folder could stand in for one of our imports.
            [sys.executable, "-P", "-m", f"{__package__}.engine"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            # Ctrl-C and a closed terminal are for the parent; the engine follows when its input closes.
            start_new_session=True,
        )
        self.news: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        """Whole lines, and None once the engine has gone."""
        self._orders: queue.SimpleQueue[Command | None] = queue.SimpleQueue()
        self._threads = [
            threading.Thread(target=self._read, args=(self._child.stdout, on_news), daemon=True),
            threading.Thread(target=self._write, args=(self._child.stdin,), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def send(self, command: Command) -> None:
        self._orders.put(command)

    def stop(self) -> str:
        """Ends the engine, and says how it went."""
        self._orders.put(None)
        try:
            self._child.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            self._child.kill()
        code = self._child.wait()
        for thread in self._threads:
            thread.join()
        with self._errors:
            self._errors.seek(0)
            last_words = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"killed by signal {-code}" if code < 0 else last_words or f"exit status {code}"

    def _read(self, pipe: IO[bytes], on_news: Callable[[], None]) -> None:
        unfinished = bytearray()
        with pipe:
            while data := os.read(pipe.fileno(), 1 << 18):
                whole, newline, rest = data.rpartition(b"\n")
                if newline:
                    self.news.put(bytes(unfinished) + whole)
                    unfinished.clear()
                    on_news()
                unfinished += rest
        self.news.put(None)
        on_news()

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:  # A dead engine is noticed by the reader.
            while command := self._orders.get():
                pipe.write(encode_line(command))
                pipe.flush()


class Engine:
    """`on_news` is called from another thread when `poll` has something to fold."""

    def __init__(self, on_news: Callable[[], None] = lambda: None) -> None:
        self._on_news = on_news
        self._process: _Process | None = None
        self._awaited: deque[LiveRun | LiveLoad] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def warm_up(self) -> _Process:
        """Starts the engine's process, or starts it again if it has died."""
        self._process = self._process or _Process(self._on_news)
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
        """`plan` must ask the same of the same lanes as the run's own."""
        run.running, run.planned_rounds = True, len(run.rounds) + plan.rounds
        self._send(run, plan, first_round=len(run.rounds) + 1)

    def cancel(self, lane: int | None = None) -> None:
        if self._process:
            self._process.send(Cancel(lane))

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
        self.warm_up().send(Start(plan, run.origin, path, first_round))

    def _fold(self, batches: list[bytes | None]) -> None:
        for batch in filter(None, batches):
            for record in record_decoder.decode_lines(batch):
                run = self._awaited[0]
                run.apply(record)
                if type(record.event) is RunEnded:
                    self._awaited.popleft()
                    run.note_outcome()
