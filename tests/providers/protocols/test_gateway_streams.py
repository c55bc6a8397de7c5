"""What gateways and lesser servers do to a stream, in every protocol where it can happen."""

import json

import pytest
from dialects import DIALECTS, each_dialect, traced
from hypothesis import given
from hypothesis import strategies as st
from loopback import STREAM_HEAD, chunk, loopback
from replies import Reply, chat_delta, cut_at, parse, parse_every_way, race, sse

from streamrace.providers.errors import LaneError
from streamrace.providers.events import Cost, End, Reasoning, Retrying, Text, Usage
from streamrace.providers.http import stream
from streamrace.providers.protocols.gemini_live import LiveParser
from streamrace.providers.protocols.openai_realtime import RealtimeParser
from streamrace.providers.protocols.registry import http_protocols

CHAT, RESPONSES, ANTHROPIC = (
    DIALECTS[name] for name in ("openai/chat", "openai/responses", "anthropic/chat")
)
K9 = '{"id":"K9"}'


def counts(name, read, made, total=None):
    """The messages that end a reply with these counts."""
    dialect = DIALECTS[name]
    end = dialect.end(dialect.stop)
    new = {"input_tokens": read, "output_tokens": made, "total_tokens": total}
    gemini = {"promptTokenCount": read, "candidatesTokenCount": made, "totalTokenCount": total}
    amazon = {"inputTokens": read, "outputTokens": made, "totalTokens": total}
    cohere = {"tokens": new, "billed_units": new}
    ollama = [{"done": True, "prompt_eval_count": read, "eval_count": made}]
    return {
        "openai/responses": [{"type": "response.completed", "response": {"usage": new}}],
        "anthropic/chat": [{"type": "message_delta", "usage": new}, *end],
        "gemini/chat": [*end, {"usageMetadata": gemini}],
        "cohere/chat": [{"type": "message-end", "delta": {"usage": cohere}}],
        "cohere/v1": [{"event_type": "stream-end", "response": {"meta": cohere}}],
        "ollama/chat": ollama,
        "ollama/completions": ollama,
        "bedrock/chat": [*end, ["metadata", {"usage": amazon}]],
    }.get(name, [*end, {"usage": {"prompt_tokens": read, "completion_tokens": made, "total_tokens": total}}])


def spoken(parser_type, *frames):
    reply = Reply()
    parser = parser_type(reply.events.append)
    try:
        for frame in frames:
            parser.feed(json.dumps(frame).encode())
    except LaneError as error:
        reply.failure = error.failure
    return reply


# A count that cannot be true is unknown.


@each_dialect()
@pytest.mark.parametrize(
    ("read", "made", "expected"), [(0, 0, (None, None)), (9, 0, (9, None)), (0, 50, (None, 50))]
)
def test_zero_tokens_for_an_answer_are_unknown(dialect, read, made, expected):
    usage = dialect.parse(dialect.text("Hi"), counts(dialect.name, read, made, read + made)).usage
    assert (usage.input_tokens, usage.output_tokens) == expected
    assert 0 not in (usage.billed_input_tokens, usage.billed_output_tokens)


@each_dialect()
@pytest.mark.parametrize("made", [1, 2**32 - 1])
@pytest.mark.parametrize("pieces", [["word "] * 40, ["word " * 40]], ids=["streamed", "at once"])
def test_a_count_that_does_not_fit_the_answer_is_unknown(dialect, made, pieces):
    usage = dialect.parse(*map(dialect.text, pieces), counts(dialect.name, 9, made)).usage
    assert (usage.input_tokens, usage.output_tokens, usage.billed_output_tokens) == (9, None, None)


@each_dialect()
def test_an_empty_reply_may_be_zero_tokens(dialect):
    usage = dialect.parse(counts(dialect.name, 9, 0)).usage
    assert (usage.input_tokens, usage.output_tokens) == (9, 0)


