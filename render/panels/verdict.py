"""The rows under the board: what decides the race and, once it is over, who won."""

from rich.segment import Segment

from ...common.text import one_line, ordinal
from ..lines import Line
from ..text.wrap import paragraph
from ..view import View


def _vote_text(view: View) -> str:
    picked = next((lane for lane in view.lanes if lane.picked), None)
    if picked and view.blind:
        return f"You picked {picked.letter}, which is…"
    if picked:
        place = picked.standing.place
        came = f" It came {ordinal(place)} on {view.metric.label}." if place else ""
        return f"You picked {picked.letter}: {picked.name}.{came}"
    if not view.blind:
        return ""
    if view.finished:
        return f"Which answer is best? Vote with 1 to {min(len(view.lanes), 9)}."
    return "Names and times are hidden until you vote."


def verdict_lines(view: View, width: int, max_rows: int = 4) -> list[Line]:
    styles = view.styles
    if view.options.vote and (text := _vote_text(view)):
        winner = next((lane for lane in view.lanes if lane.picked), None)
    elif view.finished:
        summary = view.summary()
        text, winner = summary.verdict[0], None if summary.winner is None else view.by_index[summary.winner]
    else:
        best = "earliest" if view.metric.of_speech and view.metric.since_t0 else "best"
        rule = paragraph(f"The {best} {view.metric.label} wins.", styles.muted, width - 2, max_rows=1)
        return [[styles.space(1), *row] for row in rule]
    mark = Segment(" ▌ ", styles(winner.colour if winner else styles.palette.accent))
    return [[mark, *row] for row in paragraph(one_line(text, 1000), styles.strong, width - 4, max_rows)]
