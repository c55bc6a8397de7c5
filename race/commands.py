"""The commands that the engine reads from its standard input, one JSON line each."""

import msgspec

from .plan.judging import JudgingPlan
from .plan.plan import Plan


class Start(msgspec.Struct, frozen=True, tag=True):
    """Carry out the plan, after cancelling whatever is under way."""

    plan: Plan | JudgingPlan
    origin: float
    """The moment, by the shared clock, from which the run's times count."""
    path: bytes | None
    """The run file to append to, as `os.fsencode` gives it."""
    spent_usd: float = 0
    """What the command is known to have spent, for an engine that has just replaced another."""


class Cancel(msgspec.Struct, frozen=True, tag=True):
    lane: int | None = None
    """One lane for this round, or None for the whole run."""


Command = Start | Cancel
