"""How each protocol encodes the request features that only `streamrace serve` uses."""

import json

import pytest
from loopback import loopback, only_listening
from replies import race

from streamrace.providers.events import Ready
from streamrace.providers.protocols.registry import http_protocols
from streamrace.providers.request import CalledTool, Message, Request, Settings, Tool, asking

CALLED = Request(
    settings=Settings(tools=(Tool("lap"),)),
    messages=(
        Message("user", "Go."),
        Message("assistant", "", calls=(CalledTool("id1", "lap", {"n": 1}),)),
        Message("tool", "Done", call_id="id1", name="lap"),
    ),
    verbatim=True,
)


@pytest.fixture(scope="module")
def send():
    with loopback(only_listening) as server:

        async def send(lane, request):
            reply = await race(f"{lane}@{server.origin}", request, cold=True)
            return server.requests[-1].body, reply.of(Ready)[0].dropped

        yield send


@pytest.mark.parametrize(
    ("lane", "call", "result"),
    [
        (
            "openai/responses:m",
            {"type": "function_call", "call_id": "id1", "name": "lap", "arguments": '{"n":1}'},
            {"type": "function_call_output", "call_id": "id1", "output": "Done"},
        ),
        (
            "anthropic:m",
            {"type": "tool_use", "id": "id1", "name": "lap", "input": {"n": 1}},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "id1", "content": "Done"}]},
        ),
        (
            "bedrock:m",
            {"toolUse": {"toolUseId": "id1", "name": "lap", "input": {"n": 1}}},
            {
                "role": "user",
                "content": [{"toolResult": {"toolUseId": "id1", "content": [{"text": "Done"}]}}],
            },
        ),
        (
            "gemini:m",
            {"name": "lap", "args": {"n": 1}},
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "lap", "response": {"output": "Done"}}}],
            },
        ),
        (
            "ollama:m",
            {"function": {"name": "lap", "arguments": {"n": 1}}},
            {"role": "tool", "content": "Done", "tool_name": "lap"},
        ),
        (
            "cohere:m",
            {"id": "id1", "type": "function", "function": {"name": "lap", "arguments": '{"n":1}'}},
            {"role": "tool", "content": "Done", "tool_call_id": "id1"},
        ),
    ],
)
async def test_a_call_and_its_result(send, lane, call, result):
    body, dropped = await send(lane, CALLED)
    before, found, _ = json.dumps(body).partition(json.dumps(result))
    assert found
    assert json.dumps(call) in before
    assert dropped == ()


@pytest.mark.parametrize("lane", ["cohere/v1:m", "openai/completions:m", "ollama/completions:m"])
async def test_a_protocol_with_no_tool_messages_says_so(send, lane):
    assert "tool_messages" in (await send(lane, CALLED))[1]


@pytest.mark.parametrize(
    "api", [f"{family}/{api}" for family, api in http_protocols() if api != "completions"]
)
async def test_a_protocol_with_no_raw_prompts_says_so(send, api):
    assert "raw" in (await send(f"{api}:m", Request(raw="Once upon")))[1]


async def test_a_raw_prompt_skips_ollamas_template(send):
    body, dropped = await send("ollama/completions:m", Request(raw="Once upon"))
    assert body["prompt"] == "Once upon"
    assert body["raw"] is True
    assert dropped == ()
    assert (await send("ollama/completions:m", Request(raw=(1, 2))))[1] == ("token_ids",)


@pytest.mark.parametrize(
    ("lane", "inputs", "size"),
    [("ollama/embeddings:m", "input", "dimensions"), ("cohere/embeddings:m", "texts", "output_dimension")],
)
async def test_several_inputs_and_their_dimensions(send, lane, inputs, size):
    body, _ = await send(lane, Request(inputs=("a", "b"), dimensions=8))
    assert body[inputs] == ["a", "b"]
    assert body[size] == 8


async def test_a_strict_schema_stays_strict(send):
    request = Request(asking("Go."), Settings(json_output={"type": "object"}), strict_schema=True)
    assert (await send("openai/responses:m", request))[0]["text"]["format"]["strict"] is True
