"""Compares the second request of a task with that of the vendor's own SDK.

The SDK reads the same stream as we did, and is given back what it made of it, as its vendor's guide says to.
Bedrock, Cohere and Ollama leave it to the caller to join the deltas, so there the test does that.
"""

import json
import os
from contextlib import ExitStack

import openai
import pytest
from loopback import loopback
from task_steps import ERROR, RESULT, STEPS, streaming, take_steps

pytestmark = pytest.mark.slow

KEY = "dummy-key-for-loopback"


@pytest.fixture
def our_steps(monkeypatch, tmp_path):
    """Takes two steps, and returns the server. The SDKs find no credentials, and ask no metadata address."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")

    async def take(lane):
        server = stack.enter_context(loopback(streaming(STEPS[lane])))
        await take_steps(f"{lane}@{server.origin}")
        return server, omit(server.requests[0].body, "stream")

    with ExitStack() as stack:
        yield take


def omit(body, *names):
    return {name: value for name, value in body.items() if name not in names}


def second_requests(server, field, *ignored):
    """Ours and the SDK's, without the nulls that SDKs add, and without the fields that are `ignored`."""

    def tidy(fields):
        return {name: value for name, value in omit(fields, *ignored).items() if value is not None}

    assert len(server.requests) == 4
    return [json.loads(each.raw, object_hook=tidy)[field] for each in server.requests[1::2]]


def outcomes(calls):
    return zip(calls, (RESULT, ERROR), strict=True)


@pytest.mark.parametrize(
    "lane", ["deepseek:m", "moonshot:kimi-k2.6", "groq:m", "vllm:m", "openai/chat:gemini-3-pro"]
)
async def test_openai_chat(our_steps, lane):
    server, body = await our_steps(lane)
    chat = openai.OpenAI(api_key=KEY, base_url=server.origin).chat.completions
    with chat.stream(**body) as stream:
        message = stream.get_final_completion().choices[0].message
    results = [
        {"role": "tool", "tool_call_id": c.id, "content": text} for c, text in outcomes(message.tool_calls)
    ]
    list(chat.create(**body | {"messages": [*body["messages"], message, *results]}, stream=True))
    ours, theirs = second_requests(server, "messages", "index")
    assert ours == theirs


async def test_openai_responses(our_steps):
    server, body = await our_steps("openai/responses:gpt-5.6")
    responses = openai.OpenAI(api_key=KEY, base_url=server.origin).responses
    items = list(responses.create(**body, stream=True))[-1].response.output
    calls = [item for item in items if item.type == "function_call"]
    results = [
        {"type": "function_call_output", "call_id": c.call_id, "output": text} for c, text in outcomes(calls)
    ]
    list(responses.create(**body | {"input": [*body["input"], *items, *results]}, stream=True))
    ours, theirs = second_requests(server, "input")
    assert ours == theirs
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])


