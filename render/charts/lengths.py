"""The chart of a metric against the prompt's length, for a race or a load test."""

from collections.abc import Mapping, Sequence

from ...race.metrics.metric import Metric
from ...race.plan.workload import length_label
from ...race.results.lengths import Point
from ..lines import Line, Styles
from .axes import label_for
from .plot import POINT, Scale, Series, plot, plot_columns


def plot_lengths(
    styles: Styles,
    points: Sequence[Point],
    lengths: Sequence[int],
    lanes: Mapping[int, tuple[str, str]],
    metric: Metric,
    width: int,
    height: int,
) -> list[Line]:
    """`lanes` has each lane's letter and colour. The lengths stand evenly apart, as they usually multiply."""
    cells = plot_columns(width)
    columns = {length: int((slot + 0.5) / len(lengths) * cells) for slot, length in enumerate(lengths)}
    series = [
        Series(
            *look,
            [(columns[p.length], p.median(metric)) for p in points if p.lane == lane],
            POINT * len(lengths),
        )
        for lane, look in lanes.items()
    ]
    labels = [(column, length_label(length)) for length, column in columns.items()]
    return plot(styles, series, width, height, labels, Scale(label_for(metric.unit)))