@each_dialect()
def test_a_later_zero_erases_no_count(dialect):
    steps = dialect.text("Hi"), counts(dialect.name, 9, 4), counts(dialect.name, 0, 0, 0)
    usage = traced(dialect.parse(*steps)).usage
    assert (usage.input_tokens, usage.output_tokens) == (9, 4)


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [((10, 500), (0, 0), (510, 500)), ((10, 500), (10, 0), (510, 500)), ((90, 0), (0, 90), (90, 90))],
)
def test_anthropic_keeps_each_part_of_the_input_and_counts_none_twice(first, last, expected):
    first, last = ({"input_tokens": new, "cache_read_input_tokens": cached} for new, cached in (first, last))
    start = {"type": "message_start", "message": {"usage": first}}
    usage = ANTHROPIC.parse([start, {"type": "message_delta", "usage": last}]).usage
    assert (usage.input_tokens, usage.cached_tokens) == expected


@pytest.mark.parametrize(
    ("reports", "costs"), [([(0, 0)], []), ([(9, 0.5), (0, 0)], [Cost(0.5)]), ([(9, 0)], [Cost(0)])]
)
def test_a_reply_is_free_only_if_it_was_counted(reports, costs):
    usages = [{"usage": {"prompt_tokens": n, "completion_tokens": n, "cost": usd}} for n, usd in reports]
    assert CHAT.parse(CHAT.text("Hi"), CHAT.end("stop"), usages).of(Cost) == costs


def test_voice_lanes_doubt_zeros_too():
    done = {"type": "response.done", "response": {"usage": {"input_tokens": 0, "output_tokens": 0}}}
    assert (
        spoken(RealtimeParser, {"type": "response.output_text.delta", "delta": "Hi"}, done).usage == Usage()
    )
    said = {"serverContent": {"modelTurn": {"parts": [{"text": "Hi"}]}, "turnComplete": True}}
    zeros = {"usageMetadata": {"promptTokenCount": 0, "responseTokenCount": 0}}
    assert spoken(LiveParser, said | zeros).usage == Usage()


# Every token that was billed is counted.


@pytest.mark.parametrize("name", [name for name in DIALECTS if not name.startswith(("cohere", "ollama"))])
def test_what_only_the_total_holds_is_hidden_reasoning(name):
    reply = DIALECTS[name].parse(DIALECTS[name].text("Hi"), counts(name, 10, 20, 430))
    assert reply.usage == Usage(10, 420, 400)
    assert reply.of(Reasoning) == [Reasoning("", summary=True)]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"reasoning_tokens": 400}, Usage(10, 420, 400)),
        ({"reasoning_tokens": 390, "total_tokens": 430}, Usage(10, 420, 390)),
        ({"reasoning_tokens": 15, "total_tokens": 30}, Usage(10, 20, 15)),
        ({"reasoning_tokens": 400, "cached_tokens": 7, "total_tokens": 437}, Usage(17, 420, 400, 7)),
        ({"cached_tokens": 500}, Usage(510, 20, cached_tokens=500)),
        ({"completion_tokens": 0, "total_tokens": 30}, Usage(10, 20)),
        ({"prompt_tokens": 0, "total_tokens": 30}, Usage(None, 20)),
        ({"prompt_tokens": 0, "completion_tokens": 0, "input_tokens": 3, "output_tokens": 4}, Usage(3, 4)),
        ({"cached_tokens": 0, "prompt_cache_hit_tokens": 6}, Usage(10, 20, cached_tokens=6)),
    ],
)
def test_parts_that_are_counted_apart_are_added(fields, expected):
    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 20} | fields}
    assert CHAT.parse(CHAT.text("Hi"), [usage]).usage == expected


def test_gemini_thoughts_that_are_in_both_counts_are_counted_once():
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 420, "thoughtsTokenCount": 400}
    reply = DIALECTS["gemini/chat"].parse([{"usageMetadata": usage | {"totalTokenCount": 430}}])
    assert reply.usage == Usage(10, 420, 400)


def test_cohere_counts_its_reasoning():
    tokens = {"input_tokens": 10, "output_tokens": 80, "reasoning_tokens": 63}
    reply = DIALECTS["cohere/chat"].parse([{"type": "message-end", "delta": {"usage": {"tokens": tokens}}}])
    assert reply.usage == Usage(10, 80, 63)


