"""The rows under the board: what decides the race and, once it is over, who won."""

from rich.segment import Segment

from ...common.text import one_line, ordinal
from ...race.figures.definitions import figure_for
from ...race.results.questions import reference_of
from ...race.runs.race_run import Round
from ..lines import Line
from ..text.wrap import paragraph
from ..view import LaneView, View

_MOST_ROWS = 10


def _round_text(view: View, round_: Round, first: LaneView | None) -> str:
    checked = [lane.trace.passed for lane in view.lanes if lane.trace.passed is not None]
    parts = [f"{sum(checked)} of {len(checked)} right."] if checked else []
    if first:
        value = figure_for(view.metric).stated(first.standing.cell)
        parts.append(f"{view.name_of(first, 40)} came first on {view.metric.label}, {value}.")
    if view.run and view.options.words and (reference := reference_of(view.run, round_)):
        parts.append(f"Reference: {one_line(reference, 100)}")
    return f"Round {round_.number}: {' '.join(parts) or 'no lane has a place.'}"


def _vote_text(view: View) -> str:
    if not (picked := view.picked):
        asking = "Which answer is best? Press its number to vote."
        return asking if view.finished else "Names and times are hidden until you vote."
    if view.subject == "blind":
        return f"You picked {picked.letter}, which is…"
    place = picked.standing.place
    came = f" It came {ordinal(place)} on {view.metric.label}." if place else ""
    return f"You picked {picked.letter}: {picked.name}.{came}"


def _marked(view: View, text: str, winner: LaneView | None, width: int, max_rows: int) -> list[Line]:
    styles = view.styles
    mark = Segment(" ▌ ", styles(winner.colour if winner else styles.palette.accent))
    return [[mark, *row] for row in paragraph(one_line(text, 1000), styles.strong, width - 4, max_rows)]


def verdict_lines(view: View, width: int, max_rows: int = _MOST_ROWS) -> list[Line]:
    styles = view.styles
    if view.subject == "blind" or (view.options.vote and view.picked):
        text, winner = _vote_text(view), view.picked
    elif view.options.round and view.round:
        winner = next((lane for lane in view.lanes if lane.standing.place == 1), None)
        # A fixed height, so that stepping through the rounds moves no panel.
        text, max_rows = _round_text(view, view.round, winner), 1
    elif view.finished:
        verdict = view.verdict()
        text = view.text(verdict.findings[0].sentence)
        winner = None if verdict.winner is None else view.by_index[verdict.winner]
        if view.options.closing:  # The vote was about every race, so it leads, and the last one follows.
            last = paragraph(f"In the last race: {text}", styles.muted, width - 4, max_rows)
            closing = _marked(view, view.options.closing, None, width, max_rows)
            return [*closing, *([styles.space(3), *row] for row in last)]
    else:
        best = "earliest" if view.metric.of_speech and view.metric.since_t0 else "best"
        among = ", among the lanes that are right often enough" if view.results.checked else ""
        text = f"The {best} {view.metric.label} wins{among}."
        if view.run and view.run.judging:
            text = "The race is over, and the judge is marking the answers. Esc stops it."
        rule = paragraph(text, styles.muted, width - 2, max_rows=1)
        return [[styles.space(1), *row] for row in rule]
    return _marked(view, text, winner, width, max_rows)
