"""Turns what a protocol finds in a reply into events, under the rules that all protocols share."""

import re
from collections.abc import Callable, Hashable
from typing import Any

from msgspec.structs import replace

from ....common.limits import RUNAWAY_CHARACTERS, RUNAWAY_CHARACTERS_PER_TOKEN
from ....common.text import excerpt
from ... import events
from ...audio.pcm import SAMPLE_BYTES
from ...errors import LaneError, lane_error
from ...events import Content, End, EndReason, LaneEvent, Logprob, Reasoning, ServerTimings, Text, Usage
from ...request import DEFAULT_MAX_TOKENS
from .carried import KeptBlocks
from .counts import merged_counts, too_few, with_parts_left_out
from .end_reasons import SEVERITY
from .json_fields import as_object, as_text, as_vector, dig, encode_json, malformed
from .surrogates import Halves
from .think_tags import Part, ThinkTags
from .tool_calls import ToolCalls

Report = Callable[[LaneEvent], None]

_NO_USAGE, _NO_TIMINGS = Usage(), ServerTimings()
# Models that show only a summary of their reasoning, whoever serves them. Open models borrow their names.
_SUMMARISES = re.compile(
    r"(?!.*(distill|qwen|llama))(.*\b(claude(?!-3)|gemini|gpt-[5-9])|(.*/)?o[134]\b)", re.IGNORECASE
)
LONGEST_NAME = 200
_CHARACTERS_PER_SECOND_OF_SPEECH = 200
# Some gateways keep a connection alive with characters that have no width.
_BLANK = re.compile(r"[\s\u200b-\u200d\u2060\ufeff]*")
_MOST_TRAILING_BLANKS = 1000


def is_progress(event: LaneEvent) -> bool:
    """Whether the event takes a reply further. Blanks and silence only keep its connection alive."""
    if type(event) is Text or type(event) is Reasoning:
        return event.text[-1:].isalnum() or not _BLANK.fullmatch(event.text)
    if type(event) is events.ToolCall:
        return not _BLANK.fullmatch(event.name + event.arguments)
    if type(event) is events.Audio:
        return any(event.pcm)
    return isinstance(event, Content | End)