# What is sent twice counts once, and what is sent only at the end still counts.


def fragments(name, pieces):
    """One call, whose arguments come in these pieces."""
    opening, more = DIALECTS[name].call("find", pieces[0]), pieces[1:]
    if name == "openai/responses":
        return [opening[0], *(event("function_call_arguments.delta", delta=piece) for piece in pieces)]
    return [*opening, *(DIALECTS[name].call(None, piece)[-1] for piece in more)]


def event(kind, index=0, **fields):
    return {"type": f"response.{kind}", "output_index": index, **fields}


@pytest.mark.parametrize(
    "name",
    ["openai/chat", "openai/responses", "anthropic/chat", "cohere/chat", "cloudflare/chat", "bedrock/chat"],
)
@pytest.mark.parametrize(
    ("pieces", "arguments"),
    [
        (["{}", K9], K9),
        (["{}", '{"id"', ':"K9"}'], K9),
        ([K9, "{}"], K9),
        ([K9, K9, K9], K9),
        (['{"id"', ':"K9"}', '{"id": "K9"}'], K9),
        ([K9, '{"id"', ':"K9"}'], K9),
        (["{", '{"id":', '{"id":"K', K9], K9),
        (['{"id":', K9], K9),
        (["{}"], "{}"),
        (['{"id":', K9, "}"], '{"id":{"id":"K9"}}'),
        (['{"id":"a ', "{}", "{}", ' b"}'], '{"id":"a {}{} b"}'),
        (['{"n":1', "0", "0", "}"], '{"n":100}'),
    ],
)
def test_arguments_that_are_sent_again_count_once(name, pieces, arguments):
    dialect = DIALECTS[name]
    reply = dialect.parse(fragments(name, pieces), dialect.end(dialect.stop))
    assert reply.tool_calls == [{"name": "find", "arguments": json.loads(arguments)}]
    assert (reply.failure, reply.events[-1]) == (None, End("tool_call"))


@given(
    value=st.recursive(
        st.sampled_from([{}, "}{", "{}", 1]),
        lambda inner: st.dictionaries(st.sampled_from("ab"), inner) | st.lists(inner, max_size=2),
        max_leaves=5,
    ),
    cuts=st.lists(st.integers(0, 30), max_size=8),
)
def test_honest_arguments_survive_any_split(value, cuts):
    pieces = cut_at(json.dumps({"a": value}, separators=(",", ":")), cuts)
    reply = CHAT.parse(fragments("openai/chat", pieces), CHAT.end("stop"))
    assert reply.tool_calls == [{"name": "find", "arguments": {"a": value}}]


def chat_call(index, call_id, arguments):
    return {"index": index, "id": call_id, "function": {"name": "find", "arguments": arguments}}


@pytest.mark.parametrize(
    ("calls", "count"),
    [
        ([(0, "a", "{}"), (0, "a", K9)], 1),
        ([(0, "a", K9), (0, "a", K9)], 1),
        ([(0, "a", K9), (0, None, K9)], 1),
        ([(0, "a", K9), (1, "a", K9)], 1),
        ([(0, "a", K9), (0, "b", K9)], 2),
        ([(0, None, K9), (1, None, K9)], 2),
        ([(0, None, K9), (0, None, K9)], 2),
    ],
)
def test_a_call_is_a_repeat_only_if_its_id_says_so(calls, count):
    reply = CHAT.parse([chat_delta(tool_calls=[chat_call(*call)]) for call in calls], CHAT.end("stop"))
    assert reply.tool_calls == [{"name": "find", "arguments": {"id": "K9"}}] * count


@pytest.mark.parametrize(("ids", "count"), [("aa", 1), ("ab", 2), ([None, None], 2)])
def test_whole_calls_are_told_apart_by_their_ids(ids, count):
    parts = [{"functionCall": {"id": each, "name": "find", "args": {"id": "K9"}}} for each in ids]
    gemini = DIALECTS["gemini/chat"].parse([{"candidates": [{"content": {"parts": [p]}}]} for p in parts])
    ollama = DIALECTS["ollama/chat"].parse([{"message": {"tool_calls": [chat_call(0, i, K9)]}} for i in ids])
    assert len(gemini.tool_calls) == len(ollama.tool_calls) == count


