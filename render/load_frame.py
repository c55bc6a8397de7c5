"""One frame of a load test: progress, charts, and the table of steps."""

from dataclasses import replace
from itertools import accumulate, chain

from rich.segment import Segment

from ..common.text import counted
from ..race.results import load_verdict
from ..race.results.questions import opening_question
from ..race.results.status_text import progress_of
from ..race.results.summary import summarize
from ..race.results.tables import KNEE, steps_table
from ..race.runs.load_run import LoadRun
from .charts.load import LOAD_CHARTS
from .charts.plot import chart_panel
from .layout import MIN_HEIGHT, MIN_WIDTH, split
from .lines import Line, Styles, side_by_side
from .panels.border import bordered, too_small
from .panels.header import status_line, title_row
from .panels.table import findings, table_lines
from .text.wrap import paragraph

_CHART_MIN = (40, 9)


def _header(styles: Styles, run: LoadRun, at: float, width: int, badges: list[str]) -> list[Line]:
    palette, simulated = styles.palette, any(lane.simulated for lane in run.header.lanes)
    status = status_line(styles, run, simulated, badges, [], at - run.steps[0].began_at if run.steps else 0)
    top = title_row(styles, "streamrace load", opening_question(run.header), [], status, width)
    share, progress = progress_of(run, at)
    # Reserve room for the progress text to grow, so that the end of the bar does not move.
    cells = max(width - max(len(progress), 52 if run.running else 0) - 4, 8)
    done = round(cells * share)
    bar = [Segment("━" * done, styles(palette.accent)), Segment("━" * (cells - done), styles.line)]
    return [top, styles.spread([styles.space(1), *bar], [Segment(f"{progress} ", styles.muted)], width)]


def load_findings(styles: Styles, run: LoadRun, width: int) -> list[list[Line]]:
    """The lines of each finding, once the test has ended."""
    found = [] if run.running else findings(styles, summarize(run))
    return [paragraph(text, style, width) for text, style in found]


def load_table(styles: Styles, run: LoadRun, width: int, max_rows: int | None = None) -> list[Line]:
    """The table of steps. When not all rows fit, the latest steps are shown."""
    table = steps_table(run)
    latest = sorted(range(len(table.rows)), key=lambda row: -(row % len(run.steps)))
    rows = [table.rows[row] for row in sorted(latest[:max_rows])]
    return table_lines(styles, replace(table, rows=rows), run.names, width)


def _steps_panel(styles: Styles, run: LoadRun, width: int, max_height: int) -> list[Line]:
    paragraphs = load_findings(styles, run, width - 4)
    text = list(chain(*paragraphs))
    planned = len(run.names) * len(run.shape.steps)
    expected_findings = len(run.names) + 1 if len(run.names) > 1 else 1
    height = min(1 + planned + max(len(text), expected_findings) + 1, max_height - 2)
    room = max(height - 2 - planned, height // 3)
    kept = text[: max((end for end in accumulate(map(len, paragraphs)) if end <= room), default=0)]
    rows = height - 1 - len(kept)
    table = load_table(styles, run, width - 4, rows)
    body = [*table, [], *kept] if len(table) <= rows else [*table, *kept]
    hidden = len(run.names) * len(run.steps) - (len(table) - 1) + len(text) - len(kept)
    timed = "latency from when each request was due" if run.shape.by == "rate" else ""
    has_knee = any(load_verdict.knee(run, lane) for lane in range(len(run.names)))
    title = [Segment("steps", styles.muted), Segment(f" {timed}".rstrip(), styles.faint)]
    key = [Segment(f"{KNEE} knee", styles.faint)] if has_knee else []
    footer = [Segment(counted(hidden, "more line"), styles.faint)] if hidden > 0 else []
    return bordered(styles, styles.block(body, width - 4, height), width, (title, key), ([], footer))


def draw_load(
    styles: Styles, run: LoadRun, at: float, width: int, height: int, first_chart: int = 0, badge: str = ""
) -> list[Line]:
    if width < MIN_WIDTH or height < MIN_HEIGHT:
        return too_small(styles, width, height)
    top = _header(styles, run, at, width, [badge] if badge else [])
    steps = _steps_panel(styles, run, width, min(height // 2 + 1, height - len(top) - 7))
    room = height - len(top) - len(steps)
    columns, rows = min(width // _CHART_MIN[0], 2), min(max(room // _CHART_MIN[1], 1), 2)
    charts: list[Line] = []
    for row, (_, chart_height) in enumerate(split(0, room, rows)):
        drawn: list[list[Line]] = []
        for column, (_, chart_width) in enumerate(split(0, width, columns)):
            title, unit, draw = LOAD_CHARTS[(first_chart + row * columns + column) % len(LOAD_CHARTS)]
            body = draw(styles, run, at, chart_width - 4, chart_height - 2)
            drawn.append(chart_panel(styles, title, unit, body, chart_width))
        charts += side_by_side(drawn)
    return [*top, *charts, *steps]
