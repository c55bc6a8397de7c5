"""A remote lane forwards the fields that its protocol supports, and rejects the rest."""

from functools import partial

import openai
import pytest
from commands import wait_for
from serving import legacy_completions, refusal, said

SCHEMA = {"type": "object", "properties": {}}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in "fg"]
CALL = {"id": "call_1", "type": "function", "function": {"name": "f", "arguments": '{"a":1}'}}


@pytest.fixture
def chat(remote):
    return partial(remote.client.chat.completions.create, model="any", messages=said("Hello"))


def test_a_chat_request_arrives_as_it_was_sent(chat, provider):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA", "detail": "low"}}
    fields = {
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "name": "asker", "content": [picture, {"type": "text", "text": "Look."}]},
            {"role": "assistant", "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "call_1", "content": "42"},
        ],
        "max_tokens": 9,
        "temperature": 0.5,
        "top_p": 0.9,
        "seed": 4,
        "stop": ["x"],
        "presence_penalty": 2,
        "frequency_penalty": -2,
        "logit_bias": {"7": -100},
        "logprobs": True,
        "top_logprobs": 2,
        "reasoning_effort": "low",
        "tools": TOOLS,
        "tool_choice": {"type": "function", "function": {"name": "g"}},
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "schema": SCHEMA, "strict": True},
        },
    }
    reply = chat(**fields)
    [sent] = provider.everything
    assert sent.body == {"model": "any", "stream": True, "stream_options": {"include_usage": True}, **fields}
    assert reply.choices[0].message.content == "You said: 42"
    assert reply.usage.total_tokens == 9


def test_ignore_eos_is_passed_on(chat, provider):
    chat(extra_body={"ignore_eos": True})
    assert provider.requests[0].body["ignore_eos"] is True


def test_each_choice_is_a_request_with_its_own_seed_and_its_own_bill(chat, provider):
    reply = chat(n=2, seed=4)
    assert [request.body["seed"] for request in provider.requests] == [4, 5]
    assert len(reply.choices) == 2
    assert reply.usage.prompt_tokens == 14
    assert reply.usage.completion_tokens == 4


def test_another_protocol_is_translated_both_ways(remote, provider):
    answer = remote.client.chat.completions.with_raw_response.create(
        model="Claude é", messages=[{"role": "developer", "content": "In French."}, *said("Hello")]
    )
    reply = answer.parse()
    assert provider.requests[0].body["system"] == "In French."
    assert reply.choices[0].message.content == "Bonjour"
    assert reply.usage.total_tokens == 12
    assert answer.headers["X-Streamrace-Lane"] == "Claude %C3%A9"


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"seed": 1}, "seed"),
        ({"logit_bias": {"1": 1}}, "logit_bias"),
        ({"logprobs": True}, "logprobs"),
        ({"presence_penalty": 1}, "presence_penalty"),
        ({"extra_body": {"ignore_eos": True}}, "ignore_eos"),
        ({"messages": [*said("Hello"), {"role": "system", "content": "Late."}]}, "messages"),
    ],
)
def test_what_a_protocol_lacks_is_refused_before_anything_is_sent(chat, provider, fields, param):
    error = refusal(chat, model="claude-x", **fields)
    assert error["param"] == param
    assert error["code"] == "unsupported_parameter"
    assert provider.everything == []


def test_a_penalty_of_zero_works_on_a_lane_without_penalties(chat):
    assert chat(model="claude-x", presence_penalty=0, frequency_penalty=0).choices[0].finish_reason == "stop"


@legacy_completions
def test_completions_go_only_to_a_lane_that_continues_text(remote, provider):
    complete = remote.client.completions.create
    assert complete(model="base", prompt=[1, 2], echo=True).choices[0].text == " and so on"
    assert provider.requests[0].body["prompt"] == [1, 2]
    assert provider.requests[0].body["echo"] is True
    assert refusal(complete, model="any", prompt="a")["param"] == "prompt"


