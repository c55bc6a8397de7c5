"""One lane: its name and state in the border, its numbers, and its text."""

from rich.cells import cell_len
from rich.segment import Segment

from ...common.text import dollars, one_line, ordinal, seconds
from ...race.results.status_text import activity, progress_in_bytes, stalled_for
from ..charts.waveform import draw_waveform
from ..lines import Line, shorten_name, width_of
from ..text.transcript import Transcript
from ..view import LaneView, View
from .big_digits import big_numbers
from .border import framed, room_for_labels
from .pane_figures import (
    COUNT_FITS_FROM,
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
        self._made_for: tuple[object, ...] = ()
        self._top: int | None = None
        """The first row shown, or None to follow the tail."""
        self._last_top = self._resting_top = 0
        self.page = 1

    def scroll(self, rows: int) -> None:
        top = min(max((self._resting_top if self._top is None else self._top) + rows, 0), self._last_top)
        self._top = None if top == self._resting_top else top

    def draw(self, view: View, lane: LaneView, width: int, height: int, selected: bool) -> list[Line]:
        styles, inner, rows = view.styles, width - 4, height - 2
        head = self._head(view, lane, inner, view.smallest_pane[1] - 2)
        if view.options.numbers_only:
            body, thumb = styles.middle(head, inner, rows), range(0)
        else:
            text, thumb = self._text(view, lane, inner, rows - len(head))
            body, thumb = (
                styles.block(head, inner, len(head)) + text,
                range(thumb.start + len(head), thumb.stop + len(head)),
            )
        style = styles(lane.colour) if selected else styles.soft(lane.colour, 0.42)
        top, bottom = self._title(view, lane, width), self._foot(view, lane, width)
        return framed(styles, body, width, top, bottom, style, heavy=selected, thumb=thumb)

    def _head(self, view: View, lane: LaneView, width: int, rows: int) -> list[Line]:
        small = [(speech_numbers if lane.speaks else numbers)(view, lane, width)]
        if view.options.numbers_only:
            return [*big_numbers(view, lane, width, rows - 2), [], *small][-rows:]
        if lane.speaks and lane.trace.phases:
            return self._speech_head(view, lane, width, rows, small)
        if view.options.present and (
            large := big_numbers(view, lane, width, max(rows * 2 // 5, min(4, rows - 2)))
        ):
            return [[], *large, []] if rows >= len(large) + 7 else large
        if lane.trace.ready.device and rows >= 7 and not view.blind:
            small.append(machine_facts(view, lane, width))
        return [*small, []] if rows >= 10 else small

    @staticmethod
    def _speech_head(view: View, lane: LaneView, width: int, rows: int, small: list[Line]) -> list[Line]:
        large = big_numbers(view, lane, width, rows // 3) if view.options.present else []
        head = large or small
        # The row is there before the stages are, so that the waveform does not jump.
        if lane.trace.ready.device and rows >= 7 and not view.blind:
            head = [*head, stage_shares(view, lane, width)]
        if lane.trace.status and not lane.trace.speech:
            return head
        spare = rows - len(head)
        gap: list[Line] = [[]] * (spare >= 11)
        return [*head, *gap, *draw_waveform(view, lane, width, min(max(spare * 9 // 20, 2), 9)), *gap]

    def _text(self, view: View, lane: LaneView, width: int, height: int) -> tuple[list[Line], range]:
        made_for = (lane.trace, width, view.styles, lane.colour, lane.history)
        if self._transcript is None or made_for != self._made_for:
            if self._made_for[:1] != made_for[:1]:
                self._top = None
            # One cell is kept for the cursor.
            self._transcript, self._made_for = Transcript(lane.trace, width - 1), made_for
        sections = self._transcript.sections(view, lane)
        total = sum(section.rows for section in sections)
        self._last_top, self.page = max(total - height, 0), max(height - 1, 1)
        # In a small pane, the start of an error says more than its end.
        failed = lane.trace.failure and sections and self._transcript.failure_rows > height
        self._resting_top = total - self._transcript.failure_rows if failed else self._last_top
        if view.options.from_the_start and lane.trace.status == "ok":
            self._resting_top = 0
        if not total:
            return view.styles.middle(_before_text(view, lane, width)[:height], width, height), range(0)
        top = self._resting_top if self._top is None else min(self._top, self._last_top)
        lines: list[Line] = []
        skip = top
        for section in sections:
            lines += map(section.row, range(skip, min(section.rows, skip + height - len(lines))))
            skip = max(skip - section.rows, 0)
        thumb = range(0)
        if total > height and (self._top is not None or lane.trace.status):
            length = max(height * height // total, 1)
            start = round(top / self._last_top * (height - length))
            thumb = range(start, start + length)
        return view.styles.block(lines, width, height), thumb

    def _title(self, view: View, lane: LaneView, width: int) -> tuple[Line, Line]:
        styles, state = view.styles, _state(view, lane)
        room = room_for_labels(width) - len(lane.letter) - 1 - width_of(state)
        if room < min(_NAME_MIN, cell_len(lane.name.rpartition("/")[2])) and width_of(state) > len(" 1st "):
            room, state = room + width_of(state) - 1, [Segment(_sign(view, lane), state[0].style)]
        label = f" {lane.label}" if lane.label and self._label_fits_on_top(lane, width) else ""
        name = [
            Segment(
                f"{lane.letter} {shorten_name(lane.name, room - cell_len(label))}",
                styles(lane.colour, bold=True),
            ),
            Segment(label, styles.muted),
        ]
        return name, state

    @staticmethod
    def _label_fits_on_top(lane: LaneView, width: int) -> bool:
        """Judged against the longest state, so that the label stays where it is."""
        return cell_len(f"{lane.letter} {lane.name} {lane.label} stalled 10.0 s") <= room_for_labels(width)

    def _foot(self, view: View, lane: LaneView, width: int) -> tuple[Line, Line]:
        styles, trace = view.styles, lane.trace
        notes = [Segment("✓ your pick", styles(lane.colour, bold=True))] if lane.picked else []
        if self._top is not None and self._top < self._last_top:
            notes.append(Segment("↓ more", styles.text))
        if lane.label and not self._label_fits_on_top(lane, width):
            notes.append(Segment(lane.label, styles.muted))
        if lane.shared:
            notes.append(
                Segment("shared" if width < 44 else f"shares the {trace.ready.device}", styles.warning)
            )
        if width - 4 < COUNT_FITS_FROM and trace.chunks and not lane.speaks:
            notes.append(
                Segment("".join(part.text for part in token_count(view, lane)).strip(), styles.muted)
            )
        if trace.cost_usd is not None and not view.blind:
            notes.append(Segment(dollars(trace.cost_usd), styles.muted))
        right: Line = []
        for note in notes:
            if width_of(right) + cell_len(note.text) + 3 * bool(right) <= width - 4:
                right += [Segment(" · ", styles.faint), note] if right else [note]
        if lane.speaks:
            lengths = [f"{seconds(trace.speech.seconds)}{words}" for words in (" of speech", "")]
            fitting = [text for text in lengths if len(text) <= room_for_labels(width) - width_of(right)]
            return [Segment(text, styles.muted) for text in fitting[:1] if trace.speech], right
        return sparkline(view, lane, min(room_for_labels(width) - width_of(right), width // 2, 28)), right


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


def _sign(view: View, lane: LaneView) -> str:
    """The state in one cell, for a pane too narrow for a word."""
    trace = lane.trace
    if trace.status:
        return "■" if trace.can_win else "✗"
    if stalled_for(trace, view.at):
        return "!"
    return {"retrying": "×", "throttled": "×", "thinking": "═", "answering": "▶"}.get(trace.phase, "·")


def _before_text(view: View, lane: LaneView, width: int) -> list[Line]:
    styles, trace = view.styles, lane.trace
    if view.run is None:
        return [[Segment("awaiting a prompt" if width >= 17 else "ready", styles.faint)]]
    if trace.phase == "ready":
        released = view.round is not None and view.round.released_at is not None
        return [[Segment("awaiting its turn" if released else "ready to start", styles.faint)]]
    words = [
        Segment(
            one_line(activity(trace, view.at)), styles.muted if trace.phase == "preparing" else styles.faint
        )
    ]
    if trace.phase != "preparing":
        return [words]
    cells, progress = min(width - 2, 32), trace.progress
    if progress and progress.total_bytes:
        lit = range(round(cells * min((progress.done_bytes or 0) / progress.total_bytes, 1)))
    else:
        head = int(view.at * 16) % (cells + 6)
        lit = range(max(head - 6, 0), min(head, cells))
    bar = [
        Segment("━" * lit.start, styles.line),
        Segment("━" * len(lit), styles(lane.colour)),
        Segment("━" * (cells - lit.start - len(lit)), styles.line),
    ]
    return [words, bar, [Segment(progress_in_bytes(trace) or "not timed", styles.faint)]]
