"""The dialog with a lane's details: its metrics, the provider's own figures, the request and the answer."""

import json
from collections.abc import Callable
from typing import ClassVar

import msgspec
from rich.segment import Segment
from textual.binding import Binding
from textual.content import Content

from ...common.text import DASH, duration, figure_with_unit, one_line
from ...race.metrics.definitions import METRICS
from ...race.metrics.token_counts import whole_count
from ...race.metrics.trace import Trace
from ...race.results.questions import steps_of
from ...race.results.status_text import activity
from ...render.text.wrap import paragraph
from ...render.view import LaneView, View
from ..widgets.key_hints import Hint
from .text_page import Page, TextDialog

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


def _write_figures(page: Page, trace: Trace) -> None:
    styles = page.styles

    def row(label: str, value: str, note: str = "") -> None:
        start = [Segment(f"{label:<{_LABEL}}", styles.text), Segment(f"{value:>{_VALUE}}  ", styles.strong)]
        page.add(paragraph(note, styles.faint, page.width - _LABEL - _VALUE - 2) or [[]], start)

    page.section("Measured here")
    for metric in sorted(METRICS.values(), key=lambda metric: not metric.of_speech):
        if trace.speaks or not metric.of_speech:
            value = figure_with_unit(metric.of(trace), metric.unit, metric.is_estimated(trace))
            row(metric.label if len(metric.label) < _LABEL else metric.heading, value, metric.meaning)
    page.section("The wait for the first audio")
    total = sum(trace.stages.values()) or 1
    for name, ms in trace.stages.items():
        row(one_line(name), duration(ms), f"{ms / total:4.0%}  {_STAGES.get(name, '')}")
    page.section("Reported by the lane")
    for name, ms in msgspec.structs.asdict(trace.server).items():
        if ms is not None:
            ours = METRICS[_COUNTERPARTS[name]].of(trace) if name in _COUNTERPARTS else None
            note = "" if ours is None else f"We measured {duration(ours)}, the way there and back included"
            row(name.removesuffix("_ms").replace("_", " "), duration(ms), note)
    for name, count in msgspec.structs.asdict(trace.whole_usage).items():
        if isinstance(count, int):
            row(name.removesuffix("_tokens").replace("_", " "), f"{count:,} tok")


def _write_exchange(page: Page, trace: Trace) -> None:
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
    page.section("The exchange")
    for name, value in shown.items():
        page.write(value, page.styles.text, [Segment(name.ljust(indent), page.styles.muted)])


def _write_lane(page: Page, view: View, lane: LaneView) -> None:
    styles, trace = page.styles, lane.trace
    state = activity(trace, view.at) if view.run else "ready"
    shared = view.shared[lane.index] and "shares its device"
    page.write(" · ".join(filter(None, [state, lane.label, shared])), styles.muted)
    if trace.failure:
        page.write(trace.failure.message, styles.error)
        page.write(trace.failure.advice, styles.muted)
    for note in trace.notes:
        page.write(note, styles.warning)
    _write_figures(page, trace)
    _write_exchange(page, trace)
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
        page.section(title)
        page.write(text or "", styles.text)


class LaneDetailDialog(TextDialog):
    BINDINGS: ClassVar = [
        Binding("right", "select(1)", priority=True),
        Binding("left", "select(-1)", priority=True),
    ]

    def __init__(self, get_view: Callable[[], View], select: Callable[[int], None]) -> None:
        super().__init__("", self._write, Hint("← →", "lane", "select(1)"))
        self._get_view, self._select = get_view, select
        self._final = False

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_S, lambda: self._final or self.text_view.reload())

    def _write(self, page: Page) -> None:
        view = self._get_view()
        lane = view.lanes[view.options.selected or 0]
        self._final = view.finished or view.run is None
        self.box.border_title = Content.styled(f"{lane.letter} {lane.name}", lane.colour)
        _write_lane(page, view, lane)

    def action_select(self, step: int) -> None:
        self._select(step)
        self.text_view.reload()
