"""A lane's pane: its name and state in the border, its numbers, and its text."""

from rich.cells import cell_len
from rich.segment import Segment

from ...common.text import one_line, ordinal
from ...race.metrics.definitions import METRICS
from ...race.results.case_grid import SIGNS
from ...race.results.status_text import activity, progress_in_bytes, stalled_for
from ..charts.waveform import draw_waveform
from ..lines import Line, width_of
from ..text.blocks import Look
from ..text.transcript import Transcript
from ..text.viewport import Place, Span, Viewport
from ..view import LaneView, View
from .big_digits import big_numbers
from .border import bordered, label_space
from .pane_figures import machine_facts, numbers, speech_numbers, spilled_numbers, stage_shares

TEXT_LEFT = 2
"""The cells between a pane's left edge and its text."""


class Pane:
    """Draws a lane, and remembers which part of its text is in view."""

    def __init__(self) -> None:
        self._transcript: Transcript | None = None
        self.viewport: Viewport | None = None
        self.top = Place(0)
        self.text_rows = self.thumb = range(0)
        """Rows of the pane, as it was last drawn."""

    def draw(
        self,
        view: View,
        lane: LaneView,
        size: tuple[int, int],
        scrolled_to: Place | None = None,
        selection: Span | None = None,
    ) -> list[Line]:
        """Unless `scrolled_to` is given, it follows the text's end, and shows its start after the race."""
        styles, (width, height) = view.styles, size
        inner, rows = width - 4, height - 2
        head = _head(view, lane, inner, view.smallest_pane[1] - 2)
        self.viewport, self.thumb, self.text_rows = None, range(0), range(1 + len(head), height - 1)
        if view.options.numbers_only:
            body = styles.centre_block(head, inner, rows)
        else:
            text = self._text(view, lane, inner, scrolled_to, selection)
            body = styles.block(head, inner, len(head)) + text
        selected = lane is view.lanes[view.options.selected or 0] and view.options.selected is not None
        heavy = _is_stage_winner(view, lane) or (selected and not view.options.zoomed)
        style = styles(lane.colour) if heavy else styles.soft(lane.colour, 0.5)
        behind = bool(self.viewport and self.top != self.viewport.last_top and not lane.trace.status)
        top, bottom = _labels(view, lane, width, behind)
        return bordered(styles, body, width, top, bottom, style, heavy, self.thumb)

    def _text(
        self, view: View, lane: LaneView, width: int, scrolled_to: Place | None, selection: Span | None
    ) -> list[Line]:
        trace, height = lane.trace, len(self.text_rows)
        if self._transcript is None or self._transcript.trace is not trace:
            self._transcript = Transcript(trace)
        if not (blocks := self._transcript.blocks(view, lane)) or not height:
            return view.styles.centre_block(_placeholder(view, lane, width)[:height], width, height)
        self.viewport = viewport = Viewport(blocks, Look(width, view.styles, lane.colour), height)
        from_start = view.settled or trace.failure or (trace.status and view.options.show_answer_start)
        wanted = scrolled_to or (Place(self._transcript.opening) if from_start else viewport.last_top)
        self.top = viewport.top_near(wanted)
        if scrolled_to or trace.status:
            thumb = viewport.thumb(self.top)
            self.thumb = self.text_rows[thumb.start : thumb.stop]
        return viewport.lines(self.top, selection, cursor=trace.status is None and bool(trace.chunks))


def _is_stage_winner(view: View, lane: LaneView) -> bool:
    if view.options.vote:
        return lane.picked
    return view.options.present and view.options.selected is None and lane.standing.place == 1


def _head(view: View, lane: LaneView, width: int, rows: int) -> list[Line]:
    """What stands above the text. Its rows are kept while it is hidden, so that a reveal moves nothing."""
    head = _figures(view, lane, width, rows)
    return [[] for _ in head] if view.blind or (view.options.present and not view.run) else head


