"""The timeline: every lane on one time axis, showing its phase at each moment."""

from functools import partial
from itertools import pairwise
from math import ceil, inf

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from ...common.text import duration, figure, ordinal
from ...providers.audio.pcm import LEVEL_S
from ...race.metrics.chunks import STALL_S
from ...race.metrics.definitions import answer_audible_ms, first_audible_ms, same_length_ms
from ...race.results.status_text import yield_in_words
from ..lines import Line, Styles, blend, merge_cells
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
_MIN_WIDTH_FOR_NAMES = 44
# Seconds of a reply to show after its first sound or last stall, even if it was delivered sooner.
_MIN_REPLY_S = 1.5
# Seconds of a spoken question to show while the axis is still short.
_QUESTION_S = 3


def _overlap_band(styles: Styles) -> str:
    return blend(styles.palette.warning, styles.palette.background, 0.3)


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


def _phases(lane: LaneView, cells: int, step: float) -> list[str]:
    """The lane's phase at the midpoint of each cell."""
    trace, found = lane.trace, ["waiting"] * cells

    def cell_at(at: float) -> int:
        return min(max(ceil((at - lane.began) / step - 0.5), 0), cells)

    # A speech lane counts as waiting until its first sound, since a listener hears nothing before that.
    shown = ("retrying", "throttled") if trace.speaks else _MARKS
    for at, phase in trace.phases:
        found[cell_at(at) :] = [phase if phase in shown else "waiting"] * (cells - cell_at(at))
    quiet_since, until = trace.chunks.at[-1] if trace.chunks else inf, lane.began + lane.elapsed
    current_stall = [(quiet_since, until)] if until - quiet_since >= STALL_S else []
    for start, end in trace.chunks.stalls + current_stall:
        for cell in range(cell_at(start), cell_at(end)):
            found[cell] = "stalled" if found[cell] in ("thinking", "answering") else found[cell]
    return found


def _shown_seconds(lane: LaneView) -> float:
    speech, until = lane.trace.speech, lane.began + lane.elapsed
    if speech.audible_at is not None:
        resumed_at = max(speech.audible_at, sum(speech.stalls[-1]) if speech.stalls else 0)
        until = max(until, min(resumed_at + _MIN_REPLY_S, speech.ends_at))
    return until - lane.began


def _wave_cell(view: View, loud: Loudness, start: float, end: float) -> str:
    if not view.mode.words:
        return _FLAT_WAVE
    # Scaled down so that only peaks fill the row; otherwise neighbouring lanes would merge.
    return wave_column(lambda start, end: loud(start, end) * 0.85, start, end, rows=1)


def _question(view: View, lane: LaneView, cells: int, step: float) -> Line:
    """The waveform of the end of the user's speech, drawn to the left of time zero."""
    spoke = lane.trace.spoke
    if spoke is None:
        return [view.styles.space(cells)]
    until = min(view.at, lane.trace.finished_at or view.at)
    spoken_s = until - lane.trace.spoke_at if spoke.paced else spoke.seconds
    loud = partial(loudness, spoke.levels)
    starts = (spoke.seconds - (cells - cell) * step for cell in range(cells))
    marks = [
        _talking_on(view, lane, at, step)
        or (_wave_cell(view, loud, at, at + step) if -step < at < spoken_s else " ", view.styles.muted)
        for at in starts
    ]
    return merge_cells([mark for mark, _ in marks], [style for _, style in marks])


def _talking_on(view: View, lane: LaneView, since_s: float, step: float) -> tuple[str, Style] | None:
    """The lane's earlier reply, where it still plays this long after the caller cut in."""
    trace, styles = lane.trace, view.styles
    lasts_s = max(len(trace.overlap) * LEVEL_S, ((trace.yielding and trace.yielding.ms) or 0) / 1000)
    if not -step < since_s < min(lasts_s, view.at - trace.spoke_at):
        return None
    band = _overlap_band(styles)
    both = trace.spoke and since_s < trace.spoke.seconds
    wave = _wave_cell(view, partial(loudness, trace.overlap), since_s, since_s + step)
    return wave, styles(lane.colour, on=band if both else "")


def _step_marks(view: View, lane: LaneView, cells: int, step: float) -> list[tuple[str, Style]]:
    """A numbered block for each step, and between them at least one cell for the wait for tools."""
    styles, phases = view.styles, _phases(lane, cells, step)
    coloured, numbered = styles(lane.colour), styles.badge("", lane.colour).style or styles.text
    marks = [
        (_MARKS[each], styles.warning) if each in _WARNING_PHASES else (_STEP, coloured) for each in phases
    ]
    waits = [
        (at, until)
        for (at, phase), (until, _) in pairwise([*lane.trace.phases, (view.at, "")])
        if phase == "tools"
    ]
    starts = [0]
    for at, until in waits:
        first = max(round((at - lane.began) / step), starts[-1] + 1)
        starts.append(max(round((until - lane.began) / step), first + 1))
        marks[first : starts[-1]] = [(_MARKS["tools"], styles.muted)] * len(marks[first : starts[-1]])
    for number, cell in enumerate(starts, start=1):
        if cell < cells and marks[cell][0] == _STEP:
            marks[cell] = str(number % 10), numbered
    return marks


