"""What a lane sends back between the steps of a task. It is also compared with the vendors' SDKs."""

import json
from itertools import pairwise

import msgspec
import pytest
from loopback import STREAM_HEAD, chunk, loopback
from msgspec.structs import replace
from replies import chat_delta, one_round, open_lane, race, sse
from task_steps import (
    ERROR,
    ITEMS,
    SEALED,
    SIGNATURE,
    STEPS,
    TASK,
    anthropic,
    bedrock,
    gemini,
    responses,
    streaming,
    take_steps,
    tool_use,
    with_results,
)

from streamrace.providers.events import Attempt, Carried, Connected, Ready, Text, TextWasReasoning, ToolCall
from streamrace.providers.request import CalledTool, Message, Request
from streamrace.providers.steps import reply_as_message

CLAUDE, RESPONSES = "anthropic:claude-haiku-4-5", "openai/responses:gpt-5.6"
THINKING = replace(TASK, settings=replace(TASK.settings, reasoning_effort="low", max_tokens=4000))
TWO_LAPS = {"type": "text", "text": "Two laps."}


@pytest.fixture(autouse=True)
def vertex_project(monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")


async def bodies(lane, stream=None, count=2, request=TASK):
    with loopback(streaming(stream or STEPS[lane])) as server:
        await take_steps(f"{lane}@{server.origin}", count, request)
    return [each.body for each in server.requests]


def history(body):
    return body.get("messages") or body.get("input") or body["contents"]


def without_marks(body):
    """A cache mark is no part of what is cached, and neither is the list that a text needs to hold one."""

    def plain(value):
        if isinstance(value, dict):
            return {name: plain(item) for name, item in value.items() if name != "cache_control"}
        if not isinstance(value, list):
            return value
        items = [plain(item) for item in value if "cachePoint" not in item]
        return items[0]["text"] if [[*item] for item in items] == [["type", "text"]] else items

    return plain(body)


def test_a_reply_is_its_last_attempt_without_its_reasoning():
    events = [Attempt(), Text("Lost"), ToolCall(0, "lost"), Carried(("lost",))]
    events += [Attempt(), Text("Hm"), TextWasReasoning(), Text("Do"), Text("ne")]
    assert reply_as_message(events) == Message("assistant", "Done")


@pytest.mark.parametrize("ids", [(), ("", ""), ("x", "x"), ("call00001", "")])
def test_each_call_has_an_id_of_its_own(ids):
    message = reply_as_message([ToolCall(0, "lap"), ToolCall(1, "lap"), Carried(ids)])
    assert len({call.id for call in message.calls} - {""}) == 2
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(message), type=Message) == message


@pytest.mark.parametrize(
    ("written", "malformed"), [("", False), ("{\n}", False), ("null", False), ('{"n":', True), ("[1]", True)]
)
async def test_arguments_that_are_no_object_go_back_as_an_empty_one(written, malformed):
    (call,) = reply_as_message([ToolCall(0, "lap", written)]).calls
    assert (call.arguments, call.is_malformed) == ({}, malformed)
    delta = chat_delta("tool_calls", tool_calls=[{"function": {"name": "lap", "arguments": written}}])
    _, second = await bodies("vllm:m", sse(delta, "[DONE]"))
    assert history(second)[2]["tool_calls"][0]["function"]["arguments"] == "{}"
    _, second = await bodies(CLAUDE, anthropic(tool_use("own", written)))
    assert history(second)[1]["content"] == [{"type": "tool_use", "id": "own", "name": "lap", "input": {}}]


