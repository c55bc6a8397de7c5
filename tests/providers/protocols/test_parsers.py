"""Each protocol's parser, on replies written for these tests."""

import json
import struct
from base64 import b64encode
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from replies import amazon_events, amazon_frame, chat_delta, cut_at, json_lines, parse, parse_every_way, sse

from streamrace.providers.events import (
    Audio,
    Content,
    Cost,
    Embedding,
    End,
    Identified,
    Logprob,
    Note,
    Reasoning,
    ServerTimings,
    Text,
    Usage,
)
from streamrace.providers.protocols.registry import http_protocols

PROTOCOLS = http_protocols()
CHAT, RESPONSES = PROTOCOLS["openai", "chat"], PROTOCOLS["openai", "responses"]
ANTHROPIC, GEMINI, BEDROCK = (PROTOCOLS[name, "chat"] for name in ("anthropic", "gemini", "bedrock"))
ANSWER, THOUGHT = "青い 🏁", "Hmm."
CALLS = [{"name": "lap", "arguments": {"n": 1}}]
STOP = chat_delta("stop")


def chat_call(**function):
    return chat_delta(tool_calls=[{"index": 3, "function": function}])


def response(kind, **fields):
    return {"type": f"response.{kind}", **fields}


def block(kind, index, **fields):
    return {"type": f"content_block_{kind}", "index": index, **fields}


def candidate(*parts, **fields):
    return {"candidates": [{"content": {"parts": list(parts)}, **fields}]}


def cohere(kind, **message):
    return {"type": kind, "index": 0, "delta": {"message": message}}


def bedrock(**delta):
    return ["contentBlockDelta", {"contentBlockIndex": 1, "delta": delta}]