def message_item(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def every_event_of_a_response(last):
    """The events of a reply with reasoning, the same text twice, and a call. Each has its series first."""
    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}
    call = {"type": "function_call", "name": "find", "call_id": "c", "arguments": K9}
    events = [
        ("delta", event("reasoning_summary_text.delta", delta="Hm.")),
        ("done", event("reasoning_summary_text.done", text="Hm.")),
        ("part", event("reasoning_summary_part.done", part=thought["summary"][0])),
        ("item", event("output_item.done", item=thought)),
    ]
    for index in (1, 2):
        events += [
            *[("delta", event("output_text.delta", index, delta="ha"))] * 2,
            ("done", event("output_text.done", index, text="haha")),
            ("part", event("content_part.done", index, part=message_item("haha")["content"][0])),
            ("item", event("output_item.done", index, item=message_item("haha"))),
        ]
    output = [thought, message_item("haha"), message_item("haha"), call | {"call_id": "renamed"}]
    return [
        *events,
        ("delta done part", event("output_item.added", 3, item=call | {"arguments": ""})),
        ("delta part", event("function_call_arguments.delta", 3, call_id="c", delta=K9)),
        ("done", event("function_call_arguments.done", 3, call_id="c", arguments=K9)),
        ("item", event("output_item.done", 3, item=call)),
        ("output", {"type": last, "response": {"output": output}}),
    ]


@pytest.mark.parametrize("last", ["response.completed", "response.done"], ids=["Responses", "Realtime"])
@given(sent=st.sets(st.sampled_from(["delta", "done", "part", "item", "output"]), min_size=1))
def test_any_of_a_responses_closing_events_give_it_once(last, sent):
    events = [each for series, each in every_event_of_a_response(last) if sent & set(series.split())]
    events += [] if "output" in sent else [{"type": last, "response": {}}]
    reply = spoken(RealtimeParser, *events) if last == "response.done" else RESPONSES.parse(events)
    assert (reply.failure, reply.reasoning, reply.text) == (None, "Hm.", "hahahaha")
    assert reply.tool_calls == [{"name": "find", "arguments": {"id": "K9"}}]


@pytest.mark.parametrize(
    ("streamed", "whole", "text"),
    [
        ("", "Bergen", "Bergen"),
        ("Ber", "Bergen", "Bergen"),
        ("Bergen", "Bergen", "Bergen"),
        ("A", "[1]A", "A"),
    ],
)
def test_a_closing_event_adds_only_what_was_not_streamed(streamed, whole, text):
    done = event("output_text.done", text=whole)
    closings = {
        "openai/responses": [done, done, *RESPONSES.end("")],
        "openai/chat": [{"choices": [{"delta": {}, "message": {"content": whole}, "finish_reason": "stop"}]}],
        "cohere/v1": [{"event_type": "stream-end", "response": {"text": whole}}],
    }
    for name, closing in closings.items():
        reply = DIALECTS[name].parse(DIALECTS[name].text(streamed), closing)
        assert (reply.failure, reply.text) == (None, text), name


def test_a_chat_streams_last_message_repeats_nothing():
    said = {"reasoning_content": "Hm.", "content": "Well.", "tool_calls": [chat_call(0, "a", K9)]}
    whole = said | {"tool_calls": [*said["tool_calls"], chat_call(1, "b", K9)]}
    reply = CHAT.parse([chat_delta(**said), {"choices": [{"message": whole, "finish_reason": "stop"}]}])
    assert (reply.reasoning, reply.text, len(reply.tool_calls)) == ("Hm.", "Well.", 2)


def test_openrouters_last_details_do_not_repeat_the_reasoning():
    details = [{"type": "reasoning.text", "text": "Hm.", "signature": "x"}]
    assert CHAT.parse([chat_delta(reasoning="Hm."), chat_delta(reasoning_details=details)]).reasoning == "Hm."


@each_dialect()
def test_a_model_may_repeat_itself(dialect):
    reply = dialect.parse(*map(dialect.text, ["ha", "ha", "haha"]), dialect.end(dialect.stop))
    assert reply.text == "hahahaha"


