"""Validates the frames that we send against the types in the vendors' own SDKs."""

import json
from importlib import import_module

import pytest
from conversations import AWKWARD, LOOKED_UP, chat
from pydantic import TypeAdapter
from replies import open_lane, race, with_results
from sdk_types import unknown_fields
from voice_server import recording, short_reply, voice_server

from streamrace.providers.request import Request, Settings, Tool, asking

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
EVERYTHING = Settings(
    system="Be brief.",
    max_tokens=400,
    temperature=0.75,
    top_p=0.5,
    seed=7,
    reasoning_effort="low",
    tools=(Tool("lap", "Times a lap", SCHEMA),),
    tool_choice="required",
)


async def frames_sent(api, script=short_reply, beta=False):
    history, speech = ("Hello", "Hi."), (recording(),)
    async with voice_server(script, beta) as server:
        lane = server.lane(api)
        replies = [
            await race(lane, Request(chat(*history, "Why?"), EVERYTHING, speech), {"reply": "text"}),
            await race(lane, Request(chat(*history, ""), EVERYTHING, speech), {"voice": "marin"}),
            await race(lane, Request(asking("Listen"), attachments=speech), paced=True),
            await race(lane, Request(settings=EVERYTHING, messages=AWKWARD)),
            await race(lane, Request(settings=EVERYTHING, messages=LOOKED_UP)),
        ]
    assert [reply.failure for reply in replies] == [None] * 5
    return [frame for call in server.calls for frame in call.frames]


@pytest.mark.parametrize("module", ["openai.types.realtime", "openai.types.beta.realtime"])
async def test_realtime(module):
    event_type = TypeAdapter(import_module(module).RealtimeClientEvent)
    frames = await frames_sent("realtime", beta="beta" in module)
    assert len({frame["type"] for frame in frames}) == 5
    for frame in frames:
        assert unknown_fields(event_type.validate_python(frame)) == [], frame


async def test_live():
    from google.genai import types

    async def script(call):
        await call.send({"toolCall": {"functionCalls": [{"id": "1", "name": "lap", "args": {}}]}})
        while "toolResponse" not in call.frames[-1]:
            call.frames.append(await call.socket.receive_json())
        await short_reply(call)

    async with voice_server(script) as server:
        await with_results(open_lane(server.lane("live")), Request(asking("Hi")))
    frames = server.calls[0].frames + await frames_sent("live")
    assert {name for frame in frames for name in frame} == {
        "setup",
        "clientContent",
        "realtimeInput",
        "toolResponse",
    }
    for frame in frames:
        # The SDK sends this part of the setup too, but has its type in another place.
        types.RealtimeInputConfig.model_validate(frame.get("setup", {}).pop("realtimeInputConfig", {}))
        types.LiveClientMessage.model_validate_json(json.dumps(frame))
