"""Recorded WebSocket exchanges, through a whole lane."""

import json

import pytest
from recordings import RECORDINGS, cases_with, check_content, needs_recordings
from replies import race
from voice_server import voice_server

from streamrace.providers.events import Audio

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

    async with voice_server(script) as server:
        reply = await race(server.lane(name.partition("/")[0].partition("-")[2]))
    assert reply.failure is None
    check_content(reply, expected)
    assert bool(reply.of(Audio)) == ("audio" in name)