@pytest.mark.parametrize(
    ("lane", "fields"),
    [
        ("deepseek:m", {"reasoning_content": "Two laps."}),
        ("moonshot:kimi-k2.6", {"reasoning_content": "Two laps."}),
        ("groq:m", {"reasoning": "Two laps."}),
        ("vllm:m", {"content": "<think>Two laps.</think>\nOn it."}),
        (
            "mistral:m",
            {"content": [{"type": "thinking", "thinking": [TWO_LAPS]}, TWO_LAPS | {"text": "On it."}]},
        ),
        (
            "openrouter:anthropic/claude-opus-5",
            {
                "reasoning_details": [
                    {"type": "reasoning.text", "index": 0, "text": "Two laps.", "signature": SIGNATURE},
                    {"type": "reasoning.text", "index": 0, "text": "Both.", "signature": SIGNATURE},
                    {"type": "reasoning.encrypted", "index": 0, "data": SEALED},
                    {"type": "reasoning.encrypted", "index": 0, "data": SIGNATURE},
                ]
            },
        ),
    ],
)
async def test_chat_reasoning_goes_back_where_it_came(lane, fields):
    _, second = await bodies(lane)
    message = history(second)[2]
    assert [call["id"] for call in message.pop("tool_calls")] == ["own_a", "own_b"]
    assert message == {"role": "assistant", "content": "On it."} | fields


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize("lane", STEPS)
async def test_each_request_extends_the_one_before(lane, cache):
    sent = [*map(without_marks, await bodies(lane, count=4, request=replace(THINKING, cache=cache)))]
    for earlier, later in pairwise(sent):
        added = history(later)[len(history(earlier)) :]
        assert ERROR in json.dumps(added)
        history(earlier).extend(added)
        assert earlier == later


async def test_an_id_that_comes_again_in_a_later_step_is_replaced():
    *_, third = await bodies("vllm:m", count=3)
    ids = [each["tool_call_id"] for each in history(third) if each["role"] == "tool"]
    assert ids == ["own_a", "own_b", "call00002", "call00003"]


@pytest.mark.parametrize(
    ("lane", "mark", "marked"),
    [
        (CLAUDE, "cache_control", [2, 4]),
        ("bedrock:us.anthropic.claude-haiku-4-5", "cachePoint", [2, 4]),
        ("bedrock:us.amazon.nova-pro-v1:0", "cachePoint", [0]),
        ("openrouter:anthropic/claude-opus-5", "cache_control", [4, 7]),
    ],
)
async def test_steps_share_a_cache_even_when_tasks_do_not(lane, mark, marked):
    *_, third = await bodies(lane, STEPS.get(lane) or bedrock(), count=3)
    assert [n for n, each in enumerate(history(third)) if mark in json.dumps(each)] == marked
    assert json.dumps(third).count(mark) == len(marked)


@pytest.mark.parametrize("lane", [CLAUDE, "bedrock:us.anthropic.claude-haiku-4-5"])
async def test_claude_with_a_budget_thinks_in_every_step_or_in_none(lane):
    logged = Message("assistant", "", calls=(CalledTool("a", "lap", {}),)), Message("tool", "1", call_id="a")
    for request, thinks in ((THINKING, True), (replace(THINKING, messages=TASK.messages + logged), False)):
        sent = await bodies(lane, count=3, request=request)
        assert ["budget_tokens" in json.dumps(body) for body in sent] == [thinks] * 3


async def test_claude_does_not_get_back_a_blank_text():
    blank = {"type": "text", "text": ""}, {"type": "text_delta", "text": "\n\n"}
    _, second = await bodies(CLAUDE, anthropic(blank, tool_use("own", "{}")))
    assert [block["type"] for block in history(second)[1]["content"]] == ["tool_use"]


async def test_bedrock_sends_no_model_what_it_refuses():
    _, second = await bodies(
        "bedrock:us.deepseek.r1-v1:0", bedrock((0, {"reasoningContent": {"text": "Hm"}}))
    )
    assert "reasoningContent" not in json.dumps(second)
    assert "status" not in json.dumps(second)


