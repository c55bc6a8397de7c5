"""Spoken calls, from the cases to the exports, against a loopback server in each protocol."""

import asyncio
import io
import json
import wave

import pytest
from agent_server import TOOLS
from openai.types.live import ClientEvent
from openai.types.realtime import RealtimeClientEvent
from phone_server import APIS, END_SILENCE_S, SAID, hiss, phone_server, with_hiss
from pydantic import TypeAdapter
from sdk_types import unknown_fields
from voice_server import recording, tone

import streamrace as library

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RECORDINGS = {
    "ask": tone(0.5),
    "nod": tone(0.2, silence_s=0.5),
    "cut": tone(0.6, silence_s=0.5),
    "noisy": with_hiss(tone(0.5)) + hiss(2.0),
    "halting": tone(0.2) + tone(0.3, silence_s=0.5),
}
ASK = {"audio": "ask.wav", "expect": "Friday"}
NOD = {"audio": "nod.wav", "barge_in_ms": 200, "expect": {"yields": False}}
CUT = {"audio": "cut.wav", "barge_in_ms": 300, "expect": "Friday"}
FOUND = {"tool": "find_order", "result": "Friday", "delay_ms": 300}


@pytest.fixture
def cases(tmp_path):
    for name, pcm in RECORDINGS.items():
        (tmp_path / f"{name}.wav").write_bytes(recording(pcm).data)

    def written(*turns, **keys):
        (tmp_path / "calls.jsonl").write_text(json.dumps({"id": "call", "turns": turns, **keys}))
        return tmp_path / "calls.jsonl"

    return written


async def race(lanes, path, **keys):
    return await library.arun(lanes, cases_file=path, **{"paced": True, "timeout": 8} | keys)


def by_turn(report, lanes):
    return [report.results[start : start + lanes] for start in range(0, len(report.results), lanes)]


def check_frames(server):
    """Against the SDK's types."""
    for call in server.calls:
        kind = {"realtime": RealtimeClientEvent, "gpt-live": ClientEvent}.get(call.api)
        for frame in call.frames if kind else ():
            assert unknown_fields(TypeAdapter(kind).validate_python(frame)) == [], frame


async def test_a_call_is_one_connection_and_is_timed_from_speech_and_not_hiss(cases, tmp_path):
    async with phone_server() as server:
        lanes = [server.lane(api, "noisy") for api in APIS]
        report = await race(lanes, cases(ASK, ASK | {"audio": "noisy.wav"}))
    assert [(each.mark, each.text) for each in report.results] == [("right", SAID)] * 6
    assert [len(call.speeches) for call in server.calls] == [2, 2, 2]
    assert all(END_SILENCE_S * 1000 <= each.first_audible_ms < 1500 for each in report.results)
    assert [each.audio_s for each in report.results] == [pytest.approx(0.3)] * 6
    check_frames(server)
    assert server.calls_of("gpt-live", "noisy")[0].frames[-1] == {"type": "session.close"}

    assert all(call.speeches[1].began_at > call.speeches[0].answered_at + 0.3 for call in server.calls)

    page = report.export(tmp_path / "page.html").read_text("utf-8")
    assert (page.count("<audio"), "First sound by turn" in page, "at its own pace" in page) == (6, True, True)
    assert "<audio" not in report.export(tmp_path / "bare.html", numbers_only=True).read_text("utf-8")
    with pytest.raises(library.InputError, match=r"ask\.wav"):
        report.export(tmp_path / "ask.wav")


