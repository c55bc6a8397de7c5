"""Every number we report, as a pure function of one trace. What is undefined is None.

t0 is the request leaving on an open connection, in the attempt that answered. For a spoken turn it is the end
of the user's speech.
"""

import re
from bisect import bisect_right
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise

from ...providers.events import Text
from .metric import Measure, Metric, Priority
from .statistics import percentile
from .token_counts import thought, visible_stream, whole_count
from .trace import Trace

NOTABLY_LONGER = 1.1
"""An answer this many times as long as another takes longer for that reason alone."""

_SENTENCE_END = re.compile(
    r"""
    (?: [!?…]
      | (?<!\b[A-Z]) (?<!\be\.g) (?<!\bi\.e) (?<!\b[DM]r) (?<!\bMrs) (?<!\b(?:Ms|St|vs))  # abbreviations
        (?<!^\d) (?<!^\d\d) \.                                                             # list numbers
    ) (?= ["'”’)*_]* (?:\s|$) )
    | [。！？।]
    """,
    re.VERBOSE | re.MULTILINE,
)


def _ms_after_t0(trace: Trace, at: float | None) -> float | None:
    if at is None or trace.sent_at is None or trace.is_backchannel:
        return None
    return (at - trace.sent_at - trace.paused_s) * 1000


def ttft_ms(trace: Trace) -> float | None:
    first = trace.first_step
    return _ms_after_t0(first, first.chunks.at[0]) if first.chunks else None


def response_ms(trace: Trace) -> float | None:
    return _ms_after_t0(trace.first_step, trace.first_step.responded_at)


def first_answer_ms(trace: Trace) -> float | None:
    return _ms_after_t0(trace, trace.answer_chunks.at[0]) if trace.answer_chunks else None


def _once_finished(measure: Measure) -> Measure:
    """Computes a measure once, when the reply ends. Reading a long reply on every frame would be slow."""

    def remembered(trace: Trace) -> float | None:
        if trace.status and measure not in trace.measured:
            trace.measured[measure] = measure(trace)
        return trace.measured.get(measure)

    return remembered


@_once_finished
def first_sentence_ms(trace: Trace) -> float | None:
    pieces = [(at, c.text) for at, c in zip(trace.content_at, trace.contents, strict=True) if type(c) is Text]
    stop = _SENTENCE_END.search("".join(text for _, text in pieces))
    if stop:
        ends = list(accumulate(len(text) for _, text in pieces))
        return _ms_after_t0(trace, pieces[bisect_right(ends, stop.start())][0])
    words = [at for at, text in pieces if not text.isspace()]
    return _ms_after_t0(trace, words[-1]) if words and trace.answered and not trace.capped else None


def same_length_ms(trace: Trace) -> float | None:
    if not trace.shortest_answer or (trace.status and not trace.answered):
        return None
    return _ms_after_t0(trace, trace.answer_reaches(trace.shortest_answer))


def total_ms(trace: Trace) -> float | None:
    return None if trace.failure else _ms_after_t0(trace, trace.ended_at)


def output_tokens(trace: Trace) -> int | None:
    count = whole_count(trace)
    return count.tokens if count and trace.status != "error" else None


def tokens_per_s(trace: Trace) -> float | None:
    stream = visible_stream(trace)
    if not (paced := stream.chunks.paced_part()) or trace.status == "error" or trace.audio_is_tokens:
        return None
    first, seconds = paced
    return (stream.tokens_through(-1) - stream.tokens_through(first)) / seconds or None


def characters_per_s(trace: Trace) -> float | None:
    chunks = visible_stream(trace).chunks
    if not (paced := chunks.paced_part()) or trace.audio_is_tokens:
        return None
    first, seconds = paced
    return (chunks.characters[-1] - chunks.characters[first]) / seconds or None


def overall_tokens_per_s(trace: Trace) -> float | None:
    tokens, total = output_tokens(trace), total_ms(trace)
    return tokens / total * 1000 if tokens and total else None


def inter_token_ms(trace: Trace) -> float | None:
    speed = tokens_per_s(trace)
    return 1000 / speed if speed else None


def _gap_ms(percent: int) -> Measure:
    return _once_finished(lambda t: percentile([(b - a) * 1000 for a, b in pairwise(t.chunks.at)], percent))


def step_count(trace: Trace) -> int | None:
    return len(trace.steps) + bool(trace.attempts) if trace.is_task else None


def prefill_tokens_per_s(trace: Trace) -> float | None:
    usage = trace.first_step.usage
    uncached = (usage.input_tokens or 0) - (usage.cached_tokens or 0)
    return uncached / first * 1000 if uncached > 0 and (first := ttft_ms(trace)) else None


