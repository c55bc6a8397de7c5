"""Chat on the real 135M model, through the official client."""

import json
import math
from functools import partial

import pytest
from local_lanes import REAL_CHAT_MODEL
from pydantic import BaseModel
from serving import refusal, said

pytestmark = pytest.mark.downloads

SKY, STORY = said("Why is the sky blue?"), said("Tell me a story.")
BANANA = 21285  # " banana"
CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris", "Oslo"]}},
    "required": ["city"],
}
TOOLS = [
    {"type": "function", "function": {"name": "weather", "description": "The weather.", "parameters": CITY}},
    {"type": "function", "function": {"name": "clock"}},
]


@pytest.fixture(scope="module")
def chat(real):
    return partial(real.client.chat.completions.create, model=REAL_CHAT_MODEL, messages=SKY, max_tokens=8)


@pytest.fixture(scope="module")
def text(chat):
    return lambda **fields: chat(**fields).choices[0].message.content


@pytest.fixture(scope="module")
def plain(text):
    return text()


def test_models_are_listed_and_found_by_either_name(real):
    assert [model.id for model in real.client.models.list()] == ["SmolLM2-135M", "all-MiniLM-L6-v2"]
    assert real.client.models.retrieve(REAL_CHAT_MODEL).id == "SmolLM2-135M"


def test_a_stream_is_the_whole_reply_in_pieces(chat, plain):
    *chunks, last = chat(stream=True, stream_options={"include_usage": True})
    choices = [chunk.choices[0] for chunk in chunks]
    assert "sky" in plain
    assert "".join(choice.delta.content or "" for choice in choices) == plain
    assert [choice.delta.role for choice in choices] == ["assistant", *[None] * 8]
    assert [choice.finish_reason for choice in choices] == [*[None] * 8, "length"]
    assert last.choices == []
    assert last.usage.completion_tokens == 8
    assert not any(chunk.usage for chunk in chat(stream=True, max_tokens=1))


def test_continuous_usage_counts_each_chunk(chat):
    *chunks, last = chat(stream=True, stream_options={"include_usage": True, "continuous_usage_stats": True})
    assert [chunk.usage.completion_tokens for chunk in chunks] == [*range(1, 9), 8]
    assert {chunk.usage.prompt_tokens for chunk in chunks} == {last.usage.prompt_tokens}


def test_usage_is_what_the_tokenizer_counts(chat):
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    reply = chat(messages=[{"role": "system", "content": "Be brief."}, *SKY])
    tokenizer = Tokenizer.from_file(hf_hub_download(REAL_CHAT_MODEL, "tokenizer.json"))
    prompt = (
        "<|im_start|>system\nBe brief.<|im_end|>\n"
        "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n"
    )
    read, written = (len(tokenizer.encode(each)) for each in (prompt, reply.choices[0].message.content))
    usage = reply.usage
    assert usage.prompt_tokens == read
    assert usage.completion_tokens == written
    assert usage.total_tokens == read + written
    extra = usage.extra
    assert 0 <= extra["queue_s"] < extra["ttft_s"] < extra["end_to_end_latency_s"]
    uncached = read - reply.usage.prompt_tokens_details.cached_tokens
    assert extra["prefill_tokens_per_s"] == pytest.approx(uncached / extra["prefill_s"], rel=1e-3)
    assert extra["decode_tokens_per_s"] == pytest.approx((written - 1) / extra["decode_s"], rel=1e-3)


@pytest.mark.parametrize("cap", [{"max_tokens": 3}, {"max_tokens": None, "max_completion_tokens": 3}])
def test_either_cap_ends_the_reply(chat, plain, cap):
    reply = chat(**cap)
    assert reply.usage.completion_tokens == 3
    assert reply.choices[0].finish_reason == "length"
    assert plain.startswith(reply.choices[0].message.content)


def test_temperature_seed_and_top_p(text, plain):
    hot = partial(text, temperature=2, seed=1)
    first = hot()
    assert first != plain
    assert hot() == first
    assert hot(seed=2) != first
    assert hot(top_p=0) == plain


