"""`Figure`: all that tables, plots, limits and gates need to know about one number for a cell."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Literal, NamedTuple

from ...common.text import figure, figure_with_unit
from ..metrics.metric import Metric, Priority
from ..metrics.statistics import Share
from .cell import Cell
from .sample import FAILED, PERCENTS

Interval = tuple[float, float]


class Estimate(NamedTuple):
    """A figure of one cell, ready to draw."""

    text: str
    value: float | None = None
    interval: Interval | None = None
    best: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Figure:
    key: str
    """Its name in JSON, limits and gates."""
    label: str
    """Its name in a sentence."""
    unit: str
    of: Callable[[Cell], float | None]
    """None where it is undefined, and FAILED for a percentile that falls on a failure."""
    _: KW_ONLY
    meaning: str = ""
    better: Literal["lower", "higher", "neither"] = "higher"
    headings: tuple[str, str] | None = None
    """The full and the short column heading, where they are not the label."""
    priority: Priority = Priority.LOW
    """From LOW up, the full tables give it a column wherever it has a value."""
    needs: Literal["a load test", "--goodput", "--goodput, or checks"] | None = None
    """What a run must be, or a load test must have, for there to be such a figure."""
    in_json: tuple[Literal["lanes", "steps"], ...] = ("lanes", "steps")
    digits: int | None = 9
    """The decimals that the JSON keeps."""
    compared: bool = True
    """Whether a comparison has it without being given a gate for it."""
    share: Callable[[Cell], Share] | None = None
    """For a share: how many, and out of how many. With these, a change can be told from chance."""
    interval: Callable[[Cell], Interval | None] = lambda cell: None
    is_estimated: Callable[[Cell], bool] = lambda cell: False
    text: Callable[[Cell], str | None] = lambda cell: None
    """How to show it, where that is not as its unit usually is."""
    per: str = ""
    """What follows it in a sentence."""
    metric: Metric | None = None
    statistic: str = ""
    """For a figure that sums up a metric: "median", "mean" or a percentile such as "p95"."""

    def __repr__(self) -> str:
        return f"Figure({self.key!r})"

    @property
    def heading(self) -> str:
        return self.headings[0] if self.headings else self.label

    @property
    def short_heading(self) -> str:
        return self.headings[1] if self.headings else self.label

    @property
    def is_tail(self) -> bool:
        return PERCENTS.get(self.statistic, 50) > 50

    def number(self, cell: Cell) -> float | None:
        return None if (value := self.of(cell)) == FAILED else value

    def shown(self, cell: Cell, with_unit: bool = False) -> str:
        if (value := self.of(cell)) == FAILED:
            return "failed"
        show = figure_with_unit if with_unit else figure
        return (value is not None and self.text(cell)) or show(value, self.unit, self.is_estimated(cell))

    def stated(self, cell: Cell) -> str:
        """As it stands in a sentence, where no heading gives its unit."""
        per = " per 1,000 requests" if self.unit == "usd/1k" else self.per
        return self.shown(cell, with_unit=True) + per

    def estimate(self, cell: Cell) -> Estimate:
        return Estimate(self.shown(cell, with_unit=True), self.number(cell), self.interval(cell))


def _how_often(cell: Cell, metric: Metric) -> str | None:
    """In how many replies it happened, where that is too few to move the median."""
    values = cell.values(metric)
    count = sum(map(bool, values))
    return f"{count:,}/{len(values):,}" if count and cell.value(metric) == 0 else None


@cache
def summing_up(metric: Metric, statistic: str = "") -> Figure:
    """A metric's usual figure, which is its median or its pooled mean, or else the statistic named."""
    heading = f"{(metric.headings or [metric.label])[-1]} {statistic}"
    is_median = not (statistic or metric.pooled)
    return Figure(
        f"{metric.field}.{statistic}".rstrip("."),
        f"{metric.label} {statistic}".rstrip(),
        metric.unit,
        lambda cell: cell.sample(metric).statistic(statistic) if statistic else cell.value(metric),
        meaning=metric.meaning,
        better=metric.better,
        headings=(heading, heading) if statistic else metric.headings,
        priority=metric.priority,
        in_json=("lanes", "steps") if metric.pooled else (),
        interval=lambda cell: cell.median_interval(metric) if is_median else None,
        is_estimated=lambda cell: cell.is_estimated(metric),
        text=lambda cell: _how_often(cell, metric) if is_median and metric.sporadic else None,
        metric=metric,
        statistic="median" if is_median else statistic or "mean",
    )
