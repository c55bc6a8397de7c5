"""A lane's pane: its name and state in the border, its numbers, and its text."""

from rich.cells import cell_len
from rich.segment import Segment

from ...common.text import dollars, one_line, ordinal, seconds
from ...race.results.status_text import activity, progress_in_bytes, stalled_for
from ..charts.waveform import draw_waveform
from ..lines import Line, shorten_name, width_of
from ..text.transcript import Transcript
from ..view import LaneView, View
from .big_digits import big_numbers
from .border import bordered, label_space
from .pane_figures import (
    MIN_WIDTH_FOR_COUNT,
    machine_facts,
    numbers,
    sparkline,
    speech_numbers,
    stage_shares,
    token_count,
)

_NAME_MIN = 12


class Pane:
    def __init__(self) -> None:
        self._transcript: Transcript | None = None
        self._cache_key: tuple[object, ...] = ()
        self._top: int | None = None
        """The first row shown, or None to follow the tail."""
        self._max_top = self._default_top = 0
        self.page_rows = 1

    def scroll(self, rows: int) -> None:
        top = min(max((self._default_top if self._top is None else self._top) + rows, 0), self._max_top)
        self._top = None if top == self._default_top else top

    def draw(self, view: View, lane: LaneView, width: int, height: int, selected: bool) -> list[Line]:
        styles, inner, rows = view.styles, width - 4, height - 2
        head = self._head(view, lane, inner, view.smallest_pane[1] - 2)
        if view.options.numbers_only:
            body, thumb = styles.centre_block(head, inner, rows), range(0)
        else:
            text, thumb = self._text(view, lane, inner, rows - len(head))
            body = styles.block(head, inner, len(head)) + text
            thumb = range(thumb.start + len(head), thumb.stop + len(head))
        style = styles(lane.colour) if selected else styles.soft(lane.colour, 0.42)
        top, bottom = self._title(view, lane, width), self._footer(view, lane, width)
        return bordered(styles, body, width, top, bottom, style, heavy=selected, thumb=thumb)

    def _head(self, view: View, lane: LaneView, width: int, rows: int) -> list[Line]:
        small = [(speech_numbers if lane.speaks else numbers)(view, lane, width)]
        if view.options.numbers_only:
            return [*big_numbers(view, lane, width, rows - 2), [], *small][-rows:]
        if lane.speaks and lane.trace.phases:
            return self._speech_head(view, lane, width, rows, small)
        large_rows = max(rows * 2 // 5, min(4, rows - 2))
        if view.options.present and (large := big_numbers(view, lane, width, large_rows)):
            return [[], *large, []] if rows >= len(large) + 7 else large
        if lane.trace.ready.device and rows >= 7 and not view.blind:
            small.append(machine_facts(view, lane, width))
        return [*small, []] if rows >= 10 else small

    @staticmethod
    def _speech_head(view: View, lane: LaneView, width: int, rows: int, small: list[Line]) -> list[Line]:
        large = big_numbers(view, lane, width, rows // 3) if view.options.present else []
        head = large or small
        # The row is reserved before any stage is reported, so that the waveform does not jump.
        if lane.trace.ready.device and rows >= 7 and not view.blind:
            head = [*head, stage_shares(view, lane, width)]
        if lane.trace.status and not lane.trace.speech:
            return head
        spare = rows - len(head)
        gap: list[Line] = [[]] if spare >= 11 else []
        return [*head, *gap, *draw_waveform(view, lane, width, min(max(spare * 9 // 20, 2), 9)), *gap]

    def _text(self, view: View, lane: LaneView, width: int, height: int) -> tuple[list[Line], range]:
        cache_key = (lane.trace, width, view.styles, lane.colour, lane.history)
        if self._transcript is None or cache_key != self._cache_key:
            if self._cache_key[:1] != cache_key[:1]:
                self._top = None
            # One cell is kept for the cursor.
            self._transcript, self._cache_key = Transcript(lane.trace, width - 1), cache_key
        sections = self._transcript.sections(view, lane)
        total = sum(section.rows for section in sections)
        self._max_top, self.page_rows = max(total - height, 0), max(height - 1, 1)
        # If an error does not fit, show its start, which is more useful than its end.
        failed = lane.trace.failure and sections and self._transcript.failure_rows > height
        self._default_top = total - self._transcript.failure_rows if failed else self._max_top
        if view.options.show_answer_start and lane.trace.status == "ok":
            self._default_top = 0
        if not total:
            return view.styles.centre_block(_placeholder(view, lane, width)[:height], width, height), range(0)
        top = self._default_top if self._top is None else min(self._top, self._max_top)
        lines: list[Line] = []
        skip = top
        for section in sections:
            lines += map(section.row, range(skip, min(section.rows, skip + height - len(lines))))
            skip = max(skip - section.rows, 0)
        thumb = range(0)
        if total > height and (self._top is not None or lane.trace.status):
            length = max(height * height // total, 1)
            start = round(top / self._max_top * (height - length))
            thumb = range(start, start + length)
        return view.styles.block(lines, width, height), thumb

    def _title(self, view: View, lane: LaneView, width: int) -> tuple[Line, Line]:
        styles, state = view.styles, _state(view, lane)
        room = label_space(width) - len(lane.letter) - 1 - width_of(state)
        if room < min(_NAME_MIN, cell_len(lane.name.rpartition("/")[2])) and width_of(state) > len(" 1st "):
            room, state = room + width_of(state) - 1, [Segment(_state_symbol(view, lane), state[0].style)]
        label = f" {lane.label}" if lane.label and self._label_fits_on_top(lane, width) else ""
        name = f"{lane.letter} {shorten_name(lane.name, room - cell_len(label))}"
        return [Segment(name, styles(lane.colour, bold=True)), Segment(label, styles.muted)], state

    @staticmethod
    def _label_fits_on_top(lane: LaneView, width: int) -> bool:
        # Measured against the longest state, so that the label does not move when the state changes.
        return cell_len(f"{lane.letter} {lane.name} {lane.label} stalled 10.0 s") <= label_space(width)

    def _footer(self, view: View, lane: LaneView, width: int) -> tuple[Line, Line]:
        styles, trace = view.styles, lane.trace
        notes = [Segment("✓ your pick", styles(lane.colour, bold=True))] if lane.picked else []
        if self._top is not None and self._top < self._max_top:
            notes.append(Segment("↓ more", styles.text))
        if lane.label and not self._label_fits_on_top(lane, width):
            notes.append(Segment(lane.label, styles.muted))
        if lane.shared:
            warning = "shared" if width < 44 else f"shares the {trace.ready.device}"
            notes.append(Segment(warning, styles.warning))
        if width - 4 < MIN_WIDTH_FOR_COUNT and trace.chunks and not lane.speaks:
            count = "".join(part.text for part in token_count(view, lane))
            notes.append(Segment(count.strip(), styles.muted))
        if trace.cost_usd is not None and not view.blind:
            notes.append(Segment(dollars(trace.cost_usd), styles.muted))
        right: Line = []
        for note in notes:
            extended = [*right, Segment(" · ", styles.faint), note] if right else [note]
            if width_of(extended) <= width - 4:
                right = extended
        if lane.speaks:
            lengths = [f"{seconds(trace.speech.seconds)}{suffix}" for suffix in (" of speech", "")]
            fitting = [text for text in lengths if len(text) <= label_space(width) - width_of(right)]
            return [Segment(text, styles.muted) for text in fitting[:1] if trace.speech], right
        return sparkline(view, lane, min(label_space(width) - width_of(right), width // 2, 28)), right


def _state(view: View, lane: LaneView) -> Line:
    styles, trace = view.styles, lane.trace
    if view.run is None:
        return [Segment("ready", styles.faint)]
    if (lane.overall or lane).place == 1:
        return [styles.badge("1st", lane.colour)]
    if place := (lane.overall or lane).place:
        return [Segment(ordinal(place), styles.strong)]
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
        return "■" if trace.can_win else "✗"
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
