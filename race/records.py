"""The run file's format: a header line, then one stamped event a line.

The engine's pipe carries the same lines. Fields may be added with a default. A new kind of record needs a new
FORMAT, and any other change needs a step in `runs/upgrade.py` too.
"""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

from ..common.errors import InputError
from ..common.limits import MAX_IN_FLIGHT
from ..common.text import dollars
from ..providers.events import Event, LaneEvent
from ..providers.lane import Conditions
from ..providers.request import DEFAULT_MAX_TOKENS, Attachment, Settings
from ..providers.spec import LaneSpec
from .plan.case import Cases, Messages
from .plan.load_shape import LoadShape
from .plan.token_cap import TokenCap
from .plan.workload import Workload

FORMAT = 4
_A_DAY_S = 86_400
_Index = Annotated[int, msgspec.Meta(ge=0)]


class AttachedFile(msgspec.Struct, frozen=True):
    name: str
    media_type: str
    size: int
    sha256: str


class Header(msgspec.Struct, frozen=True, kw_only=True):
    streamrace: int = FORMAT
    """The format's version."""
    id: str
    created: str
    """ISO 8601, with the local offset."""
    version: str
    machine: dict[str, str | int]
    prompt: str
    """With cases, it is the first one's, and is left empty in the file."""
    prompt_is_generated: bool = False
    """The user gave a length and no prompt, so the reply is meant to run to the token cap."""
    cases: Cases | None = None
    """None where the prompt is all that is asked."""
    lanes: tuple[LaneSpec, ...]
    settings: Settings = Settings()
    conditions: Conditions = Conditions()
    metric: str = "total_ms"
    attachments: tuple[AttachedFile, ...] = ()
    recordings: dict[str, Attachment] = {}
    """The caller's speech in the cases, by `Question.key`, so that a call can be listened to."""
    sources: tuple[str, ...] = ()
    """A `path_digest` of each file that the run was made from, so that no export replaces it."""
    earlier: tuple[Messages, ...] = ()
    """Each lane's conversation in another run, which this one carries on. Read it through `history`."""
    workload: Workload = Workload()
    seed: int = 0
    """With the workload and a round's number, it determines the round's generated text and token cap."""
    load: LoadShape | None = None
    judge: LaneSpec | None = None
    against: _Index | None = None
    """The lane that the others might replace. Its answers are their references."""
    graded_from: str | None = None
    """The id of the run whose answers these are, if they were marked again."""
    cap: TokenCap = msgspec.field(name="token_cap", default=TokenCap(DEFAULT_MAX_TOKENS))

    @property
    def has_recording(self) -> bool:
        turns = (turn for case in (self.cases.items if self.cases else ()) for turn in case.turns)
        return any(f.media_type.startswith("audio/") for f in self.attachments) or any(t.words for t in turns)

    def history(self, lane: int) -> Messages:
        return self.earlier[lane] if self.earlier else ()

    @property
    def created_at(self) -> datetime:
        try:
            return datetime.fromisoformat(self.created)
        except ValueError as error:
            raise InputError(f"The header of run {self.id} is damaged: its date is not valid.") from error


class RoundBegan(Event, frozen=True, tag="round_began"):
    """Lanes start to load and connect."""

    planned_rounds: int
    """The number of rounds in all, warm-ups included."""
    warmup: bool = False
    prompt: str | None = None
    """A follow-up's prompt, unless it repeats the last round's."""
    prefix: str = ""
    """The unique line that was put before the request to defeat caches."""
    case: _Index = 0
    turn: _Index = 0
    """Positions in the header's cases, and in that case's turns."""
    follows: Annotated[int, msgspec.Meta(ge=1)] | None = None
    """For a follow-up, the round that it carries on from."""
    length: Annotated[int, msgspec.Meta(ge=1)] | None = None
    """In a sweep, the prompt length that was asked for."""
    tokens: _Index = 0
    """For a long prompt, the fewest tokens that it can hold, by which to notice a server dropping some."""
    task: bool = False


class CountingDown(Event, frozen=True, tag="counting_down"):
    """Every lane is ready, and the start follows after this long."""

    seconds: float


class Released(Event, frozen=True, tag="released"):
    """All lanes start together."""


class ToolsCalled(Event, frozen=True, tag="tools_called"):
    """A step of a task has ended in calls, and the wait for their results begins."""


class ToolsAnswered(Event, frozen=True, tag="tools_answered"):
    """The results of that step's calls, in their order. The next step follows."""

    results: tuple[str, ...] = ()
    unmatched: tuple[_Index, ...] = ()
    """The calls that matched no entry, and got an error."""


