"""A recorded load test as it stood at any moment. The file may be huge, so it is read as it is needed."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from ...common.errors import InputError
from ..records import Header, Record
from .load_run import LoadRun
from .playback import RacePlayback
from .run_file import RECORD_STOPS, each_record, read_header

# Charts take time in proportion to a test's length, so a damaged time would hang them.
_LONGEST_SILENCE_S = 30 * 86_400


class LoadPlayback:
    """A position is seconds after the first step began."""

    def __init__(
        self, header: Header, read: Callable[[], Iterator[Record]], path: Path | None = None
    ) -> None:
        self.header, self.read, self._path = header, read, path
        self.position = 0.0
        self._rewind()

    @classmethod
    def of_file(cls, header: Header, path: Path) -> "LoadPlayback":
        return cls(header, lambda: each_record(path), path)

    def _rewind(self) -> None:
        self.run = self._folded = self.fresh_run()
        self._records = self.read()
        self._next: Record | None = None

    def fresh_run(self) -> LoadRun:
        return LoadRun(self.header, self._path)

    def fold_all(self, run: LoadRun) -> LoadRun:
        try:
            for record in self.read():
                if not 0 <= record.at <= run.last_at + _LONGEST_SILENCE_S:
                    raise InputError(f"{self._path} is damaged: it has an event at {record.at:g} s.")
                run.apply(record)
        except IndexError as error:
            raise InputError(
                f"{self._path} is damaged: it has events of a lane or step that it does not list."
            ) from error
        if run.running:
            run.abandon(RECORD_STOPS)
        return run

    @cached_property
    def final(self) -> LoadRun:
        return self.fold_all(self.fresh_run())

    @property
    def _start(self) -> float:
        return self.final.steps[0].began_at if self.final.steps else self.final.last_at

    @property
    def duration(self) -> float:
        return self.final.last_at - self._start

    @property
    def at(self) -> float:
        return self._start + self.position

    @property
    def at_end(self) -> bool:
        return self.position >= self.duration

    def copy(self) -> "LoadPlayback":
        return LoadPlayback(self.header, self.read, self._path)

    def seek(self, position: float) -> LoadRun:
        position = min(max(position, 0), self.duration)
        if position < self.position:
            self._rewind()
        self.position, until = position, self._start + position
        self.run = self.final if self.at_end else self._folded
        while not self.at_end and (record := self._next or next(self._records, None)):
            self._next = record if record.at > until else None
            if self._next:
                break
            self._folded.apply(record)
        return self.run

    def step(self, forward: bool = True) -> LoadRun:
        """A tenth of a second: one chunk among hundreds of streams would show nothing."""
        return self.seek(self.position + (0.1 if forward else -0.1))


AnyPlayback = RacePlayback | LoadPlayback


def open_playback(path: Path) -> AnyPlayback:
    header = read_header(path)
    return LoadPlayback.of_file(header, path) if header.load else RacePlayback.open(path)