@pytest.mark.parametrize(
    ("dialect", "body"),
    [
        (RESPONSES, {"object": "response", "status": "completed", "output": [message_item("Hi")]}),
        (
            ANTHROPIC,
            {"type": "message", "content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"},
        ),
    ],
)
def test_a_reply_that_is_not_streamed_is_read(dialect, body):
    reply = parse_every_way(dialect.protocol, json.dumps(body).encode(), content_type="application/json")
    assert (reply.failure, reply.text, reply.end) == (None, "Hi", "stop")


# Reasoning is not the answer.


@pytest.mark.parametrize(
    ("opener", "closer"),
    [
        *(
            (f"<{name}>", f"</{name}>")
            for name in ("thought", "thinking", "reasoning", "seed:think", "mm:think")
        ),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|channel>thought", "<channel|>"),
        ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("", "</mm:think>"),
    ],
)
def test_other_models_tags_hold_reasoning_wherever_they_are_split(opener, closer):
    text = f"{opener}Perhaps <b>Oslo.{closer}\nBergen"
    for pieces in [list(text), *([text[:cut], text[cut:]] for cut in range(len(text)))]:
        trace = traced(CHAT.parse(*map(CHAT.text, pieces), CHAT.end("stop")))
        assert (trace.reasoning.removeprefix("["), trace.text) == ("Perhaps <b>Oslo.", "Bergen")


@pytest.mark.parametrize(
    "text",
    ["So: <reasoning>a</reasoning> b", "End with </thought>", "<thoughts>a</thoughts>", "[THIS]", "[TH"],
)
def test_an_answer_may_have_markup_of_its_own(text):
    assert traced(CHAT.parse(*map(CHAT.text, text), CHAT.end("stop"))).text == text


def test_the_first_token_of_a_json_list_is_not_held_back():
    parser = CHAT.protocol.parser((events := []).append, "m", "")
    parser.feed(sse(*CHAT.text("[")))
    assert events == [Text("[")]


@pytest.mark.parametrize("told_in", ["added", "done", "completed"])
def test_commentary_is_reasoning(told_in):
    items = [message_item("Let me see.", phase="commentary"), message_item(K9, phase="final_answer")]
    events = []
    for index, item in enumerate(items if told_in != "completed" else ()):
        events += [
            event("output_item.added", index, item=item if told_in == "added" else {"type": "message"}),
            event("output_text.delta", index, delta=item["content"][0]["text"]),
            event("output_item.done", index, item=item),
        ]
    trace = traced(RESPONSES.parse(events, [event("completed", response={"output": items})]))
    assert (trace.reasoning, trace.text) == ("Let me see.", K9)


def test_neither_a_reasoning_items_text_nor_audio_is_the_answer():
    thought = message_item("Hm.") | {"type": "reasoning"}
    reply = RESPONSES.parse([event("output_item.done", item=thought), event("audio.delta", delta="AAAA")])
    assert (reply.reasoning, reply.text) == ("Hm.", "")


# An error in an HTTP 200 is that error.

ERRORS = [
    {"choices": None, "base_resp": {"status_code": 1008, "status_msg": "no fuel"}},
    {"code": 1113, "msg": "no fuel", "success": False},
    {"code": "Arrearage", "message": "no fuel", "request_id": "r"},
    {"status": "439", "msg": "no fuel", "body": None},
    {"error_code": 17, "error_msg": "no fuel"},
    {"error": {"message": "no fuel"}},
    {"detail": "no fuel"},
    {"id": "r", "message": "no fuel"},
    {"Output": {"__type": "UnknownOperationException", "message": "no fuel"}, "Version": "1.0"},
]


@pytest.mark.parametrize("key", http_protocols(), ids="/".join)
def test_an_error_in_any_form_is_that_error(key):
    protocol, dialect = http_protocols()[key], DIALECTS.get("/".join(key))
    for error in ERRORS:
        body = json.dumps(error, indent=1).encode()
        assert parse_every_way(protocol, body, content_type="application/json").failure.message == "no fuel"
        if dialect:
            reply = dialect.parse(dialect.text("Hi"), [["x", error] if key[0] == "bedrock" else error])
            assert (reply.text, reply.failure.message) == ("Hi", "no fuel")


