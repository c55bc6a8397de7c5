"""One frame of a load test: progress, charts, and the table of steps."""

from itertools import accumulate, chain

from rich.segment import Segment

from ..common.text import counted, duration, one_line
from ..race.results import load_verdict
from ..race.results.load_table import KNEE, table_of
from ..race.results.questions import opening_question
from ..race.results.status_text import progress_of
from ..race.runs.load_run import LoadRun
from .charts.load import LOAD_CHARTS
from .layout import MIN_HEIGHT, MIN_WIDTH, split
from .lines import Line, Styles, shorten, width_of
from .palette import lane_letter
from .panels.border import framed, too_small
from .panels.table import figure_rows
from .text.wrap import paragraph

_CHART_MIN = (40, 9)


def _top(styles: Styles, run: LoadRun, at: float, width: int, badges: list[str]) -> list[Line]:
    palette, header = styles.palette, run.header
    marks = [styles.badge(text, palette.accent) for text in badges]
    marks += [styles.badge("simulated", palette.warning)] * any(lane.simulated for lane in header.lanes)
    marks += [styles.badge("unfinished", palette.error)] * run.unfinished
    clock = duration((at - run.steps[0].began_at) * 1000) if run.steps else ""
    status = [
        *(part for mark in marks for part in (styles.space(1), mark)),
        Segment(f"{clock:>8} ", styles.strong),
    ]
    about = one_line(opening_question(header))
    title = Segment(" streamrace load  ", styles(palette.accent, bold=True))
    left = [title, Segment(shorten(about, width - width_of([title, *status]) - 1), styles.strong)]
    share, words = progress_of(run, at)
    # While it runs, room is kept for the words to grow, so that the bar's end stays put.
    cells = max(width - max(len(words), 52 * run.running) - 4, 8)
    done = round(cells * share)
    bar = [
        styles.space(1),
        Segment("━" * done, styles(palette.accent)),
        Segment("━" * (cells - done), styles.line),
    ]
    return [
        styles.spread(left, status, width),
        styles.spread(bar, [Segment(f"{words} ", styles.muted)], width),
    ]


def load_words(styles: Styles, run: LoadRun, width: int) -> list[list[Line]]:
    """The lines of each finding, once there are any."""
    if run.running:
        return []
    texts = [
        (words, styles.text if n else styles.strong) for n, words in enumerate(load_verdict.sentences(run))
    ]
    texts += [
        (f"{ruling}: {about}", styles.ruling(ruling)) for ruling, about in load_verdict.ruling_lines(run)
    ]
    texts += [(caveat, styles.faint) for caveat in load_verdict.caveats(run)]
    return [paragraph(one_line(text, 800), style, width) for text, style in texts]


def load_table(styles: Styles, run: LoadRun, width: int, most_rows: int | None = None) -> list[Line]:
    """When not all rows fit, the latest steps are shown."""
    table = table_of(run)
    latest = sorted(range(len(table.rows)), key=lambda row: -table.outcomes[row].step.index)
    shown = sorted(latest[:most_rows])
    lanes = [table.outcomes[row].lane for row in shown]
    names = [
        (lane_letter(lane), one_line(run.names[lane]) * (lanes.index(lane) == row), styles.palette.lane(lane))
        for row, lane in enumerate(lanes)
    ]
    return figure_rows(styles, names, table.headings, [table.rows[row] for row in shown], width)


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
            label = [
                Segment(shorten(title, wide - 5 - len(unit)), styles.muted),
                Segment(f" {unit}".rstrip(), styles.faint),
            ]
            drawn.append(framed(styles, draw(styles, run, at, wide - 4, tall - 2), wide, (label, [])))
        charts += [[segment for chart in parts for segment in chart] for parts in zip(*drawn, strict=True)]
    return [*top, *charts, *steps]
