"""The state of a race: its rounds, each with a trace for every lane."""

from collections import Counter
from pathlib import Path

from ...providers.events import Event, Failure
from ...providers.request import Turn
from .. import records
from ..metrics.trace import Trace
from ..records import Header, Record
from .base import BaseRun


class Round:
    def __init__(
        self, number: int, lanes: int, began_at: float, began: records.RoundBegan | None = None
    ) -> None:
        self.number = number
        """Warm-ups, and then the rounds that count, are each numbered from 1."""
        self.warmup = began is not None and began.warmup
        self.prompt = began and began.prompt
        """The round's prompt, if it differs from the header's."""
        self.traces = [Trace() for _ in range(lanes)]
        self.began_at = began_at
        self.starts_at: float | None = None
        self.released_at: float | None = None
        self.ended: records.RoundEnded | None = None
        self.picked: int | None = None

    def apply(self, lane: int, at: float, event: Event) -> None:
        self.traces[lane].apply(at, event)
        if type(event) is records.LaneFinished:
            shortest = min(
                (t.answer_length for t in self.traces if t.can_win and t.answer_length), default=None
            )
            for trace in self.traces:
                trace.shortest_answer = shortest


class RaceRun(BaseRun):
    def __init__(self, header: Header, path: Path | None = None) -> None:
        super().__init__(header, path)
        self.rounds: list[Round] = []
        self.planned_rounds = 1

    @property
    def timed_rounds(self) -> list[Round]:
        return self.rounds[self.header.workload.warmup :]

    @property
    def progress(self) -> str:
        """How far the race has come, as in "round 3/5". Empty for a single round."""
        warmup, begun = self.header.workload.warmup, max(len(self.rounds), 1)
        if begun <= warmup:
            return f"warm-up {begun}/{warmup}"
        return f"round {begun - warmup}/{self.planned_rounds - warmup}" if self.planned_rounds > 1 else ""

    @property
    def all_ok(self) -> bool:
        traces = [trace for round_ in self.timed_rounds for trace in round_.traces]
        whole = (len(self.rounds) == self.planned_rounds or self.stopped is not None) and not self.unfinished
        return whole and bool(traces) and all(trace.status == "ok" for trace in traces)

    def label(self, lane: int) -> str:
        return next((r.traces[lane].ready.label for r in self.rounds if r.traces[lane].ready.label), "")

    def shares_device(self, round_: Round, lane: int) -> bool:
        users = Counter(trace.ready.device for trace in round_.traces)
        device = round_.traces[lane].ready.device
        return device is not None and users[device] > 1 and not self.header.conditions.solo

    def conversation(self, lane: int) -> tuple[Turn, ...]:
        """The lane's history for a follow-up. A turn that it left unanswered is not part of it."""
        earlier = self.header.histories[lane] if self.header.histories else ()
        turns = (Turn(r.prompt or self.header.prompt, r.traces[lane].text) for r in reversed(self.rounds))
        turn = next((turn for turn in turns if turn.assistant.strip()), None)
        return (*earlier, turn) if turn else earlier

    def apply(self, record: Record) -> None:
        at, event = record.at, record.event
        if at > self.last_at:
            self.last_at = at
        if record.lane is not None and type(event) is not records.Picked:
            self.rounds[record.round - 1].apply(record.lane, at, event)
            return
        match event:
            case records.RoundBegan():
                number = record.round - (0 if event.warmup else self.header.workload.warmup)
                self.rounds.append(Round(number, len(self.header.lanes), at, event))
                self.planned_rounds, self.running, self.stopped = event.planned_rounds, True, None
            case records.CountingDown():
                self.rounds[-1].starts_at = at + event.seconds
            case records.Released():
                self.rounds[-1].released_at = at
            case records.RoundEnded():
                self.rounds[-1].ended = event
            case records.Picked():
                self.rounds[record.round - 1].picked = record.lane
            case _:
                self._apply_common(event)

    def timed_spans(self) -> list[tuple[float, float]]:
        return [
            (round_.released_at, max(trace.finished_at or 0 for trace in round_.traces))
            for round_ in self.rounds
            if round_.released_at is not None
        ]

    def abandon(self, failure: Failure) -> None:
        if not self.rounds:
            self.rounds.append(Round(1, len(self.header.lanes), self.last_at))
        last = self.rounds[-1]
        for lane, trace in enumerate(last.traces):
            if trace.status is None:
                if trace.end is None:
                    trace.apply(self.last_at, failure)
                last.apply(lane, self.last_at, records.LaneFinished())
        last.ended = last.ended or records.RoundEnded(cancelled=True)
        self.running, self.unfinished = False, True