def retry_wait_ms(trace: Trace) -> float | None:
    if trace.steps:
        return sum(retry_wait_ms(step) or 0 for step in trace.every_step)
    if not trace.attempts:
        return None
    stopped_while_waiting = len(trace.retries) == len(trace.attempts) and trace.finished_at
    return ((stopped_while_waiting or trace.attempts[-1]) - trace.attempts[0]) * 1000


def lost_to_retries_ms(trace: Trace) -> float:
    """`retry_wait_ms`, without any wait between attempts for the user's own per-minute limit.

    A task's times already hold the retries of every step but the first.
    """
    trace = trace.first_step
    if not (lost := retry_wait_ms(trace)):
        return 0
    first, last, spans = trace.attempts[0], trace.attempts[-1], pairwise(trace.phases)
    held_s = sum(end - at for (at, phase), (end, _) in spans if phase == "throttled" and first < at < last)
    return max(lost - held_s * 1000, 0)


def first_audio_ms(trace: Trace) -> float | None:
    return _ms_after_t0(trace, next((s.speech.first_at for s in (*trace.steps, trace) if s.speech), None))


def first_audible_ms(trace: Trace) -> float | None:
    if not trace.is_task:
        return answer_audible_ms(trace)
    sounds = (step.speech.audible_at for step in (*trace.steps, trace))
    return _ms_after_t0(trace, next((at for at in sounds if at is not None), None))


def answer_audible_ms(trace: Trace) -> float | None:
    """What is said beside a call, such as "One moment", is no answer."""
    return _ms_after_t0(trace, trace.speech.audible_at) if trace.speech and not trace.tool_calls else None


def yield_ms(trace: Trace) -> float | None:
    """A lane that was in a pause, and made no more sound, shows nothing of how soon it stops."""
    yielding = trace.yielding
    return (yielding.ms or None) if yielding and yielding.fair and not trace.is_backchannel else None


def real_time_factor(trace: Trace) -> float | None:
    made_in = _ms_after_t0(trace, trace.speech.last_at)
    return None if made_in is None or trace.failure else made_in / 1000 / trace.speech.seconds


def _speed_is_estimated(trace: Trace) -> bool:
    return visible_stream(trace).total.source == "estimate"


def _count_is_estimated(trace: Trace) -> bool:
    count = whole_count(trace)
    return count is not None and count.source == "estimate"


_SPEECH = ("speech",)

