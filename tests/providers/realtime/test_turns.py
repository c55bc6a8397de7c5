"""When a Realtime or Live turn is over, and why."""

import asyncio
import json

import pytest
from conversations import LOOKED_UP, assistant, chat, user
from replies import Reply, one_round, open_lane, race
from scripted import trace_of
from voice_server import short_reply, tone, voice_server

from streamrace.providers.events import Audio, End, Note, ServedBy, Text, TextWasReasoning
from streamrace.providers.protocols.openai_realtime import RealtimeParser
from streamrace.providers.realtime import reply as replies
from streamrace.providers.request import Request, Settings, asking


def live(tokens=None, **content):
    usage = {"usageMetadata": {"promptTokenCount": 10, "responseTokenCount": tokens}} if tokens else {}
    return {"serverContent": content, **usage}


def done(status, reason=None):
    return {"type": "response.done", "response": {"status": status, "status_details": {"reason": reason}}}


GENERATED = live(generationComplete=True)


def playing(*steps):
    """A script whose steps are each a frame, a pause in seconds, or audio."""

    async def script(call):
        for step in steps:
            await {dict: call.send, float: asyncio.sleep, bytes: call.audio}[type(step)](step)

    return script


async def turn(api, *steps, request=None):
    async with voice_server(playing(tone(0.01), *steps)) as server:
        return await race(server.lane(api), request)


def traced(reply):
    return trace_of(zip(reply.times, reply.events, strict=True))


async def test_a_live_turn_goes_on_while_it_is_in_progress(monkeypatch):
    monkeypatch.setattr(replies, "USAGE_WAIT_S", 0.2)
    filler = GENERATED, live(5, turnComplete=True, interactionStatus="IN_PROGRESS")
    answer = tone(0.01), GENERATED, live(20, turnComplete=True, interactionStatus="IDLE")
    reply = await turn("live", *filler, 0.5, *answer)
    assert reply.failure is None
    assert traced(reply).ended_at >= reply.times_of(Audio)[1]
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (20, 25)


async def test_a_live_turn_that_is_dropped_in_progress_fails():
    async def script(call):
        await playing(tone(0.01), GENERATED, live(turnComplete=True, interactionStatus="IN_PROGRESS"))(call)
        await call.socket.close()

    async with voice_server(script) as server:
        assert (await race(server.lane("live"))).failure.status == "truncated"


async def test_a_late_transcript_does_not_reopen_a_live_turn():
    reply = await turn(
        "live", GENERATED, 0.05, live(outputTranscription={"text": "Air"}), live(turnComplete=True)
    )
    assert (reply.text, reply.end) == ("Air", "stop")
    assert traced(reply).ended_at == reply.times_of(End)[0] < reply.times_of(Text)[0]


async def test_a_transcript_that_trails_the_whole_turn_is_kept():
    reply = await turn("live", live(turnComplete=True), 0.05, live(outputTranscription={"text": "Air"}))
    assert (reply.text, reply.end) == ("Air", "stop")


def test_the_parts_of_a_split_question_are_joined_with_a_space():
    events = []
    parser = RealtimeParser(events.append)
    for part in ("Where is", "my order?"):
        kind = "conversation.item.input_audio_transcription.completed"
        parser.feed(json.dumps({"type": kind, "transcript": part}).encode())
    assert "".join(each.text for each in events) == "Where is my order?"


async def test_late_speech_reopens_a_live_turn():
    reply = await turn("live", GENERATED, 0.05, tone(0.01), live(turnComplete=True))
    assert traced(reply).ended_at >= reply.times_of(Audio)[1]


@pytest.mark.parametrize(
    ("api", "ending", "reason"),
    [
        ("realtime", [done("incomplete", "content_filter")], "filtered"),
        ("realtime", [done("failed", "content_filter")], "filtered"),
        ("realtime", [done("incomplete", "max_output_tokens")], "length"),
        ("live", [live(turnComplete=True, turnCompleteReason="RESPONSE_REJECTED")], "filtered"),
        (
            "live",
            [GENERATED, live(turnComplete=True, turnCompleteReason="GENERATED_AUDIO_SAFETY")],
            "filtered",
        ),
        ("live", [live(turnComplete=True, turnCompleteReason="NEED_MORE_INPUT")], "stop"),
    ],
)
async def test_end_reasons(api, ending, reason):
    reply = await turn(api, *ending)
    assert (reply.failure, traced(reply).end) == (None, End(reason))


