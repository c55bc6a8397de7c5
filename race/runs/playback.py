"""A recorded run as it stood at any moment, through the same fold as the live view."""

from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

from ...providers.events import Content
from ..records import Header, LaneFinished, Record, Released
from .race_run import Run
from .run_file import fold, read_records

_LONGEST_BREAK_S = 1.0


class RacePlayback:
    """A position is seconds after the first common start.

    Within a round time is true. Loading before a round, and the wait for a user to ask for another, are cut
    to a short break.
    """

    def __init__(self, header: Header, records: list[Record], path: Path | None = None) -> None:
        self.final = fold(header, records, path)
        """The whole run."""
        self.records = records
        starts = [record.at for record in records if type(record.event) is Released] or [self.final.last_at]
        self._starts = starts
        ends = {r.round: r.at for r in records if type(r.event) is LaneFinished}
        if self.final.unfinished:
            ends[len(starts)] = self.final.last_at
        lengths = [max(ends.get(number, start) - start, 0) for number, start in enumerate(starts, start=1)]
        spans = [
            min(length + _LONGEST_BREAK_S, max(following - start, 0))
            for start, length, following in zip(starts, lengths, starts[1:], strict=False)
        ]
        self._positions = list(accumulate(spans, initial=0.0))
        self.duration = self._positions[-1] + lengths[-1]
        self.position = 0.0
        self.run = self._folded = Run(header, path)
        """The run as it stood at `position`."""
        self._applied = 0
        self.seek(0)

    @classmethod
    def open(cls, path: Path) -> "RacePlayback":
        return cls(*read_records(path), path)

    def copy(self) -> "RacePlayback":
        return RacePlayback(self.final.header, list(self.records), self.final.path)

    @property
    def at(self) -> float:
        """The position on the run's own clock."""
        index = bisect_right(self._positions, self.position) - 1
        return self._starts[index] + self.position - self._positions[index]

    @property
    def at_end(self) -> bool:
        return self.position >= self.duration

    def seek(self, position: float) -> Run:
        position = min(max(position, 0), self.duration)
        if position < self.position:
            self._folded, self._applied = Run(self.final.header, self.final.path), 0
        self.position = position
        if self.at_end:
            self.run = self.final
            return self.run
        # Positions are sums of floats, and a step must land on its chunk.
        until, records = self.at + 1e-9, self.records
        while self._applied < len(records) and records[self._applied].at <= until:
            self._folded.apply(records[self._applied])
            self._applied += 1
        self.run = self._folded
        return self.run

    def step(self, forward: bool = True) -> Run:
        """To the next chunk of any lane, or back to the one before."""
        indices = range(self._applied, len(self.records)) if forward else range(len(self.records))[::-1]
        for record in map(self.records.__getitem__, indices):
            if isinstance(record.event, Content):
                index = min(record.round, len(self._starts)) - 1
                position = self._positions[index] + record.at - self._starts[index]
                if position > self.position + 1e-7 if forward else position < self.position - 1e-7:
                    return self.seek(position)
        return self.seek(self.duration if forward else 0)
