"""A chart in its border, for a race or a load test."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.segment import Segment

from ...race.figures.definitions import CURVES
from ...race.results.plot import Plot
from ...race.results.plots import length_plot
from ...race.runs.load_run import LoadRun
from ...race.runs.race_run import RaceRun
from ..lines import Line, Styles, shorten
from ..panels.border import bordered, label_space
from .plot import draw_plot


class Chart(NamedTuple):
    title: str
    content: Callable[[int, int], Plot | list[Line]]
    """Takes the width and height inside the border. It is called only for a chart that is in view."""
    unit: str = ""

    def draw(
        self,
        styles: Styles,
        width: int,
        height: int,
        positions: Sequence[int] = (),
        corner: str = "",
        focused: bool = False,
    ) -> list[Line]:
        """`corner` goes at the top right if there is room for it."""
        title, content, unit = self
        if isinstance(body := content(width - 4, height - 2), Plot):
            body = draw_plot(styles, body, width - 4, height - 2, positions)
        heading = Segment(shorten(title, width - 5 - len(unit)), styles.text)
        left = [heading, Segment(f" {unit}" if unit else "", styles.muted)]
        right = (
            [Segment(corner, styles.faint)]
            if corner and len(title + unit + corner) < label_space(width)
            else []
        )
        return bordered(styles, body, width, (left, right), heavy=focused)


def length_charts(run: RaceRun | LoadRun) -> list[Chart]:
    """The curves of a sweep, if it is one."""
    curves = CURVES if run.header.workload.lengths else ()
    return [
        Chart(f"{each.heading} by length", lambda *_, each=each: length_plot(run, each)) for each in curves
    ]
