"""What a reply says was read, made and billed, and by which model."""

import pytest
from dialects import DIALECTS
from replies import json_lines, parse

from streamrace.providers.events import Cost, ServedBy, Usage
from streamrace.providers.protocols.registry import load_protocol
from streamrace.providers.redaction import Redactor

COHERE = {
    "tokens": {"input_tokens": 502, "output_tokens": 5},
    "billed_units": {"input_tokens": 7, "output_tokens": 2},
}
COHERE_USAGE = Usage(502, 5, billed_input_tokens=7, billed_output_tokens=2)


def chat(model="m", **fields):
    return {"model": model, "usage": {"prompt_tokens": 10, "completion_tokens": 7, **fields}}


def anthropic(**fields):
    return {"type": "message_delta", "usage": {"input_tokens": 10, "output_tokens": 7, **fields}}


def gemini(**fields):
    return {"usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 7, **fields}}


def modality(name, count):
    return [{"modality": "TEXT", "tokenCount": 1}, {"modality": name, "tokenCount": count}]


@pytest.mark.parametrize(
    ("name", "message", "expected"),
    [
        ("cohere/chat", {"type": "message-end", "delta": {"usage": COHERE}}, COHERE_USAGE),
        ("cohere/v1", {"event_type": "stream-end", "response": {"meta": COHERE}}, COHERE_USAGE),
        (
            "openai/chat",
            chat(
                prompt_tokens_details={"audio_tokens": 4, "cache_write_tokens": 2},
                completion_tokens_details={"audio_tokens": 5},
            ),
            Usage(10, 7, cache_write_tokens=2, input_audio_tokens=4, output_audio_tokens=5),
        ),
        ("openai/chat", chat() | {"service_tier": "flex"}, Usage(10, 7, service_tier="flex")),
        ("openai/chat", chat() | {"service_tier": "default"}, Usage(10, 7)),
        (
            "openai/chat",
            chat(prompt_audio_seconds=30, service_tier="priority"),
            Usage(10, 7, input_audio_seconds=30, service_tier="priority"),
        ),
        (
            "openai/chat",
            chat(cache_read_input_tokens=20, cache_creation_input_tokens=5, total_tokens=42),
            Usage(35, 7, cached_tokens=20, cache_write_tokens=5),
        ),
        ("openai/chat", chat(total_tokens=117), Usage(10, 107, 100)),
        (
            "anthropic/chat",
            anthropic(
                cache_creation_input_tokens=5,
                cache_creation={"ephemeral_1h_input_tokens": 3},
                server_tool_use={"web_search_requests": 2},
                speed="fast",
            ),
            Usage(15, 7, cache_write_tokens=5, cache_write_1h_tokens=3, web_searches=2, service_tier="fast"),
        ),
        (
            "anthropic/chat",
            anthropic(
                iterations=[
                    {"type": "compaction", "input_tokens": 100, "output_tokens": 20},
                    {"type": "message", "input_tokens": 10, "output_tokens": 7},
                ]
            ),
            Usage(110, 7, billed_output_tokens=27),
        ),
        (
            "gemini/chat",
            gemini(toolUsePromptTokenCount=30, trafficType="ON_DEMAND_FLEX"),
            Usage(40, 7, service_tier="flex"),
        ),
        (
            "gemini/chat",
            gemini(promptTokensDetails=modality("AUDIO", 9), candidatesTokensDetails=modality("IMAGE", 6)),
            Usage(10, 7, input_audio_tokens=9, output_image_tokens=6),
        ),
        (
            "ollama/chat",
            {"done": True, "prompt_eval_count": 10, "prompt_eval_cached_count": 4, "eval_count": 7},
            Usage(10, 7, cached_tokens=4),
        ),
        (
            "bedrock/chat",
            [
                "metadata",
                {
                    "usage": {
                        "inputTokens": 10,
                        "cacheWriteInputTokens": 5,
                        "cacheDetails": [{"ttl": "1h", "inputTokens": 3}, {"ttl": "5m", "inputTokens": 2}],
                    },
                    "serviceTier": {"type": "flex"},
                },
            ],
            Usage(15, cache_write_tokens=5, cache_write_1h_tokens=3, service_tier="flex"),
        ),
    ],
)
def test_everything_that_is_billed_is_counted(name, message, expected):
    assert DIALECTS[name].parse([message]).usage == expected


@pytest.mark.parametrize("cached", [None, 0, 4])
def test_a_cached_count_is_unknown_unless_it_is_reported(cached):
    details = {"cached_tokens": cached}
    messages = {
        "openai/chat": chat(prompt_tokens_details=details),
        "openai/responses": {
            "type": "response.completed",
            "response": {"usage": {"input_tokens": 10, "input_tokens_details": details}},
        },
        "anthropic/chat": anthropic(cache_read_input_tokens=cached),
        "gemini/chat": gemini(cachedContentTokenCount=cached),
        "cohere/chat": {"type": "message-end", "delta": {"usage": COHERE | details}},
        "ollama/chat": {"done": True, "prompt_eval_count": 10, "prompt_eval_cached_count": cached},
        "bedrock/chat": ("metadata", {"usage": {"inputTokens": 10, "cacheReadInputTokens": cached}}),
    }
    for name, message in messages.items():
        usage = DIALECTS[name].parse([message]).usage
        assert usage.input_tokens, name
        assert (usage.cached_tokens, usage.cache_write_tokens) == (cached, None), name


def test_responses_counts_its_searches_but_not_the_pages_that_it_opens():
    steps = [
        {"type": "response.output_item.done", "item": {"type": "web_search_call", "action": {"type": action}}}
        for action in ("search", "open_page", "search")
    ]
    ending = {"type": "response.completed", "response": {"service_tier": "priority"}}
    assert DIALECTS["openai/responses"].parse(steps, [ending]).usage == Usage(
        web_searches=2, service_tier="priority"
    )


def test_a_gateways_fee_is_added_to_the_bill_on_the_users_own_key():
    message = chat(cost=0.25, is_byok=True, cost_details={"upstream_inference_cost": 5})
    assert DIALECTS["openai/chat"].parse([message]).of(Cost) == [Cost(5.25)]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("openai/chat", {"model": "real"}),
        ("openai/completions", {"model": "real"}),
        ("openai/responses", {"type": "response.created", "response": {"model": "real"}}),
        ("anthropic/chat", {"type": "message_start", "message": {"model": "real"}}),
        ("gemini/chat", {"modelVersion": "real"}),
        ("cloudflare/chat", {"model": "real"}),
        ("ollama/chat", {"model": "real"}),
        ("ollama/completions", {"model": "real"}),
        ("bedrock/chat", ["metadata", {"trace": {"promptRouter": {"invokedModelId": "real"}}}]),
    ],
)
def test_the_model_that_the_reply_names_is_reported_once(name, message):
    dialect = DIALECTS[name]
    assert dialect.parse([message, message]).of(ServedBy) == [ServedBy("real")]
    assert dialect.parse(dialect.text("a"), dialect.end(dialect.stop)).of(ServedBy) == []


@pytest.mark.parametrize(
    ("family", "fields"), [("openai", {"data": [{"embedding": [1]}]}), ("ollama", {"embeddings": [[1]]})]
)
def test_an_embedding_names_its_model(family, fields):
    reply = parse(load_protocol(family, "embeddings"), [json_lines({"model": "real", **fields})])
    assert reply.of(ServedBy) == [ServedBy("real")]


def test_a_key_that_comes_back_as_the_models_name_is_hidden():
    key = "dummy-key-for-loopback"
    assert Redactor([key]).event(ServedBy(key)) == ServedBy("[hidden]")
