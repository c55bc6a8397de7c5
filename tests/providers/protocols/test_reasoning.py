"""Reasoning is told from the answer, and a summary of it from the real thing."""

import pytest
from dialects import DIALECTS, each_dialect, traced
from replies import chat_delta

from streamrace.providers.events import End, Logprob, Reasoning, Text, TextWasReasoning

CHAT = DIALECTS["openai/chat"]


@each_dialect()
@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("<think>thought</think>\n\nBlue.", "thought", "Blue."),
        ("thought</think>Blue.", "thought", "Blue."),
        ("a < b, `c`</think>\n\nBlue </think>", "a < b, `c`", "Blue </think>"),
        ("</think>Blue.", "", "Blue."),
        ("Not `</think>` yet.</think>Blue.", "Not `</think>` yet.", "Blue."),
    ],
)
def test_think_tags_split_anywhere(dialect, text, reasoning, answer):
    for pieces in [list(text), *([text[:cut], text[cut:]] for cut in range(len(text)))]:
        trace = traced(dialect.parse(*map(dialect.text, pieces), dialect.end(dialect.stop)))
        assert (trace.reasoning, trace.text) == (reasoning, answer)


@pytest.mark.parametrize(
    "text",
    [
        "It ends with `</think>`.",
        'It ends with "</think>".',
        "```\nx\n</think>\n```",
        "Use <think>x</think> tags, then </think>",
        '{"tag": "a</think>"}',
        "Cut at </thin",
    ],
)
def test_an_answer_may_mention_the_closing_tag(text):
    for pieces in ([text], list(text)):
        reply = CHAT.parse(*map(CHAT.text, pieces), CHAT.end("stop"))
        assert (reply.text, reply.of(TextWasReasoning)) == (text, [])


@each_dialect(having="thought")
def test_a_closing_tag_is_text_once_reasoning_has_come_another_way(dialect):
    reply = dialect.parse(dialect.thought("Hm."), dialect.text("a</think>b"), dialect.end(dialect.stop))
    assert (reply.reasoning, reply.text) == ("Hm.", "a</think>b")


def test_text_is_not_held_back_in_case_it_proves_to_be_reasoning():
    reply = CHAT.parse(*map(CHAT.text, ["thought", "</think>", "\n\n", "Blue."]), CHAT.end("stop"))
    assert reply.events == [Text("thought"), TextWasReasoning(), Text("Blue."), End()]
    assert list(traced(reply).answer_chunks.at) == [2]


@each_dialect(having="thought")
def test_blank_space_does_not_begin_the_answer(dialect):
    steps = dialect.text("\n\n"), dialect.thought("Hm."), dialect.text(" "), dialect.text("Blue.")
    reply = dialect.parse(*steps, dialect.end(dialect.stop))
    assert list(traced(reply).answer_chunks.at) == [reply.events.index(Text("Blue."))]


def test_text_that_looked_like_a_tag_keeps_its_logprobs():
    tokens = ["a", "<", "b"]
    scored = [
        {"choices": [{"delta": {"content": t}, "logprobs": {"content": [{"token": t, "logprob": -1}]}}]}
        for t in tokens
    ]
    kept = [logprob for text in CHAT.parse(scored).of(Text) for logprob in text.logprobs]
    assert kept == [Logprob(token, -1) for token in tokens]


@pytest.mark.parametrize(
    ("detail", "summary"),
    [
        ({"type": "reasoning.summary", "summary": "Hm."}, True),
        ({"type": "reasoning.text", "text": "Hm.", "format": "google-gemini-v1"}, True),
        ({"type": "reasoning.text", "text": "Hm.", "format": "unknown"}, False),
    ],
)
@pytest.mark.parametrize("repeated", ["Hm.", None])
def test_openrouters_details_say_whether_reasoning_is_a_summary(detail, summary, repeated):
    reply = CHAT.parse([chat_delta(reasoning=repeated, reasoning_details=[detail])])
    assert reply.of(Reasoning) == [Reasoning("Hm.", summary)]


def test_encrypted_reasoning_is_hidden_reasoning():
    reply = CHAT.parse([chat_delta(reasoning_details=[{"type": "reasoning.encrypted", "data": "eA=="}])])
    assert reply.of(Reasoning) == [Reasoning("", summary=True)]


@pytest.mark.parametrize(
    ("model", "summary"),
    [
        ("anthropic/claude-opus-5", True),
        ("google/gemini-3-pro", True),
        ("openai/o3", True),
        ("gpt-5.4", True),
        ("claude-3-7-sonnet", False),
        ("openai/gpt-oss-120b", False),
        ("marco-o1", False),
        ("Qwen3-8B-Claude-Opus-Distill", False),
    ],
)
def test_a_model_that_only_summarises_does_so_through_any_gateway(model, summary):
    expected = [Reasoning("Hm.", summary)]
    assert CHAT.parse(CHAT.thought("Hm."), model=model).of(Reasoning) == expected
    assert CHAT.parse([{"model": model}], CHAT.thought("Hm."), model="auto").of(Reasoning) == expected