async def test_anthropic(our_steps):
    import anthropic

    server, body = await our_steps("anthropic:claude-haiku-4-5")
    messages = anthropic.Anthropic(api_key=KEY, base_url=server.origin).messages
    with messages.stream(**body) as stream:
        blocks = stream.get_final_message().content
    calls = [block for block in blocks if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": c.id, "content": text} for c, text in outcomes(calls)]
    results[1]["is_error"] = True
    added = [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]
    list(messages.create(**body | {"messages": body["messages"] + added}, stream=True))
    ours, theirs = second_requests(server, "messages", "cache_control")
    assert ours == theirs


@pytest.mark.parametrize("provider", ["gemini", "vertex"])
async def test_google(our_steps, monkeypatch, provider):
    from google import genai
    from google.oauth2.credentials import Credentials

    monkeypatch.setattr("google.auth.default", lambda *_, **__: pytest.fail("credentials were searched for"))
    server, body = await our_steps(f"{provider}:gemini-3-pro")
    vertex = {"vertexai": True, "project": "p", "location": "global", "credentials": Credentials(KEY)}
    login = vertex if provider == "vertex" else {"api_key": KEY}
    client = genai.Client(**login, http_options={"base_url": server.origin})
    chat = client.chats.create(model="gemini-3-pro")
    chunks = list(chat.send_message_stream(body["contents"][0]["parts"][0]["text"]))
    calls = [call for chunk in chunks for call in chunk.function_calls or ()]
    results = [
        genai.types.Part(function_response={"name": call.name, "id": call.id, "response": response})
        for call, response in zip(calls, ({"output": RESULT}, {"error": ERROR}), strict=True)
    ]
    list(chat.send_message_stream(results))
    # The SDK makes a turn of each chunk. We keep the parts of a reply in one.
    ours, theirs = (
        [(turn["role"], part) for turn in turns for part in turn["parts"]]
        for turns in second_requests(server, "contents")
    )
    assert ours == theirs


async def test_bedrock(our_steps):
    import boto3

    model = "us.anthropic.claude-haiku-4-5"
    server, body = await our_steps(f"bedrock:{model}")
    session = boto3.Session("dummy", "dummy", region_name="us-east-1")
    client = session.client("bedrock-runtime", endpoint_url=server.origin)
    events = list(client.converse_stream(modelId=model, **body)["stream"])
    *thought, signed, redacted, text, first, second = (
        event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event
    )
    thinking = {"text": "".join(each["reasoningContent"]["text"] for each in thought)} | signed[
        "reasoningContent"
    ]
    calls = [
        event["contentBlockStart"]["start"]["toolUse"] for event in events if "contentBlockStart" in event
    ]
    uses = [
        {"toolUse": call | {"input": json.loads(delta["toolUse"]["input"])}}
        for call, delta in zip(calls, (first, second), strict=True)
    ]
    results = [
        {"toolUseId": call["toolUseId"], "content": [{"text": text}]} for call, text in outcomes(calls)
    ]
    results[1]["status"] = "error"
    body["messages"] += [
        {
            "role": "assistant",
            "content": [{"reasoningContent": {"reasoningText": thinking}}, redacted, text, *uses],
        },
        {
            "role": "user",
            "content": [*({"toolResult": each} for each in results), {"cachePoint": {"type": "default"}}],
        },
    ]
    list(client.converse_stream(modelId=model, **body)["stream"])
    ours, theirs = second_requests(server, "messages")
    assert ours == theirs


@pytest.mark.parametrize("model", ["plans", "thinks"])
async def test_cohere(our_steps, model):
    import cohere

    server, body = await our_steps(f"cohere:{model}")
    client = cohere.ClientV2(KEY, base_url=server.origin)
    *thought, first, second = (event.delta.message for event in list(client.chat_stream(**body))[:-1])
    if model == "plans":
        fields = {"tool_plan": "".join(each.tool_plan for each in thought)}
    else:
        thinking = "".join(each.content.thinking for each in thought)
        fields = {"content": [cohere.ThinkingAssistantMessageV2ContentOneItem(thinking=thinking)]}
    calls = [first.tool_calls, second.tool_calls]
    body["messages"].append(cohere.AssistantChatMessageV2(tool_calls=calls, **fields))
    body["messages"] += [
        cohere.ToolChatMessageV2(tool_call_id=c.id, content=text) for c, text in outcomes(calls)
    ]
    list(client.chat_stream(**body))
    ours, theirs = second_requests(server, "messages")
    assert ours == theirs


async def test_ollama(our_steps):
    import ollama

    server, body = await our_steps("ollama:m")
    client, body = ollama.Client(server.origin), omit(body, "truncate")
    *thought, message = (chunk.message for chunk in client.chat(**body, stream=True))
    message.thinking = "".join(each.thinking for each in thought)
    results = [
        {"role": "tool", "tool_name": c.function.name, "content": t} for c, t in outcomes(message.tool_calls)
    ]
    list(client.chat(**body | {"messages": [*body["messages"], message, *results]}, stream=True))
    ours, theirs = second_requests(server, "messages")
    assert ours == theirs