def _marks(view: View, lane: LaneView, cells: int, step: float) -> list[tuple[str, Style]]:
    styles, speech, coloured = view.styles, lane.trace.speech, view.styles(lane.colour)
    by_phase = {p: (mark, styles.warning if p in _WARNING_PHASES else coloured) for p, mark in _MARKS.items()}
    marks = [by_phase[phase] for phase in _phases(lane, cells, step)]
    if speech.audible_at is not None:
        for cell in range(max(ceil((speech.audible_at - lane.began) / step - 0.5), 0), cells):
            start, end = lane.began + cell * step, lane.began + (cell + 1) * step
            heard = _wave_cell(view, partial(reply_loudness, speech), start, end), coloured
            marks[cell] = by_phase["stalled"] if is_stalled(view, lane, start, end) else heard
    if (spoke := lane.trace.spoke) and spoke.into_s is not None:
        marks = [_talking_on(view, lane, spoke.seconds + n * step, step) or m for n, m in enumerate(marks)]
    return marks


def _bar(view: View, lane: LaneView, width: int, span: float, show_time: bool) -> Line:
    styles, trace, origin = view.styles, lane.trace, lane.began
    if not trace.phases:
        return [Segment("·" * width, styles.line)]
    until, step = lane.began + lane.elapsed, span / (width - 1)
    if trace.speech and trace.answered:
        until = trace.speech.ends_at if view.finished else min(trace.speech.ends_at, view.at)
    cells = min(round((until - origin) / step), width - 1)
    marks = (_step_marks if trace.is_task else _marks)(view, lane, cells, step)
    coloured = styles(lane.colour)
    # A long answer can win and still end last, so the bar shows where the race was decided.
    decided_ms = same_length_ms(trace) if view.metric.field == "same_length_ms" else None
    decided = (
        cells if decided_ms is None else round(((trace.sent_at or 0) + decided_ms / 1000 - origin) / step)
    )
    if decided < cells:
        marks[decided:] = [
            (_SAME_LENGTH, coloured),
            *((mark, styles.faint) for mark, _ in marks[decided + 1 :]),
        ]
    bar = merge_cells([mark for mark, _ in marks], [style for _, style in marks])
    if trace.status is None:
        return [*bar, Segment("▶", coloured)]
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
    overflows = trace.speech and trace.speech.ends_at > origin + (cells + 1) * step
    return [
        *bar,
        Segment("…" if overflows else _STEP if trace.is_task else "■", coloured),
        Segment(
            f" {ordinal(place)}" if place else "",
            styles(lane.colour, bold=True) if place == 1 else styles.text,
        ),
        Segment(f" {time}" if show_time else "", styles.muted),
    ]


def timeline_column(view: View, lanes: list[LaneView], width: int, height: int) -> list[Line]:
    styles, show_names = view.styles, width >= _MIN_WIDTH_FOR_NAMES
    letters = max(len(lane.letter) for lane in view.lanes)
    names = min(max(cell_len(lane.name) for lane in view.lanes), width // 4) + 2 if show_names else 0
    room = width - letters - 2 - names - (15 if show_names else 6)
    span = time_span(max(map(_shown_seconds, view.lanes)), view.finished)
    question_s = max(lane.trace.spoke.seconds if lane.trace.spoke else 0 for lane in view.lanes)
    if not view.is_barge_in:
        question_s = min(question_s, span / 2 if view.finished else max(span / 2, _QUESTION_S))
    question_cells = int(question_s / (question_s + span) * (room - 1))
    left, bar = letters + 2 + names + question_cells, room - question_cells
    rows: list[Line] = [
        [
            Segment(f" {lane.letter:<{letters}} ", styles(lane.colour, bold=True)),
            *styles.fit([Segment(view.name_of(lane, names - 2) if show_names else "", styles.text)], names),
            *(_question(view, lane, question_cells, span / (bar - 1)) if question_cells else ()),
            *_bar(view, lane, bar, span, show_time=show_names),
        ]
        for lane in lanes
    ]
    labels = [(round(at / span * (bar - 1)), seconds_label(at)) for at in ticks(span, max(bar // 12, 3))]
    caption = "the caller cuts in ".ljust(question_cells) if view.is_barge_in else "question "
    caption = caption if question_cells >= len(caption) else ""
    if not caption and view.subject == "medians" and left >= len(" the last round "):
        caption = " the last round".ljust(left)
    axis = Segment(caption + place_labels(labels, width - left), styles.faint)
    return [
        *styles.block(rows, width, height - 1),
        styles.fit([styles.space(left - len(caption)), axis], width),
    ]
