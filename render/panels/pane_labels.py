"""What a pane's border says: the lane's name, its state or place, and notes."""

from rich.cells import cell_len
from rich.segment import Segment

from ...common.text import one_line
from ...race.metrics.definitions import METRICS
from ...race.results.case_grid import SIGNS
from ...race.results.status_text import activity, stalled_for
from ..lines import Line, width_of
from ..view import LaneView, View
from .border import label_space
from .pane_figures import spilled_numbers


def pane_labels(view: View, lane: LaneView, width: int, behind: bool) -> tuple[tuple[Line, Line], ...]:
    """The labels in the top and the bottom edge. The name comes first, and the state moves down for it."""
    styles, state = view.styles, _state(view, lane)
    longest = max(cell_len(f"{each.letter} {each.name}") for each in view.lanes)
    widest = max(width_of(_state(view, each)) for each in view.lanes) if view.settled else len("answering")
    state_on_top = longest + widest <= label_space(view.smallest_pane[0]) or not widest
    room = label_space(width) - width_of(state) if state and state_on_top else width - 4
    title = [view.title_of(lane, room - len(lane.letter) - 1)]
    # Measured against the longest state, so that the label does not move when the state changes.
    label_on_top = cell_len(f"{lane.letter} {lane.name} {lane.label} stalled 10.0 s") <= label_space(width)
    if lane.label and label_on_top:
        title.append(Segment(f" {lane.label}", styles.muted))
    notes = _notes(view, lane, width, behind, "" if label_on_top else lane.label)
    if not state_on_top:
        crowded = notes and width_of(notes[0] + state) > label_space(width)
        if crowded and width_of(state) > len(" 1st ") and view.subject != "blind":
            state = [Segment(_state_symbol(view, lane), state[0].style)]
        return (title, []), (_joined(view, notes, label_space(width) - width_of(state)), state)
    return (title, state), (_joined(view, notes, width - 4), [])


def _notes(view: View, lane: LaneView, width: int, behind: bool, label: str) -> list[Line]:
    """What the bottom edge says, the most important first."""
    styles, trace, cost = view.styles, lane.trace, METRICS["cost_usd"]
    notes = [[Segment("✓ your pick", lane.bold)]] if lane.picked else []
    if trace.passed and view.subject == "round":
        notes.append([Segment(f"{SIGNS['right']} right", styles.for_mark("right"))])
    if behind:
        notes.append([Segment("↓ more", styles.text)])
    if view.subject == "blind":
        return notes
    if view.subject == "medians" and view.options.words and not view.options.stage:  # Else the digits say so.
        notes.append([Segment("medians" if width < 44 else "medians, last answer", styles.muted)])
    figures = spilled_numbers(view, lane) if trace.chunks and not (lane.speaks or view.has_big_digits) else []
    notes += figures[:1]
    if shared := view.shared[lane.index]:
        notes.append([Segment("shared" if width < 44 else f"shares the {shared}", styles.warning)])
    if not view.options.stage:
        notes += figures[1:]
        notes.append([Segment(label, styles.muted)] if label else [])
    if trace.speech:
        notes.append([Segment(f"{lane.standing.shown(METRICS['audio_s'])} of speech", styles.muted)])
    if trace.cost_usd is not None:
        notes.append([Segment(lane.standing.shown(cost, with_unit=True), styles.muted)])
    return list(filter(None, notes))


def _joined(view: View, notes: list[Line], width: int) -> Line:
    line: Line = []
    for note in notes:
        extended = [*line, Segment(" · ", view.styles.faint), *note] if line else note
        line = extended if width_of(extended) <= width else line
    return line


def _state(view: View, lane: LaneView) -> Line:
    if view.run is None:
        return [Segment("ready", view.styles.faint)]
    if view.subject == "blind":
        if view.finished and not view.picked and lane.position < 9:
            return [view.styles.badge(f"press {lane.position + 1}", lane.colour)]
        return [] if lane.trace.status else [Segment("writing", view.styles.muted)]
    if view.subject == "round" and not lane.standing.place:
        return _activity(view, lane)
    track_gives_places = view.options.stage and not view.options.zoomed
    return [] if track_gives_places else _place(view, lane)


def _place(view: View, lane: LaneView) -> Line:
    styles, place = view.styles, lane.standing.placing
    if place:
        return [styles.badge(place, lane.colour) if lane.standing.won else Segment(place, styles.strong)]
    right, checked = lane.standing.cell.tally.passed, lane.standing.cell.tally.checked
    return [Segment(f"{right:,}/{checked:,} right" if checked else "no place", styles.error)]


def _activity(view: View, lane: LaneView) -> Line:
    styles, trace = view.styles, lane.trace
    if trace.mark == "wrong":
        return [Segment(f"{SIGNS['wrong']} wrong", styles.for_mark("wrong"))]
    style = styles.muted
    if trace.status not in (None, "ok", "cancelled"):
        style = styles(styles.palette.error, bold=True)
    elif trace.phase in ("retrying", "throttled") or stalled_for(trace, view.at):
        style = styles(styles.palette.warning, bold=True)
    return [Segment(one_line(activity(trace, view.at)), style)]


def _state_symbol(view: View, lane: LaneView) -> str:
    """The state as one character, for a pane too narrow for a word."""
    trace = lane.trace
    if view.subject == "medians":  # Only a lane with no place has more to say than fits.
        return "✗"
    if trace.status:
        return "■" if trace.answered and trace.passed is not False else "✗"
    if stalled_for(trace, view.at):
        return "!"
    return {"retrying": "×", "throttled": "×", "thinking": "═", "answering": "▶"}.get(trace.phase, "·")
