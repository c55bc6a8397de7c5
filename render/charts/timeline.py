"""The timeline: every lane on one time axis, showing its phase at each moment."""

from functools import partial
from itertools import pairwise
from math import ceil, inf

from rich.cells import cell_len
from rich.segment import Segment

from ...common.text import duration, figure, ordinal
from ...providers.audio.pcm import LEVEL_S
from ...race.metrics.chunks import STALL_S
from ...race.metrics.definitions import answer_audible_ms, first_audible_ms, same_length_ms
from ...race.results.status_text import yield_in_words
from ..lines import Cell, Line, Styles, merge_cells
from ..view import LaneView, View
from .axes import place_labels, seconds_label, ticks, time_span
from .waveform import Loudness, is_stalled, loudness, reply_loudness, wave_column

# Phases differ by symbol, since colour identifies the lane.
_MARKS = {
    "waiting": "·",
    "retrying": "×",
    "throttled": "×",
    "thinking": "═",
    "answering": "━",
    "stalled": "╌",
    "tools": "▁",
}
_STEP = "▇"
_WARNING_PHASES = ("retrying", "throttled", "stalled")
_FLAT_WAVE = "⠶"
_SAME_LENGTH = "◆"
_CALLER = "the caller"
_MIN_WIDTH_FOR_NAMES = 44
# Seconds of a reply to show after its first sound or last stall, even if it was delivered sooner.
_MIN_REPLY_S = 1.5
# Seconds of a spoken question to show while the axis is still short.
_QUESTION_S = 3


def _overlap_band(styles: Styles) -> str:
    return styles.tint(styles.palette.warning, 0.3)


def legend(
    styles: Styles, speech: bool = False, same_length: bool = False, task: bool = False, overlap: bool = False
) -> Line:
    key = {phase: _MARKS[phase] * 2 for phase in ("waiting", "retrying", "thinking", "answering", "stalled")}
    if speech and not task:
        key = {"speech": "⢾⡷", "silence": key["waiting"], "text": key["answering"], "stalled": key["stalled"]}
    elif task:
        key = {"a step": _STEP * 2, "in tools": _MARKS["tools"] * 2, "retrying": key["retrying"]}
    elif same_length:
        key["same length"] = _SAME_LENGTH
    band = styles(styles.palette.text, on=_overlap_band(styles))
    both = [styles.space(2), Segment("⢾⡷", band), Segment(" both speak", styles.faint)] if overlap else []
    return both + [
        part
        for name, mark in key.items()
        for part in (Segment(f"  {mark} ", styles.muted), Segment(name, styles.faint))
    ]


def _shown_seconds(lane: LaneView) -> float:
    speech, until = lane.trace.speech, lane.began + lane.elapsed
    if speech.audible_at is not None:
        resumed_at = max(speech.audible_at, sum(speech.stalls[-1]) if speech.stalls else 0)
        until = max(until, min(resumed_at + _MIN_REPLY_S, speech.ends_at))
    return until - lane.began