# Tables list the metrics in this order. A new one also needs its field in results/result.py.
# fmt: off
METRICS = {metric.field: metric for metric in (
    Metric("connect_ms", "connect", "ms", lambda trace: trace.connect_ms,
           "DNS, TCP and TLS for a new connection; before the start unless the race is cold"),
    Metric("response_ms", "headers", "ms", response_ms,
           "From sending the request to the response headers", since_t0=True),
    Metric("ttft_ms", "first token", "ms", ttft_ms,
           "To the first text, reasoning, tool call or audio; keep-alives do not count",
           headings=("first token", "first"), priority=Priority.HIGH, since_t0=True,
           shown_if=lambda trace: trace.first_step.chunks and not trace.speaks),
    Metric("first_answer_ms", "first answer", "ms", first_answer_ms,
           "To the first content that is neither reasoning nor blank", headings=("first answer", "answer"),
           priority=Priority.HIGH, races=(), since_t0=True,
           shown_if=lambda trace: thought(trace) and not trace.speaks),
    Metric("first_sentence_ms", "first sentence", "ms", first_sentence_ms,
           "To the end of the answer's first sentence", since_t0=True),
    Metric("first_audio_ms", "first audio", "ms", first_audio_ms,
           "From the end of the user's speech to the first audio bytes",
           priority=Priority.LOW, races=_SPEECH, since_t0=True),
    Metric("first_audible_ms", "first sound", "ms", first_audible_ms,
           "To when a player that starts on those bytes reaches the first sound",
           headings=("first sound", "sound"), priority=Priority.HIGH, races=_SPEECH, since_t0=True),
    Metric("answer_audible_ms", "answer's first sound", "ms", answer_audible_ms,
           "In a task, to the first sound after the last tool result", headings=("answer heard", "answer"),
           priority=Priority.HIGH, races=(), since_t0=True, spoken=True,
           shown_if=lambda trace: trace.is_task and trace.speech),
    Metric("yield_ms", "time to yield", "ms", yield_ms,
           "From the first sound of a caller who cuts in, to the lane's last",
           headings=("yields in", "yields"), priority=Priority.HIGH, races=(), spoken=True,
           of_some_turns=True, shown_if=lambda trace: yield_ms(trace) is not None),
    Metric("first_word_ms", "first word", "ms",
           lambda trace: _ms_after_t0(trace, trace.first_word_at) if trace.speaks else None,
           "To the first word of the reply's transcript", races=_SPEECH, since_t0=True),
    Metric("tokens_per_s", "speed", "tok/s", tokens_per_s,
           "Tokens after the first burst, over the time from it to the last chunk", better="higher",
           headings=("tok/s", "tok/s"), priority=Priority.HIGH, is_estimated=_speed_is_estimated),
    Metric("overall_tokens_per_s", "overall speed", "tok/s", overall_tokens_per_s,
           "All output tokens over the total time, the first wait included", better="higher",
           headings=("overall tok/s", "overall tok/s"), is_estimated=_count_is_estimated),
    Metric("prefill_tokens_per_s", "prefill speed", "tok/s", prefill_tokens_per_s,
           "Input tokens that came from no cache, over the time to the first token", better="higher",
           headings=("prefill tok/s", "prefill")),
    Metric("characters_per_s", "text speed", "char/s", characters_per_s,
           "Speed in characters, which compares fairly across tokenizers", better="higher",
           headings=("char/s", "char/s")),
    Metric("inter_token_ms", "per token", "ms", inter_token_ms,
           "The mean time for one token: 1000 over the speed", averaged=True,
           is_estimated=_speed_is_estimated),
    Metric("gap_p50_ms", "median gap", "ms", _gap_ms(50), "The usual wait between two chunks"),
    Metric("gap_p95_ms", "p95 gap", "ms", _gap_ms(95),
           "One wait in twenty between chunks was this long or longer", priority=Priority.IF_ROOM),
    Metric("gap_max_ms", "longest gap", "ms", _gap_ms(100), "The worst stall between two chunks"),
    Metric("output_tokens", "tokens", "tok", output_tokens,
           "Tokens generated, with reasoning; ~ marks an estimate", better="neither", comparative="longer",
           priority=Priority.LOW, is_estimated=_count_is_estimated),
    Metric("step_count", "steps", "count", step_count,
           "The requests that a task took", comparative="fewer", priority=Priority.HIGH, races=(),
           shown_if=lambda trace: trace.is_task),
    Metric("stalls", "stalls", "count", lambda trace: len(trace.speech.stalls) if trace.speech else None,
           "How often a player with no buffer runs out of audio",
           comparative="fewer", priority=Priority.HIGH, races=_SPEECH, sporadic=True),
    Metric("stall_ms", "stalled", "ms", lambda trace: trace.speech.stalled_s * 1000 if trace.speech else None,
           "How long it waits in all those stalls", races=_SPEECH, sporadic=True),
    Metric("audio_s", "audio length", "s", lambda trace: trace.speech.seconds or None,
           "How long the reply takes to play, without its stalls", better="neither", comparative="longer",
           headings=("audio length", "length"), priority=Priority.LOW, races=_SPEECH),
    Metric("real_time_factor", "RTF", "×", real_time_factor,
           "Real-time factor: the time to the last audio, over the audio's length",
           priority=Priority.IF_ROOM, races=_SPEECH),
    Metric("same_length_ms", "time to the same length", "ms", same_length_ms,
           "To when the answer is as long as the round's shortest, so that saying less gains nothing",
           headings=("same length", "same len"), priority=Priority.LOW, races=(), since_t0=True,
           shown_if=lambda trace: trace.shortest_answer and not trace.speaks
           and trace.answer_length > trace.shortest_answer * NOTABLY_LONGER),
    Metric("total_ms", "total time", "ms", total_ms, "To the protocol's end marker",
           headings=("total time", "total"), priority=Priority.HIGH, races=("text", "speech"),
           since_t0=True, favours_short_answers=True),
    Metric("retry_wait_ms", "retry wait", "ms", retry_wait_ms,
           "Time lost to failed attempts and back-off; in none of the other times",
           headings=("retry wait", "retrying"), priority=Priority.LOW, races=(),
           shown_if=lambda trace: trace.was_retried),
    Metric("cost_usd", "cost", "usd", lambda trace: trace.cost_usd,
           "From the provider's counts and its listed price, or your own", comparative="cheaper",
           favours_short_answers=True),
)}
PASS_RATE = Metric("pass_rate", "pass rate", "share",
                   lambda trace: None if trace.passed is None else float(trace.passed),
                   "The share of checked requests that passed; one that failed did not pass", better="higher",
                   headings=("right", "right"), priority=Priority.HIGH, races=(), pooled=True,
                   shown_if=lambda trace: trace.passed is False or (trace.passed and trace.has_expectation))
COST_PER_1K = Metric("cost_per_1k_usd", "cost of 1,000 requests", "usd/1k",
                     lambda trace: trace.cost_usd and trace.cost_usd * 1000 if trace.status == "ok" else None,
                     "The mean cost of a reply, times 1,000", comparative="cheaper",
                     headings=("per 1,000", "per 1k"), priority=Priority.MEDIUM, races=(), pooled=True,
                     shown_if=lambda trace: trace.cost_usd is not None)
# fmt: on


@cache
def as_waited(metric: Metric) -> Metric:
    return replace(metric, from_first_attempt=True) if metric.since_t0 else metric