@pytest.mark.parametrize("parser", [RealtimeParser, LiveParser])
@pytest.mark.parametrize("error", ERRORS)
def test_a_voice_lane_reads_those_errors_too(parser, error):
    assert spoken(parser, error).failure.message == "no fuel"


@pytest.mark.parametrize(
    "body", [b'error: {"message": "no fuel"}\n\n', b'[{"error": {"message": "no fuel"}}]']
)
def test_an_error_outside_the_protocols_frames_is_read(body):
    assert parse(CHAT.protocol, [body]).failure.message == "no fuel"


@pytest.mark.parametrize(
    "fields",
    [
        {"base_resp": {"status_code": 0, "status_msg": ""}},
        {"code": 0, "message": "Success"},
        {"code": 200, "msg": "ok", "success": True},
        {"error": {"message": "", "type": "", "code": None}},
        {"error": None, "errors": []},
        {"status": "processing", "message": "You are 2nd in the queue."},
    ],
)
def test_a_status_of_success_is_no_error(fields):
    reply = CHAT.parse([chat_delta("stop", content="Hi") | fields])
    assert (reply.failure, reply.text) == (None, "Hi")


@pytest.mark.parametrize(
    ("code", "message", "retried", "advice"),
    [
        (1008, "insufficient balance", False, "credit and billing"),
        (1004, "login fail", False, "--key-env"),
        (2013, "invalid params", False, "rejected the request"),
        (1002, "slow down", True, "rpm or tpm"),
    ],
)
async def test_such_an_error_is_retried_and_advised_on_as_its_status_would_be(code, message, retried, advice):
    body = {"base_resp": {"status_code": code, "status_msg": message}}
    with loopback(lambda _, peer: peer.reply(body)) as server:
        reply = await race(f"openai:m@{server.url}", retries=1, cold=True)
    assert (reply.failure.message, reply.failure.code, reply.failure.status) == (message, str(code), "error")
    assert advice in reply.failure.advice
    assert len(reply.of(Retrying)) == retried


def test_a_heartbeat_is_no_error():
    assert CHAT.parse([{"message": "keep-alive"}], CHAT.end("stop")).failure is None


# Blanks are not progress.


@pytest.mark.parametrize(
    ("first", "blank", "status"),
    [
        (chat_delta(content="Hi"), chat_delta(content=" "), "timeout"),
        (chat_delta(content="Hi"), chat_delta(content="\u200b"), "timeout"),
        (chat_delta(reasoning="Hm"), chat_delta(reasoning="\n"), "timeout"),
        (*(chat_delta(tool_calls=[chat_call(0, "a", each)]) for each in ("{", " ")), "timeout"),
        (chat_delta(content="Hi"), chat_delta(audio={"data": "AAAAAA=="}), "timeout"),
        (chat_delta("stop", content="Hi"), chat_delta(content=" "), None),
        (chat_delta("stop", content="Hi"), chat_delta("stop", content=" "), None),
    ],
)
async def test_a_server_that_drips_blanks_is_not_waited_for(monkeypatch, first, blank, status):
    def answer(_, peer):
        peer.write(STREAM_HEAD + chunk(sse(first)))
        for _ in range(200):
            peer.write(chunk(sse(blank)))
            peer.pause(0.03)
        peer.hang_up()

    monkeypatch.setattr(stream, "KEEP_ALIVE_FACTOR", 1.5)
    monkeypatch.setattr(stream, "USAGE_WAIT_S", 0.2)
    with loopback(answer) as server:
        reply = await race(f"openai:m@{server.url}", timeout=0.1 if status else 10, cold=True)
    assert (reply.failure and reply.failure.status) == status
    assert len(reply.events) < 100


def test_a_blank_after_an_end_marker_is_kept_if_the_reply_goes_on():
    reply = CHAT.parse([chat_delta("stop", content=text) for text in ("Blue", " ", "sky")])
    assert reply.text == "Blue sky"
