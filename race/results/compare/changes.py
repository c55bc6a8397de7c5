"""A comparison as plain data, which the terminal, JSON, Markdown and the Python API all print from."""

import json
import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ....common.text import DASH, figure_with_unit

Finding = Literal["better", "worse", "changed", "within noise", "undecided"]
MOVED = ("better", "worse", "changed")


class Row(NamedTuple):
    """A line of a table, formatted."""

    label: str
    before: str
    after: str
    change: str
    finding: str


@dataclass(frozen=True, kw_only=True)
class Change:
    label: str
    unit: str
    before: float | None
    after: float | None
    finding: Finding
    higher_is_better: bool = False
    estimated: tuple[bool, bool] = (False, False)
    main: bool = True
    """It is one of the few figures that sum a lane up. Any other is shown only if it moved, or has a gate."""

    @property
    def change(self) -> float | None:
        """0.25 for a figure that rose by a quarter, or a share that rose by 25 points. Infinite from zero."""
        if self.before is None or self.after is None:
            return None
        if self.unit == "share":
            return round(self.after - self.before, 9)
        return self.after / self.before - 1 if self.before else math.inf if self.after else 0

    @property
    def worsening(self) -> float:
        return (self.change or 0) * (-1 if self.higher_is_better else 1)

    @property
    def row(self) -> Row:
        sides = zip((self.before, self.after), self.estimated, strict=True)
        before, after = (figure_with_unit(value, self.unit, rough) for value, rough in sides)
        if (change := self.change) is None or math.isinf(change):
            size = DASH
        elif self.unit == "share":
            size = f"{change * 100:+z.{1 if 0 < abs(change) < 0.01 else 0}f} pts"
        else:
            size = f"{change:+z.{1 if abs(change) < 0.1 else 0}%}"
        return Row(self.label, before, after, size, self.finding)


@dataclass(frozen=True, kw_only=True)
class CaseChange:
    case: str
    """Its id, or its number in the second run."""
    before: float
    after: float
    """The share of its checked requests that passed."""
    reason: str
    """Why it does not pass in the second run, if it got worse."""


@dataclass(frozen=True, kw_only=True)
class LaneChanges:
    """One lane in both runs. A load test or a length sweep has one of these for each step."""

    name: str
    step: str
    """Such as "16 at once", "10/s" or "4,000 tokens". Empty for a plain race."""
    level: float | None
    """The step's concurrency, rate or length."""
    requests: tuple[int, int]
    failures: tuple[int, int]
    fails_more: bool
    changes: dict[str, Change]
    """By a gate's name for the figure, such as `ttft_ms`, `ttft_ms.p95` or `pass_rate`."""
    cases: list[CaseChange]
    """Those that got worse, then those that got better."""

    @property
    def title(self) -> str:
        return f"{self.name} at {self.step}" if self.step else self.name

    @property
    def failed(self) -> tuple[str, str]:
        before, after = (f"{n:,} of {of:,}" for n, of in zip(self.failures, self.requests, strict=True))
        return before, after


class RunFacts(NamedTuple):
    id: str
    name: str | None
    created: str
    """ISO 8601."""
    size: str
    """Such as "5 rounds" or "3 steps"."""


@dataclass(frozen=True, kw_only=True)
class Changes:
    """Its text is plain, and may hold a user's or a model's words: each format escapes it for itself."""

    before: RunFacts
    after: RunFacts
    by: Literal["concurrency", "rate", "length"] | None
    """What differs from step to step."""
    lanes: list[LaneChanges]
    capacity: dict[str, Change]
    """By lane, if both runs are load tests with the same limits on a good request."""
    removed: list[str]
    added: list[str]
    warnings: list[str]
    gates: list[str]
    """The figures that have a gate."""
    regressions: list[str]
    _renamed: "Changes | None" = field(default=None, repr=False, compare=False)

    def with_screen_names(self) -> "Changes":
        """The same, for people to read. The JSON keeps the runs' own names."""
        return self._renamed or self

    @property
    def passed(self) -> bool:
        return not self.regressions

    def rows(self, lane: LaneChanges) -> list[Row]:
        """The figures worth showing."""
        # With no reasoning these are the first token and, with equal answers, the total time over again.
        twins = {"first_answer_ms": "ttft_ms", "same_length_ms": "total_ms"}
        figures = {key: change.row[1:3] for key, change in lane.changes.items()}
        repeats = {key for key, twin in twins.items() if figures.get(key) == figures.get(twin)}
        failed = Row("failed", *lane.failed, "", "worse" if lane.fails_more else "")
        return [failed] * any(lane.failures) + [
            change.row
            for key, change in lane.changes.items()
            if change.main or (change.finding in MOVED and key not in repeats) or key in self.gates
        ]

    def sections(self) -> list[tuple[str, list[Row]]]:
        """The whole table: a title and rows for each lane's capacity, and for each of its steps."""
        found = []
        for name in dict.fromkeys([*self.capacity, *(lane.name for lane in self.lanes)]):
            found += [(name, [self.capacity[name].row])] if name in self.capacity else []
            found += [(lane.title, self.rows(lane)) for lane in self.lanes if lane.name == name]
        return found

    def as_json(self, summary: str) -> str:
        lanes = [
            {
                "lane": lane.name,
                **({self.by: lane.level} if self.by else {}),
                "rounds": lane.requests,
                "failures": lane.failures,
                "metrics": {key: _as_data(change) for key, change in lane.changes.items()},
                "cases": list(map(vars, lane.cases)),
            }
            for lane in self.lanes
        ]
        capacity = [{"lane": name, **_as_data(change)} for name, change in self.capacity.items()]
        lists = {key: getattr(self, key) for key in ("removed", "added", "warnings", "regressions")}
        runs = {"before": self.before.id, "after": self.after.id}
        return json.dumps(
            {"schema": 1, **runs, "summary": summary, "lanes": lanes, "capacity": capacity, **lists}
        )


def _as_data(change: Change) -> dict[str, Any]:
    size = None if change.change == math.inf else change.change
    return {"before": change.before, "after": change.after, "change": size, "finding": change.finding}