@pytest.mark.parametrize("api", APIS)
async def test_a_lane_that_talks_on_is_told_from_one_that_yields(api, cases, tmp_path):
    async with phone_server(reply_s=3) as server:
        models = ["m", "slow-live", "talks"]
        report = await race([server.lane(api, model) for model in models], cases(ASK, CUT), paced=False)
    first, second = by_turn(report, 3)
    assert [each.status for each in report.results] == ["ok"] * 6
    assert [(each.yielded, each.mark) for each in second] == [(True, "right")] * 2 + [(False, "wrong")]
    assert 90 < second[0].yield_ms < 1000
    assert 2000 < second[2].yield_ms < (6500 if api == "gpt-live" else 3000)
    assert second[2].failed_checks[0].startswith("It talked on for ")
    # Its answer waits behind its last reply, from which GPT-Live's cannot be told.
    waited_ms = second[2].first_audible_ms
    assert waited_ms is None if api == "gpt-live" else waited_ms >= second[2].yield_ms - 601
    assert (first[1].finish_reason, first[1].mark) == ("interrupted", None)
    assert library.open_run("last").to_json() == report.to_json()
    check_frames(server)

    for model in models[:2]:
        (call,) = server.calls_of(api, model)
        # Each lane is cut into at its own moment, however late the others are.
        assert 0.29 < call.speeches[1].began_at - call.speeches[0].answered_at < 0.69
        heard = [(f["item_id"], f["audio_end_ms"]) for f in call.frames if "audio_end_ms" in f]
        assert heard == ([("item1", pytest.approx(600, abs=210))] if api == "realtime" else [])

    def seconds(**options):
        with wave.open(io.BytesIO(report.export(tmp_path / "out.wav", **options).read_bytes())) as file:
            return file.getnframes() / file.getframerate()

    assert 5 < seconds(lane="A") < 6.5 < seconds(lane="C")
    assert 3.8 < seconds(lane="A", round=2) < 5


async def test_a_nod_should_not_stop_a_lane(cases):
    async with phone_server(reply_s=3) as server:
        lanes = [server.lane(api, model) for api in APIS for model in ("patient", "slow")]
        report = await race(lanes, cases(ASK, NOD, CUT | {"barge_in_ms": 1000}))
    _, nod, cut = by_turn(report, 6)
    patient_and_slow = [(False, "right", None), (True, "wrong", None)]
    assert [(each.yielded, each.mark, each.total_ms) for each in nod] == patient_and_slow * 3
    assert [(each.yielded, each.mark) for each in cut] == [(True, "right")] * 6
    assert all(each.yield_ms > 390 for each in cut[::2])
    assert len(server.calls) == 6


async def test_a_turn_that_finds_no_reply_playing_is_an_ordinary_one(cases):
    async with phone_server() as server:
        report = await race([server.lane("realtime")], cases(ASK, CUT | {"barge_in_ms": 900}))
    late = report.results[1]
    assert (late.mark, late.yielded, late.yield_ms) == ("right", None, None)
    assert "an ordinary turn" in late.notes[0]


async def test_the_verdict_says_that_its_lane_talks_on_and_a_reply_that_runs_out_has_not_yielded(cases):
    async with phone_server(reply_s=1.5) as server:
        report = await race([server.lane("realtime", "talks")], cases(ASK, CUT | {"barge_in_ms": 100}))
        late = await race([server.lane("realtime")], cases(ASK, CUT | {"barge_in_ms": 1300}))
    assert "talked on in 1 of 1 interruptions" in report.summary
    assert (bool(late.results[1].yielded), late.results[1].yield_ms) == (False, None)


async def test_a_task_is_ranked_by_its_answer_and_not_its_filler(cases):
    path = cases(
        {"audio": "ask.wav", "tool_results": [FOUND], "expect": {"tool": "find_order", "contains": "Friday"}}
    )
    async with phone_server() as server:
        report = await race([server.lane(api, "tools") for api in APIS], path, tools=TOOLS)
    assert report.metric == "answer_audible_ms"
    assert [(each.mark, each.step_count, each.text) for each in report.results] == [("right", 2, SAID)] * 3
    assert all(each.answer_audible_ms >= each.first_audible_ms + 349 for each in report.results)
    assert len(server.calls) == 3
    assert all(
        '"c7"' in json.dumps(call.frames) and '"Friday"' in json.dumps(call.frames) for call in server.calls
    )
    check_frames(server)


async def test_with_no_result_what_is_said_beside_a_call_is_not_an_answer(cases):
    async with phone_server() as server:
        lanes = [*(server.lane(api, "tools") for api in APIS), server.lane("realtime", "slow")]
        report = await race(lanes, cases({"audio": "ask.wav"}), tools=TOOLS, metric="first_audible_ms")
    assert [(each.finish_reason, each.first_audible_ms) for each in report.results[:3]] == [
        ("tool_call", None)
    ] * 3
    assert report.winner in ("realtime slow", None)
    assert "toolResponse" not in str([call.frames for call in server.calls])


