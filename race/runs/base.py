"""The state that a race and a load test have in common."""

from collections.abc import Callable
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from ...providers.events import Event, Failure
from ...providers.resolve.display_names import screen_names
from ...providers.spec import LaneSpec
from .. import records
from ..figures.cell import Cell
from ..figures.requirements import parse_requirement
from ..metrics.checks.grade import grade
from ..metrics.definitions import COST_PER_1K, METRICS, PASS_RATE
from ..metrics.metric import Metric, Priority
from ..metrics.trace import Trace
from ..plan.case import Cases
from ..records import Header, Record
from .question import Question, questions_of

RECORD_STOPS = Failure("The run's record stops here.", status="truncated")


def shown_name(lane: LaneSpec) -> str:
    """A lane's name for display. A simulated lane says so, whatever name the user gave it."""
    return f"simulated/{lane.name}" if lane.simulated and "simulated" not in lane.name else lane.name


class BaseRun:
    """A run's state, built by applying its records in order. Live views, replays and exports all use it."""

    def __init__(self, header: Header, path: Path | None = None) -> None:
        self.header, self.path = header, path
        self.names = [shown_name(lane) for lane in header.lanes]
        self.cases = header.cases or Cases.of([header.prompt])
        self.metric = METRICS[header.metric]
        self.requirements = [parse_requirement(text) for text in header.workload.require]
        self._labels: dict[int, str] = {}
        self._questions: dict[int, list[Question]] = {}
        self.last_at = 0.0
        self.running = True
        self.unfinished = False
        """Its records stop short: the engine was killed, or the disk was full."""
        self.stopped: records.Stopped | None = None
        self.name: str | None = None
        self.is_scratch = False
        """Its file is only for reading the results back, and is then deleted."""
        self.save_error: str | None = None
        self.on_graded: Callable[[records.Grade], None] = lambda _: None

    @cached_property
    def screen_names(self) -> list[str]:
        """The lanes' names for people to read. `names` are the JSON's."""
        return screen_names(self.header.lanes, self.names)

    @property
    def saved_path(self) -> Path | None:
        """The run file, if it holds the whole run."""
        return None if self.save_error else self.path

    @property
    def save_problem(self) -> str | None:
        return self.save_error and f"The run could not be saved whole to {self.path}: {self.save_error}."

    @property
    def is_kept(self) -> bool:
        return self.saved_path is not None and not self.is_scratch

    def label(self, lane: int) -> str:
        """How the lane runs, to be shown after its name: "cpu int8"."""
        return self._labels.get(lane, "")

    @property
    def stepped_by(self) -> Literal["concurrency", "rate", "length"] | None:
        """What differs from one of a lane's cells to the next."""
        return self.header.load.by if self.header.load else "length" if self.header.workload.lengths else None

    @property
    def cells(self) -> list[Cell]:
        """By lane, then length, then level of load."""
        raise NotImplementedError

    def cells_of(self, lane: int) -> list[Cell]:
        return [cell for cell in self.cells if cell.lane == lane]

    def by_length(self, lane: int) -> list[Cell]:
        """In a sweep, the lane's cell at each length. Under load, that is its lightest step there."""
        lengths = groupby(self.cells_of(lane), lambda cell: cell.at.length)
        return [next(cells) for length, cells in lengths if length]

    @property
    def stopped_short(self) -> bool:
        """It is over without having sent all that was planned, whatever stopped it."""
        raise NotImplementedError

    @property
    def completed(self) -> bool:
        """It ran to its end or its budget, no request failed, and nothing kept it from being saved."""
        raise NotImplementedError

    def apply(self, record: Record) -> None:
        raise NotImplementedError

    def abandon(self, failure: Failure) -> None:
        """Closes the open requests and keeps what arrived, when no more records will come."""
        raise NotImplementedError

    def timed_spans(self) -> list[tuple[float, float]]:
        """The start and end of each stretch in which requests were being timed."""
        raise NotImplementedError

    def _tallied_metrics(self) -> list[Metric]:
        """Those that are measured as each request is folded in. A load test can have no others."""
        speaks = any(lane.speaks for lane in self.header.lanes)
        usual = (m for m in METRICS.values() if m.priority == Priority.HIGH and (speaks or not m.of_speech))
        required = filter(None, (m for each in self.requirements for m in (each.figure.metric, each.metric)))
        prefill = [METRICS["prefill_tokens_per_s"]] if self.header.workload.lengths else []
        return [*usual, PASS_RATE, COST_PER_1K, METRICS["same_length_ms"], self.metric, *required, *prefill]

    def _question(self, case: int, turn: int) -> Question:
        if case not in self._questions:
            self._questions[case] = questions_of(self.cases, case, self.header)
        return self._questions[case][turn]

    def _is_for_judge(self, trace: Trace, lane: int, question: Question) -> bool:
        """Whether there is a judge, an answer in words, and anything to hold that to."""
        if not self.header.judge or lane == self.header.against:
            return False
        has_words = not trace.speaks or not (trace.is_backchannel or trace.was_interrupted)
        criterion = question.expect and question.expect.judge
        return has_words and bool(self.header.against is not None or question.asked.reference or criterion)

    def _grade(self, trace: Trace, lane: int, question: Question) -> None:
        """Grades a finished reply, unless its grade came with it, as in a run whose text was removed."""
        entry = self.header.lanes[lane].entry
        settings = self.header.settings.overridden_by(question.settings).overridden_by(entry.settings)
        knows_tools = "tools" not in (entry.options.extra_body or {})
        if not trace.grade:
            expect = question.expect and question.expect.by_rule
            answered = {each.tool for each in question.tool_results}
            trace.grade = grade(trace, expect, settings, knows_tools, answered)
            if self._is_for_judge(trace, lane, question):
                trace.grade = replace(trace.grade, for_judge=True, names_only=False)
        self.on_graded(trace.grade)

    def _apply_common(self, event: Event) -> None:
        match event:
            case records.RunEnded():
                self.running = False
            case records.Stopped():
                self.stopped = event
            case records.Named():
                self.name = event.name
            case records.SaveFailed():
                self.save_error = event.cause