class _Row:
    """One lane on a time axis whose cells are `step` seconds apart."""

    def __init__(self, view: View, lane: LaneView, step: float) -> None:
        self.view, self.styles, self.lane, self.trace, self.step = view, view.styles, lane, lane.trace, step

    def _cell_after(self, at: float) -> int:
        """The first cell whose midpoint lies after a moment."""
        return max(ceil((at - self.lane.began) / self.step - 0.5), 0)

    def _cell_near(self, at: float) -> int:
        return round((at - self.lane.began) / self.step)

    def _phases(self, cells: int) -> list[str]:
        trace, found = self.trace, ["waiting"] * cells
        # A speech lane counts as waiting until its first sound, since a listener hears nothing before that.
        shown = ("retrying", "throttled") if trace.speaks else _MARKS
        for at, phase in trace.phases:
            first = self._cell_after(at)
            found[first:] = [phase if phase in shown else "waiting"] * (cells - first)
        quiet_since, until = trace.chunks.at[-1] if trace.chunks else inf, self.lane.began + self.lane.elapsed
        current_stall = [(quiet_since, until)] if until - quiet_since >= STALL_S else []
        for start, end in trace.chunks.stalls + current_stall:
            for cell in range(self._cell_after(start), min(self._cell_after(end), cells)):
                found[cell] = "stalled" if found[cell] in ("thinking", "answering") else found[cell]
        return found

    def _mark(self, phase: str) -> Cell:
        if phase in _WARNING_PHASES:
            return _MARKS[phase], self.styles.warning
        return _STEP if self.trace.is_task else _MARKS[phase], self.lane.style

    def _wave(self, loud: Loudness, start: float) -> str:
        if not self.view.options.words:
            return _FLAT_WAVE
        # Scaled down so that only peaks fill the row; otherwise neighbouring lanes would merge.
        return wave_column(lambda start, end: loud(start, end) * 0.85, start, start + self.step, rows=1)

    def _talking_on(self, since_s: float) -> Cell | None:
        """The lane's earlier reply, where it still plays this long after the caller cut in."""
        trace = self.trace
        lasts_s = max(len(trace.overlap) * LEVEL_S, ((trace.yielding and trace.yielding.ms) or 0) / 1000)
        if not (trace.spoke and -self.step < since_s < min(lasts_s, self.view.at - trace.spoke_at)):
            return None
        band = _overlap_band(self.styles) if since_s < trace.spoke.seconds else ""
        return self._wave(partial(loudness, trace.overlap), since_s), self.styles(self.lane.colour, band)

    def _before_zero(self, cells: int) -> list[float]:
        """How far the user's speech has come at each cell to the left of time zero."""
        spoke = self.trace.spoke
        return [spoke.seconds - (cells - cell) * self.step for cell in range(cells)] if spoke else []

    def question(self, cells: int) -> Line:
        """The waveform of the end of the user's speech, on a band where the lane speaks too."""
        trace, styles, marks = self.trace, self.styles, list[Cell]()
        if spoke := trace.spoke:
            until = min(self.view.at, trace.finished_at or self.view.at)
            spoken_s = until - trace.spoke_at if spoke.paced else spoke.seconds
            for at in self._before_zero(cells):
                wave = self._wave(partial(loudness, spoke.levels), at) if -self.step < at < spoken_s else " "
                band = _overlap_band(styles) if self._talking_on(at) else ""
                marks.append((wave, styles(styles.palette.muted, band)))
        return styles.fit(merge_cells(marks), cells)

    def interrupted(self, cells: int) -> Line:
        """What the lane went on saying after the caller cut in, and then what came of that."""
        marks = [self._talking_on(at) for at in self._before_zero(cells)]
        while marks and not marks[-1]:
            marks.pop()
        words = f" {yield_in_words(self.trace)}"
        outcome = Segment(words if len(marks) + len(words) < cells else "", self.styles.muted)
        return self.styles.fit(
            [*merge_cells(each or (" ", self.styles.text) for each in marks), outcome], cells
        )

    def _number_steps(self, marks: list[Cell]) -> None:
        """Each step begins with its number, after at least one cell for the wait for tools."""
        starts = [0]
        for (at, phase), (until, _) in pairwise([*self.trace.phases, (self.view.at, "")]):
            if phase == "tools":
                first = max(self._cell_near(at), starts[-1] + 1)
                starts.append(max(self._cell_near(until), first + 1))
                for cell in range(first, min(starts[-1], len(marks))):
                    marks[cell] = _MARKS["tools"], self.styles.muted
        for number, cell in enumerate(starts, start=1):
            if cell < len(marks) and marks[cell][0] == _STEP:
                marks[cell] = str(number % 10), self.styles.solid(self.lane.colour)

    def _add_speech(self, marks: list[Cell]) -> None:
        lane, speech, spoke = self.lane, self.trace.speech, self.trace.spoke
        if speech.audible_at is not None:
            for cell in range(self._cell_after(speech.audible_at), len(marks)):
                start = lane.began + cell * self.step
                heard = self._wave(partial(reply_loudness, speech), start), lane.style
                stalled = is_stalled(self.view, lane, start, start + self.step)
                marks[cell] = self._mark("stalled") if stalled else heard
        if spoke and spoke.into_s is not None:
            marks[:] = [self._talking_on(spoke.seconds + n * self.step) or m for n, m in enumerate(marks)]

    def bar(self, width: int, show_time: bool) -> Line:
        view, styles, lane, trace = self.view, self.styles, self.lane, self.trace
        if not trace.phases:
            return [Segment("·" * width, styles.line)]
        until = lane.began + lane.elapsed
        if trace.speech and trace.answered:
            until = trace.speech.ends_at if view.finished else min(trace.speech.ends_at, view.at)
        cells = min(self._cell_near(until), width - 1)
        marks = list(map(self._mark, self._phases(cells)))
        (self._number_steps if trace.is_task else self._add_speech)(marks)
        # A long answer can win and still end last, so the bar shows where the race was decided.
        decided_ms = same_length_ms(trace) if view.metric.field == "same_length_ms" else None
        decided = cells if decided_ms is None else self._cell_near((trace.sent_at or 0) + decided_ms / 1000)
        if decided < cells:
            marks[decided:] = [(mark, styles.faint) for mark, _ in marks[decided:]]
            marks[decided] = _SAME_LENGTH, lane.style
        bar = merge_cells(marks)
        if trace.status is None:
            return [*bar, Segment("▶", lane.style)]
        if trace.is_task and trace.mark == "wrong":
            return [*bar, Segment(" ✗ wrong", styles.for_mark("wrong"))]
        if not trace.answered:
            return [*bar, Segment("✗", styles.muted if trace.status == "cancelled" else styles.error)]
        # After several rounds, the last round's place could be mistaken for the overall result.
        place = 0 if view.subject == "medians" else lane.standing.place
        time = duration(((trace.finished_at or 0) - (trace.sent_at or 0)) * 1000)
        if trace.is_backchannel:
            time = yield_in_words(trace)
        elif trace.speech and view.metric.of_speech:
            time = figure((answer_audible_ms if view.metric.spoken else first_audible_ms)(trace), "ms")
        elif decided_ms is not None:
            time = f"{_SAME_LENGTH} {duration(decided_ms)}" if decided < cells else duration(decided_ms)
        overflows = trace.speech and trace.speech.ends_at > lane.began + (cells + 1) * self.step
        return [
            *bar,
            Segment("…" if overflows else _STEP if trace.is_task else "■", lane.style),
            Segment(f" {ordinal(place)}" if place else "", lane.bold if place == 1 else styles.text),
            Segment(f" {time}" if show_time else "", styles.muted),
        ]


