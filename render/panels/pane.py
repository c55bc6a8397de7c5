"""A lane's pane: its numbers and its text, inside a labelled border."""

from rich.segment import Segment

from ...common.text import one_line
from ...race.results.status_text import activity, progress_in_bytes
from ..charts.waveform import draw_waveform
from ..lines import Line
from ..text.blocks import Look
from ..text.transcript import Transcript
from ..text.viewport import Place, Span, Viewport
from ..view import LaneView, View
from .big_digits import big_numbers
from .border import bordered
from .pane_figures import machine_facts, numbers, speech_numbers, stage_shares
from .pane_labels import pane_labels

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
        self.viewport, self.thumb = None, range(0)
        if view.options.words:
            head = _head(view, lane, inner)[:rows]
            self.text_rows = range(1 + len(head), height - 1)
            text = self._text(view, lane, inner, scrolled_to, selection)
            body = styles.block(head, inner, len(head)) + text
        else:
            body = styles.centre_block(_figures_alone(view, lane, inner), inner, rows)
        selected = lane.position == view.options.selected
        heavy = _is_winner(view, lane) or (selected and not view.options.zoomed)
        style = lane.style if heavy else styles.soft(lane.colour, 0.5)
        behind = bool(self.viewport and self.top != self.viewport.last_top and not lane.trace.status)
        top, bottom = pane_labels(view, lane, width, behind)
        return bordered(styles, body, width, top, bottom, style, heavy, self.thumb)

    def _text(
        self, view: View, lane: LaneView, width: int, scrolled_to: Place | None, selection: Span | None
    ) -> list[Line]:
        trace, height = lane.trace, len(self.text_rows)
        if not (self._transcript and self._transcript.is_of(view, lane)):
            self._transcript = Transcript(view, lane)
        if not (blocks := self._transcript.blocks(view)) or not height:
            return view.styles.centre_block(_placeholder(view, lane, width)[:height], width, height)
        self.viewport = viewport = Viewport(blocks, Look(width, view.styles, lane.colour), height)
        from_start = view.settled or trace.failure or (trace.status and view.options.show_answer_start)
        wanted = scrolled_to or (Place(self._transcript.opening) if from_start else viewport.last_top)
        self.top = viewport.top_near(wanted)
        if scrolled_to or trace.status:
            thumb = viewport.thumb(self.top)
            self.thumb = self.text_rows[thumb.start : thumb.stop]
        return viewport.lines(self.top, selection, cursor=trace.status is None and bool(trace.chunks))


def _is_winner(view: View, lane: LaneView) -> bool:
    if view.options.vote:
        return lane.picked
    return view.options.stage and view.options.selected is None and lane.standing.won


def _row_of_figures(view: View, lane: LaneView, width: int) -> Line:
    return (speech_numbers if lane.speaks else numbers)(view, lane, width)


def _figures_alone(view: View, lane: LaneView, width: int) -> list[Line]:
    rows = view.smallest_pane[1] - 2
    return [*big_numbers(view, lane, width, rows - 2), [], _row_of_figures(view, lane, width)][-rows:]


def _head(view: View, lane: LaneView, width: int) -> list[Line]:
    """What stands above the text. Its rows are kept while it is hidden, so that a reveal moves nothing."""
    head = _figures(view, lane, width, view.smallest_pane[1] - 2)
    awaiting_a_race = view.options.stage and not view.run
    return [[] for _ in head] if view.subject == "blind" or awaiting_a_race else head


def _figures(view: View, lane: LaneView, width: int, rows: int) -> list[Line]:
    small = [_row_of_figures(view, lane, width)]
    large = big_numbers(view, lane, width, max(rows * 3 // 10, 4)) if view.has_big_digits else []
    has_machine = lane.device and rows >= 7
    if lane.speaks and lane.trace.phases:
        # The row is reserved before any stage is reported, so that the waveform does not jump.
        head = [*(large or small), *([stage_shares(view, lane, width)] if has_machine else [])]
        if lane.trace.status and not lane.trace.speech:
            return head
        spare = rows - len(head)
        gap: list[Line] = [[]] if spare >= 11 else []
        return [*head, *gap, *draw_waveform(view, lane, width, min(max(spare * 9 // 20, 2), 9)), *gap]
    if large:
        return [*large, []] if rows - len(large) >= 11 else large
    if has_machine and not view.options.stage:
        small.append(machine_facts(view, lane, width))
    return [*small, []] if rows >= 12 else small


def _placeholder(view: View, lane: LaneView, width: int) -> list[Line]:
    styles, trace = view.styles, lane.trace
    if view.run is None:
        return [[Segment("awaiting a prompt" if width >= 17 else "ready", styles.faint)]]
    if view.subject == "blind":  # Only some lanes are seen to load, to take turns, or to reason.
        return [[Segment("no answer" if trace.status else "waiting", styles.faint)]]
    if trace.phase == "ready":
        released = view.round is not None and view.round.released_at is not None
        return [[Segment("awaiting its turn" if released else "ready to start", styles.faint)]]
    status = one_line(activity(trace, view.at))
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
        Segment("━" * len(filled), lane.style),
        Segment("━" * (cells - filled.start - len(filled)), styles.line),
    ]
    return [
        [Segment(status, styles.muted)],
        bar,
        [Segment(progress_in_bytes(trace) or "not timed", styles.faint)],
    ]