async def test_gemini_gets_no_id_that_it_did_not_give():
    call = {"functionCall": {"name": "lap", "args": {"n": 1}}}
    _, second = await bodies("gemini:gemini-2.5-flash", gemini(call, {"text": ""}))
    assert history(second)[1]["parts"] == [call]
    assert history(second)[2]["parts"][0]["functionResponse"].keys() == {"name", "response"}


async def test_reasoning_that_the_server_would_have_to_look_up_is_left_out():
    _, second = await bodies(
        RESPONSES, responses([{"type": "reasoning", "id": "rs", "summary": []}, *ITEMS[1:]])
    )
    assert history(second)[1:4] == [{k: v for k, v in item.items() if k != "id"} for item in ITEMS[1:]]


async def test_items_that_come_only_in_the_closing_event_go_back():
    _, second = await bodies(RESPONSES, responses([], closing=ITEMS))
    assert history(second)[1:5] == ITEMS


async def test_encrypted_reasoning_is_asked_for_until_it_is_refused():
    def answer(request, peer):
        if b"include" in request.raw:
            error = {"message": "Encrypted content is not supported with this model.", "param": "include"}
            return peer.reply({"error": error}, 400)
        return streaming(STEPS[RESPONSES])(request, peer)

    forced = replace(TASK, settings=replace(TASK.settings, tool_choice="required"))
    with loopback(answer) as server:
        lane = open_lane(f"openai/responses:m@{server.url}", adapt=True)
        first = await one_round(lane, forced)
        assert (await one_round(lane, with_results(TASK, first))).failure is None
        await lane.close()
        await take_steps(f"openai/responses:gpt-4.1@{server.url}", 1)
    asked = [each.body.get("include") for each in server.requests]
    assert asked == [["reasoning.encrypted_content"], None, None, None]


@pytest.mark.parametrize("lane", STEPS)
async def test_only_a_task_carries_anything_and_no_other_event_has_a_signature(lane):
    with loopback(streaming(STEPS[lane])) as server:
        lane = f"{lane}@{server.origin}"
        assert not (await race(lane, replace(TASK, in_task=False))).of(Carried)
        first, second = await take_steps(lane)
        messages = (
            *with_results(TASK, first).messages,
            Message("assistant", "61 s"),
            Message("user", "Again."),
        )
        next_turn = await race(lane, Request(messages, TASK.settings))
    assert isinstance(first.events[-1], Carried)
    assert first.one(Ready).request
    assert second.one(Ready).request is None
    assert ERROR in str(next_turn.one(Ready).request)
    stored = str([e for e in first.events + second.events + next_turn.events if type(e) is not Carried])
    assert SIGNATURE not in stored
    assert SEALED not in stored


@pytest.mark.parametrize("cold", [False, True])
async def test_a_task_warms_up_and_connects_only_for_its_first_step(cold):
    with loopback(streaming(STEPS["vllm:m"])) as server:
        lane, connections = open_lane(f"vllm:m@{server.url}", cold=cold), []
        for _ in range(2):
            request = TASK
            for _ in range(3):
                reply = await one_round(lane, request)
                connections.append(len(reply.of(Connected)))
                request = with_results(request, reply)
        await lane.close()
    assert connections == [1, 0, 0, int(cold), 0, 0]
    assert [each.method for each in server.everything] == (["GET"] * (not cold) + ["POST"] * 3) * 2


async def test_a_stream_that_is_never_closed_still_carries_its_state():
    with loopback(lambda _, peer: peer.write(STREAM_HEAD + chunk(STEPS[CLAUDE]))) as server:
        (reply,) = await take_steps(f"{CLAUDE}@{server.origin}", 1, cold=True)
    assert reply.one(Carried).call_ids == ("own_a", "own_b")


async def test_a_character_that_came_in_halves_goes_back_whole():
    stream = STEPS["deepseek:m"].replace(b"Two ", rb"\ud83d").replace(b"laps.", rb"\ude00")
    _, second = await bodies("deepseek:m", stream)
    assert history(second)[2]["reasoning_content"] == "😀"
