"""A comparison as plain data, which is also what the Python API returns."""

import json
import math
from dataclasses import dataclass, field
from typing import Any, Literal

from ....common.text import DASH, figure_with_unit
from ...figures.figure import Figure
from ...metrics.statistics import Share
from ..findings.finding import Finding, Kind, Name, Words, written
from ..report import SCHEMA

Movement = Literal["better", "worse", "changed", "within noise", "undecided"]
MOVED = ("better", "worse", "changed")


@dataclass(frozen=True)
class Change:
    figure: Figure
    before: float | None
    after: float | None
    finding: Movement = "undecided"
    estimated: tuple[bool, bool] = (False, False)
    main: bool = True
    """It is one of the few figures that sum a lane up. Any other is shown only if it moved, or has a gate."""
    to_decide: str = ""
    """For a drop that could be chance, what would tell, such as "about 40 more cases"."""

    @property
    def change(self) -> float | None:
        """0.25 for a figure that rose by a quarter, or a share that rose by 25 points. Infinite from zero."""
        if self.before is None or self.after is None:
            return None
        if self.figure.unit == "share":
            return round(self.after - self.before, 9)
        return self.after / self.before - 1 if self.before else math.inf if self.after else 0

    @property
    def worsening(self) -> float:
        return (self.change or 0) * (1 if self.figure.better == "lower" else -1)

    @property
    def shown(self) -> tuple[str, str]:
        unit, (first, second) = self.figure.unit, self.estimated
        return figure_with_unit(self.before, unit, first), figure_with_unit(self.after, unit, second)

    @property
    def size(self) -> str:
        if (change := self.change) is None or math.isinf(change):
            return DASH
        if self.figure.unit == "share":
            return f"{change * 100:+z.{1 if 0 < abs(change) < 0.01 else 0}f} pts"
        return f"{change:+z.{1 if abs(change) < 0.1 else 0}%}"


@dataclass(frozen=True)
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

    lane: int
    """Its place in the second run."""
    name: str
    step: str
    """Such as "16 at once", "10/s" or "4k tokens". Empty for a plain race."""
    level: float | None
    """The step's concurrency, rate or length."""
    requests: tuple[int, int]
    failures: tuple[int, int]
    fails_more: bool
    unjudged: float
    """The share of its answers in the second run on which the judge gave no verdict."""
    changes: dict[str, Change]
    """By the figure's key, such as `ttft_ms`, `ttft_ms.p95` or `pass_rate`."""
    cases: list[CaseChange]
    """Those that got worse, then those that got better."""

    @property
    def title(self) -> Words:
        return Name(self.lane), self.step and f" at {self.step}"

    @property
    def failed(self) -> list[str]:
        return [str(Share(*each)) for each in zip(self.failures, self.requests, strict=True)]

    def moved_alone(self, change: Change) -> bool:
        """A tail that moved as its median did is no news."""
        metric = change.figure.metric
        return not (metric and change.figure.is_tail) or self.changes[metric.field].finding != change.finding


@dataclass(frozen=True, kw_only=True)
class CapacityChange(Change):
    lane: int
    prompts: str
    """Such as " with 4k-token prompts", in a sweep."""

    @property
    def title(self) -> Words:
        return Name(self.lane), self.prompts


@dataclass(frozen=True, kw_only=True)
class Changes:
    before: str
    after: str
    """The runs' ids."""
    names: list[str]
    """The second run's lanes, and then those that only the first had."""
    by: Literal["concurrency", "rate", "length"] | None
    """What differs from step to step."""
    lanes: list[LaneChanges]
    capacity: dict[str, CapacityChange]
    """By lane, if both runs are load tests with the same limits on a good request."""
    removed: list[str]
    added: list[str]
    gates: list[Figure]
    findings: list[Finding] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    """The drops past a gate's margin that could be chance, and so did not fail it."""
    warnings: list[str] = field(init=False)
    regressions: list[str] = field(init=False)

    def __post_init__(self) -> None:
        # They follow from the findings, but scripts read them as fields, as with `dataclasses.asdict`.
        vars(self).update(warnings=self._sentences("caveat"), regressions=self._sentences("breach"))

    @property
    def trial(self) -> str:
        return "request" if self.by in ("concurrency", "rate") else "round"

    def direction(self, name: str) -> str:
        """Worse, if the lane is so on any main figure at any step, whatever else got better."""
        steps = [each for each in self.lanes if each.name == name]
        found = {change.finding for each in steps for change in each.changes.values() if change.main}
        # In a sweep, a capacity's key also names its length.
        found |= {each.finding for key, each in self.capacity.items() if name in (key, self.names[each.lane])}
        if "worse" in found or any(each.fails_more for each in steps):
            return "worse"
        return "better" if "better" in found else ""

    def _sentences(self, kind: Kind) -> list[str]:
        return [written(each.sentence, self.names) for each in self.findings if each.kind == kind]

    @property
    def summary(self) -> str:
        return " ".join(self._sentences("verdict"))

    @property
    def passed(self) -> bool:
        return not self.regressions

    def to_json(self) -> str:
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
        data = {"before": self.before, "after": self.after, "summary": self.summary}
        lists = {k: getattr(self, k) for k in ("removed", "added", "warnings", "regressions", "undecided")}
        return json.dumps({"schema": SCHEMA, **data, "lanes": lanes, "capacity": capacity, **lists})


def _as_data(change: Change) -> dict[str, Any]:
    size = None if change.change == math.inf else change.change
    return {"before": change.before, "after": change.after, "change": size, "finding": change.finding}