def test_stop_ends_the_reply_before_it(chat, plain):
    word = plain.split()[3]
    for stop in (word, ["never said", word]):
        choice = chat(stop=stop).choices[0]
        assert choice.message.content == plain.partition(word)[0]
        assert choice.finish_reason == "stop"


def test_n_gives_different_choices_and_counts_their_prompt_once(chat):
    sampled = partial(chat, messages=STORY, temperature=1.5, seed=3, max_tokens=4)
    one, three = sampled(), sampled(n=3)
    texts = [choice.message.content for choice in three.choices]
    assert len(set(texts)) == 3
    assert three.usage.prompt_tokens == one.usage.prompt_tokens
    assert three.usage.completion_tokens == 12
    streamed = ["", "", ""]
    for chunk in sampled(n=3, stream=True):
        streamed[chunk.choices[0].index] += chunk.choices[0].delta.content or ""
    assert streamed == texts


@pytest.mark.parametrize("penalty", ["presence_penalty", "frequency_penalty"])
def test_a_penalty_changes_how_much_is_repeated(chat, penalty):
    def different_tokens(amount):
        reply = chat(messages=STORY, max_tokens=32, logprobs=True, **{penalty: amount})
        return len({entry.token for entry in reply.choices[0].logprobs.content})

    assert different_tokens(2) > different_tokens(-2)


def test_logit_bias_forces_a_token(text):
    assert text(logit_bias={BANANA: 100}, max_tokens=3) == " banana" * 3


def test_logprobs_match_the_reply_and_rank_the_alternatives(chat, plain):
    assert chat(max_tokens=1).choices[0].logprobs is None
    assert chat(max_tokens=1, logprobs=True).choices[0].logprobs.content[0].top_logprobs == []
    entries = chat(logprobs=True, top_logprobs=20).choices[0].logprobs.content
    assert b"".join(bytes(entry.bytes) for entry in entries).decode() == plain
    for entry in entries:
        logprobs = [alternative.logprob for alternative in entry.top_logprobs]
        assert len(logprobs) == 20
        assert logprobs[0] == entry.logprob
        assert entry.top_logprobs[0].token == entry.token
        assert logprobs == sorted(logprobs, reverse=True)
        assert 0.3 < sum(map(math.exp, logprobs)) <= 1.001
    streamed = [chunk.choices[0].logprobs for chunk in chat(logprobs=True, top_logprobs=20, stream=True)]
    assert [entry for each in streamed if each for entry in each.content] == entries


def test_json_object_is_enforced(chat):
    closing_soon = {"logit_bias": {18: 12, 109: 12}, "max_tokens": 60}  # A quote and a closing brace.
    assert not chat(**closing_soon | {"max_tokens": 1}).choices[0].message.content.startswith("{")
    choice = chat(response_format={"type": "json_object"}, **closing_soon).choices[0]
    assert choice.finish_reason == "stop"
    assert type(json.loads(choice.message.content)) is dict


@pytest.mark.parametrize(
    "form",
    [
        {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY}},
        {"type": "json_object", "schema": json.dumps(CITY)},
    ],
)
def test_a_schema_is_enforced_even_at_a_high_temperature(text, form):
    reply = text(response_format=form, max_tokens=30, temperature=2, seed=1)
    assert json.loads(reply) in ({"city": "Paris"}, {"city": "Oslo"})


def test_the_client_parses_a_reply_into_its_model(real):
    class Inner(BaseModel):
        blue: bool

    class Outer(BaseModel):
        sky: Inner

    reply = real.client.chat.completions.parse(model=REAL_CHAT_MODEL, messages=SKY, response_format=Outer)
    assert isinstance(reply.choices[0].message.parsed.sky.blue, bool)


def test_tools_are_offered_unless_the_choice_is_none(chat, plain):
    withheld, offered = (chat(tools=TOOLS, tool_choice=choice) for choice in ("none", "auto"))
    assert withheld.choices[0].message.content == plain
    assert withheld.choices[0].message.tool_calls is None
    assert offered.usage.prompt_tokens > withheld.usage.prompt_tokens + 50


