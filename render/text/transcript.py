"""The rows inside a pane: earlier turns, reasoning, the answer, tool calls, and errors."""

import json
from collections.abc import Callable
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from ...common.text import duration, one_line
from ...providers.events import Reasoning, Text, ToolCall
from ...race.metrics.trace import Trace, as_streamed
from ...race.results.questions import SPOKEN_TURN
from ...race.results.result import parsed_arguments
from ..lines import Line
from ..view import LaneView, View
from .tint import tinted_row
from .wrap import WrappedText, paragraph

# Longer answers stay as plain text, since laying them out as Markdown would freeze the screen.
_MARKDOWN_LIMIT = 24_000


class Section(NamedTuple):
    rows: int
    row: Callable[[int], Line]


def _fixed(lines: list[Line]) -> Section:
    return Section(len(lines), lines.__getitem__)


class Transcript:
    """A pane's text for one trace, width and palette. The pane makes a new one when any of them changes."""

    def __init__(self, trace: Trace, width: int) -> None:
        self._trace, self._width = trace, width
        self.failure_rows = 0
        self._start_reading()
        self._earlier: list[Line] | None = None
        self._formatted: tuple[list[Line], list[Line]] | None = None

    def _start_reading(self) -> None:
        self._contents, self._read = self._trace.contents, 0
        self._reasoning, self._answer, self._calls = (WrappedText(self._width) for _ in range(3))

    def sections(self, view: View, lane: LaneView) -> list[Section]:
        """The non-empty sections in order, separated by blank rows."""
        self._read_new_content()
        trace = self._trace
        answer, calls = self._stream(view, lane, self._answer), self._stream(view, lane, self._calls)
        if trace.status and view.options.tint == "off" and trace.chunks:
            formatted_answer, formatted_calls = self._format(view, lane)
            answer = _fixed(formatted_answer) if formatted_answer else answer
            calls = _fixed(formatted_calls) if formatted_calls else calls
        conversation = _fixed(self._earlier_turns(view, lane) + self._question(view, lane))
        reasoning, notes = self._reasoning_section(view, lane), _fixed(self._notes_and_errors(view))
        parts = [conversation, reasoning, answer, calls, notes]
        return [piece for part in parts if part.rows for piece in (_fixed([[]]), part)][1:]

    def _read_new_content(self) -> None:
        contents, arrivals = self._trace.contents, self._trace.content_at
        if contents is not self._contents:  # What looked like the answer turned out to be reasoning.
            self._start_reading()
        for index in range(self._read, len(contents)):
            content = contents[index]
            wait = arrivals[index] - arrivals[index - 1] if index else 0
            if isinstance(content, Text):
                self._answer.add(content.text, wait)
            elif isinstance(content, Reasoning):
                self._reasoning.add(content.text, wait)
            elif isinstance(content, ToolCall):
                self._calls.add(as_streamed(content), wait)
        self._read = len(contents)

    def _paragraph(self, text: str, style: Style) -> list[Line]:
        return paragraph(text, style, self._width)

    def _stream(
        self, view: View, lane: LaneView, wrapped: WrappedText, style: Style | None = None
    ) -> Section:
        styles, tint, rows = view.styles, view.options.tint, len(wrapped)
        newest = next((each for each in (self._calls, self._answer) if each.length), self._reasoning)
        cursor_row = rows - 1 if wrapped is newest and self._trace.status is None else None

        def row(index: int) -> Line:
            if tint == "off":
                line = [Segment(wrapped.row(index)[1], style or styles.text)]
            else:
                line = tinted_row(styles, wrapped, index, tint, lane.colour)
            return [*line, Segment("▌", styles(lane.colour))] if index == cursor_row else line

        return Section(rows, row)

    def _earlier_turns(self, view: View, lane: LaneView) -> list[Line]:
        if self._earlier is None:
            styles, self._earlier = view.styles, []
            for turn in lane.history:
                asked = f"› {one_line(turn.user) or SPOKEN_TURN}"
                self._earlier += self._paragraph(asked, styles(styles.palette.muted, bold=True))
                self._earlier += [*self._paragraph(turn.assistant.rstrip(), styles.faint), []]
        return self._earlier

    def _question(self, view: View, lane: LaneView) -> list[Line]:
        """The current question. Lanes may transcribe speech differently, so each shows its own version."""
        if heard := self._trace.heard.strip():
            return self._paragraph(f"› {one_line(heard)}", view.styles.soft(lane.colour, 0.75))
        asked = f"› {one_line(view.prompt)}"
        return self._paragraph(asked, view.styles(lane.colour, bold=True)) if lane.history else []

    def _reasoning_section(self, view: View, lane: LaneView) -> Section:
        styles, trace = view.styles, self._trace
        if not trace.reasoning_shown:
            tokens = trace.usage.reasoning_tokens
            text = f"reasoned unseen for {tokens:,} tokens" if tokens else "reasoning is hidden"
            reasoned = tokens or trace.reasoning_summarised
            return _fixed(self._paragraph(text, styles.faint) if reasoned else [])
        until = trace.answer_chunks.at[0] if trace.answer_chunks else trace.finished_at or view.at
        verb = "thinking" if trace.phase == "thinking" else "thought"
        folded = view.options.fold_reasoning
        took = duration(max(until - trace.chunks.at[0], 0) * 1000)
        label = f"{verb} {took}" if len(verb) + len(took) + 3 <= self._width else verb
        title = [Segment(f"{'▸' if folded else '▾'} {label}", styles.muted)]
        body = self._stream(view, lane, self._reasoning, styles(styles.palette.faint, italic=True))
        return Section(1 if folded else 1 + body.rows, lambda index: body.row(index - 1) if index else title)

    def _format(self, view: View, lane: LaneView) -> tuple[list[Line], list[Line]]:
        if self._formatted is None:
            # Imported late: it is slow to import, and the first frame does not need it.
            from .markdown import json_lines, markdown_lines

            styles, trace = view.styles, self._trace
            answer: list[Line] = []
            calls: list[Line] = []
            if 0 < self._answer.length <= _MARKDOWN_LIMIT:
                answer = markdown_lines(trace.text.strip(), styles, lane.colour, self._width)
            for name, arguments in trace.tool_calls if self._calls.length <= _MARKDOWN_LIMIT else ():
                value = parsed_arguments(arguments)
                shown = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
                calls += self._paragraph(f"→ {one_line(name)}", styles(lane.colour, bold=True))
                calls += json_lines(shown, styles, self._width)
            self._formatted = answer, calls
        return self._formatted

    def _notes_and_errors(self, view: View) -> list[Line]:
        styles, trace = view.styles, self._trace
        notes: list[tuple[str, Style]] = []
        failure: list[Line] = []
        if trace.dimensions:
            notes.append((f"A vector of {trace.dimensions:,} dimensions.", styles.text))
        if trace.filtered:
            notes.append(("A content filter or a refusal stopped it, so it cannot win.", styles.warning))
        elif trace.capped:
            notes.append(("Stopped at the token cap.", styles.faint))
        elif trace.status == "ok" and not trace.has_answer:
            notes.append(("It ended without an answer.", styles.warning))
        # A provider's messages could reveal which lane this is.
        if not view.blind:
            notes += [(note, styles.warning) for note in trace.notes]
            if trace.phase == "retrying":
                notes.append((f"Attempt {len(trace.attempts)}: {trace.retries[-1].cause}", styles.warning))
            if trace.failure and trace.failure.status != "cancelled":
                failure = self._paragraph(one_line(f"✗ {trace.failure.message}", 1200), styles.error)
                failure += self._paragraph(one_line(trace.failure.advice), styles.muted)
        self.failure_rows = len(failure)
        return [line for text, style in notes for line in self._paragraph(one_line(text), style)] + failure