def _figures(view: View, lane: LaneView, width: int, rows: int) -> list[Line]:
    small = [(speech_numbers if lane.speaks else numbers)(view, lane, width)]
    if view.options.numbers_only:
        return [*big_numbers(view, lane, width, rows - 2), [], *small][-rows:]
    large = big_numbers(view, lane, width, max(rows * 3 // 10, 4)) if view.has_big_digits else []
    has_machine = lane.trace.ready.device and rows >= 7 and not view.options.vote
    if lane.speaks and lane.trace.phases:
        # The row is reserved before any stage is reported, so that the waveform does not jump.
        head = [*(large or small), *([stage_shares(view, lane, width)] if has_machine else [])]
        if lane.trace.status and not lane.trace.speech:
            return head
        spare = rows - len(head)
        gap: list[Line] = [[]] if spare >= 11 else []
        return [*head, *gap, *draw_waveform(view, lane, width, min(max(spare * 9 // 20, 2), 9)), *gap]
    if large:
        return [*large, []] if rows - len(large) >= 12 else large
    if has_machine and not view.options.present:
        small.append(machine_facts(view, lane, width))
    return [*small, []] if rows >= 12 else small


def _labels(view: View, lane: LaneView, width: int, behind: bool) -> tuple[tuple[Line, Line], ...]:
    """The labels in the top and the bottom edge. The name comes first, and the state moves down for it."""
    styles, state = view.styles, _state(view, lane)
    longest = max(cell_len(f"{each.letter} {each.name}") for each in view.lanes)
    widest = max(width_of(_state(view, each)) for each in view.lanes) if view.settled else len("answering")
    state_on_top = longest + widest <= label_space(view.smallest_pane[0]) or not widest
    room = (
        (label_space(width) - width_of(state) if state and state_on_top else width - 4) - len(lane.letter) - 1
    )
    title = [Segment(f"{lane.letter} {view.name_of(lane, room)}", styles(lane.colour, bold=True))]
    # Measured against the longest state, so that the label does not move when the state changes.
    label_on_top = cell_len(f"{lane.letter} {lane.name} {lane.label} stalled 10.0 s") <= label_space(width)
    if lane.label and label_on_top:
        title.append(Segment(f" {lane.label}", styles.muted))
    notes = _notes(view, lane, width, behind, "" if label_on_top else lane.label)
    if not state_on_top:
        crowded = notes and width_of(notes[0] + state) > label_space(width)
        if crowded and width_of(state) > len(" 1st ") and not view.blind:
            state = [Segment(_state_symbol(view, lane), state[0].style)]
        return (title, []), (_joined(view, notes, label_space(width) - width_of(state)), state)
    return (title, state), (_joined(view, notes, width - 4), [])


def _notes(view: View, lane: LaneView, width: int, behind: bool, label: str) -> list[Line]:
    """What the bottom edge says, the most important first."""
    styles, trace, cost = view.styles, lane.trace, METRICS["cost_usd"]
    notes = [[Segment("✓ your pick", styles(lane.colour, bold=True))]] if lane.picked else []
    if trace.passed and not (view.overall or view.blind):
        notes.append([Segment(f"{SIGNS['right']} right", styles.for_mark("right"))])
    if behind:
        notes.append([Segment("↓ more", styles.text)])
    if view.blind:
        return notes
    if view.overall and not (view.options.numbers_only or view.options.present):
        notes.append([Segment("medians" if width < 44 else "medians, last answer", styles.muted)])
    figures = spilled_numbers(view, lane) if trace.chunks and not (lane.speaks or view.has_big_digits) else []
    notes += figures[:1]
    if lane.shared:
        notes.append([Segment("shared" if width < 44 else f"shares the {lane.shared}", styles.warning)])
    if not view.options.present:
        notes += figures[1:]
        notes.append([Segment(label, styles.muted)] if label else [])
    if trace.speech:
        notes.append([Segment(f"{lane.standing.shown(METRICS['audio_s'])} of speech", styles.muted)])
    if trace.cost_usd is not None:
        notes.append([Segment(lane.standing.shown(cost), styles.muted)])
    return list(filter(None, notes))


def _joined(view: View, notes: list[Line], width: int) -> Line:
    line: Line = []
    for note in notes:
        extended = [*line, Segment(" · ", view.styles.faint), *note] if line else note
        if width_of(extended) <= width:
            line = extended
    return line


def _state(view: View, lane: LaneView) -> Line:
    styles, trace, place = view.styles, lane.trace, lane.standing.place
    if view.run is None:
        return [Segment("ready", styles.faint)]
    if view.blind:
        number = view.lanes.index(lane) + 1
        if view.finished and number < 10 and not any(each.picked for each in view.lanes):
            return [styles.badge(f"press {number}", lane.colour)]
        return [] if trace.status else [Segment("writing", styles.muted)]
    if (place or view.overall) and view.options.present and not view.options.zoomed:  # The track gives it.
        return []
    if view.overall and not place:
        right, checked = lane.standing.tally
        return [Segment(f"{right:,}/{checked:,} right" if checked else "no place", styles.error)]
    if trace.mark == "wrong" and not view.overall:
        return [Segment(f"{SIGNS['wrong']} wrong", styles.for_mark("wrong"))]
    if place:
        return [styles.badge("1st", lane.colour) if place == 1 else Segment(ordinal(place), styles.strong)]
    style = styles.muted
    if trace.status not in (None, "ok", "cancelled"):
        style = styles(styles.palette.error, bold=True)
    elif trace.phase in ("retrying", "throttled") or stalled_for(trace, view.at):
        style = styles(styles.palette.warning, bold=True)
    return [Segment(one_line(activity(trace, view.at)), style)]


def _state_symbol(view: View, lane: LaneView) -> str:
    """The state as one character, for a pane too narrow for a word."""
    trace = lane.trace
    if trace.status:
        return "■" if trace.answered and trace.passed is not False else "✗"
    if stalled_for(trace, view.at):
        return "!"
    return {"retrying": "×", "throttled": "×", "thinking": "═", "answering": "▶"}.get(trace.phase, "·")


def _placeholder(view: View, lane: LaneView, width: int) -> list[Line]:
    styles, trace = view.styles, lane.trace
    if view.run is None:
        return [[Segment("awaiting a prompt" if width >= 17 else "ready", styles.faint)]]
    if trace.phase == "ready":
        released = view.round is not None and view.round.released_at is not None
        return [[Segment("awaiting its turn" if released else "ready to start", styles.faint)]]
    status = one_line(activity(trace, view.at))
    if view.blind and not trace.status:  # Only a local model is seen to load.
        return [[Segment("waiting", styles.faint)]]
    if trace.phase != "preparing":
        return [[Segment(status, styles.faint)]]
    cells, progress = min(width - 2, 32), trace.progress
    if progress and progress.total_bytes:
        filled = range(round(cells * min((progress.done_bytes or 0) / progress.total_bytes, 1)))
    else:
        head = int(view.at * 16) % (cells + 6)
        filled = range(max(head - 6, 0), min(head, cells))
    bar = [
        Segment("━" * filled.start, styles.line),
        Segment("━" * len(filled), styles(lane.colour)),
        Segment("━" * (cells - filled.start - len(filled)), styles.line),
    ]
    return [
        [Segment(status, styles.muted)],
        bar,
        [Segment(progress_in_bytes(trace) or "not timed", styles.faint)],
    ]
