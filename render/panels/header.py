"""The top row: the prompt, what kind of race this is, and the clock."""

from rich.segment import Segment

from ...common.text import duration, one_line
from ...race.runs.base import BaseRun
from ..charts.timeline import legend
from ..lines import Line, Styles, shorten, width_of
from ..results import workload_at
from ..text.tint import tint_legend
from ..text.wrap import paragraph
from ..view import View

_ROOM_FOR_WHOLE_LEGEND = 84


def status_line(
    styles: Styles, run: BaseRun | None, simulated: bool, badges: list[str], notes: Line, clock_s: float
) -> Line:
    """The right end of the top row: badges, any other notes, and the clock."""
    palette = styles.palette
    parts = [styles.badge(text, palette.accent) for text in badges]
    if simulated:
        parts.append(styles.badge("simulated", palette.warning))
    if run and (run.unfinished or run.save_error):
        parts.append(styles.badge("unfinished" if run.unfinished else "not saved", palette.error))
    line = [segment for part in [*parts, *notes] for segment in (styles.space(1), part)]
    return [*line, Segment(f"{duration(clock_s * 1000):>8} " if clock_s else " ", styles.strong)]


def title_row(styles: Styles, title: str, prompt: str, files: list[str], status: Line, width: int) -> Line:
    """The top row of a race or a load test. The prompt is shortened to leave room for the rest."""
    left = [Segment(f" {title}  ", styles.heading)]
    room = width - width_of(left) - width_of(status) - 1
    attached = shorten("  + " + ", ".join(map(one_line, files)), room // 2) if files else ""
    question = Segment(shorten(one_line(prompt), room - len(attached)), styles.strong)
    return styles.spread([*left, question, Segment(attached, styles.muted)], status, width)


def _race_status(view: View) -> Line:
    styles, run, shown_panes = view.styles, view.run, view.shown_panes
    notes = [styles.badge("blind", styles.palette.muted)] if view.subject == "blind" else []
    if 0 < len(shown_panes) < len(view.lanes):
        first, last = view.lanes[shown_panes[0]].letter, view.lanes[shown_panes[-1]].letter
        shown = first if first == last else f"{first}–{last}"
        notes.append(Segment(f"← {shown} of {len(view.lanes)} →", styles.muted))
    if run and view.round and view.options.round:
        notes.append(
            styles.badge(f"round {view.round.number}/{len(run.timed_rounds)}", styles.palette.accent)
        )
    elif run and run.progress:
        progress = f"{len(run.timed_rounds):,} rounds" if view.subject == "medians" else run.progress
        notes.append(Segment(progress, styles.muted))
    clock_s = view.elapsed if view.subject == "round" else 0
    return status_line(styles, run, any(spec.simulated for spec in view.specs), view.badges, notes, clock_s)


def _title(view: View) -> str:
    """The prompt. The result of several cases is not about that one alone."""
    several = (
        view.subject == "medians" and view.prompt and view.run and workload_at(view.run, view.run.last_at)
    )
    return f"{several}, ending with: {view.prompt}" if several else view.prompt


def _stage_header(view: View, width: int, roomy: bool) -> list[Line]:
    """The whole prompt, as far as three rows allow."""
    styles, status = view.styles, _race_status(view)
    # The room does not follow the status cell by cell, or the prompt would wrap anew as the status changed.
    room = width - 4 - (0 if roomy else -(-width_of(status) // 12) * 12)
    question = paragraph(one_line(_title(view), 1000), styles.strong, max(room, 12), max_rows=3) or [[]]
    mark = Segment(" › ", styles.heading)
    rows = [[styles.space(3) if number else mark, *row] for number, row in enumerate(question)]
    if roomy:
        return [title_row(styles, "streamrace", "", [], status, width), *rows, []]
    return [styles.spread(rows[0], status, width), *rows[1:]]


def header_lines(view: View, width: int, screen_height: int) -> list[Line]:
    styles = view.styles
    if view.options.stage:
        return _stage_header(view, width, screen_height >= 28)
    status, key = _race_status(view), tint_legend(styles, view.options.tint)
    if key and screen_height < 32:
        return [styles.spread([styles.space(1), *key], status, width)]
    files = [file.name for file in view.run.header.attachments] if view.run and view.prompt else []
    top = title_row(styles, "streamrace", _title(view), files, status, width)
    if not key and view.track == "timeline" and not view.options.zoomed:
        same_length = view.metric.field == "same_length_ms" and width >= _ROOM_FOR_WHOLE_LEGEND
        key = legend(styles, view.has_speech, same_length, view.is_task, view.is_barge_in)
    return [top, styles.spread([], [*key, styles.space(1)], width)] if screen_height >= 32 else [top]
