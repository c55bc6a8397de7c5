"""The run file's format: a header line, then one stamped event a line.

The engine's pipe carries the same lines. Fields may be added with a default. A new kind of record needs a new
FORMAT, and any other change needs a migration too.
"""

from datetime import datetime
from typing import Annotated

import msgspec

from ..common.errors import InputError
from ..common.text import dollars
from ..providers.events import Event, LaneEvent
from ..providers.lane import Conditions
from ..providers.request import Settings, Turn
from ..providers.spec import LaneSpec
from .plan.load_shape import LoadShape
from .plan.token_cap import TokenCap
from .plan.workload import Workload

FORMAT = 2
_A_DAY_S = 86_400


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
    lanes: tuple[LaneSpec, ...]
    settings: Settings = Settings()
    conditions: Conditions = Conditions()
    metric: str = "total_ms"
    attachments: tuple[AttachedFile, ...] = ()
    histories: tuple[tuple[Turn, ...], ...] = ()
    workload: Workload = Workload()
    seed: int = 0
    """With the workload and a round's number, it determines the round's generated text and token cap."""
    load: LoadShape | None = None
    token_cap: TokenCap | None = None
    """Missing from older files. Read it through `cap`."""

    @property
    def cap(self) -> TokenCap:
        # In a file that lacks it, `output_tokens` took the place of `max_tokens`.
        output_tokens = self.workload.output_tokens
        return self.token_cap or TokenCap.of(
            None if output_tokens else self.settings.max_tokens, output_tokens
        )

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
    """The round's prompt, if it differs from the header's."""
    prefix: str = ""
    """The unique line that was put before the request to defeat caches."""


class CountingDown(Event, frozen=True, tag="counting_down"):
    """Every lane is ready, and the start follows after this long."""

    seconds: float


class Released(Event, frozen=True, tag="released"):
    """All lanes start together."""


class LaneFinished(Event, frozen=True, tag="lane_finished"):
    """The lane's last event in this round, apart from its cost."""


class RoundEnded(Event, frozen=True, tag="round_ended"):
    late_ms: float = 0.0
    """The engine's worst event-loop lag, which bounds the error of a timestamp."""
    cancelled: bool = False


class StepBegan(Event, frozen=True, tag="step_began"):
    """A load test moves to its next level."""


class RequestDue(Event, frozen=True, tag="request_due"):
    """Opens one request of a load test. Its record's `round` numbers the request within its lane."""

    worker: int = 0


class WorkerLost(Event, frozen=True, tag="worker_lost"):
    worker: int
    cause: str


class StepEnded(Event, frozen=True, tag="step_ended"):
    late_ms: float = 0.0
    cut_short: bool = False


class Stopped(Event, frozen=True, tag="stopped"):
    """The run ended early, though the user did not cancel it."""

    cause: str
    failed: bool = False

    @classmethod
    def by_budget(cls, spent: float, budget: float) -> "Stopped":
        return cls(
            f"Stopped early at {dollars(spent)}, since more could exceed the budget of {dollars(budget)}."
        )


class RunEnded(Event, frozen=True, tag="run_ended"):
    """The engine has done all that it was asked to. More rounds may be appended later."""

    spent_usd: float = 0
    """What the command has spent so far, in this run and any before it."""


class Outcome(Event, frozen=True, tag="outcome"):
    """A copy of the verdict near the file's end, so that a list of runs need not fold each one."""

    winner: int | None


class Named(Event, frozen=True, tag="named"):
    name: str


class Picked(Event, frozen=True, tag="picked"):
    """The user chose this lane's answer while the names were hidden."""


class SaveFailed(Event, frozen=True, tag="save_failed"):
    """The run file could not be written, and the race goes on without it. Sent only on the pipe."""

    cause: str


RunEvent = (
    RoundBegan
    | CountingDown
    | Released
    | LaneFinished
    | RoundEnded
    | StepBegan
    | RequestDue
    | WorkerLost
    | StepEnded
    | Stopped
    | RunEnded
    | Outcome
    | Named
    | Picked
    | SaveFailed
)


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
