"""The blocks inside a pane: earlier turns, reasoning, the answer, tool calls, and errors."""

import json

from ...common.text import duration, one_line, printable
from ...providers.events import Reasoning, Text, ToolCall
from ...race.metrics.trace import Trace, as_streamed, parsed_arguments
from ...race.results.case_grid import SIGNS, failed_checks
from ...race.results.questions import SPOKEN_TURN, STEP_MARKS, step_lines, text_of
from ..palette import MARK_ROLES
from ..view import LaneView, Tint, View
from .blocks import GAP, Block, LineReader, Note
from .code import CodeLine
from .markdown import Markdown, markdown_blocks
from .tint import Pieces, TintedText

_LONGEST_ASKED, _LONGEST_IN_A_STEP = 2000, 100
_STEP_ROLES = {"thought": "faint", "error": "warning"}


class _JsonLines(LineReader):
    def read(self, line: str, offset: int, whole: bool) -> list[Block]:
        return [CodeLine(line, "json")]


def _json_blocks(text: str) -> list[Block]:
    reader = _JsonLines()
    reader.add(printable(text))
    return reader.blocks


def call_blocks(name: str, arguments: object) -> list[Block]:
    shown = arguments if isinstance(arguments, str) else json.dumps(arguments, indent=2, ensure_ascii=False)
    return [Note(one_line(name), "lane", bold=True, mark="→"), *_json_blocks(shown)]


def _step_blocks(step: Trace, number: int) -> list[Block]:
    """An earlier step of a task, in few lines, so that a pane holds the whole task."""
    return [
        Note(text, "lane", bold=True, mark=str(number % 10))
        if kind == "call"
        else Note(text, _STEP_ROLES.get(kind, "muted"), mark=STEP_MARKS[kind])
        for kind, text in step_lines(step, _LONGEST_IN_A_STEP)
    ]


class _Stream:
    """One kind of a reply's text, read into blocks once for each tint that it is shown in."""

    def __init__(self, untinted: LineReader) -> None:
        self.pieces = Pieces()
        self._readers: dict[Tint, tuple[LineReader, int]] = {"off": (untinted, 0)}

    def blocks(self, tint: Tint, ended: bool) -> list[Block]:
        reader, read = self._readers.get(tint) or (TintedText(self.pieces, tint), 0)
        if unread := self.pieces.texts[read:]:
            reader.add("".join(unread))
            self._readers[tint] = reader, read + len(unread)
        if ended:
            reader.finish()
        return reader.blocks


