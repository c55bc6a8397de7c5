"""`Plot`: a chart in the units of its data. One drawer makes terminal cells of it, and another makes SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

Point = tuple[float, float]


class Axis(NamedTuple):
    unit: str = ""
    title: str = ""
    levels: Mapping[float, str] | None = None
    """The only values that it takes, in order and with their labels, such as the lengths that were tried."""
    end: float | None = None
    """Where a horizontal axis stops, and how far a vertical one reaches at least."""
    from_zero: bool = True
    """If not, it covers little more than the values, so that close ones can be told apart."""


class Series(NamedTuple):
    lane: int
    points: Sequence[Point]
    hollow: bool = False
    """Something beats it."""
    ringed: Point | None = None
    """The knee."""
    earlier: bool = False
    """It is the first run of a comparison: dashed, and without a label."""


class Limit(NamedTuple):
    """A line across the plot. What lies beyond it is shaded."""

    level: float
    is_ceiling: bool = False
    label: str = ""


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    note: str = ""
    frontier: Sequence[Point] = ()
    """Points to join with a dashed line."""
    limit: Limit | None = None
    dots: bool = True
    """Whether each point is marked, because only the points were measured."""
    fine: bool = False
    """Its shape matters down to single steps, as that of a stream's tokens does."""
