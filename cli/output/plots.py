"""Prints plots with the dashboard's drawer, in the terminal's own colours."""

from collections.abc import Sequence

from rich.console import Console
from rich.segment import Segment, SegmentLines

from ...race.results.plot import Plot
from ...render.charts.plot import draw_plot
from ...render.lines import Line, Styles, side_by_side
from ...render.palette import TERMINAL

_NARROWEST, _WIDEST, _HEIGHT = 32, 72, 9


def print_plots(console: Console, plots: Sequence[Plot]) -> None:
    """They stand side by side, as many as fit."""
    styles, abreast = Styles(TERMINAL), max(min(console.width // _NARROWEST, len(plots)), 1)
    width = max(min(console.width // abreast, _WIDEST), _NARROWEST)

    def block(plot: Plot) -> list[Line]:
        title = [styles.fit([Segment(plot.title, styles.strong)], width)] if plot.title else []
        return [*title, *draw_plot(styles, plot, width, _HEIGHT)]

    for first in range(0, len(plots), abreast):
        console.print(
            SegmentLines([*side_by_side(map(block, plots[first : first + abreast])), []], new_lines=True)
        )
