"""A recorded conversation and the prompt cache, by the rules that vendors enforce and their SDKs do not."""

import json
import re
from itertools import pairwise

import pytest
from conversations import AWKWARD, LOOKED_UP, ORDER, user
from loopback import loopback, only_listening
from replies import race

from streamrace.providers.events import Note, Ready
from streamrace.providers.protocols.registry import http_protocols
from streamrace.providers.request import Attachment, Request, Settings

SUPPORT = Settings(system="Be brief.", tools=(ORDER,))
APIS = [f"{family}/{api}" for family, api in http_protocols()]
CLAUDE_ON_BEDROCK = "bedrock:us.anthropic.claude-opus-5-v1:0"


@pytest.fixture(scope="module")
def send():
    with loopback(only_listening) as server:

        async def send(lane, messages=AWKWARD, settings=SUPPORT, cache=False):
            server.everything.clear()
            request = Request(settings=settings, messages=messages, cache=cache)
            reply = await race(f"{lane}@{server.origin}", request, cold=True)
            return next((sent.body for sent in server.requests), None), reply

        yield send


def places(value, name, path=""):
    """The paths of the objects that have this field."""
    if not isinstance(value, dict | list):
        return []
    items = value.items() if isinstance(value, dict) else enumerate(value)
    below = [found for key, item in items for found in places(item, name, f"{path}.{key}".lstrip("."))]
    return [path, *below] if isinstance(value, dict) and name in value else below


@pytest.mark.parametrize("api", [api for api in APIS if "embeddings" not in api])
async def test_every_word_and_argument_is_sent_in_order(send, api):
    body, reply = await send(f"{api}:m")
    if api == "cohere/v1":
        body = [body["chat_history"], body["message"]]
    said = "Welcome to the shop.*Hello.*Where are.*A1.*B2.*Lisbon.*Oslo.*member.*again.*A1.*B2.*Which city"
    assert re.search(said, json.dumps(body))
    assert "Let me look." in json.dumps(body)
    assert set(reply.one(Ready).dropped) <= {"tools", "speaker_names"}


@pytest.mark.parametrize("api", [api for api in APIS if "embeddings" in api])
async def test_an_embedding_lane_takes_one_message_and_no_more(send, api):
    body, reply = await send(f"{api}:m")
    assert body is None
    assert reply.failure.message == "An embedding model takes one text, not a conversation."
    assert "Hello" in json.dumps((await send(f"{api}:m", (user("Hello"),)))[0])


@pytest.mark.parametrize("lane", ["anthropic:m", "bedrock:m"])
async def test_turns_alternate_and_open_with_the_results_that_are_due(send, lane):
    turns = (await send(lane))[0]["messages"]
    assert [turn["role"] for turn in turns] == ["user", "assistant"] * 5 + ["user"]
    assert not re.search(r'"(text|content)": ("\s*"|\[\])', json.dumps(turns))
    counts = []
    for reply, after in zip(turns[1::2], turns[2::2], strict=True):
        calls = re.findall(r'"(?:id|toolUseId)": "([\w-]+)", "name"', json.dumps(reply))
        opening = json.dumps(after["content"][: len(calls)])
        assert re.findall(r'"(?:tool_use_id|toolUseId)": "(.*?)"', opening) == calls
        counts.append(len(calls))
    assert counts == [0, 2, 0, 1, 1]


@pytest.mark.parametrize("lane", ["bedrock:m", "ollama:m"])
@pytest.mark.parametrize("settings", [Settings(), Settings(tools=(ORDER,), tool_choice="none")])
async def test_with_no_tools_on_offer_earlier_calls_go_as_text(send, lane, settings):
    body, reply = await send(lane, LOOKED_UP, settings)
    assert not re.search("toolUse|toolResult|toolConfig|tool_calls", json.dumps(body))
    assert re.search("<tool_call>.*A1.*<tool_response>.*Lisbon", json.dumps(body))
    assert "as plain text" in reply.one(Note).text


async def test_claude_gets_no_thinking_budget_in_the_middle_of_using_tools(send):
    thinking = Settings(reasoning_effort="high", max_tokens=4000)
    body, reply = await send("anthropic:claude-haiku-4-5", LOOKED_UP, thinking)
    assert "thinking" not in body
    assert reply.one(Ready).dropped == ("reasoning_effort",)
    assert "thinking" in (await send("anthropic:claude-haiku-4-5", LOOKED_UP[:1], thinking))[0]
    assert "thinking" in (await send("anthropic:claude-opus-5", LOOKED_UP, thinking))[0]