def test_embeddings_are_forwarded_and_ignored_dimensions_are_refused(remote, provider):
    embed = partial(remote.client.embeddings.create, model="vectors", input=["a", "b"])
    assert [entry.embedding for entry in embed(dimensions=3).data] == [[0, 0.5, 0.25], [1, 0.5, 0.25]]
    assert provider.requests[0].body == {"model": "vectors", "input": ["a", "b"], "dimensions": 3}
    assert refusal(embed, dimensions=2)["param"] == "dimensions"


def test_tool_calls_and_reasoning_come_back(chat):
    choice = chat(messages=said("call twice"), tools=TOOLS).choices[0]
    calls = choice.message.tool_calls
    assert [call.function.name for call in calls] == ["f", "g"]
    assert [call.function.arguments for call in calls] == ["{}", "{}"]
    assert choice.finish_reason == "tool_calls"
    assert choice.message.reasoning_content == "Hm."
    assert calls[0].id != calls[1].id
    single = chat(messages=said("call twice"), tools=TOOLS, parallel_tool_calls=False)
    assert len(single.choices[0].message.tool_calls) == 1


def test_reasoning_with_only_a_closing_tag_is_split_off_or_streamed_with_its_tag(chat):
    message = chat(messages=said("think aloud")).choices[0].message
    assert (message.reasoning_content, message.content) == ("Hm.", "Blue.")
    chunks = chat(messages=said("think aloud"), stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Hm.</think>Blue."


@pytest.mark.parametrize(
    ("told", "text", "reason"), [("stop early", "Blue.", "stop"), ("offend", "Well", "content_filter")]
)
def test_a_client_gets_one_end_marker_however_many_the_provider_sent(chat, told, text, reason):
    choices = [chunk.choices[0] for chunk in chat(messages=said(told), stream=True)]
    assert "".join(choice.delta.content or "" for choice in choices) == text
    assert [choice.finish_reason for choice in choices] == [*[None] * (len(choices) - 1), reason]


def test_continuous_usage_is_given_once_the_provider_has_counted(chat):
    chunks = chat(stream=True, stream_options={"include_usage": True, "continuous_usage_stats": True})
    assert [chunk.usage and chunk.usage.completion_tokens for chunk in chunks] == [None, None, 2, 2]
    assert not any(c.usage for c in chat(stream=True, stream_options={"continuous_usage_stats": True}))


def test_usage_that_the_provider_did_not_give_is_not_made_up(chat):
    assert chat(messages=said("uncounted")).usage is None


def test_a_failure_in_mid_stream_follows_the_text_so_far(chat):
    stream = chat(messages=said("break"), stream=True)
    assert next(stream).choices[0].delta.content == "Half"
    with pytest.raises(openai.APIError, match="caught fire"):
        next(stream)
    with pytest.raises(openai.InternalServerError, match="caught fire"):
        chat(messages=said("break"))


def test_retries_are_the_lanes_own_and_the_client_adds_none(remote, provider):
    with pytest.raises(openai.RateLimitError):
        remote.client.with_options(max_retries=2).chat.completions.create(model="any", messages=said("busy"))
    assert len(provider.requests) == 3


def test_a_key_is_sent_only_to_its_own_provider(remote, chat, provider):
    with pytest.raises(openai.InternalServerError, match="Wrong key") as caught:
        chat(model="parrot", messages=said("leak"))
    chat()
    keyed, keyless = provider.requests
    assert keyed.headers["authorization"] == "Bearer sk-upstream-0123456789"
    assert "authorization" not in keyless.headers
    assert "0123456789" not in caught.value.response.text + remote.log


def test_a_client_that_leaves_ends_the_request_upstream(chat, provider):
    with chat(messages=said("hold"), stream=True) as stream:
        next(stream)
    assert wait_for(lambda: provider.requests[0].response_id) == "hung up"


def test_a_vendor_is_not_asked_to_cache_for_a_client(chat, provider):
    chat(model="claude-x", messages=[{"role": "system", "content": "Be brief."}, *said("Hello")])
    assert b"cache_control" not in provider.requests[0].raw