class Reporter:
    """Reports one reply: its content, its counts and its end."""

    def __init__(self, report: Report, model: str, max_tokens: int | None) -> None:
        self.report = report
        self.max_tokens = max_tokens
        """The cap that was sent, for servers that do not say when they reach it."""
        self.ended = False
        """The end marker has arrived, and no content has followed it."""
        self.done = False
        """Nothing more is expected, not even usage."""
        self.reasoned = self.has_content = False
        self.marker: EndReason | None = None
        """The reason in the latest end marker, even if content has reopened the reply since."""
        self.counts = _NO_USAGE
        self.echoes = False
        """The reply begins with the prompt, which is not counted as output."""
        self.written = 0
        """The characters of content so far."""
        cap = max_tokens or DEFAULT_MAX_TOKENS
        self.runaway_at = RUNAWAY_CHARACTERS + RUNAWAY_CHARACTERS_PER_TOKEN * cap
        """The most characters, and the most messages, that the reply may have."""
        self.kept: KeptBlocks | None = None
        """Set in a task, where the protocol also keeps what the next step must send back."""
        self._halves = Halves()
        self._reported_end: EndReason | None = None
        self._between_thought_and_answer = False
        self._answered = self._filtered = False
        self._summarises = bool(_SUMMARISES.match(model))
        self._answer_chunks = self._answer_size = 0
        self._trailing_blanks = ""
        self._joined = False
        """The current message has already produced some content."""
        self._identified = self._model_named = self._has_cost = False
        self._think = ThinkTags()
        self._held_logprobs: tuple[Logprob, ...] = ()
        self.calls = ToolCalls()

    def text(self, value: Any, logprobs: tuple[Logprob, ...] = ()) -> None:
        """Reports what the model wrote, as answer or as reasoning by its think tags."""
        text = as_text(value)
        if not text:
            return
        if self._think.passes(text):
            self.answer(text, logprobs)
            return
        self._held_logprobs += logprobs
        for part, piece in self._think.split(text, self.reasoned):
            self._report_part(part, piece)
        if not self._think.held:
            self._held_logprobs = ()  # They were a tag's.

    def answer(self, value: Any, logprobs: tuple[Logprob, ...] = ()) -> None:
        """Reports text that cannot hold think tags, such as a transcript."""
        text = self._halves.join(Text, as_text(value))
        if self.ended:
            # Blanks do not reopen a reply, so they wait for more of it.
            text, self._trailing_blanks = self._trailing_blanks + text, ""
            if len(text) < _MOST_TRAILING_BLANKS and _BLANK.fullmatch(text):
                text, self._trailing_blanks = "", text
        if text:
            if not text.isspace():
                self._add_answer(len(text))
            self.report(Text(text, logprobs, joined=self._add_content(len(text))))

    def refusal(self, value: Any) -> None:
        """Reports the words of a refusal. Its end marker is an ordinary one."""
        self._filtered = self._filtered or bool(value)
        self.answer(value)

    def reasoning(self, value: Any, summary: bool = False) -> None:
        if text := self._halves.join(Reasoning, as_text(value)):
            self.reasoned = True
            self.report(Reasoning(text, summary or self._summarises, joined=self._add_content(len(text))))

    def hidden_reasoning(self) -> None:
        self.reasoned = True
        self.report(Reasoning("", summary=True))

    def text_was_reasoning(self) -> None:
        """Reports that all the text so far, if there was any, was reasoning."""
        self._report_part(*self._think.flush())
        self._think = ThinkTags()
        if self._answered:
            self._report_part("text_was_reasoning", "")

    def tool_call(
        self, key: Hashable, name: Any, arguments: Any, call_id: Any = None, closing: bool = False
    ) -> int:
        """Reports a fragment of the call identified by `key`, and returns that call's number, from 0.

        With `closing`, the arguments are whole, and may have been streamed already.
        """
        arguments = encode_json(arguments) if isinstance(arguments, dict) else as_text(arguments)
        arguments = self._halves.join(key, arguments)
        placed = self.calls.place(key, as_text(name), arguments, str(call_id or ""), closing)
        self._report_call(*placed)
        return placed[0]

    def function_call(self, key: Hashable, call: Any, closing: bool = False) -> int:
        """The same for a fragment in the form that many protocols take from OpenAI's chat."""
        function = as_object(dig(call, "function"))
        return self.tool_call(key, function.get("name"), function.get("arguments"), dig(call, "id"), closing)

    def whole_tool_call(self, name: Any, arguments: Any, call_id: Any = None) -> None:
        self.tool_call(object(), name, arguments, call_id)

    def audio(self, pcm: bytes, rate: int) -> None:
        if pcm:
            self._answered = True
            characters = 1 + len(pcm) * _CHARACTERS_PER_SECOND_OF_SPEECH // (rate * SAMPLE_BYTES)
            self.report(events.Audio(pcm, rate, joined=self._add_content(characters)))

    def embeddings(self, vectors: list[Any]) -> None:
        if not vectors or not all(vectors):
            raise malformed("The reply holds no embedding.")
        for vector in vectors:
            self.report(events.Embedding(as_vector(vector), joined=self._add_content(1)))
        self.end("stop", last=True)

    def identify(self, response_id: Any = None, model: Any = None) -> None:
        if not self._identified and response_id and isinstance(response_id, str):
            self._identified = True
            self.report(events.Identified(excerpt(response_id, LONGEST_NAME)))
        if not self._model_named and model and isinstance(model, str):
            self._model_named = True
            self._summarises |= bool(_SUMMARISES.match(model[:LONGEST_NAME]))
            self.report(events.ServedBy(excerpt(model, LONGEST_NAME)))

    def usage(self, usage: Usage, total_tokens: Any = None) -> None:
        """Reports the counts that can be true. The server's own total shows what they leave out."""
        # Final counts close a reopened reply. Running counts, which come with every chunk, do not.
        is_final = usage.output_tokens is not None and (not self._joined or self.counts.output_tokens is None)
        if self.marker and is_final and not self.ended:
            self.end(self.marker)
        usage = with_parts_left_out(usage, total_tokens)
        for name in ("output_tokens", "billed_output_tokens"):
            if not self._could_have_made(getattr(usage, name)):
                usage = replace(usage, **{name: None})
        if usage.reasoning_tokens and not self.reasoned:
            self.hidden_reasoning()
        if (counts := merged_counts(self.counts, usage)) != self.counts:
            self.counts = counts
            # An output count that is given again would seem to cover the text since.
            self.report(counts if usage.output_tokens is not None else replace(counts, output_tokens=None))

    def cost(self, usd: float | None) -> None:
        """Reports the server's own figure. Nothing is free unless its tokens were counted."""
        if usd or (usd == 0 and self.counts.input_tokens and not self._has_cost):
            self._has_cost = True
            self.report(events.Cost(float(usd)))

    def timings(self, timings: ServerTimings) -> None:
        if timings != _NO_TIMINGS:
            self.report(timings)

    def end(self, reason: EndReason, last: bool = False) -> None:
        """Reports the end marker. Pass `last` if nothing follows it, not even usage."""
        self._filtered |= reason == "filtered"
        if SEVERITY[reason] > SEVERITY[self.marker] or not (self.ended or self._between_thought_and_answer):
            self.marker = reason
        # Some servers mark the end of the reasoning too, and the answer may be a long time coming.
        if self.reasoned and not (self._answered or self._filtered or self.ended or last):
            self._between_thought_and_answer = True
            return
        self.flush_text()
        self.ended = True
        self.done |= last
        reason = "filtered" if self._filtered else self.marker or reason
        # Markers get repeated, but a filter's verdict can also follow an ordinary one.
        if SEVERITY[reason] > SEVERITY[self._reported_end]:
            self._reported_end = reason
            self.report(End("tool_call" if reason == "stop" and self.calls else reason))

    def flush_text(self) -> None:
        """Called when the reply stops, to report any text or arguments that are still held back."""
        self._report_part(*self._think.flush())
        for index, arguments in self.calls.settle():
            self._report_call(index, "", arguments)

    def carry(self) -> None:
        """Called once the reply is over, to report what was kept."""
        if self.kept and self.ended:
            self.report(events.Carried(self.calls.ids, self.kept.whole(self._halves)))

    def _could_have_made(self, tokens: int | None) -> bool:
        if tokens is None or self.echoes:
            return True
        if tokens == 0:
            return self.ended and not self.written
        return not too_few(tokens, self._answer_chunks, self._answer_size)

    def _add_answer(self, characters: int) -> None:
        self._answered = True
        self._answer_chunks += 1
        self._answer_size += characters

    def _report_call(self, index: int, name: str, arguments: str) -> None:
        if text := name + arguments:
            self._add_answer(len(text))
            self.report(events.ToolCall(index, name, arguments, joined=self._add_content(len(text))))

    def _report_part(self, part: Part, text: str) -> None:
        if part == "text_was_reasoning":
            self.reasoned, self._answered = True, False
            self._reopen()
            self.report(events.TextWasReasoning())
        elif text:
            logprobs, self._held_logprobs = self._held_logprobs, ()
            if part == "text":
                self.answer(text, logprobs)
            else:
                self.reasoning(text)

    def _reopen(self) -> None:
        self.ended = self.done = self._between_thought_and_answer = False
        self._reported_end = None

    def _add_content(self, characters: int) -> bool:
        """Notes that content has come. Returns whether the current message had already produced some."""
        if self.marker or self._reported_end:
            self._reopen()
        self.written += characters
        if self.written > self.runaway_at:
            if self.written > characters:
                raise self._runaway("characters")
            self.runaway_at += characters  # A server that sends it all in its first chunk has stopped.
        joined, self._joined, self.has_content = self._joined, True, True
        return joined

    def _runaway(self, unit: str) -> LaneError:
        self._reopen()  # An earlier end marker does not make it a whole reply.
        message = f"Stopped a runaway reply at {self.runaway_at:,} {unit}, far past its token cap."
        advice = "The server ignores the cap. If the reply should be this long, raise --max-tokens."
        return lane_error(message, advice, code="runaway_reply")
