"""The state of a race: its rounds, each with a trace for every lane."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...providers.events import Event, Failure, Ready
from ...providers.request import Message, asking
from ...providers.resolve.machines import shared_hardware
from .. import records
from ..figures.cell import At, Cell
from ..figures.tally import Tally
from ..metrics.messages import as_history, as_message
from ..metrics.metric import Metric
from ..metrics.statistics import Share
from ..metrics.trace import Trace
from ..plan.case import CaseTurn, Messages
from ..records import Header, Record
from .base import RECORD_STOPS, BaseRun
from .question import Question


class Round:
    def __init__(self, number: int, lanes: int, began_at: float, question: Question) -> None:
        self.number = number
        """Warm-ups, and then the rounds that count, are each numbered from 1."""
        self.question = question
        self.warmup = False
        self.length: int | None = None
        """In a sweep, the prompt length that was asked for."""
        self.previous: Round | None = None
        """The round whose replies each lane carries on from, in a script or a follow-up."""
        self.conversation = number
        """The number of the round that opened its conversation. A conversation is one sample."""
        self.traces = [Trace() for _ in range(lanes)]
        self.began_at = began_at
        self.starts_at: float | None = None
        self.released_at: float | None = None
        self.ended: records.RoundEnded | None = None
        self.picked: int | None = None
        self.is_counted = False

    def measure_shortest(self) -> None:
        shortest = min((t.answer_length for t in self.traces if t.answered and t.answer_length), default=None)
        for trace in self.traces:
            trace.shortest_answer = shortest

    def add_to(self, cells: list[Cell]) -> None:
        for cell, trace in zip(cells, self.traces, strict=True):
            cell.add_round(trace, self.question.case, self.conversation)


def _empty_cells(
    lanes: int, at: At, metrics: Iterable[Metric] = (), against: int | None = None
) -> list[Cell]:
    return [Cell(lane, at, Tally(metrics), is_incumbent=lane == against) for lane in range(lanes)]


def cells_in(rounds: Sequence[Round], at: At = At()) -> list[Cell]:  # noqa: B008
    """Each lane's cell over these rounds as they stand, whether or not they have ended."""
    cells = _empty_cells(len(rounds[0].traces) if rounds else 0, at)
    for round_ in rounds:
        round_.add_to(cells)
    return cells


