"""The dialog with a lane's details: its metrics, the provider's own figures, the request and the answer."""

import json
from collections.abc import Callable
from typing import ClassVar

import msgspec
from rich.segment import Segment
from textual.binding import Binding, BindingType
from textual.content import Content

from ...common.text import DASH, duration, figure_with_unit, one_line
from ...race.metrics.definitions import METRICS
from ...race.metrics.token_counts import whole_count
from ...race.metrics.trace import Trace
from ...race.results.questions import steps_of
from ...race.results.status_text import activity
from ...render.lines import Line, Styles
from ...render.text.wrap import paragraph
from ...render.view import LaneView, View
from ..widgets.key_hints import Hint
from .text_page import TextDialog, hanging, heading, section

_LABEL, _VALUE = 16, 13
_REFRESH_S = 0.5
# For each timing that a provider reports, the closest metric measured here.
_COUNTERPARTS = {"first_token_ms": "ttft_ms", "total_ms": "total_ms"}
_STAGES = {
    "pause": "Making sure that the user has stopped",
    "hear": "Whisper turns the speech into text",
    "write": "The text lane writes its first clause",
    "speak": "Piper turns that clause into sound",
}


def _row(styles: Styles, label: str, value: str, note: str, width: int) -> list[Line]:
    start = [Segment(f"{label:<{_LABEL}}", styles.text), Segment(f"{value:>{_VALUE}}  ", styles.strong)]
    return hanging(styles, start, paragraph(note, styles.faint, width - _LABEL - _VALUE - 2) or [[]])


def _measured(styles: Styles, trace: Trace, width: int) -> list[Line]:
    lines: list[Line] = []
    for metric in sorted(METRICS.values(), key=lambda metric: not metric.of_speech):
        if metric.of_speech and not trace.speaks:
            continue
        value = figure_with_unit(metric.of(trace), metric.unit, metric.is_estimated(trace))
        lines += _row(
            styles,
            metric.label if len(metric.label) < _LABEL else metric.heading,
            value,
            metric.meaning,
            width,
        )
    return section(styles, "Measured here", lines)


def _stages(styles: Styles, trace: Trace, width: int) -> list[Line]:
    total = sum(trace.stages.values()) or 1
    lines: list[Line] = []
    for name, ms in trace.stages.items():
        note = f"{ms / total:4.0%}  {_STAGES.get(name, '')}"
        lines += _row(styles, one_line(name), duration(ms), note, width)
    return section(styles, "The wait for the first audio", lines)


def _reported(styles: Styles, trace: Trace, width: int) -> list[Line]:
    lines: list[Line] = []
    for name, ms in msgspec.structs.asdict(trace.server).items():
        if ms is not None:
            measured = METRICS[_COUNTERPARTS[name]].of(trace) if name in _COUNTERPARTS else None
            note = ""
            if measured is not None:
                note = f"We measured {duration(measured)}, the way there and back included"
            lines += _row(styles, name.removesuffix("_ms").replace("_", " "), duration(ms), note, width)
    for name, count in msgspec.structs.asdict(trace.whole_usage).items():
        if isinstance(count, int):
            lines += _row(styles, name.removesuffix("_tokens").replace("_", " "), f"{count:,} tok", "", width)
    return section(styles, "Reported by the lane", lines)


def _exchange(styles: Styles, trace: Trace, width: int) -> list[Line]:
    count = whole_count(trace)
    facts = {
        "HTTP status": trace.http_status,
        "error code": trace.failure and trace.failure.code,
        "attempts": len(trace.attempts) or None,
        **{f"attempt {number}": retry.cause for number, retry in enumerate(trace.retries, start=1)},
        "ended by": trace.end and trace.end.reason,
        "token count": count and count.source,
        "chunks": len(trace.chunks) or None,
        "settings left out": ", ".join(trace.ready.dropped) or None,
        "served by": trace.served_model,
        "response id": trace.response_id,
        **{name.replace("_", " "): value for name, value in trace.facts.items()},
    }
    shown = {one_line(name, 28): one_line(str(value)) for name, value in facts.items() if value is not None}
    indent = max(map(len, shown), default=0) + 2
    lines: list[Line] = []
    for name, value in shown.items():
        label = [Segment(name.ljust(indent), styles.muted)]
        lines += hanging(styles, label, paragraph(value, styles.text, width - indent))
    return section(styles, "The exchange", lines)


def detail_lines(view: View, lane: LaneView, width: int) -> list[Line]:
    styles, trace = view.styles, lane.trace
    state = " · ".join(filter(None, [activity(trace, view.at) if view.run else "ready", lane.label]))
    lines = paragraph(f"{state} · shares its device" if lane.shared else state, styles.muted, width)
    if trace.failure:
        lines += paragraph(trace.failure.message, styles.error, width)
        lines += paragraph(trace.failure.advice, styles.muted, width)
    lines += [line for note in trace.notes for line in paragraph(note, styles.warning, width)]
    lines += _measured(styles, trace, width) + _stages(styles, trace, width)
    lines += _reported(styles, trace, width) + _exchange(styles, trace, width)
    request = view.run.request_sent(lane.index) if view.run else None
    texts = {
        "Request, with keys hidden": request and json.dumps(request, indent=2, ensure_ascii=False),
        "Heard": trace.heard,
        "Reasoning": trace.reasoning,
        "Steps": steps_of(trace),
        "Tool calls": "\n".join(trace.written_calls),
        "Answer": trace.text or DASH,
    }
    for title, text in texts.items():
        if text:
            lines += heading(styles, title) + paragraph(text, styles.text, width)
    return lines


class LaneDetailDialog(TextDialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "select(1)", priority=True),
        Binding("left", "select(-1)", priority=True),
    ]

    def __init__(self, get_view: Callable[[], View], select: Callable[[int], None]) -> None:
        super().__init__("", self._lay_out, Hint("← →", "lane", "select(1)"))
        self._get_view, self._select = get_view, select
        self._final = False

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_S, lambda: self._final or self.text_view.reload())

    def _lay_out(self, width: int) -> list[Line]:
        view = self._get_view()
        lane = view.lanes[view.options.selected or 0]
        self._final = view.finished or view.run is None
        self.box.border_title = Content.styled(f"{lane.letter} {lane.name}", lane.colour)
        return detail_lines(view, lane, width)

    def action_select(self, step: int) -> None:
        self._select(step)
        self.text_view.reload()
