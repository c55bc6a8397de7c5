"""The top row: the prompt, what kind of race this is, and the clock."""

from rich.segment import Segment

from ...common.text import duration, one_line
from ...race.runs.base import BaseRun
from ..charts.timeline import legend
from ..lines import Line, Styles, shorten, width_of
from ..text.tint import tint_legend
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
    return [*line, Segment(f"{duration(clock_s * 1000) if clock_s else '':>8} ", styles.strong)]


def title_row(styles: Styles, title: str, prompt: str, files: list[str], status: Line, width: int) -> Line:
    """The top row of a race or a load test. The prompt is shortened to leave room for the rest."""
    left = [Segment(f" {title}  ", styles(styles.palette.accent, bold=True))]
    room = width - width_of(left) - width_of(status) - 1
    attached = shorten("  + " + ", ".join(map(one_line, files)), room // 2) if files else ""
    question = Segment(shorten(one_line(prompt), room - len(attached)), styles.strong)
    return styles.spread([*left, question, Segment(attached, styles.muted)], status, width)


def _race_notes(view: View, shown_panes: range) -> list[Segment]:
    styles = view.styles
    notes = [styles.badge("blind", styles.palette.muted)] if view.blind else []
    if len(shown_panes) < len(view.lanes):
        first, last = view.lanes[shown_panes[0]].letter, view.lanes[shown_panes[-1]].letter
        shown = first if first == last else f"{first}–{last}"
        notes.append(Segment(f"← {shown} of {len(view.lanes)} →", styles.muted))
    if view.run and view.run.progress:
        notes.append(Segment(view.run.progress, styles.muted))
    return notes


def draw_header(view: View, width: int, height: int, shown_panes: range) -> list[Line]:
    styles, notes = view.styles, _race_notes(view, shown_panes)
    status = status_line(styles, view.run, view.simulated, view.badges, notes, view.elapsed)
    key = tint_legend(styles, view.options.tint)
    if key and height == 1:
        return [styles.spread([styles.space(1), *key], status, width)]
    files = [file.name for file in view.run.header.attachments] if view.run and view.prompt else []
    same_length = view.metric.field == "same_length_ms" and width >= _ROOM_FOR_WHOLE_LEGEND
    key = key or ([] if view.options.zoomed else legend(styles, view.has_speech, same_length))
    top = title_row(styles, "streamrace", view.prompt, files, status, width)
    return [top, styles.spread([], [*key, styles.space(1)], width)][:height]
