"""`Playback`: a recorded race or load test as it stood at any moment."""

import copy
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

from ...providers.events import Content
from ..records import Header, Record
from .load_run import LoadRun
from .race_run import RaceRun
from .run_file import each_record, fold, read_header

_LONGEST_BREAK_S = 1.0
# One chunk among the hundreds of streams of a load test would show nothing, so it steps by time.
_LOAD_STEP_S = 0.1
# Positions are sums of floats, and a step must land on its chunk.
_ROUNDING_S = 1e-7


class LazyRecords:
    """Records that are read afresh on each pass, for a file that may be too large to hold in memory."""

    def __init__(self, read: Callable[[], Iterator[Record]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[Record]:
        return self._read()


class Playback:
    """A position is in seconds after the first request.

    Time is true within a round. The loading and waiting between two rounds is cut to a short break.
    """

    def __init__(self, header: Header, records: list[Record] | LazyRecords, path: Path | None = None) -> None:
        self.header, self.records, self.path = header, records, path
        self.final = fold(self._empty_run(), records)
        """The whole run."""
        spans = self.final.timed_spans() or [(self.final.last_at, self.final.last_at)]
        self._starts = [start for start, _ in spans]
        lengths = (
            max(min(max(end, start) + _LONGEST_BREAK_S, following) - start, 0)
            for (start, end), (following, _) in pairwise(spans)
        )
        self._positions = list(accumulate(lengths, initial=0.0))
        self.duration = self._positions[-1] + max(spans[-1][1] - spans[-1][0], 0)
        self._rewind()
        self.seek(0)

    @classmethod
    def open(cls, path: Path) -> "Playback":
        header = read_header(path)
        records = LazyRecords(lambda: each_record(path))
        return cls(header, records if header.load else list(records), path)

    def copy(self) -> "Playback":
        """A playback of the same run with a position of its own."""
        other = copy.copy(self)
        other._rewind()
        return other

    @property
    def at(self) -> float:
        """The position on the run's own clock."""
        index = bisect_right(self._positions, self.position) - 1
        return self._starts[index] + self.position - self._positions[index]

    @property
    def at_end(self) -> bool:
        return self.position >= self.duration

    def span_of(self, start: float, end: float) -> tuple[float, float]:
        """The positions of a stretch of the run's own clock that lies within one round."""
        index = max(bisect_right(self._starts, start) - 1, 0)
        offset = self._positions[index] - self._starts[index]
        return start + offset, max(end, start) + offset

    def seek(self, position: float) -> RaceRun | LoadRun:
        position = min(max(position, 0), self.duration)
        if position < self.position:
            self._rewind()
        self.position = position
        self.run = self.final if self.at_end else self._partial
        if not self.at_end:
            until = self.at + _ROUNDING_S
            while self._next and self._next.at <= until:
                self._partial.apply(self._next)
                self._next = next(self._unread, None)
        return self.run

    def step(self, forward: bool = True) -> RaceRun | LoadRun:
        """Moves to the next chunk of any lane, or back to the one before."""
        if self.header.load:
            return self.seek(self.position + (_LOAD_STEP_S if forward else -_LOAD_STEP_S))
        stops = self._chunk_positions
        if forward:
            return self.seek(stops[min(bisect_right(stops, self.position + _ROUNDING_S), len(stops) - 1)])
        return self.seek(stops[max(bisect_left(stops, self.position - _ROUNDING_S) - 1, 0)])

    @cached_property
    def _chunk_positions(self) -> list[float]:
        times = (record.at for record in self.records if isinstance(record.event, Content))
        return sorted([0, self.duration, *(self.span_of(at, at)[0] for at in times)])

    def _empty_run(self) -> RaceRun | LoadRun:
        return (LoadRun if self.header.load else RaceRun)(self.header, self.path)

    def _rewind(self) -> None:
        self.position = 0.0
        self.run = self._partial = self._empty_run()
        """The run as it stood at `position`."""
        self._unread = iter(self.records)
        self._next = next(self._unread, None)
