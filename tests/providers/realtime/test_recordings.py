"""Recorded WebSocket exchanges, through a whole lane."""

import json

import pytest
from recordings import RECORDINGS, cases_with, check_content, needs_recordings
from replies import open_lane, race, with_results
from voice_server import voice_server

from streamrace.providers.events import Audio
from streamrace.providers.request import Request, asking

CASES = cases_with("frames.jsonl")

pytestmark = needs_recordings


@pytest.mark.parametrize("name", CASES)
async def test_a_lane_reads_it_from_a_server(name):
    expected = json.loads((RECORDINGS / name / "case.json").read_bytes())["expect"]
    frames = map(json.loads, (RECORDINGS / name / "frames.jsonl").read_bytes().splitlines())

    async def script(call):
        for frame in frames:
            if frame["direction"] == "received":
                await call.send(frame["data"])
            elif "tool_response" in frame["data"]:
                await call.socket.receive_json()

    async with voice_server(script) as server:
        lane = server.lane(api := name.partition("/")[0].partition("-")[2])
        goes_on = api == "live" and expected["tool_calls"]
        reply = await (with_results(open_lane(lane), Request(asking("Hi"))) if goes_on else race(lane))
    assert reply.failure is None
    check_content(reply, expected)
    assert bool(reply.of(Audio)) == ("audio" in name)
