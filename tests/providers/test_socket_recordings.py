"""Real WebSocket exchanges, recorded by other projects. They are kept outside this repository."""

import json
from pathlib import Path

import pytest
from replies import race
from voice_server import voice_server

from streamrace.providers.events import Audio

RECORDINGS = Path(__file__).resolve().parents[3] / "shared" / "recordings"
CASES = sorted(f"{file.parts[-3]}/{file.parts[-2]}" for file in RECORDINGS.glob("*/*/frames.jsonl"))

pytestmark = pytest.mark.skipif(not RECORDINGS.is_dir(), reason="the recordings are not beside the checkout")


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
    assert (reply.failure, reply.text, reply.reasoning) == (None, expected["text"], expected["reasoning"])
    assert reply.tool_calls == expected["tool_calls"]
    for count in ("input_tokens", "output_tokens", "reasoning_tokens"):
        assert getattr(reply.usage, count) == expected[count], count
    assert bool(reply.of(Audio)) == ("audio" in name)
