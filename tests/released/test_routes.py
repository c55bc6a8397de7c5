"""The routes of `streamrace serve`, with the fields and headers that clients read."""

import json

import pytest
from serving import said, serving


@pytest.fixture(scope="module")
def served():
    with serving("fake:fast", "--set", "1.name=quick", "--max-tokens", 2) as running:
        yield running


def test_a_chat_completion(served):
    answer = served.call("/v1/chat/completions", {"model": "quick", "messages": said("Hi"), "n": 2})
    assert answer.headers["X-Streamrace-Lane"] == "quick"
    assert set(answer.body) >= {"id", "object", "created", "model", "choices", "usage"}
    assert [each["finish_reason"] for each in answer.body["choices"] if each["message"]["content"]] == [
        "length"
    ] * 2
    assert set(answer.body["usage"]) >= {"prompt_tokens", "completion_tokens", "total_tokens"}
    timings = "queue_s ttft_s prefill_s prefill_tokens_per_s decode_s end_to_end_latency_s"
    assert set(answer.body["usage"]["extra"]) >= set(timings.split())


def test_a_streamed_chat_completion(served):
    request = {"model": "quick", "messages": said("Hi"), "stream": True, "max_tokens": 12}
    options = {"stream_options": {"include_usage": True, "continuous_usage_stats": True}}
    *_, last, done = served.call("/v1/chat/completions", request | options).raw.decode().split("data: ")
    assert done.strip() == "[DONE]"
    assert json.loads(last)["usage"]["extra"]["decode_tokens_per_s"] > 0


def test_models_and_health(served):
    (listed,) = served.call("/v1/models").body["data"]
    assert set(listed) >= {"id", "object", "created", "owned_by"}
    assert served.call("/v1/models/quick").body == listed
    health = served.call("/health")
    assert (health.status, health.body["status"]) in [(200, "ready"), (503, "loading")]


@pytest.mark.parametrize(("route", "field"), [("/v1/completions", "prompt"), ("/v1/embeddings", "input")])
def test_the_other_openai_routes_name_an_unknown_model(served, route, field):
    answer = served.call(route, {"model": "missing", field: "Hi"})
    assert (answer.status, answer.body["error"]["code"]) == (404, "model_not_found")
    assert set(answer.body["error"]) >= {"message", "type", "param"}


def test_the_huixiangdou_routes(served):
    request = {"prompt": "And at night?", "backend": "quick", "history": [["The sky?", "Blue."]]}
    answer = served.call("/inference", request).body
    assert answer["text"]
    assert answer["error"] == ""
    assert served.call("/stream", request).raw.startswith(b"data:")
