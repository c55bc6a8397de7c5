"""Voice races through the real command."""

import asyncio
import wave
from base64 import b64encode

import pytest
from commands import race_json, streamrace
from scripted import SENT, header_of, records_of
from voice_server import RATE, WORDS, recording, short_reply, tone, voice_server

from streamrace.cli.flags_to_setup import read_setup
from streamrace.common.errors import InputError
from streamrace.export.formats import FORMATS
from streamrace.export.options import ExportOptions
from streamrace.export.wav import export as to_wav
from streamrace.export.write import export_run
from streamrace.providers.events import Audio
from streamrace.race.config.defaults import VOICE_LINE_UP
from streamrace.race.runs.playback import Playback

pytest.importorskip("soundfile")
REPLY = tone(0.5, silence_s=0.25) + tone(0.5) * 2


async def test_speech_races_beside_text_and_a_fault_ends_one_lane(tmp_path):
    async def script(call):
        if "model=broken" not in call.request.path_qs:
            return await short_reply(call)
        await call.audio(tone(0.1))
        await call.socket.close(code=1011, message=b"Out of breath")

    (question := tmp_path / "q.wav").write_bytes(recording().data)
    saved, wav = tmp_path / "run.jsonl", tmp_path / "b.wav"
    async with voice_server(script) as server:
        lanes = server.lane("realtime"), server.lane("live"), server.lane("realtime", "broken"), "fake:fast"
        flags = "--file", question, "--max-tokens", 5, "--metric", "first_audible_ms", "--save", saved
        report, status = await asyncio.to_thread(race_json, *lanes, *flags)
    *whole, broken, text = report["results"]
    assert status == 1
    assert [result["status"] for result in report["results"]] == ["ok", "ok", "error", "ok"]
    for result in whole:
        assert result["first_audible_ms"] - result["first_audio_ms"] == pytest.approx(250, abs=0.01)
        assert result["text"] == "".join(WORDS)
        assert result["audio_s"] == 1.75
        assert result["output_tokens"] == 22
    assert "Out of breath" in broken["error"]
    assert broken["audio_s"] == 0.1
    assert text["first_audio_ms"] is None
    assert report["verdict"]["winner"] in [result["lane"] for result in whole]

    assert streamrace("export", saved, "-o", wav, "--lane", "B").returncode == 0
    with wave.open(str(wav)) as sound:
        assert sound.getframerate() == RATE
        assert sound.readframes(10**6) == REPLY

    playback = Playback.open(saved)
    for suffix in FORMATS.keys() - {".wav", ".png", ".gif"}:
        export_run(playback, path := tmp_path / f"out{suffix}", ExportOptions(numbers_only=True))
        assert "scatters" not in path.read_text(), suffix
        assert b64encode(tone(0.5))[:60].decode() not in path.read_text(), suffix
    with pytest.raises(InputError, match="cannot be numbers only"):
        export_run(playback, wav, ExportOptions(numbers_only=True))


def test_replies_at_different_rates_export_one_after_another():
    lanes = [[*SENT, (1, Audio(tone(1, 16_000), 16_000))], SENT, [*SENT, (1, Audio(tone(0.5), RATE))]]
    playback = Playback(header_of("abc"), records_of(lanes))
    assert len(to_wav(playback, ExportOptions())) - 44 == 2.5 * RATE * 2
    for lane, cause in (("B", "no spoken reply"), ("Z", "No one lane is named 'Z'")):
        with pytest.raises(InputError, match=cause):
            to_wav(playback, ExportOptions(lane=lane))


def test_a_bad_recording_is_bad_input(tmp_path):
    (silent := tmp_path / "hush.wav").write_bytes(recording(bytes(48_000)).data)
    done = streamrace("run", "voice:fake:fast", "--file", silent)
    assert done.returncode == 2
    assert "hush.wav is silent" in done.stderr


def voice_setup(*lanes, **flags):
    return read_setup(lanes=lanes, voice=True, **flags)


def test_the_voice_flag_gives_every_lane_a_voice_and_asks_the_shipped_question(without):
    setup = voice_setup("fake:fast", "openai:m@ws://127.0.0.1:1")
    plan = setup.plan()
    assert [(lane.pipeline, lane.speaks) for lane in plan.lanes] == [(True, True), (False, True)]
    assert [file.name for file in plan.attachments] == ["question.wav"]
    assert plan.metric == "first_audible_ms"
    assert setup.asking("A typed question").plan().attachments == ()
    assert voice_setup("fake:fast", metric="stall_ms").metric == "stall_ms"

    without()
    assert voice_setup().lanes == VOICE_LINE_UP
    without("voice")
    with pytest.raises(InputError, match=r"\.\[local,voice\]"):
        voice_setup()
