"""A real server, raced through each protocol that it speaks. Opt-in:

STREAMRACE_OLLAMA=MODEL@http://127.0.0.1:11434 pytest tests/providers/http/test_real_ollama.py

The model's template must support tools.
"""

import asyncio
import os

import pytest
from conversations import AWKWARD, LOOKED_UP, ORDER, assistant, user
from msgspec.structs import replace
from replies import race

from streamrace.providers.events import ServerTimings, Text
from streamrace.providers.http.list_models import list_models
from streamrace.providers.request import Request, Settings, asking

MODEL, _, URL = os.environ.get("STREAMRACE_OLLAMA", "").partition("@")
LANES = [
    f"ollama:{MODEL}@{URL}",
    f"openai/chat:{MODEL}@{URL}/v1",
    f"openai/responses:{MODEL}@{URL}/v1",
    f"anthropic:{MODEL}@{URL}",
]
REQUEST = Request(
    asking("Why is the sky blue?"), Settings(system="Explain at length.", temperature=0, max_tokens=24)
)

pytestmark = pytest.mark.skipif(not URL, reason="STREAMRACE_OLLAMA names no server")


async def test_four_protocols_race_to_the_same_answer():
    await race(LANES[0], REQUEST, timeout=300)  # Loads the model, and fills its prompt cache for all alike.
    replies = await asyncio.gather(*(race(lane, REQUEST, timeout=300) for lane in LANES))
    assert [reply.failure for reply in replies] == [None] * 4
    assert len({(reply.text, reply.usage.input_tokens) for reply in replies}) == 1
    assert {reply.usage.output_tokens for reply in replies} == {24}
    assert all(len(reply.of(Text)) > 10 for reply in replies)
    assert replies[0].of(ServerTimings)[0].completion_ms > 0


@pytest.mark.parametrize(
    "lane", [f"ollama/completions:{MODEL}@{URL}", f"openai/completions:{MODEL}@{URL}/v1"]
)
async def test_completions(lane):
    reply = await race(lane, REQUEST, timeout=300)
    assert reply.failure is None
    assert reply.text
    assert reply.usage.output_tokens


async def test_four_protocols_make_the_same_prompt_of_tool_history():
    messages = (*LOOKED_UP, assistant("I found both."), user("Which city is B2 in?"))
    request = Request(settings=replace(REQUEST.settings, tools=(ORDER,)), messages=messages, cache=True)
    replies = [await race(lane, request, timeout=300) for lane in LANES]
    assert [reply.failure for reply in replies] == [None] * 4
    assert len({(reply.text, reply.usage.input_tokens) for reply in replies}) == 1


@pytest.mark.parametrize("lane", LANES)
@pytest.mark.parametrize("tools", [(ORDER,), None])
async def test_an_awkward_conversation_is_taken(lane, tools):
    request = Request(settings=replace(REQUEST.settings, tools=tools), messages=AWKWARD)
    reply = await race(lane, request, timeout=300)
    assert reply.failure is None
    assert reply.usage.input_tokens > 150


async def test_a_conversation_that_does_not_fit_fails_and_is_not_cut():
    messages = (user("word " * 300_000), assistant("Noted."), user("Hello"))
    failure = (await race(LANES[0], Request(messages=messages), timeout=300)).failure
    assert "OLLAMA_CONTEXT_LENGTH" in failure.advice


@pytest.mark.parametrize("lane", LANES)
async def test_an_unknown_model_is_named(lane):
    failure = (await race(lane.replace(f":{MODEL}@", ":nobody@"))).failure
    assert "HTTP 404" in failure.message
    assert "nobody" in failure.message


async def test_the_model_is_listed():
    assert any(name.startswith(MODEL) for name in await list_models("ollama", {}, URL))