# Each sample holds THOUGHT, ANSWER and CALLS, with 10 tokens in and 7 out, where its protocol allows.
STREAMS = {
    ("openai", "chat"): (
        sse,
        [
            {"id": "r1", **chat_delta(role="assistant", content="")},
            chat_delta(reasoning_content=THOUGHT),
            chat_delta(content=ANSWER),
            chat_call(name="lap", arguments='{"n"'),
            chat_call(arguments=": 1}"),
            chat_delta("tool_calls"),
            {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 7}},
        ],
    ),
    ("openai", "responses"): (
        sse,
        [
            response("created", response={"id": "r1"}),
            response("reasoning_text.delta", delta=THOUGHT),
            response("output_text.delta", delta=ANSWER),
            response("something.new", delta={"unknown": True}),
            response("output_item.added", output_index=2, item={"type": "function_call", "name": "lap"}),
            response("function_call_arguments.delta", output_index=2, delta='{"n": 1}'),
            response(
                "output_item.done",
                output_index=2,
                item={"type": "function_call", "name": "lap", "arguments": '{"n": 1}'},
            ),
            response("completed", response={"usage": {"input_tokens": 10, "output_tokens": 7}}),
        ],
    ),
    ("anthropic", "chat"): (
        sse,
        [
            {
                "type": "message_start",
                "message": {
                    "id": "r1",
                    "usage": {
                        "input_tokens": 2,
                        "cache_read_input_tokens": 5,
                        "cache_creation_input_tokens": 3,
                        "output_tokens": 1,
                    },
                },
            },
            {"type": "ping"},
            block("start", 0, content_block={"type": "thinking"}),
            block("delta", 0, delta={"type": "thinking_delta", "thinking": THOUGHT}),
            block("stop", 0),
            block("delta", 1, delta={"type": "text_delta", "text": ANSWER}),
            block("start", 2, content_block={"type": "tool_use", "name": "lap", "input": {}}),
            block("delta", 2, delta={"type": "input_json_delta", "partial_json": '{"n": 1}'}),
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}},
            {"type": "message_stop"},
        ],
    ),
    ("gemini", "chat"): (
        sse,
        [
            candidate({"text": THOUGHT, "thought": True}),
            candidate({"text": ANSWER}, {"functionCall": {"name": "lap", "args": {"n": 1}}}),
            candidate({"text": ""}, finishReason="STOP")
            | {"usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 4, "thoughtsTokenCount": 3}},
        ],
    ),
    ("cohere", "chat"): (
        sse,
        [
            {"type": "message-start", "id": "r1"},
            cohere("content-delta", content={"thinking": THOUGHT}),
            cohere("content-delta", content={"text": ANSWER}),
            cohere("tool-call-start", tool_calls={"function": {"name": "lap"}}),
            cohere("tool-call-delta", tool_calls={"function": {"arguments": '{"n": 1}'}}),
            {
                "type": "message-end",
                "delta": {
                    "finish_reason": "TOOL_CALL",
                    "usage": {
                        "tokens": {"input_tokens": 10.0, "output_tokens": 7},
                        "billed_units": {"input_tokens": 1},
                    },
                },
            },
        ],
    ),
    ("cloudflare", "chat"): (
        sse,
        [
            chat_delta(reasoning_content=THOUGHT),
            {},
            {"response": ANSWER},
            {"tool_calls": [{"name": "lap", "arguments": {"n": 1}}]},
            {"response": "", "usage": {"prompt_tokens": 10, "completion_tokens": 7}},
            "[DONE]",
        ],
    ),
    ("ollama", "chat"): (
        json_lines,
        [
            {"message": {"thinking": THOUGHT, "content": ""}},
            {"message": {"content": ANSWER}},
            {"message": {"tool_calls": [{"function": {"name": "lap", "arguments": {"n": 1}}}]}},
            {"done": True, "prompt_eval_count": 10, "eval_count": 7, "total_duration": 5_000_000},
        ],
    ),
    ("bedrock", "chat"): (
        amazon_events,
        [
            ["messageStart", {"role": "assistant"}],
            bedrock(reasoningContent={"text": THOUGHT}),
            bedrock(text=ANSWER),
            ["contentBlockStart", {"contentBlockIndex": 1, "start": {"toolUse": {"name": "lap"}}}],
            bedrock(toolUse={"input": '{"n": 1}'}),
            ["messageStop", {"stopReason": "tool_use"}],
            [
                "metadata",
                {
                    "usage": {
                        "inputTokens": 2,
                        "cacheReadInputTokens": 5,
                        "cacheWriteInputTokens": 3,
                        "outputTokens": 7,
                    }
                },
            ],
        ],
    ),
}
TEXT_STREAMS = {
    ("openai", "completions"): (
        sse,
        [
            {"choices": [{"text": ANSWER}]},
            {
                "choices": [{"text": "", "finish_reason": "length"}],
                "usage": {"prompt_tokens": 10, "completion_tokens": 7},
            },
        ],
    ),
    ("cohere", "v1"): (
        json_lines,
        [
            {"event_type": "text-generation", "text": ANSWER},
            {
                "event_type": "stream-end",
                "finish_reason": "MAX_TOKENS",
                "response": {"meta": {"tokens": {"input_tokens": 10, "output_tokens": 7}}},
            },
        ],
    ),
    ("ollama", "completions"): (
        json_lines,
        [
            {"response": ANSWER},
            {"done": True, "done_reason": "length", "prompt_eval_count": 10, "eval_count": 7},
        ],
    ),
}
EMBEDDINGS = {
    ("openai", "embeddings"): (
        json_lines,
        [{"data": [{"embedding": [0.5, -1]}], "usage": {"prompt_tokens": 10}}],
    ),
    ("cohere", "embeddings"): (
        json_lines,
        [{"embeddings": {"float": [[0.5, -1]]}, "meta": {"billed_units": {"input_tokens": 10}}}],
    ),
    ("ollama", "embeddings"): (json_lines, [{"embeddings": [[0.5, -1]], "prompt_eval_count": 10}]),
}
EVERY = STREAMS | TEXT_STREAMS | EMBEDDINGS


def each(keys):
    return pytest.mark.parametrize("key", keys, ids="/".join)


def body_of(key):
    frame, messages = EVERY[key]
    return frame(*messages)


def up_to_the_answer(key):
    frame, messages = EVERY[key]
    last = next(n for n, message in enumerate(messages) if ANSWER in json.dumps(message, ensure_ascii=False))
    return frame(*messages[: last + 1])


def test_every_protocol_has_a_sample():
    assert EVERY.keys() == PROTOCOLS.keys()


@each(STREAMS)
def test_reasoning_text_tools_and_usage(key):
    reply = parse_every_way(PROTOCOLS[key], body_of(key))
    assert reply.failure is None
    assert reply.reasoning == THOUGHT
    assert reply.text == ANSWER
    assert reply.tool_calls == CALLS
    assert reply.usage.input_tokens == 10
    assert reply.usage.output_tokens == 7
    assert reply.end == "tool_call"
    assert all(event.text for event in reply.of(Text | Reasoning))


@each(TEXT_STREAMS)
def test_text_that_reaches_the_cap(key):
    reply = parse_every_way(PROTOCOLS[key], body_of(key))
    assert reply.failure is None
    assert reply.text == ANSWER
    assert reply.end == "length"
    assert reply.usage == Usage(10, 7)


