"""Invalid requests: each gets an OpenAI-style error that names its field, and reaches no provider."""

import json

import openai
import pytest
from serving import legacy_completions, refusal, said

pytestmark = legacy_completions

HELLO = said("Hello")
CALL = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
TOOL = {"type": "function", "function": {"name": "f"}}


def chosen(name):
    return {"type": "function", "function": {"name": name}}


def image(url):
    return said([{"type": "image_url", "image_url": {"url": url}}])


EITHER_ROUTE = [
    ({"presence_penalty": 2.1}, "presence_penalty"),
    ({"frequency_penalty": -2.1}, "frequency_penalty"),
    ({"logit_bias": {"5": 101}}, "logit_bias.5"),
    ({"logit_bias": {"5": -101}}, "logit_bias.5"),
    ({"logit_bias": {"five": 1}}, "logit_bias.five"),
    ({"stream_options": {"include_usage": True}}, "stream_options"),
    ({"best_of": 2}, "best_of"),
    ({"n": 17}, "n"),
    ({"n": 0}, "n"),
    ({"temperature": "warm"}, "temperature"),
    ({"max_tokens": 0}, "max_tokens"),
    ({"stop": [""]}, "stop[0]"),
    ({"top_k": 5}, "top_k"),
]
CHAT = [
    ({"logprobs": True, "top_logprobs": 21}, "top_logprobs"),
    ({"top_logprobs": 1}, "top_logprobs"),
    ({"messages": []}, "messages"),
    ({"messages": [{"role": "user"}]}, "messages[0].content"),
    ({"messages": [{"role": "system", "content": "Alone."}]}, "messages"),
    ({"messages": [{**HELLO[0], "tool_call_id": "a"}]}, "messages[0].tool_call_id"),
    ({"messages": [{**HELLO[0], "tool_calls": [CALL]}]}, "messages[0].tool_calls"),
    (
        {"messages": [*HELLO, {"role": "tool", "tool_call_id": "a", "content": ""}]},
        "messages[1].tool_call_id",
    ),
    ({"messages": image("data:image/png;base64,@@")}, "messages[0].content[0].image_url"),
    ({"tools": [TOOL], "tool_choice": chosen("g")}, "tool_choice"),
    ({"tool_choice": chosen("f")}, "tool_choice"),
    ({"tool_choice": "required"}, "tool_choice"),
    ({"tools": [TOOL], "tool_choice": "f"}, "tool_choice"),
    ({"tools": [TOOL, TOOL]}, "tools"),
    ({"response_format": {"type": "json_schema"}}, "response_format.json_schema"),
    ({"response_format": {"type": "json_object", "schema": "{"}}, "response_format.schema"),
    ({"store": True}, "store"),
]
COMPLETIONS = [
    ({"logprobs": 6}, "logprobs"),
    ({"suffix": "the end"}, "suffix"),
    ({"prompt": []}, "prompt"),
    ({"prompt": [1, "two"]}, "prompt"),
    ({"prompt": ["a"] * 9, "n": 2}, "prompt"),
]
EMBEDDINGS = [
    ({"input": []}, "input"),
    ({"input": ["a", ""]}, "input"),
    ({"input": ["a"] * 2049}, "input"),
    ({"encoding_format": "hex"}, "encoding_format"),
    ({"dimensions": 0}, "dimensions"),
]


@pytest.fixture(autouse=True)
def nothing_is_sent_on(provider):
    yield
    assert provider.everything == []


@pytest.mark.parametrize(("fields", "param"), EITHER_ROUTE + CHAT)
def test_chat(remote, fields, param):
    create = remote.client.chat.completions.create
    assert refusal(create, model="parrot", messages=HELLO, extra_body=fields)["param"] == param


@pytest.mark.parametrize(("fields", "param"), EITHER_ROUTE + COMPLETIONS)
def test_completions(remote, fields, param):
    assert (
        refusal(remote.client.completions.create, model="base", prompt="a", extra_body=fields)["param"]
        == param
    )


@pytest.mark.parametrize(("fields", "param"), EMBEDDINGS)
def test_embeddings(remote, fields, param):
    assert (
        refusal(remote.client.embeddings.create, model="vectors", input="a", extra_body=fields)["param"]
        == param
    )


def test_an_unknown_model_is_404_on_every_route(remote):
    client = remote.client
    for call in (
        lambda: client.chat.completions.create(model="parot", messages=HELLO),
        lambda: client.completions.create(model="parot", prompt="a"),
        lambda: client.embeddings.create(model="parot", input="a"),
        lambda: client.models.retrieve("parot"),
    ):
        with pytest.raises(openai.NotFoundError, match="parrot") as caught:
            call()
        assert caught.value.param == "model"
        assert caught.value.code == "model_not_found"


def test_a_url_in_a_message_is_not_fetched(remote, provider):
    error = refusal(
        remote.client.chat.completions.create, model="any", messages=image(f"{provider.url}/a.png")
    )
    assert "fetches no URL" in error["message"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b'{"model": "\xff"}',
        b'{"temperature": NaN}',
        pytest.param(b"[" * 100_000, id="deep"),
        json.dumps({"model": "parrot", "messages": said("\ud800")}).encode(),
    ],
)
def test_a_body_that_is_not_a_json_object(remote, body):
    answer = remote.call("/v1/chat/completions", body)
    assert answer.status == 400
    assert answer.body["error"]["code"] == "invalid_json"


def test_a_wrong_route_or_method(remote):
    assert "/v1" in remote.call("/chat/completions", {}).body["error"]["message"]
    answer = remote.call("/v1/chat/completions")
    assert answer.status == 405
    assert answer.headers["Allow"] == "POST"
