"""One frame of a load test: progress, charts, and the table of steps."""

from dataclasses import replace
from itertools import accumulate, chain, cycle, islice

from rich.segment import Segment
from rich.style import Style

from ..common.text import counted, one_line
from ..race.metrics.metric import Priority
from ..race.results.findings.finding import VERDICT_KINDS, Words, written
from ..race.results.questions import only_question, workload_of
from ..race.results.status_text import progress_of
from ..race.results.tables import KNEE, LIMITED, steps_table
from ..race.results.verdict import verdict_of
from ..race.runs.load_run import LoadRun
from .charts.load import load_charts
from .layout import MIN_HEIGHT, MIN_WIDTH, split
from .lines import Line, Styles, side_by_side
from .panels.border import bordered, too_small
from .panels.header import status_line, title_row
from .panels.table import table_lines
from .text.wrap import paragraph
from .view import lane_names

_CHART_MIN = (40, 9)
_SEARCH_ROWS = 6
_GROWN_CHART_ROWS, _MOST_GROWN_ROWS = 14, 130


def _header(styles: Styles, run: LoadRun, at: float, width: int, badges: list[str]) -> list[Line]:
    simulated = any(lane.simulated for lane in run.header.lanes)
    status = status_line(styles, run, simulated, badges, [], at - run.steps[0].began_at if run.steps else 0)
    top = title_row(styles, "streamrace load", workload_of(run) or only_question(run), [], status, width)
    share, progress = progress_of(run, at)
    # Reserve room for the progress text to grow, so that the end of the bar does not move.
    cells = max(width - max(len(progress), 52 if run.running else 0) - 4, 8)
    done = round(cells * share)
    bar = [Segment("━" * done, styles.accent), Segment("━" * (cells - done), styles.line)]
    return [top, styles.spread([styles.space(1), *bar], [Segment(f"{progress} ", styles.muted)], width)]


def load_findings(styles: Styles, run: LoadRun, width: int) -> list[list[Line]]:
    """The lines of each finding, once the test has ended."""
    if run.running:
        return []
    verdict = verdict_of(run)
    headline, *rest = verdict.findings
    found: list[tuple[Words, Style]] = [
        (headline.sentence, styles.strong),
        *((each.sentence, styles.text) for each in rest if each.kind in VERDICT_KINDS),
        *(((f"{each.status}: ", each.sentence), styles.for_status(each.status)) for each in verdict.rulings),
        *((each.sentence, styles.faint) for each in rest if each.kind not in VERDICT_KINDS),
    ]
    return [
        paragraph(one_line(written(words, run.screen_names), 1000), style, width) for words, style in found
    ]


def load_table(styles: Styles, run: LoadRun, width: int, max_rows: int | None = None) -> list[Line]:
    """The table of steps. With `max_rows` it has only the main columns, and the latest steps that fit."""
    table, cells = steps_table(run), run.cells
    if max_rows is not None:
        table = table.narrowed(sum(each.weight >= Priority.MEDIUM for each in table.columns))
    latest = sorted(range(len(cells)), key=lambda row: -cells[row].flow.step.index)
    rows = [table.rows[row] for row in sorted(latest[:max_rows])]
    return table_lines(styles, replace(table, rows=rows), lane_names(run.header.lanes), width)


def _steps_panel(styles: Styles, run: LoadRun, width: int, max_height: int) -> list[Line]:
    paragraphs = load_findings(styles, run, width - 4)
    text = list(chain(*paragraphs))
    steps = run.cells
    planned = len(run.names) * run.planned_steps or max(len(steps), _SEARCH_ROWS)
    expected_findings = len(run.names) + 1 if len(run.names) > 1 else 1
    height = min(1 + planned + max(len(text), expected_findings) + 1, max_height - 2)
    room = max(height - 2 - planned, height // 3)
    fitting = sum(end <= room for end in accumulate(map(len, paragraphs)))
    kept = list(chain(*paragraphs[:fitting]))
    rows = height - 1 - len(kept)
    table = load_table(styles, run, width - 4, rows)
    body = [*table, [], *kept] if len(table) <= rows else [*table, *kept]
    left_out = {"earlier step": len(steps) - (len(table) - 1), "note": len(paragraphs) - fitting}
    hidden = " and ".join(counted(count, noun) for noun, count in left_out.items() if count > 0)
    timed = "latency from when each request was due" if run.shape.by == "rate" else ""
    meanings = {
        f"{KNEE} knee": run.knees,
        f"{LIMITED} limited by this machine": any(c.limited for c in steps),
    }
    marks = [meaning for meaning, used in meanings.items() if used]
    title = [Segment("steps", styles.muted), Segment(f" {timed}".rstrip(), styles.faint)]
    key = [Segment("  ".join(marks), styles.faint)] if marks else []
    footer = [Segment(f"{hidden} not shown", styles.muted)] if hidden else []
    return bordered(styles, styles.block(body, width - 4, height), width, (title, key), ([], footer))


def draw_load(
    styles: Styles,
    run: LoadRun,
    at: float,
    width: int,
    height: int,
    grow: bool = False,
    first_chart: int = 0,
    badge: str = "",
) -> list[Line]:
    """With `grow`, the frame is as tall as its steps and notes need."""
    if width < MIN_WIDTH or height < MIN_HEIGHT:
        return too_small(styles, width, height)
    frame = _header(styles, run, at, width, [badge] if badge else [])
    most = _MOST_GROWN_ROWS if grow else min(height // 2 + 1, height - len(frame) - 7)
    steps = _steps_panel(styles, run, width, most)
    room = max(height - len(frame) - len(steps), _GROWN_CHART_ROWS if grow else 0)
    charts = islice(cycle(load_charts(run, at)), first_chart, None)
    columns = split(0, width, min(width // _CHART_MIN[0], 2))
    for _, rows in split(0, room, min(max(room // _CHART_MIN[1], 1), 2)):
        frame += side_by_side([next(charts).draw(styles, cells, rows) for _, cells in columns])
    return frame + steps
