"""`Question`: what a round, or a request of a load test, asked."""

from dataclasses import dataclass, field

from ...providers.request import Settings
from ..plan.case import Cases, CaseTurn, Expect, Messages, ToolResult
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
    after: "Question | None" = None
    """The turn before, in a recorded conversation."""
    follows_own_reply: bool = False
    tool_results: tuple[ToolResult, ...] = ()

    @property
    def prompt(self) -> str:
        return self.asked.prompt

    @property
    def key(self) -> str:
        return f"{self.case}/{self.turn}"

    @property
    def recorded(self) -> Messages:
        """The recorded turns that were sent before this one's own messages."""
        turns, earlier = [], self.after
        while earlier:
            turns.append((*earlier.asked.messages, *earlier.asked.recorded_reply))
            earlier = earlier.after
        return tuple(message for turn in reversed(turns) for message in turn)


def questions_of(cases: Cases, index: int, header: Header) -> list[Question]:
    """A question for each of a case's turns."""
    case, found = cases.items[index], []
    settings, workload = cases.settings[case.settings], header.workload
    given = (header.settings.overridden_by(settings), *(lane.entry.settings for lane in header.lanes))
    for turn, asked in enumerate(case.turns):
        after = found[-1] if found and not case.scripted else None
        expect = case.expectation(turn, workload.expect, given)
        expect = expect and expect.allowing(workload.may_call)
        follows, results = case.scripted and turn > 0, cases.results_for(index, turn)
        found.append(Question(cases.name(index), turn + 1, asked, expect, settings, after, follows, results))
    return found