async def test_a_malformed_call_fails_a_live_turn_even_after_its_marker():
    reply = await turn(
        "live", GENERATED, live(turnComplete=True, turnCompleteReason="MALFORMED_FUNCTION_CALL")
    )
    assert "MALFORMED_FUNCTION_CALL" in reply.failure.message


@pytest.mark.parametrize(("tokens", "reason"), [(19, "stop"), (20, "length")])
async def test_lives_cap_is_told_by_the_count_and_timed_by_the_marker(tokens, reason):
    request = Request(asking("Hi"), Settings(max_tokens=20))
    reply = await turn("live", GENERATED, 0.05, live(tokens, turnComplete=True), request=request)
    assert traced(reply).end == End(reason)
    assert traced(reply).ended_at == reply.times_of(End)[0]


@pytest.mark.parametrize(
    ("api", "frames"),
    [
        (
            "realtime",
            [{"type": "response.output_text.delta", "delta": "Hm.</think>Blue."}, done("completed")],
        ),
        ("live", [live(modelTurn={"parts": [{"text": "Hm.</think>Blue."}]}, turnComplete=True)]),
    ],
)
async def test_a_follow_up_continues_from_the_answer_without_its_reasoning(api, frames):
    async with voice_server(playing(*frames)) as server:
        lane = open_lane(server.lane(api), {"reply": "text"})
        reply = await one_round(lane, Request(asking("Why?")))
        await one_round(lane, Request(chat("Why?", "Blue.", "And?")))
        await lane.close()
    assert reply.of(Text | TextWasReasoning) == [Text("Hm."), TextWasReasoning(), Text("Blue.", joined=True)]
    assert len(server.calls) == 1


async def test_realtime_gets_earlier_calls_and_results_as_items():
    async with voice_server(short_reply) as server:
        reply = await race(server.lane("realtime"), Request(messages=LOOKED_UP))
    *creations, last = server.calls[0].frames[1:]
    assert [(frame["item"]["type"], frame["item"].get("call_id")) for frame in creations] == [
        ("message", None),
        ("message", None),
        ("function_call", "call00000"),
        ("function_call", "call00001"),
        ("function_call_output", "call00000"),
        ("function_call_output", "call00001"),
    ]
    assert last == {"type": "response.create"}
    assert (reply.failure, reply.of(Note)) == (None, [])


async def test_live_gets_them_as_text():
    async with voice_server(short_reply) as server:
        reply = await race(server.lane("live"), Request(messages=LOOKED_UP))
    earlier, last = (frame["clientContent"] for frame in server.calls[0].frames[1:])
    assert [turn["role"] for turn in earlier["turns"] + last["turns"]] == ["user", "model", "user"]
    assert '"id": "B2"' in earlier["turns"][1]["parts"][0]["text"]
    assert last["turns"][0]["parts"][0]["text"].count("<tool_response>") == 2
    assert (earlier["turnComplete"], last["turnComplete"]) == (False, True)
    assert "as plain text" in reply.one(Note).text


async def test_a_recorded_reply_that_is_not_the_lanes_own_starts_a_new_conversation():
    async with voice_server(short_reply) as server:
        lane = open_lane(server.lane("realtime"))
        await one_round(lane, Request(messages=(user("Why?"),)))
        await one_round(lane, Request(messages=(user("Why?"), assistant("Recorded."), user("And?"))))
        await lane.close()
    assert "Recorded." in json.dumps(server.calls[1].frames)


def test_two_realtime_calls_with_no_ids_are_two_calls():
    reply = Reply()
    parser = RealtimeParser(reply.events.append)
    for name in ("lap", "pit"):
        frame = {"type": "response.function_call_arguments.done", "name": name, "arguments": '{"n": 1}'}
        parser.feed(json.dumps(frame).encode())
    assert reply.tool_calls == [{"name": name, "arguments": {"n": 1}} for name in ("lap", "pit")]


async def test_realtime_names_its_model_in_its_greeting():
    assert (await turn("realtime", done("completed"))).of(ServedBy) == [ServedBy("m-dated")]
