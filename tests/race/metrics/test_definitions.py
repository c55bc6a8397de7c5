import pytest
from pytest import approx
from readings import report_of
from scripted import SENT, reply, run_of, trace_of

from streamrace.providers.events import (
    Attempt,
    Embedding,
    End,
    Failure,
    Reasoning,
    Responded,
    Retrying,
    Sent,
    Text,
    ToolCall,
    Usage,
)
from streamrace.race.metrics.definitions import METRICS
from streamrace.race.records import LaneFinished

DONE = [(9, End()), (9, LaneFinished())]


def result(*events):
    return report_of(run_of([[*SENT, *events]])).results[0]


def test_a_steady_stream_has_every_metric_right():
    got = report_of(run_of([reply(first=0.3, gap=0.025, texts=["word"] * 41)])).results[0]
    assert got.ttft_ms == 300
    assert got.first_answer_ms == 300
    assert got.total_ms == 1300
    assert got.tokens_per_s == 40
    assert got.inter_token_ms == 25
    assert got.characters_per_s == 160
    assert got.overall_tokens_per_s == approx(41 / 1.3, abs=0.001)
    assert got.gap_p50_ms == 25
    assert got.gap_p95_ms == 25
    assert got.gap_max_ms == 25
    assert got.retry_wait_ms == 0
    assert got.chunk_ms[:2] == [300, 325]


def test_the_first_chunks_tokens_are_shared_out_by_characters():
    got = result((1, Text("x" * 60)), (2, Text("x" * 40)), (2, Usage(1, 50)), *DONE)
    assert got.tokens_per_s == 20


def test_exact_counts_beat_characters():
    got = result(
        (1, Text("x" * 90, tokens=1)), (2, Text("x", tokens=7)), (2, Usage(1, 8, source="tokenizer")), *DONE
    )
    assert got.tokens_per_s == 7
    assert got.token_source == "tokenizer"


def test_one_burst_has_no_speed():
    got = result((1, Text("one")), (1.004, Text("two")), (1.004, Usage(1, 2)), *DONE)
    assert got.tokens_per_s is None
    assert got.inter_token_ms is None
    assert got.characters_per_s is None
    assert got.overall_tokens_per_s == approx(2 / 9, abs=0.001)


def test_hidden_reasoning_is_left_out_of_the_speed():
    got = result((5, Text("aaaa")), (6, Text("bbbb")), (6, Usage(1, 1020, 1000)), *DONE)
    assert got.tokens_per_s == 10
    assert got.output_tokens == 1020
    assert got.speed_estimated is False


def test_summarised_reasoning_is_left_out_of_the_speed():
    thought = (1, Reasoning("In short", summary=True))
    got = result(thought, (5, Text("aaaa")), (6, Text("bbbb")), (6, Usage(1, 1020, 1000)), *DONE)
    assert got.ttft_ms == 1000
    assert got.first_answer_ms == 5000
    assert got.tokens_per_s == 10


def test_summarised_reasoning_with_no_count_makes_the_speed_an_estimate():
    hidden = (1, Reasoning("", summary=True))
    got = result(hidden, (5, Text("a" * 40)), (6, Text("b" * 40)), (6, Usage(1, 1020)), *DONE)
    assert got.ttft_ms == 5000
    assert got.tokens_per_s == 10
    assert got.speed_estimated is True
    assert got.token_source == "provider"


def test_whole_reasoning_counts_in_the_speed():
    got = result(
        (1, Reasoning("aaaa")), (2, Reasoning("bbbb")), (3, Text("cccc")), (3, Usage(1, 30, 20)), *DONE
    )
    assert got.tokens_per_s == 10


def test_a_count_given_before_the_text_is_not_believed():
    got = result((0.1, Usage(9, 1)), *[(1 + n, Text("abcd" * 5)) for n in range(3)], (4, LaneFinished()))
    assert got.status == "truncated"
    assert got.output_tokens == 15
    assert got.token_source == "estimate"
    assert got.total_ms is None


def test_chinese_is_not_estimated_at_a_quarter_token_a_character():
    assert result((1, Text("天空是蓝色的因为" * 10)), *DONE).output_tokens == 60


def test_an_error_keeps_its_text_and_has_no_counts():
    got = result((1, Text("half")), (1, Usage(3, 1)), (2, End()), (2, Failure("no")), (2, LaneFinished()))
    assert got.status == "error"
    assert got.text == "half"
    assert got.ttft_ms == 1000
    assert got.input_tokens is None
    assert got.output_tokens is None
    assert got.total_ms is None
    assert got.tokens_per_s is None


def test_only_the_attempt_that_answered_is_timed():
    retry = [
        (0.1, Responded(429)),
        (0.1, Retrying("busy", 2)),
        (2.1, Attempt()),
        (2.2, Sent()),
        (2.25, Responded(200)),
    ]
    got = result(*retry, (2.3, Text("hi")), (2.4, End()), (2.4, LaneFinished()))
    assert got.attempts == 2
    assert got.retry_wait_ms == 2100
    assert got.response_ms == 50
    assert got.ttft_ms == 100
    assert got.total_ms == 200


def test_pieces_of_one_protocol_event_are_one_chunk():
    calls = [(1, ToolCall(0, "f", '{"a"')), (1, ToolCall(1, "g", joined=True)), (2, ToolCall(0, "", ": 1}"))]
    got = result(*calls, *DONE)
    assert got.chunk_ms == [1000, 2000]
    assert got.tool_calls == [{"name": "f", "arguments": {"a": 1}}, {"name": "g", "arguments": {}}]


def test_cancelling_after_the_end_marker_changes_nothing():
    got = result(
        (1, Text("hi")), (2, End()), (3, Failure("Cancelled.", status="cancelled")), (3, LaneFinished())
    )
    assert got.status == "ok"
    assert got.total_ms == 2000


def test_an_embedding_has_a_time_and_a_size_but_no_tokens_out():
    got = result((1, Embedding((0.5,) * 384)), (1, Usage(7)), (1, End()), (1, LaneFinished()))
    assert got.dimensions == 384
    assert got.total_ms == 1000
    assert got.output_tokens is None
    assert got.token_source == "provider"


@pytest.mark.parametrize(
    ("texts", "chunk"),
    [
        (["It is", " blue.", " Yes."], 1),
        (["Pi is 3.", "14", " or so!", " Yes."], 2),
        (["1.", " Ask Dr.", " Lee, e.g.", " today.", " Then"], 3),
        (["天空", "是蓝的。", "对"], 1),
        (['He said "no.', '"', " Then"], 0),
        (["No", " full", " stop"], 2),
    ],
)
def test_the_first_sentence_ends_where_a_reader_would_say(texts, chunk):
    assert METRICS["first_sentence_ms"].of(trace_of(reply(1, 1, texts))) == 1000 + chunk * 1000


def test_a_sentence_cut_by_the_token_cap_never_ended():
    assert result((1, Text("It is")), (2, End("length")), (2, LaneFinished())).first_sentence_ms is None


def test_nothing_undefined_is_zero():
    trace = trace_of([(0, Failure("no model")), (0, LaneFinished())])
    assert {metric.of(trace) for metric in METRICS.values()} == {None}
