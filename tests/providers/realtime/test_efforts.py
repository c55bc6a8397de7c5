"""A voice model gets the nearest effort that it takes, or none."""

import json

import pytest
from replies import one_round, open_lane, race
from voice_server import voice_server

from streamrace.providers.events import Adapted, Attempt, Note, Ready
from streamrace.providers.request import Request, Settings, asking


def with_effort(effort):
    return Request(asking("Hi"), Settings(reasoning_effort=effort))


def effort_in(frame):
    if "session" in frame:
        return frame["session"].get("reasoning", {}).get("effort")
    config = frame["setup"]["generationConfig"].get("thinkingConfig", {})
    return config.get("thinkingLevel", config.get("thinkingBudget"))


@pytest.mark.parametrize(
    ("model", "wanted", "sent", "says"),
    [
        ("gpt-realtime-2.1", "high", "high", None),
        ("gpt-realtime-2.1", "none", "minimal", "note"),
        ("gpt-realtime-2", "max", "xhigh", "note"),
        ("a-deployment", "max", "xhigh", "note"),
        ("gpt-realtime", "low", None, "dropped"),
        ("gpt-realtime-2025-08-28", "low", None, "dropped"),
        ("gpt-realtime-mini", None, None, None),
        ("gemini-4-live", "none", "MINIMAL", "note"),
        ("gemini-4-live", "max", "HIGH", "note"),
        ("gemini-3.8-live", "none", None, "dropped"),
        ("gemini-live-2.5-flash", "low", None, "dropped"),
        ("gemini-live-2.5-flash-native-audio", "medium", 512, None),
        ("gemini-3.8-live-extended-thinking", "minimal", "LOW", "note"),
        ("gemini-3.8-live-extended-thinking", None, "LOW", "note"),
    ],
)
async def test_a_known_model_is_sent_only_what_it_takes(model, wanted, sent, says):
    async with voice_server() as server:
        reply = await race(
            server.lane("live" if "gemini" in model else "realtime", model), with_effort(wanted)
        )
    assert (reply.failure, effort_in(server.calls[0].frames[0])) == (None, sent)
    assert bool(reply.of(Note)) == (says == "note")
    assert reply.one(Ready).dropped == (("reasoning_effort",) if says == "dropped" else ())


@pytest.mark.parametrize("cold", [False, True])
@pytest.mark.parametrize("api", ["realtime", "live"])
async def test_a_refused_effort_is_left_out_from_then_on(api, cold):
    async with voice_server(refuses_efforts=True) as server:
        lane = open_lane(server.lane(api), cold=cold)
        first, second = [await one_round(lane, with_effort("low")) for _ in range(2)]
        await lane.close()
    assert (first.failure, second.failure) == (None, None)
    assert [effort_in(call.frames[0]) is not None for call in server.calls] == [True, False, False]
    told = first.of(Ready | Adapted)[-1]
    assert told.dropped == second.one(Ready).dropped == ("reasoning_effort",)
    assert "low" not in json.dumps(told.request).lower()
    assert len(first.of(Attempt)) - len(first.of(Adapted)) == 1
