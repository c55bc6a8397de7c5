"""How many tokens a lane produced, and how sure we are."""

from bisect import bisect_right
from typing import Literal, NamedTuple

from .trace import Chunks, Trace

Source = Literal["provider", "tokenizer", "estimate"]

# Bytes, not characters, so that Chinese or Japanese text is not counted at a third of its size.
_UTF8_BYTES_PER_TOKEN = 4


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
    """The provider's output count, unless text came after it. Some send a count of 1 before they begin."""
    # A last event may give its usage ahead of its own content.
    allowed_behind = 1 if trace.end else 0
    up_to_date = len(trace.chunks) - trace.chunks_counted <= allowed_behind
    if trace.usage.output_tokens == 0 and trace.chunks.utf8_bytes:
        return None
    return trace.usage.output_tokens if up_to_date else None


def _counted(trace: Trace, chunks: Chunks) -> Count:
    if chunks and chunks.exact:
        return Count(chunks.tokens[-1], trace.usage.source)
    return Count(-(-chunks.utf8_bytes // _UTF8_BYTES_PER_TOKEN), "estimate")


def output_count(trace: Trace) -> Count | None:
    reported = _reported(trace)
    if reported is not None:
        return Count(reported, trace.usage.source)
    if trace.audio_is_tokens:
        return None
    return _counted(trace, trace.chunks) if trace.chunks.utf8_bytes else None


def visible_stream(trace: Trace) -> Stream:
    """The chunks that a speed is measured over. Hidden or summarised reasoning is left out."""
    reported, reasoning = _reported(trace), trace.usage.reasoning_tokens
    if not (trace.reasoning_summarised or (reasoning and not trace.reasoning_shown)):
        return Stream(trace.chunks, output_count(trace) or Count(0, "estimate"))
    if reported is not None and reasoning is not None and reported > reasoning:
        return Stream(trace.answer_chunks, Count(reported - reasoning, trace.usage.source))
    return Stream(trace.answer_chunks, _counted(trace, trace.answer_chunks))
