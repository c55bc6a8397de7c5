"""When a reply is over, and why, in every protocol."""

import pytest
from dialects import DIALECTS, each_dialect, traced
from loopback import STREAM_END, STREAM_HEAD, chunk, loopback
from replies import Reply, chat_delta, race, sse

from streamrace.providers.events import End, Note, Text
from streamrace.providers.http import stream
from streamrace.providers.protocols.registry import http_protocols

CHAT = DIALECTS["openai/chat"]
FILTERS = {
    "openai/chat": "content_filter sensitive refusal",
    "openai/completions": "content_filter",
    "openai/responses": "content_filter",
    "anthropic/chat": "refusal",
    "gemini/chat": "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII MODEL_ARMOR IMAGE_SAFETY",
    "cohere/chat": "ERROR_TOXIC",
    "cohere/v1": "ERROR_TOXIC",
    "cloudflare/chat": "content_filter",
    "bedrock/chat": "guardrail_intervened content_filtered",
}
CAPS = {
    "openai/chat": "length model_length max_tokens",
    "openai/completions": "length",
    "openai/responses": "max_output_tokens",
    "anthropic/chat": "max_tokens model_context_window_exceeded",
    "gemini/chat": "MAX_TOKENS",
    "cohere/chat": "MAX_TOKENS",
    "cohere/v1": "MAX_TOKENS",
    "cloudflare/chat": "length",
    "ollama/chat": "length",
    "ollama/completions": "length",
    "bedrock/chat": "max_tokens model_context_window_exceeded",
}
FAILURES = {
    "openai/chat": "error abort",
    "openai/responses": "reasoning_deadline_exceeded",
    "anthropic/chat": "pause_turn server_timeout",
    "gemini/chat": "MALFORMED_FUNCTION_CALL OTHER",
    "cohere/chat": "TIMEOUT",
    "bedrock/chat": "malformed_tool_use",
}


def each_word(table):
    pairs = [(name, word) for name, words in table.items() for word in words.split()]
    return pytest.mark.parametrize(("name", "word"), pairs)


def usage(tokens):
    return {"usage": {"prompt_tokens": 3, "completion_tokens": tokens}}


def test_every_text_protocol_has_a_dialect():
    assert DIALECTS.keys() == {"/".join(key) for key in http_protocols() if key[1] != "embeddings"}


@each_word(FILTERS)
def test_a_filter_is_named_and_outlasts_an_ordinary_marker_on_either_side(name, word):
    dialect = DIALECTS[name]
    stop, filtered = dialect.end(dialect.stop), dialect.end(word)
    for ending in ([filtered], [stop, filtered], [filtered, stop], [filtered, dialect.text("!"), stop]):
        reply = dialect.parse(dialect.text("Well"), *ending)
        assert reply.failure is None
        assert reply.of(End)[-1] == End("filtered")


@each_word(CAPS)
def test_a_cap_is_named_whether_it_cut_the_answer_or_the_reasoning(name, word):
    dialect = DIALECTS[name]
    for start in ("Well", "<think>Hm"):
        reply = dialect.parse(dialect.text(start), dialect.end(word))
        assert (reply.failure, reply.end) == (None, "length")


@each_word(FAILURES)
def test_a_reply_that_the_server_gave_up_on_fails(name, word):
    dialect = DIALECTS[name]
    reply = dialect.parse(dialect.text("Well"), dialect.end(word))
    assert word in reply.failure.message
    assert reply.text == "Well"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("openai/chat", chat_delta(refusal="No.")),
        ("openai/chat", chat_delta(content=[{"type": "refusal", "refusal": "No."}])),
        ("openai/responses", {"type": "response.refusal.delta", "delta": "No."}),
        ("openai/responses", {"type": "response.refusal.done", "refusal": "No."}),
    ],
)
def test_a_refusal_with_an_ordinary_marker_is_filtered(name, message):
    dialect = DIALECTS[name]
    reply = dialect.parse([message], dialect.end(dialect.stop))
    assert (reply.text, reply.end) == ("No.", "filtered")


@pytest.mark.parametrize(("native", "end"), [("SAFETY", "filtered"), ("MAX_TOKENS", "length"), ("x", "stop")])
def test_the_vendors_own_word_shows_through_a_gateway(native, end):
    assert CHAT.parse([{"choices": [{"finish_reason": "stop", "native_finish_reason": native}]}]).end == end


@pytest.mark.parametrize(("tokens", "reason"), [(7, "stop"), (8, "length")])
def test_a_cap_that_is_not_signalled_is_told_by_the_count(tokens, reason):
    reply = Reply()
    parser = DIALECTS["cloudflare/chat"].protocol.parser(reply.events.append, "m", "", max_tokens=8)
    parser.feed(sse({"response": "Well"}, usage(tokens), "[DONE]"))
    assert reply.end == reason
    assert reply.of(Note) == []


@each_dialect(having="thought")
def test_a_marker_after_the_reasoning_does_not_end_the_reply(dialect):
    stop = dialect.end(dialect.stop)
    reply = dialect.parse(dialect.thought("Hm."), stop, dialect.text("Blue."), stop)
    assert reply.failure is None
    assert reply.events[-2:] == [Text("Blue."), End("stop")]
    assert traced(reply).ended_at == len(reply.events) - 1


@each_dialect()
def test_content_after_a_marker_reopens_the_reply(dialect):
    start = dialect.text("Blue"), dialect.end(dialect.stop), dialect.text(", mostly")
    reply = dialect.parse(*start, dialect.end(CAPS[dialect.name].split()[0]))
    assert reply.events == [Text("Blue"), End("stop"), Text(", mostly"), End("length")]
    assert dialect.parse(*start).failure.status == "truncated"


@pytest.mark.parametrize("closing", ["[DONE]", usage(2)])
def test_done_or_the_final_count_closes_a_reopened_reply(closing):
    reply = CHAT.parse([chat_delta("stop", reasoning="Hm."), chat_delta(content="Blue."), closing])
    assert (reply.failure, reply.end, reply.of(Note)) == (None, "stop", [])


def test_a_running_count_does_not_close_a_reopened_reply():
    reply = CHAT.parse([chat_delta("stop", reasoning="Hm.") | usage(1), chat_delta(content="Bl") | usage(2)])
    assert reply.failure.status == "truncated"


async def test_an_answer_may_follow_the_reasonings_marker_later_than_usage_may(monkeypatch):
    def answer(_, peer):
        peer.write(STREAM_HEAD + chunk(sse(chat_delta("stop", reasoning="Hm."))))
        peer.pause(0.4)
        peer.write(chunk(sse(chat_delta("stop", content="Blue."), "[DONE]")) + STREAM_END)

    monkeypatch.setattr(stream, "USAGE_WAIT_S", 0.05)
    with loopback(answer) as server:
        reply = await race(f"openai:m@{server.url}", cold=True)
    assert (reply.failure, reply.text) == (None, "Blue.")
    assert reply.times_of(End)[0] - server.requests[0].received_at >= 0.39
