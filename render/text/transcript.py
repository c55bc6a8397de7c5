"""The blocks inside a pane: earlier turns, reasoning, the answer, tool calls, and errors."""

import json
from collections import defaultdict
from functools import cached_property

from ...common.text import duration, one_line
from ...providers.events import Reasoning, Text, ToolCall
from ...race.metrics.reply import as_streamed, parsed_arguments
from ...race.results.case_grid import SIGNS, failed_checks
from ...race.results.questions import SPOKEN_TURN, STEP_MARKS, step_lines, text_of
from ..palette import MARK_ROLES
from ..view import LaneView, View
from .blocks import GAP, Block, Chunk, LineReader, Note
from .code import CodeLine
from .markdown import Markdown
from .tint import TintedText

_LONGEST_ASKED, _LONGEST_IN_A_STEP = 2000, 100
_STEP_ROLES = {"thought": "faint", "error": "warning"}


class _JsonLines(LineReader):
    def read(self, line: str, offset: int, whole: bool) -> list[Block]:
        return [CodeLine(line, "json")]


def _earlier_turns(view: View, lane: LaneView) -> list[Block]:
    if not (view.run and (round_ := view.round)):
        return []
    history, blocks = view.run.history(round_, lane.index), list[Block]()
    follows_up = view.run.header.earlier or (round_.previous and not round_.question.follows_own_reply)
    if view.subject == "blind" and follows_up:  # The room has been told whose replies these were.
        history = [message for message in history if message.role == "user"]
    for message in (*history, *round_.question.asked.messages[:-1]):
        if message.role == "user":
            asked = one_line(message.text, _LONGEST_ASKED) or SPOKEN_TURN
            blocks += [GAP, Note(asked, "muted", bold=True, mark="›")]
        elif message.role == "assistant":
            blocks += Markdown("muted").of_whole(text_of(message))
        else:
            blocks.append(Note(one_line(message.text, _LONGEST_ASKED), "faint", mark="←"))
    return blocks[1:] if blocks[:1] == [GAP] else blocks


class Transcript:
    """A pane's text for one trace. It reads only what is new, and holds nothing that depends on a width."""

    def __init__(self, view: View, lane: LaneView) -> None:
        self.trace, self._contents, self._read = lane.trace, lane.trace.contents, 0
        self._blind, self._tint = view.options.blind, view.options.tint
        self.opening = 0
        """The block at which a reader starts: that of the error, or else of the answer."""
        self._earlier = _earlier_turns(view, lane)
        self._steps: tuple[list[bool], list[Block]] = [], []
        self._readers = {Reasoning: Markdown("reasoning"), Text: Markdown(), ToolCall: _JsonLines()}
        if view.options.tint != "off":
            self._readers = {kind: TintedText(view.options.tint) for kind in self._readers}

    def is_of(self, view: View, lane: LaneView) -> bool:
        # A trace has a new list of contents once what looked like the answer turns out to be reasoning.
        looks_the_same = (view.options.blind, view.options.tint) == (self._blind, self._tint)
        return looks_the_same and lane.trace.contents is self._contents

    def blocks(self, view: View) -> list[Block]:
        self._read_new_content()
        answer, is_whole = self._readers[Text].blocks, self.trace.status and self._tint == "off"
        calls = self._whole_calls if is_whole else self._readers[ToolCall].blocks
        # Reasoning, marks and a provider's messages could each reveal which lane this is.
        thought, checks, warnings, failure = (
            [[]] * 4
            if self._blind
            else (self._thought(view), self._checks(), self._warnings(), self._failure())
        )
        before = [self._earlier, self._question(view), self._task(), thought]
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
        arrivals, new = self.trace.content_at, defaultdict[type, list[Chunk]](list)
        for index, content in enumerate(self._contents[self._read :], start=self._read):
            if isinstance(content, Text | Reasoning | ToolCall):
                text = as_streamed(content) if isinstance(content, ToolCall) else content.text
                new[type(content)].append((text, arrivals[index] - arrivals[index - 1] if index else 0))
        self._read = len(self._contents)
        for kind, reader in self._readers.items():
            if kind in new:
                reader.take(new[kind])
            if self.trace.status:
                reader.finish()

    def _task(self) -> list[Block]:
        """The earlier steps of a task, in few lines each, so that a pane holds the whole task."""
        if (stage := [bool(step.tools_answered) for step in self.trace.steps]) != self._steps[0]:
            notes: list[Block] = [
                Note(text, "lane", bold=True, mark=str(number % 10))
                if kind == "call"
                else Note(text, _STEP_ROLES.get(kind, "muted"), mark=STEP_MARKS[kind])
                for number, step in enumerate(self.trace.steps, start=1)
                for kind, text in step_lines(step, _LONGEST_IN_A_STEP)
                if not (self._blind and kind == "thought")
            ]
            self._steps = stage, notes
        return self._steps[1]

    def _checks(self) -> list[Block]:
        """Why a reply did not pass. It stands above the answer, where a reader starts."""
        mark = self.trace.mark
        if mark is None or self.trace.failure:
            return []
        return [Note(one_line(why), MARK_ROLES[mark], mark=SIGNS[mark]) for why in failed_checks(self.trace)]

    def _question(self, view: View) -> list[Block]:
        """The current question. Lanes may transcribe speech differently, so each shows its own version."""
        if not self._blind and (heard := self.trace.heard.strip()):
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
        label += f" {duration(max(until - trace.chunks.at[0], 0) * 1000)}"
        if view.options.fold_reasoning:
            return [Note(label, "muted", mark="▸")]
        return [Note(label, "muted", mark="▾"), *self._readers[Reasoning].blocks]

    @cached_property
    def _whole_calls(self) -> list[Block]:
        blocks: list[Block] = []
        for name, given in self.trace.tool_calls:
            parsed = parsed_arguments(given)
            shown = parsed if isinstance(parsed, str) else json.dumps(parsed, indent=2, ensure_ascii=False)
            blocks += [Note(one_line(name), "lane", bold=True, mark="→"), *_JsonLines().of_whole(shown)]
        return blocks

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