def timeline_column(view: View, lanes: list[LaneView], width: int, height: int) -> list[Line]:
    styles, show_names = view.styles, width >= _MIN_WIDTH_FOR_NAMES
    letters = max(len(lane.letter) for lane in view.lanes)
    longest_name = max(map(cell_len, [*view.names, _CALLER if view.is_barge_in else ""]))
    names = min(longest_name, width // 4) + 2 if show_names else 0
    room = width - letters - 2 - names - (15 if show_names else 6)
    span = time_span(max(map(_shown_seconds, view.lanes)), view.finished)
    question_s = max(lane.trace.spoke.seconds if lane.trace.spoke else 0 for lane in view.lanes)
    if not view.is_barge_in:
        question_s = min(question_s, span / 2 if view.finished else max(span / 2, _QUESTION_S))
    question_cells = int(question_s / (question_s + span) * (room - 1))
    left, bar = letters + 2 + names + question_cells, room - question_cells
    rows = [_Row(view, lane, span / (bar - 1)) for lane in lanes]
    lines: list[Line] = [
        [
            Segment(f" {row.lane.letter:<{letters}} ", row.lane.bold),
            *styles.fit([Segment(view.name_of(row.lane, names - 2), styles.text)], names),
            *(row.interrupted if view.is_barge_in else row.question)(question_cells),
            *row.bar(bar, show_time=show_names),
        ]
        for row in rows
    ]
    caption = "question " if question_cells >= len("question ") else ""
    if not caption and view.subject == "medians" and left >= len(" the last round "):
        caption = " the last round".ljust(left)
    under = [Segment(caption.rjust(left), styles.faint)]
    if view.is_barge_in and rows:  # The caller has a row of their own, with the longest overlap.
        label = Segment(" " * (letters + 2) + _CALLER if show_names else "", styles.muted)
        longest = max(rows, key=lambda row: (bool(row.trace.spoke), len(row.trace.overlap)))
        speech = [*styles.fit([label], left - question_cells), *longest.question(question_cells)]
        under = [*styles.fit(speech, left - 1), styles.space(1)]
    labels = [(round(at / span * (bar - 1)), seconds_label(at)) for at in ticks(span, max(bar // 12, 3))]
    axis = Segment(place_labels(labels, width - left), styles.faint)
    return [*styles.block(lines, width, height - 1), styles.fit([*under, axis], width)]