@each(EMBEDDINGS)
def test_embeddings(key):
    reply = parse_every_way(PROTOCOLS[key], body_of(key))
    assert reply.of(Embedding) == [Embedding((0.5, -1.0))]
    assert reply.usage == Usage(10)
    assert reply.end == "stop"
    assert "no embedding" in parse(PROTOCOLS[key], [b"{}"]).failure.message
    assert parse(PROTOCOLS[key], [body_of(key)[:-5]]).failure.status == "truncated"


def test_an_embedding_in_base64():
    body = json_lines({"data": [{"embedding": b64encode(struct.pack("<2f", 0.5, -1)).decode()}]})
    assert parse(PROTOCOLS["openai", "embeddings"], [body]).of(Embedding) == [Embedding((0.5, -1.0))]


@each(STREAMS | TEXT_STREAMS)
def test_a_stream_without_its_end_marker_is_truncated_and_keeps_its_text(key):
    start = up_to_the_answer(key)
    for body in (start, body_of(key)[: len(start) + 9]):
        reply = parse_every_way(PROTOCOLS[key], body)
        assert reply.failure.status == "truncated"
        assert reply.text == ANSWER
        assert reply.usage.output_tokens is None


@pytest.mark.parametrize(
    ("key", "error", "code"),
    [
        (("openai", "chat"), sse({"error": {"message": "no fuel", "code": 503}}), "503"),
        (("openai", "chat"), sse({"choices": [], "x_groq": {"error": "no fuel"}}), None),
        (("openai", "chat"), sse({"object": "error", "message": "no fuel", "type": "Bad"}), "Bad"),
        (("openai", "chat"), b"event: error\ndata: no fuel\n\n", None),
        (("openai", "responses"), sse({"type": "error", "code": "empty", "message": "no fuel"}), "empty"),
        (("openai", "responses"), sse(response("failed", response={"error": {"message": "no fuel"}})), None),
        (
            ("anthropic", "chat"),
            b"event: error\n"
            + sse({"type": "error", "error": {"type": "overloaded_error", "message": "no fuel"}}),
            "overloaded_error",
        ),
        (
            ("gemini", "chat"),
            json.dumps(
                {"error": {"code": 503, "message": "no fuel", "status": "UNAVAILABLE"}}, indent=2
            ).encode(),
            "UNAVAILABLE",
        ),
        (("gemini", "chat"), sse(candidate(finishReason="OTHER", finishMessage="no fuel")), "OTHER"),
        (
            ("cohere", "chat"),
            sse({"type": "message-end", "delta": {"finish_reason": "ERROR", "error": "no fuel"}}),
            "ERROR",
        ),
        (
            ("cloudflare", "chat"),
            sse({"success": False, "errors": [{"code": 3040, "message": "no fuel"}]}),
            "3040",
        ),
        (("ollama", "chat"), json_lines({"error": "no fuel"}), None),
        (
            ("bedrock", "chat"),
            amazon_frame({":exception-type": "throttlingException"}, b'{"message": "no fuel"}'),
            "throttlingException",
        ),
        (
            ("bedrock", "chat"),
            amazon_frame({":error-code": "Lost", ":error-message": "no fuel"}, b""),
            "Lost",
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_an_error_in_mid_stream_keeps_the_text_before_it(key, error, code):
    reply = parse_every_way(PROTOCOLS[key], up_to_the_answer(key) + error)
    assert reply.text == ANSWER
    assert reply.failure.message == "no fuel"
    assert reply.failure.code == code


@pytest.mark.parametrize(
    ("key", "ending", "reason"),
    [
        (("openai", "chat"), [chat_delta("length"), chat_delta("length")], "length"),
        (("openai", "chat"), [chat_delta("eos")], "stop"),
        (("openai", "chat"), [chat_delta("content_filter")], "filtered"),
        (("openai", "responses"), [response("incomplete", response={})], "length"),
        (
            ("openai", "responses"),
            [response("incomplete", response={"incomplete_details": {"reason": "content_filter"}})],
            "filtered",
        ),
        (
            ("anthropic", "chat"),
            [{"type": "message_delta", "delta": {"stop_reason": "refusal"}}, {"type": "message_stop"}],
            "filtered",
        ),
        (("gemini", "chat"), [{"promptFeedback": {"blockReason": "SAFETY"}}], "filtered"),
        (("gemini", "chat"), [candidate(finishReason="MAX_TOKENS")], "length"),
        (("cloudflare", "chat"), [chat_delta("length"), "[DONE]"], "length"),
        (("bedrock", "chat"), [["messageStop", {"stopReason": "max_tokens"}]], "length"),
    ],
)
def test_end_reasons(key, ending, reason):
    reply = parse(PROTOCOLS[key], [EVERY[key][0](*ending)])
    assert reply.failure is None
    assert reply.end == reason


def test_gemini_sends_a_json_array_when_its_content_type_says_so():
    key = ("gemini", "chat")
    array = json.dumps(EVERY[key][1], indent=2).encode()
    assert parse_every_way(GEMINI, array, content_type="application/json") == parse(GEMINI, [body_of(key)])


def test_content_from_one_event_is_one_chunk():
    reply = parse(CHAT, [sse(chat_delta(reasoning="a", content="b"), chat_delta(content="c"), STOP)])
    assert [event.joined for event in reply.of(Content)] == [False, True, False]


@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("<think>a < b</think>\n\nYes <think>", "a < b", "Yes <think>"),
        ("<think>never closed </thi", "never closed </thi", ""),
        ("Use <think>x</think> tags", "", "Use <think>x</think> tags"),
        ("<table>", "", "<table>"),
        ("<thi", "", "<thi"),
    ],
)
def test_think_tags_split_anywhere(text, reasoning, answer):
    for pieces in [list(text), *([text[:cut], text[cut:]] for cut in range(len(text)))]:
        for ending in ([STOP], [{"error": "gone"}], []):
            reply = parse(CHAT, [sse(*(chat_delta(content=piece) for piece in pieces), *ending)])
            assert reply.reasoning == reasoning
            assert reply.text == answer


def test_reasoning_is_marked_when_it_is_summarised_or_hidden():
    hidden = [Reasoning("", summary=True)]
    summary = [Reasoning(THOUGHT, summary=True)]
    claude = body_of(("anthropic", "chat"))
    assert parse(ANTHROPIC, [claude], model="claude-opus-5").of(Reasoning) == summary
    assert parse(ANTHROPIC, [claude], model="qwen3").of(Reasoning) == [Reasoning(THOUGHT)]
    assert parse(GEMINI, [body_of(("gemini", "chat"))]).of(Reasoning) == summary
    assert parse(RESPONSES, [sse(response("reasoning_summary_text.delta", delta=THOUGHT))]).events == summary
    assert parse(RESPONSES, [sse(response("output_item.done", item={"type": "reasoning"}))]).events == hidden
    omitted = sse(block("start", 0, content_block={"type": "thinking"}), block("stop", 0))
    assert parse(ANTHROPIC, [omitted]).events == hidden
    assert (
        parse(BEDROCK, [amazon_events(bedrock(reasoningContent={"redactedContent": "eA=="}))]).events
        == hidden
    )
    assert parse(CHAT, [sse({"usage": {"reasoning_tokens": 9}})]).of(Reasoning) == hidden


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {
                "x_groq": {
                    "usage": {"queue_time": 0.5, "prompt_time": 1, "completion_time": 2, "total_time": 3}
                }
            },
            ServerTimings(queue_ms=500, prompt_ms=1000, completion_ms=2000, total_ms=3000),
        ),
        ({"time_info": {"queue_time": 0.25}}, ServerTimings(queue_ms=250)),
        (
            {"perf_metrics": {"server-time-to-first-token": 0.5, "server-processing-time": 2}},
            ServerTimings(first_token_ms=500, total_ms=2000),
        ),
        (
            {"usage": {"time_to_first_token": 0.5, "total_latency": 2}},
            ServerTimings(first_token_ms=500, total_ms=2000),
        ),
        (
            {"usage": {"extra": {"ttft_s": 0.5, "end_to_end_latency_s": 2}}},
            ServerTimings(first_token_ms=500, total_ms=2000),
        ),
        ({"timings": {"prompt_ms": 4, "predicted_ms": 9}}, ServerTimings(prompt_ms=4, completion_ms=9)),
        ({"timings": {"prompt_n": 4, "cache_n": 6, "predicted_n": 9}}, Usage(10, 9, cached_tokens=6)),
        ({"usage": {"prompt_tokens": 5, "prompt_cache_hit_tokens": 4}}, Usage(5, cached_tokens=4)),
        (
            {
                "usage": {
                    "prompt_tokens": 5,
                    "completion_tokens": 2,
                    "reasoning_tokens": 8,
                    "total_tokens": 15,
                }
            },
            Usage(5, 10, 8),
        ),
        ({"choices": [{"finish_reason": "stop", "usage": {"completion_tokens": 2}}]}, Usage(output_tokens=2)),
        ({"usage": {"prompt_tokens": -1, "completion_tokens": 3, "reasoning_tokens": "x"}}, Usage(None, 3)),
        ({"usage": {"cost": 0.25}}, Cost(0.25)),
        ({"usage": {"cost": {"total_cost": 0.5}}}, Cost(0.5)),
        ({"id": "r9"}, Identified("r9")),
    ],
)
def test_usage_and_timings_that_chat_servers_report(fields, expected):
    assert expected in parse(CHAT, [sse(STOP | fields)]).events


