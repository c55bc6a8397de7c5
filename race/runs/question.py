"""`Question`: what a round, or a request of a load test, asked."""

from dataclasses import dataclass, field

from ...providers.request import Settings
from ..plan.case import Case, Cases, CaseTurn, Expect, Messages, ToolResult
from ..records import Header


@dataclass(frozen=True, eq=False)
class Question:
    """A run has one object for each distinct question, however often it is asked."""

    case: str
    """The case's id, or its number."""
    turn: int
    """From 1."""
    asked: CaseTurn
    expect: Expect | None = None
    settings: Settings = field(default_factory=Settings)
    """The case's own."""
    within: Case | None = None
    """The case that it is a turn of. A follow-up has none."""
    tool_results: tuple[ToolResult, ...] = ()

    @property
    def prompt(self) -> str:
        return self.asked.prompt

    @property
    def key(self) -> str:
        return f"{self.case}/{self.turn}"

    @property
    def follows_own_reply(self) -> bool:
        return self.within is not None and self.within.scripted and self.turn > 1

    @property
    def recorded(self) -> Messages:
        """The recorded turns that were sent before this one's own messages."""
        return tuple(self.within.history(self.turn - 1)) if self.within and not self.within.scripted else ()


def questions_of(cases: Cases, index: int, header: Header) -> list[Question]:
    """A question for each of a case's turns."""
    case, found = cases.items[index], []
    settings, workload = cases.settings[case.settings], header.workload
    given = (header.settings.overridden_by(settings), *(lane.entry.settings for lane in header.lanes))
    for turn, asked in enumerate(case.turns):
        expect = case.expectation(turn, workload.expect, given)
        expect = expect and expect.allowing(workload.may_call)
        results = cases.results_for(index, turn)
        found.append(Question(cases.name(index), turn + 1, asked, expect, settings, case, results))
    return found
