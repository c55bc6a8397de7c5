"""Prints a sweep's chart: bars for how each lane's figures change with the prompt's length."""

from rich.console import Console
from rich.text import Text

from ...common.text import figure
from ...race.plan.workload import length_label
from ...race.results.lengths import CURVES, Point
from ...render.lines import EIGHTHS
from ...render.palette import lane_letter
from .tables import lane_colour

_LEAD, _FIGURE, _SHORTEST_BAR, _LONGEST_BAR = 11, 10, 8, 28


def _bar(share: float, width: int) -> str:
    whole, eighths = divmod(max(round(share * width * 8), 1), 8)
    return ("█" * whole + EIGHTHS[eighths]).rstrip()


def print_curves(console: Console, points: list[Point]) -> None:
    """The charts stand side by side, as many as fit."""
    tops = {metric: top for metric in CURVES if (top := max(p.median(metric) or 0 for p in points))}
    abreast = max(min((console.width - _LEAD) // (_SHORTEST_BAR + _FIGURE), len(tops)), 1)
    width = max(min((console.width - _LEAD) // abreast - _FIGURE, _LONGEST_BAR), 1)
    for first in range(0, len(tops), abreast):
        metrics, length = list(tops)[first : first + abreast], None
        headings = "".join(metric.heading.ljust(width + _FIGURE) for metric in metrics)
        console.print(Text(f"{'length':<{_LEAD}}{headings}".rstrip(), "bold"), soft_wrap=True)
        for point in sorted(points, key=lambda point: (point.length, point.lane)):
            label, length = "" if point.length == length else length_label(point.length), point.length
            colour = lane_colour(point.lane)
            line = Text.assemble(f"{label:<{_LEAD - 3}}", (f"{lane_letter(point.lane):<3}", colour))
            for metric in metrics:
                value = point.median(metric)
                bar = f"{_bar(value / tops[metric], width)} " if value else ""
                line += Text.assemble(
                    (bar, colour), figure(value, metric.unit).ljust(width + _FIGURE - len(bar))
                )
            line.rstrip()
            console.print(line, soft_wrap=True)
        console.print()
