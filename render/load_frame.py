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
from .lines import Line, Styles
from .panels.border import framed, too_small
from .panels.header import status_line, title_row
from .panels.table import findings, table_lines
from .text.wrap import paragraph

_CHART_MIN = (40, 9)


def _top(styles: Styles, run: LoadRun, at: float, width: int, badges: list[str]) -> list[Line]:
    palette, simulated = styles.palette, any(lane.simulated for lane in run.header.lanes)
    status = status_line(styles, run, simulated, badges, [], at - run.steps[0].began_at if run.steps else 0)
    top = title_row(styles, "streamrace load", opening_question(run.header), [], status, width)
    share, words = progress_of(run, at)
    # While it runs, room is kept for the words to grow, so that the bar's end stays put.
    cells = max(width - max(len(words), 52 if run.running else 0) - 4, 8)
    done = round(cells * share)
    bar = [
        styles.space(1),
        Segment("━" * done, styles(palette.accent)),
        Segment("━" * (cells - done), styles.line),
    ]
    return [
        top,
        styles.spread(bar, [Segment(f"{words} ", styles.muted)], width),
    ]


def load_words(styles: Styles, run: LoadRun, width: int) -> list[list[Line]]:
    """The lines of each finding, once the test has ended."""
    found = [] if run.running else findings(styles, summarize(run))
    return [paragraph(text, style, width) for text, style in found]


def load_table(styles: Styles, run: LoadRun, width: int, most_rows: int | None = None) -> list[Line]:
    """The table of steps. When not all rows fit, the latest steps are shown."""
    table = steps_table(run)
    latest = sorted(range(len(table.rows)), key=lambda row: -(row % len(run.steps)))
    rows = [table.rows[row] for row in sorted(latest[:most_rows])]
    return table_lines(styles, replace(table, rows=rows), run.names, width)


def _steps(styles: Styles, run: LoadRun, width: int, most: int) -> list[Line]:
    paragraphs = load_words(styles, run, width - 4)
    words = list(chain(*paragraphs))
    planned = len(run.names) * len(run.shape.steps)
    height = min(1 + planned + max(len(words), len(run.names) + (len(run.names) > 1)) + 1, most - 2)
    room = max(height - 2 - planned, height // 3)
    kept = words[: max((end for end in accumulate(map(len, paragraphs)) if end <= room), default=0)]
    rows = height - 1 - len(kept)
    table = load_table(styles, run, width - 4, rows)
    body = [*table, *[[]] * (len(table) <= rows), *kept]
    hidden = len(run.names) * len(run.steps) - (len(table) - 1) + len(words) - len(kept)
    timed = "latency from when each request was due" if run.shape.by == "rate" else ""
    has_knee = any(load_verdict.knee(run, lane) for lane in range(len(run.names)))
    top = (
        [Segment("steps", styles.muted), Segment(f" {timed}".rstrip(), styles.faint)],
        [Segment(f"{KNEE} knee", styles.faint)] * has_knee,
    )
    foot = [Segment(counted(hidden, "more line"), styles.faint)] * (hidden > 0)
    return framed(styles, styles.block(body, width - 4, height), width, top, ([], foot))


def draw_load(
    styles: Styles,
    run: LoadRun,
    at: float,
    width: int,
    height: int,
    first_chart: int = 0,
    badges: list[str] | None = None,
) -> list[Line]:
    if width < MIN_WIDTH or height < MIN_HEIGHT:
        return too_small(styles, width, height)
    top = _top(styles, run, at, width, badges or [])
    steps = _steps(styles, run, width, min(height // 2 + 1, height - len(top) - 7))
    room = height - len(top) - len(steps)
    columns, rows = min(width // _CHART_MIN[0], 2), min(max(room // _CHART_MIN[1], 1), 2)
    charts: list[Line] = []
    for row, (_, tall) in enumerate(split(0, room, rows)):
        drawn: list[list[Line]] = []
        for column, (_, wide) in enumerate(split(0, width, columns)):
            title, unit, draw = LOAD_CHARTS[(first_chart + row * columns + column) % len(LOAD_CHARTS)]
            drawn.append(chart_panel(styles, title, unit, draw(styles, run, at, wide - 4, tall - 2), wide))
        charts += [[segment for chart in parts for segment in chart] for parts in zip(*drawn, strict=True)]
    return [*top, *charts, *steps]
