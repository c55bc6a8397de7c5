"""The state that a race and a load test have in common."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Self

from ...providers.events import Event, Failure
from ...providers.resolve.display_names import screen_names
from ...providers.spec import LaneSpec
from .. import records
from ..metrics.checks.grade import grade
from ..metrics.trace import Trace
from ..plan.case import Cases
from ..records import Header, Record
from .question import Question, questions_of


def shown_name(lane: LaneSpec) -> str:
    """A lane's name for display. A simulated lane says so, whatever name the user gave it."""
    return f"simulated/{lane.name}" if lane.simulated and "simulated" not in lane.name else lane.name


class BaseRun:
    """A run's state, built by applying its records in order. Live views, replays and exports all use it."""

    def __init__(self, header: Header, path: Path | None = None) -> None:
        self.header, self.path = header, path
        self.names = [shown_name(lane) for lane in header.lanes]
        self.cases = header.cases or Cases.of([header.prompt])
        self._questions: dict[int, list[Question]] = {}
        self.last_at = 0.0
        self.running = True
        self.unfinished = False
        """Its records stop short: the engine was killed, or the disk was full."""
        self.stopped: records.Stopped | None = None
        self.name: str | None = None
        self.save_error: str | None = None
        self.on_graded: Callable[[records.Grade], None] = lambda _: None

    def with_screen_names(self) -> Self:
        """A copy of a finished run for people to read. The run keeps its own names, which are the JSON's."""
        renamed = copy.copy(self)
        renamed.names = screen_names(self.header.lanes, self.names)
        return renamed

    @property
    def saved_path(self) -> Path | None:
        """The run file, if it holds the whole run."""
        return None if self.save_error else self.path

    def label(self, lane: int) -> str:
        """How the lane runs, to be shown after its name: "cpu int8"."""
        return ""

    def apply(self, record: Record) -> None:
        raise NotImplementedError

    def abandon(self, failure: Failure) -> None:
        """Closes the open requests and keeps what arrived, when no more records will come."""
        raise NotImplementedError

    def timed_spans(self) -> list[tuple[float, float]]:
        """The start and end of each stretch in which requests were being timed."""
        raise NotImplementedError

    def _question(self, case: int, turn: int) -> Question:
        if case not in self._questions:
            self._questions[case] = questions_of(self.cases, case, self.header.workload.expect)
        return self._questions[case][turn]

    def _grade(self, trace: Trace, lane: int, question: Question) -> None:
        """Grades a finished reply, unless its grade came with it, as in a run whose text was removed."""
        entry = self.header.lanes[lane].entry
        settings = self.header.settings.overridden_by(question.settings).overridden_by(entry.settings)
        knows_tools = "tools" not in (entry.options.extra_body or {})
        trace.grade = trace.grade or grade(trace, question.expect, settings, knows_tools)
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
