"""What a blind vote puts in place of the track, the panes' states and the verdict."""

from rich.segment import Segment

from ...common.text import counted, ordinal
from ..lines import Line, shorten
from ..view import LaneView, View
from .track_rows import TrackRows


def vote_column(view: View, lanes: list[LaneView], width: int, height: int) -> list[Line]:
    """A bar's pace could give a lane away, so this track has votes instead, once the names are known."""
    assert view.options.vote
    styles, tally, rows = view.styles, view.options.vote.tally, TrackRows(view, width, height)

    def pick(lane: LaneView) -> Line:
        return [Segment("✓ your pick  ", styles(lane.colour, bold=True))] if lane.picked else []

    def votes(lane: LaneView) -> Line:
        count = tally[lane.name]
        dots = Segment("● " * min(count, rows.cells // 6), styles(lane.colour))
        return [dots, Segment(f"{counted(count, 'vote')}  ", styles.text)] if count else []

    if view.subject != "blind":
        drawn = [(lane, votes(lane) + pick(lane), rows.result(lane)) for lane in lanes]
        return rows.draw(drawn, caption=[])
    caption: Line = []
    # Once the vote is in, the tally would name the pick ahead of the reveal.
    if tally and not view.picked:
        so_far = " · ".join(f"{name} {count}" for name, count in tally.most_common())
        caption = [Segment(shorten(f" Votes so far: {so_far}", width), styles.muted)]
    return rows.draw([(lane, pick(lane), []) for lane in lanes], caption)


def blind_state(view: View, lane: LaneView) -> Line:
    number = view.lanes.index(lane) + 1
    if view.finished and number < 10 and not view.picked:
        return [view.styles.badge(f"press {number}", lane.colour)]
    return [] if lane.trace.status else [Segment("writing", view.styles.muted)]


def blind_text(view: View) -> str:
    if view.picked:
        return f"You picked {view.picked.letter}, which is…"
    if view.finished:
        return "Which answer is best? Press its number to vote."
    return "Names and times are hidden until you vote."


def revealed_text(view: View, picked: LaneView) -> str:
    place = picked.standing.place
    came = f" It came {ordinal(place)} on {view.metric.label}." if place else ""
    return f"You picked {picked.letter}: {picked.name}.{came}"