async def test_mistral_gets_its_own_ids_and_order(send):
    messages = (await send("mistral:mistral-large-latest"))[0]["messages"]
    ids = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    assert len(set(ids)) == 4
    assert all(re.fullmatch("[a-zA-Z0-9]{9}", each) for each in ids)
    assert [message["tool_call_id"] for message in messages if message["role"] == "tool"] == ids
    roles = [message["role"] for message in messages]
    assert ("tool", "user") not in pairwise(roles)
    assert "system" not in roles[1:]
    assert not any("name" in message for message in messages)


async def test_gemini_gets_signed_calls_and_their_results_in_one_turn(send):
    contents = (await send("gemini:gemini-3-pro"))[0]["contents"]
    assert places(contents, "thoughtSignature") == places(contents, "functionCall") != []
    assert contents[0]["role"] == "user"
    assert [[*part] for part in contents[4]["parts"]] == [["functionResponse"]] * 2


@pytest.mark.parametrize(("model", "count"), [("google/gemini-3-pro", 4), ("m", 0)])
async def test_gemini_behind_the_openai_protocol_gets_them_too(send, model, count):
    assert len(places((await send(f"openai/chat:{model}"))[0], "thought_signature")) == count


async def test_the_dialects_of_a_reply_with_calls(send):
    replies = {
        lane: (await send(f"{lane}:m", LOOKED_UP))[0]["messages"][2] for lane in ("cohere", "deepseek")
    }
    assert (replies["cohere"]["tool_plan"], "content" in replies["cohere"]) == ("Let me look.", False)
    assert replies["deepseek"]["reasoning_content"]


async def test_openai_keeps_a_late_system_message_and_a_speakers_name(send):
    messages = (await send("openai/chat:m"))[0]["messages"]
    assert {"role": "system", "content": "She is a member."} in messages
    assert {"role": "user", "content": "Where are A1 and B2?", "name": "Ann_Lee"} in messages


async def test_a_document_on_bedrock_has_text_beside_it(send):
    paper = user("", attachments=(Attachment("a.pdf", "application/pdf", b"PDF"),))
    content = (await send("bedrock:m", (paper,)))[0]["messages"][0]["content"]
    assert [[*block] for block in content] == [["document"], ["text"]]


@pytest.mark.parametrize(
    ("lane", "mark", "marked"),
    [
        ("anthropic:m", "cache_control", "messages.0.content.0 messages.2.content.1 system.0 tools.0"),
        (
            CLAUDE_ON_BEDROCK,
            "cachePoint",
            "messages.0.content.1 messages.2.content.2 system.1 toolConfig.tools.1",
        ),
        ("bedrock:us.amazon.nova-pro-v1:0", "cachePoint", "messages.0.content.1 system.1"),
        ("bedrock:meta.llama3-70b-instruct-v1:0", "cachePoint", ""),
        ("bedrock:anthropic.claude-3-haiku-20240307-v1:0", "cachePoint", ""),
        (
            "openrouter:anthropic/claude-opus-5",
            "cache_control",
            "messages.0.content.0 messages.1.content.0 messages.4.content.0",
        ),
        ("openrouter:meta-llama/llama-3-70b", "cache_control", ""),
        ("openai/chat:gpt-5.6", "prompt_cache_breakpoint", "messages.0.content.0"),
        ("openai/responses:gpt-5.6", "prompt_cache_breakpoint", "input.0.content.0"),
        ("openai/responses:gpt-5.5", "prompt_cache_breakpoint", ""),
    ],
)
async def test_the_cache_is_asked_for_only_when_wanted(send, lane, mark, marked):
    assert sorted(places((await send(lane, LOOKED_UP, cache=True))[0], mark)) == marked.split()
    assert places((await send(lane, LOOKED_UP))[0], mark) == []


@pytest.mark.parametrize(
    ("lane", "mark"), [("anthropic:m", "cache_control"), (CLAUDE_ON_BEDROCK, "cachePoint")]
)
async def test_a_long_conversation_has_no_more_than_the_four_marks_allowed(send, lane, mark):
    assert len(places((await send(lane, cache=True))[0], mark)) == 4
