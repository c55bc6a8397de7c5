"""`Metric`: all that tables, charts and verdicts need to know about one measurement."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from typing import Literal

from .trace import Trace

Measure = Callable[[Trace], float | None]


class Priority(IntEnum):
    """How much a metric's column matters. A narrow table drops the lowest first."""

    NONE = 0
    """It gets a column only when it decides the race."""
    IF_ROOM = 1
    """Only the dashboard shows it, and only with room to spare."""
    LOW = 2
    MEDIUM = 3
    HIGH = 4
    """It also gets percentiles in a load test's JSON."""


@dataclass(frozen=True, eq=False)
class Metric:
    field: str
    """Its name in JSON and on the command line."""
    label: str
    """Its name in a sentence."""
    unit: Literal["ms", "tok/s", "char/s", "tok", "usd", "usd/1k", "s", "×", "count", "share"]
    """Add a new unit to this list. Other code tests for these names, so pyright must catch a misspelt one."""
    of: Measure
    meaning: str
    _: KW_ONLY
    better: Literal["lower", "higher", "neither"] = "lower"
    """With "neither", no lane is marked best, and a race that it decides ranks the largest first."""
    comparative: str = "faster"
    """The verdict's word for a lead, as in "2× faster"."""
    headings: tuple[str, str] | None = None
    """The full and the short column heading, where they are not the label."""
    priority: Priority = Priority.NONE
    races: tuple[Literal["text", "speech"], ...] = ("text",)
    """The kinds of race in which it always gets a column, given a priority."""
    shown_if: Callable[[Trace], object] | None = None
    """In any other race, it gets a column if this is true of some reply."""
    since_t0: bool = False
    """It is a time from t0. The big digits count it up live, and a load test adds time spent in a queue."""
    from_first_attempt: bool = False
    """It is a time as a user waits for it, with refusals and back-off. Limits are judged on these."""
    favours_short_answers: bool = False
    """A shorter answer scores better, so the verdict warns when the answers differ much in length."""
    averaged: bool = False
    """It is a mean over many timestamps, so it is known more finely than any one of them."""
    pooled: bool = False
    """A lane has one figure for it, the mean over its requests, which a limit takes as it stands."""
    spoken: bool = False
    """It measures speech, though not every voice race has it."""
    of_some_turns: bool = False
    """Other turns have no figure for it, so their failures are no part of its median."""
    sporadic: bool = False
    """It is a fault that most replies lack, so a median of 0 would hide it."""
    is_estimated: Callable[[Trace], bool] = lambda trace: False

    @property
    def heading(self) -> str:
        return self.headings[0] if self.headings else self.label

    @property
    def of_speech(self) -> bool:
        return self.spoken or self.races == ("speech",)

    @property
    def largest_first(self) -> bool:
        return self.better != "lower"
