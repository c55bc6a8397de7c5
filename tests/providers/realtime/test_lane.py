"""Realtime and Live lanes against a loopback server."""

import asyncio

import pytest
from aiohttp import web
from conversations import chat
from replies import one_round, open_lane, race
from voice_server import END_SILENCE_S, WORDS, recording, short_reply, tone, voice_server

from streamrace.providers.events import Attempt, Audio, Ready, Retrying, Sent, Spoke
from streamrace.providers.request import Attachment, Request, Settings, asking

both = pytest.mark.parametrize("api", ["realtime", "live"])
ANSWER = "".join(WORDS)
KEY = "dummy-key-for-loopback"


def audio_of(reply):
    return b"".join(event.pcm for event in reply.of(Audio))


@pytest.mark.parametrize("api, beta", [("realtime", False), ("realtime", True), ("live", False)])
async def test_a_text_prompt_gets_speech_and_its_transcript(api, beta):
    async with voice_server(beta=beta) as server:
        reply = await race(server.lane(api))
    assert reply.failure is None
    assert reply.text == ANSWER
    assert reply.end == "stop"
    assert audio_of(reply) == tone(0.5, silence_s=0.25) + tone(0.5) * 2
    assert reply.usage.input_tokens == 11
    assert reply.usage.output_tokens == 22
    assert [kind for kind in reply.kinds if kind != "ServedBy"][:4] == [
        "Connected",
        "Ready",
        "Attempt",
        "Sent",
    ]
    assert ("modalities" in server.calls[0].frames[0].get("session", {})) == beta


@pytest.mark.parametrize("api, rate", [("realtime", 24_000), ("live", 16_000)])
async def test_speech_is_uploaded_at_the_protocols_rate_before_the_clock_starts(api, rate):
    asked = Request(attachments=(recording(tone(1.5, 44_100), 44_100),))
    async with voice_server() as server:
        lane = open_lane(server.lane(api))
        launch = await lane.prepare(asked, lambda *_: None)
        uploaded = len(server.calls[0]._heard)
        assert not server.turns
        await launch()
        await lane.close()
    assert uploaded == len(server.turns[0].heard) == 1.5 * rate * 2


@both
async def test_paced_speech_is_timed_from_its_last_sound(api):
    asked = Request(attachments=(recording(tone(0.2) + bytes(48_000)),))
    async with voice_server() as server:
        reply = await race(server.lane(api), asked, paced=True)
    assert reply.failure is None
    (began,), (t0,) = reply.times_of(Spoke), reply.times_of(Sent)
    assert t0 - began == pytest.approx(0.2, abs=0.002)
    assert reply.times_of(Audio)[0] - t0 >= END_SILENCE_S
    assert not any("commit" in str(frame) or "activityEnd" in str(frame) for frame in server.calls[0].frames)


async def test_a_reply_during_a_pause_is_not_timed():
    asked = Request(attachments=(recording(tone(0.1) + tone(0.1, silence_s=20)),))
    async with voice_server() as server:
        reply = await race(server.lane("realtime"), asked, paced=True)
    assert "before the user had finished" in reply.failure.message


@both
async def test_a_round_gets_a_fresh_socket_and_a_follow_up_keeps_it(api):
    async with voice_server() as server:
        lane = open_lane(server.lane(api))
        await one_round(lane, Request(asking("Why?")))
        await one_round(lane, Request(asking("Why?")))
        follow_up = Request(chat("Why?", ANSWER, "And then?"))
        second = await one_round(lane, follow_up)
        await one_round(lane, follow_up)
        await lane.close()
    assert [len(call.turns) for call in server.calls] == [1, 2, 1]
    first_turn, second_turn = server.calls[1].turns
    assert first_turn.audio_at[-1] < second.times_of(Sent)[0] < second_turn.ended_at
    assert ANSWER not in str(server.calls[1].frames)
    assert ANSWER in str(server.calls[2].frames)