class LaneFinished(Event, frozen=True, tag="lane_finished"):
    """The lane's last event in this round, apart from its cost."""


class RoundEnded(Event, frozen=True, tag="round_ended"):
    late_ms: float = 0.0
    """The engine's worst event-loop lag, which bounds the error of a timestamp."""
    cancelled: bool = False


class StepBegan(Event, frozen=True, tag="step_began"):
    """A load test moves to its next level."""

    levels: tuple[Annotated[float, msgspec.Meta(ge=0, le=MAX_IN_FLIGHT)], ...] = ()
    """Each lane's, with 0 for one whose search is over."""
    length: Annotated[int, msgspec.Meta(ge=1)] | None = None
    again: bool = False
    """The step before goes on, in the lanes whose search needs more requests to settle it."""


class RequestDue(Event, frozen=True, tag="request_due"):
    """Opens one request of a load test. Its record's `round` numbers the request within its lane."""

    worker: int = 0
    case: _Index = 0
    turn: _Index = 0
    tokens: _Index = 0
    task: bool = False


class WorkerLost(Event, frozen=True, tag="worker_lost"):
    worker: int
    cause: str


class StepEnded(Event, frozen=True, tag="step_ended"):
    late_ms: float = 0.0
    cut_short: bool = False
    usual_late_ms: float = 0.0
    """How long an event had to wait for the engine's loop, on average."""


class Stopped(Event, frozen=True, tag="stopped"):
    """The run ended early, though the user did not cancel it."""

    cause: str
    failed: bool = False

    @classmethod
    def by_budget(cls, spent: float, budget: float) -> "Stopped":
        return cls(
            f"Stopped early at {dollars(spent)}, since more could exceed the budget of {dollars(budget)}."
        )


class JudgingBegan(Event, frozen=True, tag="judging_began"):
    """The last timed request is over, and answers go to the judge."""

    answers: _Index


class Judged(Event, frozen=True, tag="judged"):
    """The judge's word on one lane's answer in one round."""

    passed: bool | None
    """None if the judge failed, or gave no verdict that could be read."""
    reason: str = ""
    cost_usd: float | None = None


class RunEnded(Event, frozen=True, tag="run_ended"):
    """The engine has done all that it was asked to. More rounds may be appended later."""

    spent_usd: float = 0
    """What the command has spent so far, in this run and any before it."""


class Outcome(Event, frozen=True, tag="outcome"):
    """A copy of the verdict near the file's end, so that a list of runs need not fold each one."""

    winner: int | None
    outcome: str | None = None
    """None in a file whose winner was chosen by an earlier rule."""


class Named(Event, frozen=True, tag="named"):
    name: str


class Picked(Event, frozen=True, tag="picked"):
    """The user chose this lane's answer while the names were hidden."""


class SaveFailed(Event, frozen=True, tag="save_failed"):
    """The run file could not be written, and the race goes on without it. Sent only on the pipe."""

    cause: str


class Grade(Event, frozen=True, tag="grade"):
    """The result of a reply's checks. It is worked out whenever a run is read, and is never in the file."""

    checked: Literal["nothing", "form", "answer"] = "nothing"
    """The checks of form, for tool calls and JSON, need no expectation."""
    failed: tuple[str, ...] = ()
    names_only: bool = False
    """All that was expected is which tools are called."""
    for_judge: bool = False
    """If it fails no check, the judge decides."""
    calls_only: bool = False
    """It is a task, and no check reads its final answer."""


_OfRequests = RequestDue | ToolsCalled | ToolsAnswered | LaneFinished | Judged | Grade | Picked
_OfRoundsAndSteps = RoundBegan | CountingDown | Released | RoundEnded | StepBegan | StepEnded
_OfTheRun = WorkerLost | Stopped | JudgingBegan | RunEnded | Outcome | Named | SaveFailed
RunEvent = _OfRequests | _OfRoundsAndSteps | _OfTheRun


class Record(msgspec.Struct, frozen=True, array_like=True, gc=False):
    at: Annotated[float, msgspec.Meta(ge=-_A_DAY_S, le=3650 * _A_DAY_S)]
    """Seconds since the run was created. Only damage gives a time out of these bounds."""
    round: int
    lane: int | None
    """A position in the header's lanes, or None for the race as a whole."""
    event: LaneEvent | RunEvent


_encode = msgspec.json.Encoder().encode
record_decoder = msgspec.json.Decoder(Record)


def encode_line(value: msgspec.Struct) -> bytes:
    return _encode(value) + b"\n"
