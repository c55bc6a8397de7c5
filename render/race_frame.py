"""Lays out a race's panels, and assembles them into one frame for an export."""

from collections import defaultdict

from .charts.race import draw_chart
from .layout import MIN_HEIGHT, MIN_WIDTH, Box, Needs, Slot, arrange
from .lines import Line
from .panels.border import too_small
from .panels.countdown import draw_countdown
from .panels.grid import draw_grid
from .panels.header import header_lines
from .panels.pane import Pane
from .panels.standings import draw_standings
from .panels.track import draw_track
from .panels.verdict import verdict_lines
from .view import View


def lay_out(view: View, width: int, height: int) -> View:
    """A copy of the view with its layout: where each panel goes."""
    if width < MIN_WIDTH or height < MIN_HEIGHT or view.countdown is not None:
        return view.laid_out({Slot("cover"): Box(0, 0, width, height)})
    options = view.options
    needs = Needs(
        lanes=len(view.lanes),
        selected=options.selected or 0,
        header_rows=len(header_lines(view, width, height)),
        verdict_rows=len(verdict_lines(view, width)),
        zoomed=options.zoomed,
        charts=options.charts,
        large_figures=options.large_figures,
        # A sweep's curves are its result, so they get the grid's room.
        rounds=1 if view.round and view.round.length and not view.results.checked else view.planned_rounds,
        large_chart=options.large_chart,
    )
    return view.laid_out(arrange(width, height, needs))


def draw_panel(view: View, slot: Slot, width: int, height: int, focused: bool = False) -> list[Line]:
    """Draws any panel but a pane, which has a state of its own."""
    styles = view.styles
    match slot.kind:
        case "header":
            return styles.block(header_lines(view, width, view.screen_height), width, height)
        case "track":
            return draw_track(view, width, height)
        case "grid":
            return draw_grid(view, width, height, focused)
        case "chart":
            return draw_chart(view, slot.number, width, height, focused)
        case "standings":
            return draw_standings(view, width, height, focused)
        case "verdict":
            return styles.block(verdict_lines(view, width, height), width, height)
        case _ if view.countdown is not None and width >= MIN_WIDTH and height >= MIN_HEIGHT:
            return draw_countdown(view, view.countdown, width, height)
        case _:
            return too_small(styles, width, height)


class RaceFrame:
    """Draws whole frames. It keeps its panes, so that a series of frames reads each reply only once."""

    def __init__(self) -> None:
        self._panes: defaultdict[int, Pane] = defaultdict(Pane)

    def draw(self, view: View, width: int, height: int) -> list[Line]:
        view, frame = lay_out(view, width, height), [Line() for _ in range(height)]
        for slot, box in sorted(view.layout.items(), key=lambda placed: placed[1].x):
            if slot.kind == "pane":
                lines = self._panes[slot.number].draw(view, view.lanes[slot.number], (box.width, box.height))
            else:
                lines = draw_panel(view, slot, box.width, box.height)
            for row, line in enumerate(lines, start=box.y):
                frame[row] += line
        return frame