def test_chat_content_in_parts_with_audio_and_logprobs():
    parts = [
        {"type": "reasoning", "summary": [{"text": "a"}]},
        {"type": "text", "text": "b"},
        {"type": "new"},
    ]
    chances = {"content": [{"token": "c", "logprob": -1, "top_logprobs": [{"token": "d", "logprob": -2}]}]}
    scored = {"choices": [{"delta": {"content": "c"}, "logprobs": chances}]}
    reply = parse(CHAT, [sse(chat_delta(content=parts), scored, chat_delta(audio={"data": "AAE="}), STOP)])
    assert reply.of(Content) == [
        Reasoning("a", summary=True),
        Text("b", joined=True),
        Text("c", (Logprob("c", -1, (("d", -2),)),)),
        Audio(b"\0\1", 24_000),
    ]


def test_calls_that_share_an_index_are_told_apart_by_id():
    calls = [{"index": 0, "id": name, "function": {"name": name, "arguments": "{}"}} for name in "ab"]
    reply = parse(CHAT, [sse(*(chat_delta(tool_calls=[call]) for call in calls), STOP)])
    assert [call["name"] for call in reply.tool_calls] == ["a", "b"]


def test_done_with_no_finish_reason_ends_the_reply_with_a_note():
    reply = parse(CHAT, [sse(chat_delta(content="a"), "[DONE]")])
    assert reply.failure is None
    assert reply.end == "stop"
    assert len(reply.of(Note)) == 1