class Transcript:
    """A pane's text for one trace. It reads only what is new, and holds nothing that depends on a width."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.opening = 0
        """The block at which a reader starts: that of the error, or else of the answer."""
        self._start_reading()
        self._earlier: list[Block] | None = None
        self._steps: list[Block] = []
        self._steps_read = 0

    def _start_reading(self) -> None:
        self._contents, self._read = self.trace.contents, 0
        self._reasoning, self._answer = _Stream(Markdown("reasoning")), _Stream(Markdown())
        self._calls = _Stream(_JsonLines())
        self._whole_calls: list[Block] | None = None

    def blocks(self, view: View, lane: LaneView) -> list[Block]:
        self._read_new_content()
        tint, ended = view.options.tint, self.trace.status is not None
        answer = self._answer.blocks(tint, ended)
        # A provider's messages could reveal which lane this is.
        warnings, failure = ([], []) if view.subject == "blind" else (self._warnings(), self._failure())
        calls = self._called() if ended and tint == "off" else self._calls.blocks(tint, ended)
        before = [self._earlier_turns(view, lane), self._question(view), self._task(), self._thought(view)]
        checks = self._checks()
        # A task is read from its first step, so that is where the reason for its mark stands.
        middle = [*before[:2], checks, *before[2:]] if self.trace.steps else [*before, checks]
        parts = [*middle, answer, calls, self._notes() + warnings, failure]
        # The question stays in view, unless reasoning lies between it and the answer.
        skipped = parts[:-1] if failure else before if before[-1] and not before[-2] else before[:1]
        self.opening = sum(len(part) + 1 for part in skipped if part)
        blocks: list[Block] = []
        for part in filter(None, parts):
            blocks += [GAP, *part] if blocks else part
        return blocks

    def _read_new_content(self) -> None:
        contents, arrivals = self.trace.contents, self.trace.content_at
        if contents is not self._contents:  # What looked like the answer turned out to be reasoning.
            self._start_reading()
        for index in range(self._read, len(contents)):
            content = contents[index]
            wait = arrivals[index] - arrivals[index - 1] if index else 0
            if isinstance(content, Text):
                self._answer.pieces.add(content.text, wait)
            elif isinstance(content, Reasoning):
                self._reasoning.pieces.add(content.text, wait)
            elif isinstance(content, ToolCall):
                self._calls.pieces.add(as_streamed(content), wait)
        self._read = len(contents)

    def _earlier_turns(self, view: View, lane: LaneView) -> list[Block]:
        if self._earlier is None:
            blocks: list[Block] = []
            if view.run and view.round:
                history = view.run.history(view.round, lane.index)
                for message in (*history, *view.round.question.asked.messages[:-1]):
                    if message.role == "user":
                        asked = one_line(message.text, _LONGEST_ASKED) or SPOKEN_TURN
                        blocks += [GAP, Note(asked, "muted", bold=True, mark="›")]
                    elif message.role == "assistant":
                        blocks += markdown_blocks(text_of(message), "muted")
                    else:
                        blocks.append(Note(one_line(message.text, _LONGEST_ASKED), "faint", mark="←"))
            self._earlier = blocks[1:] if blocks[:1] == [GAP] else blocks
        return self._earlier

    def _task(self) -> list[Block]:
        """The steps so far. Each is read once, when its results have come."""
        steps = self.trace.steps
        while self._steps_read < len(steps) and steps[self._steps_read].tools_answered:
            self._steps += _step_blocks(steps[self._steps_read], self._steps_read + 1)
            self._steps_read += 1
        waiting = [block for step in steps[self._steps_read :] for block in _step_blocks(step, len(steps))]
        return [*self._steps, *waiting]

    def _checks(self) -> list[Block]:
        """Why a reply did not pass. It stands above the answer, where a reader starts."""
        mark = self.trace.mark
        if mark is None or self.trace.failure:
            return []
        return [Note(one_line(why), MARK_ROLES[mark], mark=SIGNS[mark]) for why in failed_checks(self.trace)]

    def _question(self, view: View) -> list[Block]:
        """The current question. Lanes may transcribe speech differently, so each shows its own version."""
        if heard := self.trace.heard.strip():
            return [Note(one_line(heard), "lane", mark="›")]
        return [Note(one_line(view.prompt), "lane", bold=True, mark="›")] if self._earlier else []

    def _thought(self, view: View) -> list[Block]:
        trace = self.trace
        if not trace.reasoning_shown:
            tokens = trace.usage.reasoning_tokens
            text = f"reasoned unseen for {tokens:,} tokens" if tokens else "reasoning is hidden"
            return [Note(text, "faint")] if tokens or trace.reasoning_summarised else []
        until = trace.answer_chunks.at[0] if trace.answer_chunks else trace.finished_at or view.at
        label = "thinking" if trace.phase == "thinking" else "thought"
        if view.subject != "blind":
            label += f" {duration(max(until - trace.chunks.at[0], 0) * 1000)}"
        if view.options.fold_reasoning:
            return [Note(label, "muted", mark="▸")]
        body = self._reasoning.blocks(view.options.tint, trace.status is not None)
        return [Note(label, "muted", mark="▾"), *body]

    def _called(self) -> list[Block]:
        if self._whole_calls is None:
            calls = (call_blocks(name, parsed_arguments(given)) for name, given in self.trace.tool_calls)
            self._whole_calls = [block for call in calls for block in call]
        return self._whole_calls

    def _notes(self) -> list[Block]:
        trace = self.trace
        notes: list[tuple[str, str]] = []
        if trace.dimensions:
            notes.append((f"A vector of {trace.dimensions:,} dimensions.", "text"))
        if trace.filtered:
            notes.append(("A content filter or a refusal stopped it, so it cannot win.", "warning"))
        elif trace.capped and trace.passed is None:
            notes.append(("Stopped at the token cap.", "faint"))
        elif trace.status == "ok" and not trace.has_answer:
            notes.append(("It ended without an answer.", "warning"))
        return [Note(text, role) for text, role in notes]

    def _warnings(self) -> list[Block]:
        trace, texts = self.trace, list(self.trace.notes)
        if trace.phase == "retrying":
            texts.append(f"Attempt {len(trace.attempts)}: {trace.retries[-1].cause}")
        return [Note(one_line(text), "warning") for text in texts]

    def _failure(self) -> list[Block]:
        failure = self.trace.failure
        if not failure or failure.status == "cancelled":
            return []
        advice = [Note(one_line(failure.advice), "muted")] if failure.advice else []
        return [Note(one_line(failure.message, 1200), "error", mark="✗"), *advice]