async def test_silence_is_no_answer_and_speech_with_no_transcript_is_unchecked(cases):
    async with phone_server() as server:
        lanes = [server.lane("realtime", model) for model in ("silent", "silent-noisy", "mute", "slow")]
        report = await race(lanes, cases(ASK, ASK), metric="first_audible_ms")
    assert [each.mark for each in report.results] == ["failed", "failed", None, "right"] * 2
    assert report.results[0].first_audible_ms is None
    assert "made no sound in 2 rounds" in " ".join(report.caveats)


@pytest.mark.parametrize("api", APIS[:2])
async def test_a_lane_that_takes_a_pause_for_the_end_is_named(api, cases):
    async with phone_server() as server:
        lanes = [server.lane(api, model) for model in ("slow", "hasty")]
        report = await race(lanes, cases({"audio": "halting.wav"}))
    recovered, hasty = report.results
    assert (recovered.status, recovered.facts["false_starts"]) == ("ok", 1)
    assert "took a pause for the end of the question" in report.summary
    assert "before the user had finished" in hasty.error


async def test_telephone_audio_goes_both_ways(cases):
    in_body = {"audio": {"output": {"format": {"type": "audio/pcmu"}}}}
    async with phone_server() as server:
        lanes = [
            server.lane("realtime", audio_format="pcmu"),
            server.lane(
                "gpt-live", "a", audio_format="pcma", price={"input": 0, "output": 0, "per_minute": 60}
            ),
            server.lane("realtime", "b", extra_body=in_body),
        ]
        report = await race(lanes, cases(ASK))
    assert [(each.mark, each.audio_s) for each in report.results] == [("right", pytest.approx(0.3))] * 3
    formats = {call.model: (call.input.name, call.output.name) for call in server.calls}
    assert formats == {"m": ("pcmu", "pcmu"), "a": ("pcma", "pcma"), "b": ("pcm", "pcmu")}
    assert 2 < report.results[1].cost_usd < 10
    check_frames(server)


async def test_a_load_test_holds_calls_at_once(cases):
    async with phone_server() as server:
        report = await asyncio.to_thread(
            library.load,
            [server.lane("realtime")],
            cases_file=cases(ASK, ASK),
            paced=True,
            concurrency=4,
            requests=8,
            goodput=["first_audible_ms<3000", "stalls<1"],
        )
    (step,) = json.loads(report.to_json())["steps"]
    assert (step["ok"], step["good_share"]) == (8, 1)
    assert [len(call.speeches) for call in server.calls] == [2] * 4
    assert max(call.arrivals[0][0] for call in server.calls) < min(
        call.arrivals[-1][0] for call in server.calls
    )


@pytest.mark.parametrize(
    ("lane", "turns", "cause"),
    [
        ("openai/realtime", [CUT], "line 1: turn 1: barge_in_ms needs an earlier turn"),
        ("openai/realtime", [ASK, CUT | {"barge_in_ms": -1}], "turn 2: barge_in_ms is a number from 0"),
        (
            "openai/realtime",
            [ASK, NOD | {"barge_in_ms": None}],
            "yields is only for a turn that has barge_in_ms",
        ),
        ("openai/realtime", [{"audio": "gone.wav"}], "line 1: turn 1: .*gone.wav"),
        ("openai/realtime", [ASK, CUT | {"yields": False}], "yields is a check, so write"),
        ("openai/realtime", [{"audio": "notes.txt"}], "audio must be the path of a sound file"),
        ("openai/chat", [ASK, CUT], "does not speak, so it cannot be interrupted"),
        ("openai/live", ["Hello"], "takes no typed turn. Add --speak"),
    ],
)
def test_a_call_that_cannot_be_held_is_refused(lane, turns, cause, cases):
    with pytest.raises(library.InputError, match=cause):
        library.run([f"{lane}:m@http://127.0.0.1:9/v1"], cases_file=cases(*turns))


@pytest.mark.downloads
def test_a_pipeline_goes_on_through_a_nod_and_yields_to_a_question():
    turns = [
        "Why is the sky blue?",
        {"prompt": "Yeah.", "barge_in_ms": 200, "expect": {"yields": False}},
        {"prompt": "Sorry, wait. What is the capital of France?", "barge_in_ms": 1500},
    ]
    lanes = [{"lane": "voice:fake:fast", "language": "English"}]
    _, nod, cut = library.run(lanes, cases=[{"turns": turns}], speak=True, max_tokens=40).results
    assert (nod.yielded, nod.passed, cut.yielded) == (False, True, True)
    assert "France" in cut.heard
    assert cut.first_audible_ms > 500