def test_a_server_that_does_not_stream_is_still_read():
    body = json.dumps({"choices": [{"message": {"content": "all"}, "finish_reason": "stop"}]}, indent=1)
    reply = parse_every_way(CHAT, body.encode())
    assert reply.failure is None
    assert reply.text == "all"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (sse('{"choices": [oops'), "broken JSON"),
        (sse(chat_delta(content=5)), "5 where text belongs"),
        (sse("[1]"), "where an object belongs"),
        (sse(chat_delta("error")), "stopped early"),
        (b"<html>Sign in to the hotel</html>", "not in this protocol: <html>Sign in"),
    ],
)
def test_a_bad_reply_names_its_fault(body, cause):
    failure = parse_every_way(CHAT, body).failure
    assert failure.status == "error"
    assert cause in failure.message
    assert bool(failure.advice)


@each(EVERY)
@given(data=st.data())
def test_damaged_bytes_give_one_outcome_however_they_are_split(key, data):
    body = body_of(key)
    start, length = data.draw(st.integers(0, len(body))), data.draw(st.integers(0, 12))
    noise = st.binary(max_size=8) | st.sampled_from(
        [b"\n", b"\r", b"\n\n", b'"', b"\\", b"}", b"\\ud800", b"1e999"]
    )
    body = body[:start] + data.draw(noise) + body[start + length :]
    cuts = data.draw(st.lists(st.integers(0, len(body)), max_size=6))
    assert parse(PROTOCOLS[key], cut_at(body, cuts)) == parse(PROTOCOLS[key], [body])


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for name, child in children:
        yield (*path, name)
        yield from places(child, (*path, name))


@each(EVERY)
def test_a_value_of_the_wrong_type_anywhere_ends_the_reply_or_fails_it_cleanly(key):
    frame, messages = EVERY[key]
    for *parents, name in places(messages):
        if frame is amazon_events and len(parents) < 2:
            continue
        for wrong in (None, True, -1, 1.5, 10**400, "x", [], [[]], [None], ["x"], {}, {"x": []}):
            changed = holder = deepcopy(messages)
            for parent in parents:
                holder = holder[parent]
            holder[name] = wrong
            reply = parse(PROTOCOLS[key], [frame(*changed)])
            assert reply.failure or reply.of(End)
