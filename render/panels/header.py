"""The top row: the prompt, what kind of race this is, and the clock."""

from rich.segment import Segment

from ...common.text import duration, one_line
from ..charts.timeline import legend
from ..lines import Line, shorten, width_of
from ..text.tint import tint_legend
from ..view import View


def _status(view: View, shown_panes: range) -> Line:
    styles, palette, run = view.styles, view.styles.palette, view.run
    badges = [styles.badge(text, palette.accent) for text in view.badges]
    if view.simulated:
        badges.append(styles.badge("simulated", palette.warning))
    if view.blind:
        badges.append(styles.badge("blind", palette.muted))
    if run and (run.unfinished or run.save_error):
        badges.append(styles.badge("unfinished" if run.unfinished else "not saved", palette.error))
    if len(shown_panes) < len(view.lanes):
        first, last = view.lanes[shown_panes[0]].letter, view.lanes[shown_panes[-1]].letter
        badges.append(
            Segment(f"← {first if first == last else f'{first}–{last}'} of {len(view.lanes)} →", styles.muted)
        )
    if run and run.progress:
        badges.append(Segment(run.progress, styles.muted))
    line = [part for badge in badges for part in (styles.space(1), badge)]
    clock = duration(view.elapsed * 1000) if view.elapsed else ""
    return [*line, Segment(f"{clock:>8} ", styles.strong)]


def draw_header(view: View, width: int, height: int, shown_panes: range) -> list[Line]:
    styles = view.styles
    status = _status(view, shown_panes)
    left = [Segment(" streamrace  ", styles(styles.palette.accent, bold=True))]
    key = tint_legend(styles, view.options.tint)
    if key and height == 1:
        return [styles.spread([styles.space(1), *key], status, width)]
    files = view.run.header.attachments if view.run and view.prompt else ()
    room = width - width_of(left) - width_of(status) - 1
    attached = shorten("  + " + ", ".join(one_line(file.name) for file in files), room // 2) if files else ""
    left += [
        Segment(shorten(one_line(view.prompt), room - len(attached)), styles.strong),
        Segment(attached, styles.muted),
    ]
    key = key or ([] if view.options.zoomed else legend(styles, view.has_speech))
    return [styles.spread(left, status, width), styles.spread([], [*key, styles.space(1)], width)][:height]
