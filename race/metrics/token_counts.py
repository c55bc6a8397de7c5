"""How many tokens a lane produced, and how sure we are. A provider's count must fit the text that came."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from ...common.tokens import generous_count
from ...providers.events import Reasoning
from ...providers.protocols.base.counts import too_few
from .chunks import Chunks
from .reply import characters_of
from .trace import Trace

Source = Literal["provider", "tokenizer", "estimate"]

# Bytes, not characters, so that Chinese or Japanese text is not counted at a third of its size.
_UTF8_BYTES_PER_TOKEN = 4
# Chunks that average no more than this are single tokens, given enough of them to tell.
_SINGLE_TOKEN_BYTES, _ENOUGH_CHUNKS = 7, 8
# Tokens that are counted and never shown: those that frame a reply, and a tool call.
_FRAMING, _CALL_FRAMING = 16, 64

CUT_PROMPT_REMEDY = (
    "Give the server a larger context: OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for llama.cpp."
)


class Count(NamedTuple):
    tokens: int
    source: Source


class Stream(NamedTuple):
    """The chunks whose pace we could see, and the tokens that they carried."""

    chunks: Chunks
    total: Count

    def tokens_through(self, index: int) -> float:
        """Tokens in the chunks up to and with this one, shared out by characters when unknown."""
        chunks = self.chunks
        if chunks.exact:
            return chunks.tokens[index]
        return self.total.tokens * chunks.characters[index] / (chunks.characters[-1] or 1)

    def tokens_by(self, at: float) -> float:
        arrived = bisect_right(self.chunks.at, at)
        return self.tokens_through(arrived - 1) if arrived else 0


def _reported(trace: Trace) -> int | None:
    """The provider's output count, unless text came after it or it is too small for the text."""
    chunks, tokens, reasoning = trace.chunks, trace.usage.output_tokens, trace.usage.reasoning_tokens or 0
    # A last event may give its usage ahead of its own content.
    allowed_behind = 1 if trace.end else 0
    if tokens is None or len(chunks) - trace.chunks_counted > allowed_behind:
        return None
    if reasoning > tokens:  # This provider counts the reasoning apart.
        return tokens + reasoning
    doubted = tokens * 2 < len(chunks) and too_few(tokens, len(chunks), chunks.utf8_bytes)
    return None if doubted and not trace.reasoning_summarised else tokens


def _counted(trace: Trace, chunks: Chunks) -> Count:
    if chunks and chunks.exact:
        return Count(chunks.tokens[-1], trace.usage.source)
    one_by_one = len(chunks) >= _ENOUGH_CHUNKS and chunks.utf8_bytes <= len(chunks) * _SINGLE_TOKEN_BYTES
    if one_by_one and not trace.audio_is_tokens:
        return Count(len(chunks), "estimate")
    return Count(-(-chunks.utf8_bytes // _UTF8_BYTES_PER_TOKEN), "estimate")


def output_count(trace: Trace) -> Count | None:
    if (reported := _reported(trace)) is not None:
        return Count(reported, trace.usage.source)
    return _counted(trace, trace.chunks) if trace.chunks.utf8_bytes and not trace.audio_is_tokens else None


def whole_count(trace: Trace) -> Count | None:
    """Of every step of a task. It is an estimate if any step's is."""
    if not trace.steps:
        return output_count(trace)
    counts = list(filter(None, map(output_count, (*trace.steps, trace))))
    is_sure = counts and all(each.source != "estimate" for each in counts)
    return Count(sum(each.tokens for each in counts), counts[0].source if is_sure else "estimate")


def _most_tokens(trace: Trace, of_reasoning: bool) -> int:
    """The most tokens that the reasoning's text, or the answer's, could hold under any tokenizer."""
    key = _most_tokens, of_reasoning
    if (known := trace.measured.get(key)) is not None:
        return int(known)
    text = "".join(characters_of(c) for c in trace.contents if isinstance(c, Reasoning) == of_reasoning)
    framing = _FRAMING + (0 if of_reasoning else _CALL_FRAMING * len(trace.tool_calls))
    most = min(2 * generous_count(text), len(text.encode())) + framing
    if trace.status:
        trace.measured[key] = most
    return most


def _could_hold(trace: Trace, tokens: int, utf8_bytes: int, *of_reasoning: bool) -> bool:
    # Nearly every count passes the first test, which reads no text.
    return tokens * 2 <= utf8_bytes or tokens <= sum(_most_tokens(trace, each) for each in of_reasoning)


def has_unseen_tokens(trace: Trace) -> bool:
    """Whether the provider counted more than it sent, as it does when reasoning is hidden or summarised."""
    chunks, reported, reasoning = trace.chunks, _reported(trace), trace.usage.reasoning_tokens
    if trace.reasoning_summarised or (reasoning and not trace.reasoning_shown):
        return True
    if chunks.exact or trace.audio_is_tokens or not (reported and chunks.utf8_bytes):
        return False
    reasoning_bytes = chunks.utf8_bytes - trace.answer_chunks.utf8_bytes
    if reasoning and not _could_hold(trace, reasoning, reasoning_bytes, True):
        return True
    parts = (False, True) if trace.reasoning_shown else (False,)
    return not _could_hold(trace, reported, chunks.utf8_bytes, *parts)


def thought(trace: Trace) -> bool:
    """Whether the model reasoned before it answered, openly or not."""
    return trace.reasoning_shown or has_unseen_tokens(trace) or any(map(thought, trace.steps))


def visible_stream(trace: Trace) -> Stream:
    """The chunks that a speed is measured over. Hidden or summarised reasoning is left out."""
    if not has_unseen_tokens(trace):
        return Stream(trace.chunks, output_count(trace) or Count(0, "estimate"))
    answer, reported, reasoning = trace.answer_chunks, _reported(trace), trace.usage.reasoning_tokens
    if reported is not None and reasoning is not None:
        tokens = reported - reasoning
        if tokens > 0 and _could_hold(trace, tokens, answer.utf8_bytes, False):
            return Stream(answer, Count(tokens, trace.usage.source))
    return Stream(answer, _counted(trace, answer))


def token_counter(trace: Trace) -> Callable[[float], float]:
    """The tokens that had been seen by any moment, through all of a task's steps."""
    streams = list(map(visible_stream, (*trace.steps, trace)))
    return (lambda at: sum(each.tokens_by(at) for each in streams)) if trace.steps else streams[0].tokens_by


def cached_share(traces: Iterable[Trace]) -> float | None:
    """The share of input tokens that came from a cache, in the requests that say. None if none does."""
    told = [u for t in traces if (u := t.whole_usage).cached_tokens is not None and u.input_tokens]
    return sum(u.cached_tokens or 0 for u in told) / sum(u.input_tokens or 0 for u in told) if told else None


def cut_prompt_counts(trace: Trace) -> str:
    """To follow a lane's name, where `Trace.prompt_was_cut`."""
    return f"read only {trace.usage.input_tokens or 0:,} tokens of a prompt of about {trace.tokens_sent:,}"