async def error_event(call):
    await call.send({"type": "error", "error": {"code": "bad", "message": f"No credit for {KEY}."}})


async def close_frame(call):
    await call.socket.close(code=1008, message=b"Unknown model")


async def dropped(call):
    call.request.transport.close()


async def silent(call):
    await asyncio.Event().wait()


async def garbage(call):
    await call.socket.send_str("<html>")


@both
@pytest.mark.parametrize(
    "fault, status, cause",
    [
        (error_event, "error", "No credit for [hidden]."),
        (close_frame, "error", "(1008): Unknown model"),
        (dropped, "truncated", "dropped"),
        (silent, "timeout", "was silent for 1 s"),
        (garbage, "error", "JSON"),
    ],
)
async def test_a_fault_names_its_cause_and_keeps_what_arrived(api, fault, status, cause, monkeypatch):
    async def script(call):
        await call.word("Air")
        await call.audio(tone(0.1))
        await fault(call)

    monkeypatch.setenv("MY_KEY", KEY)
    patience = 1 if fault is silent else 10
    async with voice_server(script) as server:
        reply = await race(server.lane(api), options={"key_env": "MY_KEY"}, timeout=patience, retries=2)
    assert reply.failure.status == status
    assert reply.text == "Air"
    assert audio_of(reply) == tone(0.1)
    assert cause in reply.failure.message
    assert KEY in str(server.calls[0].request.headers)
    assert KEY not in repr(reply)


@both
async def test_a_refused_handshake_reports_the_servers_message(api):
    refusal = {"error": {"message": "That key is revoked."}}
    async with voice_server(refusal=lambda: web.json_response(refusal, status=401)) as server:
        reply = await race(server.lane(api))
    assert "401" in reply.failure.message
    assert "That key is revoked." in reply.failure.message


async def test_a_redirect_is_not_followed_and_a_vendors_key_is_not_sent_elsewhere(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    async with voice_server() as other:
        moved = {"location": f"http://{other.host}/v1/realtime"}
        async with voice_server(refusal=lambda: web.Response(status=307, headers=moved)) as server:
            reply = await race(server.lane("realtime"))
        assert "307" in reply.failure.message
        assert not other.calls
        await race(other.lane("realtime"))
    assert KEY not in str(other.calls[0].request.headers)


async def test_a_socket_that_drops_before_any_reply_is_retried():
    async def script(call):
        await (dropped if len(call.server.calls) == 1 else short_reply)(call)

    async with voice_server(script) as server:
        reply = await race(server.lane("realtime"), retries=1)
    assert reply.failure is None
    assert reply.text == ANSWER
    assert len(reply.of(Attempt)) == 2
    assert len(reply.of(Retrying)) == 1


async def test_unsupported_input_is_reported():
    async with voice_server() as server:
        lane = server.lane("realtime")
        picture = await race(
            lane, Request(asking("Look"), attachments=(Attachment("a.png", "image/png", b"x"),))
        )
        seeded = await race(lane, Request(asking("Hi"), Settings(seed=1)), {"reply": "text"})
    assert "not image files" in picture.failure.message
    assert seeded.of(Ready)[0].dropped == ("seed",)
    assert seeded.of(Ready)[0].speaks is False
    assert server.calls[0].frames[0]["session"]["output_modalities"] == ["text"]


@pytest.mark.parametrize(
    "written, path",
    [
        ("azure/realtime:talker@ws://{}", "/openai/v1/realtime?model=talker"),
        ("azure/realtime:talker@ws://{}?api-version=1", "/openai/realtime?api-version=1&deployment=talker"),
        ("openai:talker@ws://{}/v1/realtime", "/v1/realtime?model=talker"),
    ],
)
async def test_the_address(written, path):
    async with voice_server() as server:
        await race(written.format(server.host))
    assert server.calls[0].request.path_qs == path