class RaceRun(BaseRun):
    def __init__(self, header: Header, path: Path | None = None) -> None:
        super().__init__(header, path)
        self.rounds: list[Round] = []
        self.planned_rounds = 1
        self.judging: Share | None = None
        """While the judge is at work, how many answers it has done."""
        self.judge_cost_usd: float | None = None
        self._counted: list[Round] = []
        self._cells: dict[int | None, list[Cell]] = {}
        """Each lane's, by length. Those under None take every length."""
        self._follow_ups: dict[tuple[Question, str], Question] = {}
        self._reruns: defaultdict[tuple[Question, Round | None], list[Round]] = defaultdict(list)

    @property
    def timed_rounds(self) -> list[Round]:
        return self.rounds[self.header.workload.warmup :]

    @property
    def progress(self) -> str:
        """How far the race has come, as in "round 3/5". Empty for a single round."""
        if self.judging:
            return f"judging {self.judging.count:,}/{self.judging.of:,}"
        warmup, begun = self.header.workload.warmup, max(len(self.rounds), 1)
        if begun <= warmup:
            return f"warm-up {begun}/{warmup}"
        return f"round {begun - warmup}/{self.planned_rounds - warmup}" if self.planned_rounds > 1 else ""

    @property
    def stopped_short(self) -> bool:
        ended = sum(not (each.ended and each.ended.cancelled) for each in self.rounds)
        return not self.running and (self.unfinished or ended < self.planned_rounds or self.unjudged > 0)

    @property
    def unjudged(self) -> int:
        """The answers that the judge never got to."""
        return sum(round_.traces[lane].judged is None for round_, lane in self.to_judge())

    def reference_in(self, round_: Round) -> Message | None:
        if (against := self.header.against) is None:
            return round_.question.asked.reference
        return as_message(round_.traces[against]) if round_.traces[against].answered else None

    def to_judge(self, even_if_wrong: bool = False) -> Iterator[tuple[Round, int]]:
        """The answers that the judge has given no verdict on, by round and lane."""

        def is_open(trace: Trace) -> bool:
            grade, has_verdict = trace.grade, trace.judged and trace.judged.passed is not None
            is_wanted = grade and grade.for_judge and (even_if_wrong or not grade.failed)
            return bool(trace.answered and is_wanted and not has_verdict)

        against = self.header.against
        for round_ in self._counted if self.header.judge else ():
            expect = round_.question.expect
            if against is None or round_.traces[against].answered or (expect and expect.judge):
                yield from ((round_, lane) for lane, trace in enumerate(round_.traces) if is_open(trace))

    @property
    def completed(self) -> bool:
        traces = [trace for round_ in self.timed_rounds for trace in round_.traces]
        whole = len(self.rounds) == self.planned_rounds or self.stopped is not None
        saved = not (self.unfinished or self.save_error)
        # A judge that gave no verdict at all has failed, as a lane can.
        if next(self.to_judge(), None) and not any(t.judged and t.judged.passed is not None for t in traces):
            return False
        return whole and saved and bool(traces) and all(trace.status == "ok" for trace in traces)

    @property
    def cost_usd(self) -> float | None:
        """Of the whole run, warm-ups and the judge too, in the lanes that have a price."""
        costs = [t.cost_usd for round_ in self.rounds for t in round_.traces if t.cost_usd is not None]
        costs += [] if self.judge_cost_usd is None else [self.judge_cost_usd]
        return sum(costs) if costs else None

    @property
    def counted_rounds(self) -> list[Round]:
        """The timed rounds that ran to their end or, if there are none, the latest round."""
        return self._counted or self.rounds[-1:]

    def cells_at(self, length: int | None = None) -> list[Cell]:
        """Each lane's cell at one length of a sweep, or over all the rounds that count."""
        if self._counted:
            return self._cells.get(length, [])
        latest = (self.timed_rounds if length else self.rounds)[-1:]
        return cells_in([each for each in latest if length in (None, each.length)], At(length))

    @property
    def timed_cells(self) -> list[Cell]:
        """Each lane's over all its rounds. They are empty if the race ended while warming up."""
        return self.cells_at() if self.timed_rounds else _empty_cells(len(self.names), At())

    @property
    def cells(self) -> list[Cell]:
        found = (cell for length in self.header.workload.lengths for cell in self.cells_at(length))
        return sorted(found, key=lambda cell: (cell.lane, cell.at.length or 0)) or self.cells_at()

    def request_sent(self, lane: int) -> dict[str, Any] | None:
        """The latest of the lane's requests that was stored as an example."""
        requests = (round_.traces[lane].ready.request for round_ in reversed(self.rounds))
        return next(filter(None, requests), None)

    def shared_in(self, round_: Round) -> list[str | None]:
        """For each lane, the device or machine that it used at the same time as another."""
        if self.header.conditions.solo:
            return [None] * len(self.names)
        return shared_hardware(self.header.lanes, [trace.ready.device for trace in round_.traces])

    def history(self, round_: Round, lane: int) -> Messages:
        """What the lane was sent before the round's own messages, apart from the system prompt."""
        turns: list[Messages] = []
        while round_.previous:
            round_ = round_.previous
            turns.append(self._exchange(round_, lane))
        said = (each for turn in reversed(turns) for each in turn)
        return (*self.header.history(lane), *round_.question.recorded, *said)

    def _exchange(self, round_: Round, lane: int) -> Messages:
        """The round's own messages with the lane's reply, or nothing if it left them unanswered."""
        asked, heard = round_.question.asked, round_.traces[lane].heard.strip()
        said = (*asked.messages[:-1], *asking(heard or asked.words)) if asked.words else asked.messages
        # A follow-up to a rerun that was cancelled carries on from the last reply that there is.
        for rerun in reversed(self._reruns[round_.question, round_.previous]):
            reply = rerun.began_at <= round_.began_at and as_history(rerun.traces[lane], round_.question.turn)
            if reply:
                return (*said, *reply)
        return ()

    def conversation(self, round_: Round, lane: int) -> Messages:
        """The lane's conversation through its reply in this round."""
        return (*self.history(round_, lane), *self._exchange(round_, lane))

    def _question_in(self, began: records.RoundBegan, followed: Round | None) -> Question:
        if not followed:
            return self._question(began.case, began.turn)
        if began.prompt is None:
            return self.rounds[-1].question
        before, asked = followed.question, CaseTurn.asking(began.prompt)
        question = Question(before.case, before.turn + 1, asked, None, before.settings)
        return self._follow_ups.setdefault((before, began.prompt), question)

    def _begin_round(self, number: int, at: float, began: records.RoundBegan) -> None:
        last = self.rounds[-1] if self.rounds else None
        followed = self.rounds[began.follows - 1] if began.follows else None
        question = self._question_in(began, followed)
        number -= 0 if began.warmup else self.header.workload.warmup
        round_ = Round(number, len(self.names), at, question)
        round_.warmup, round_.length = began.warmup, began.length
        # A socket keeps its conversation, and may count only what is new.
        for trace, spec in zip(round_.traces, self.header.lanes, strict=True):
            trace.tokens_sent, trace.is_task = 0 if spec.is_voice else began.tokens, began.task
        round_.previous = followed or (last if question.follows_own_reply else None)
        if last and question.case == last.question.case and question.turn > last.question.turn:
            round_.conversation = last.conversation
        self.rounds.append(round_)
        self._reruns[question, round_.previous].append(round_)

    def _end_round(self, round_: Round, ended: records.RoundEnded) -> None:
        counts = not (round_.ended or ended.cancelled) and len(self.rounds) > self.header.workload.warmup
        round_.ended = ended
        if counts:
            round_.is_counted = True
            self._counted.append(round_)
            for length in {None, round_.length}:
                if length not in self._cells:
                    self._cells[length] = _empty_cells(
                        len(self.names), At(length), self._tallied_metrics(), self.header.against
                    )
                round_.add_to(self._cells[length])

    def _apply_to_lane(self, round_: Round, lane: int, at: float, event: Event) -> None:
        trace = round_.traces[lane]
        trace.apply(at, event)
        if type(event) is records.LaneFinished:
            self._grade(trace, lane, round_.question)
            round_.measure_shortest()
        elif type(event) is Ready and event.label:
            self._labels.setdefault(lane, event.label)

    def _apply_judgement(self, round_: Round, lane: int, judged: records.Judged) -> None:
        trace = round_.traces[lane]
        had_mark, trace.judged = trace.passed is not None, judged
        if judged.cost_usd is not None:
            self.judge_cost_usd = (self.judge_cost_usd or 0) + judged.cost_usd
        self.judging = self.judging and Share(self.judging.count + 1, self.judging.of)
        if round_.is_counted and not had_mark and trace.passed is not None:
            for length in {None, round_.length}:
                self._cells[length][lane].tally.add_judgement(trace, round_.question.case)

    def apply(self, record: Record) -> None:
        at, event = record.at, record.event
        if at > self.last_at:
            self.last_at = at
        if record.lane is not None and not isinstance(event, records.Picked | records.Judged):
            self._apply_to_lane(self.rounds[record.round - 1], record.lane, at, event)
            return
        match event:
            case records.RoundBegan():
                self._begin_round(record.round, at, event)
                self.planned_rounds, self.running, self.stopped = event.planned_rounds, True, None
            case records.CountingDown():
                self.rounds[-1].starts_at = at + event.seconds
            case records.Released():
                self.rounds[-1].released_at = at
            case records.RoundEnded():
                self._end_round(self.rounds[-1], event)
            case records.JudgingBegan():
                if self.running and not self.judging:
                    self.abandon(RECORD_STOPS)
                self.judging, self.running = Share(0, event.answers), True
                self.stopped = self.stopped if len(self.rounds) < self.planned_rounds else None
            case records.Judged():
                self._apply_judgement(self.rounds[record.round - 1], record.lane or 0, event)
            case records.RunEnded():
                self.running, self.judging = False, None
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
        if self.judging:  # The race itself is whole.
            self.running, self.judging = False, None
            return
        if not self.rounds:
            self._begin_round(1, self.last_at, records.RoundBegan(1, self.header.workload.warmup > 0))
        last = self.rounds[-1]
        for lane, trace in enumerate(last.traces):
            if trace.status is None:
                if trace.end is None:
                    trace.apply(self.last_at, failure)
                self._apply_to_lane(last, lane, self.last_at, records.LaneFinished())
        last.ended = last.ended or records.RoundEnded(cancelled=True)
        self.running, self.unfinished = False, True