def test_a_required_call_is_made_and_its_result_is_read(chat):
    asked = said("What is the weather in Oslo?")
    choice = chat(messages=asked, tools=TOOLS[:1], tool_choice="required", max_tokens=40).choices[0]
    [call] = choice.message.tool_calls
    assert choice.finish_reason == "tool_calls"
    assert choice.message.content is None
    assert call.function.name == "weather"
    assert json.loads(call.function.arguments) in ({"city": "Paris"}, {"city": "Oslo"})

    def after(result):
        told = {"role": "tool", "tool_call_id": call.id, "content": result}
        reply = chat(messages=[*asked, choice.message, told], max_tokens=1, logprobs=True)
        return reply.choices[0].logprobs.content[0].logprob

    assert after("Snow.") != after("Sunshine.")


def test_a_named_tool_is_called_against_the_prompt_and_streams(real):
    with real.client.chat.completions.stream(
        model=REAL_CHAT_MODEL,
        messages=said("What is the weather in Oslo?"),
        tools=TOOLS,
        tool_choice={"type": "function", "function": {"name": "clock"}},
    ) as stream:
        [call] = stream.get_final_completion().choices[0].message.tool_calls
    assert call.function.name == "clock"
    assert call.function.arguments == "{}"
    assert bool(call.id)


def test_a_template_that_takes_a_late_system_message_gets_it(chat):
    late = chat(messages=[*SKY, {"role": "system", "content": "Be brief."}], max_tokens=1)
    assert late.usage.prompt_tokens > chat(max_tokens=1).usage.prompt_tokens


def test_a_follow_up_reports_its_cached_tokens(chat):
    first = chat()
    second = chat(messages=[*SKY, first.choices[0].message, *said("Why?")], max_tokens=1)
    assert second.usage.prompt_tokens_details.cached_tokens > first.usage.prompt_tokens


def test_another_question_reuses_the_system_prompt(chat):
    system = {"role": "system", "content": "Answer as a sailor would. " * 10}
    first, second = (chat(messages=[system, *said(text)], max_tokens=1).usage for text in ("Why?", "How?"))
    assert first.prompt_tokens_details.cached_tokens < 10 < 60 < second.prompt_tokens_details.cached_tokens


IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


@pytest.mark.parametrize(
    ("fields", "param", "words"),
    [
        ({"messages": said("word " * 9000)}, "messages", "context holds 8,192"),
        ({"messages": said([IMAGE])}, "messages", "only text"),
        ({"messages": [{**SKY[0], "name": "Zebedee"}]}, "messages", "a message's name"),
        ({"logit_bias": {999_999: 1}}, "logit_bias", "999999"),
        ({"reasoning_effort": "high"}, "reasoning_effort", "cannot honour"),
        ({"tools": [{"type": "function", "function": {"name": "f", "strict": True}}]}, "tools", "strict"),
        (
            {"response_format": {"type": "json_object", "schema": '{"type": "x"}'}},
            "response_format",
            "schema",
        ),
        ({"model": "all-MiniLM-L6-v2"}, "model", "only embeds"),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_what_the_model_cannot_do_is_refused_by_name(chat, fields, param, words, stream):
    error = refusal(chat, **fields, stream=stream)
    assert error["param"] == param
    assert words in error["message"]


def test_a_schema_does_not_make_the_server_fetch(chat, provider):
    form = {"type": "json_object", "schema": json.dumps({"$ref": f"{provider.url}/schema.json"})}
    assert refusal(chat, response_format=form)["param"] == "response_format"
    assert provider.everything == []


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_frees_the_model(real, text, plain, stream):
    # If they kept running, the sixteen endless replies would far outlast the next client's timeout.
    endless = {"max_tokens": 8000, "n": 16, "logit_bias": {BANANA: 100}, "stream": stream}
    connection = real.send("/v1/chat/completions", {"model": REAL_CHAT_MODEL, "messages": SKY, **endless})
    if stream:
        response = connection.getresponse()
        assert b"banana" in response.readline()
        response.close()
    else:
        real.call("/health")  # Once this returns, the server has read the earlier request.
    connection.close()
    assert text() == plain
