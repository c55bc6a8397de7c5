"""What a caller who cuts in has heard of a reply."""

import pytest
from phone_server import phone_server
from voice_server import recording, tone

import streamrace
from streamrace.providers.events import Yielded
from streamrace.race.runs.run_file import each_record


@pytest.mark.filterwarnings("ignore::UserWarning")
async def test_the_server_is_told_what_was_played_of_a_reply_that_waited_behind_another(tmp_path):
    (speech := tmp_path / "ask.wav").write_bytes(recording(tone(0.2)).data)
    ask = {"audio": str(speech)}
    cases = [{"turns": [ask, ask | {"barge_in_ms": 0}, ask | {"barge_in_ms": 0}]}]
    async with phone_server(reply_s=1.5) as server:
        report = await streamrace.arun([server.lane("realtime", "stubborn")], cases=cases)
    _, cut = (each.event for each in each_record(report.path) if type(each.event) is Yielded)
    told = [frame["audio_end_ms"] for frame in server.calls[0].frames if "audio_end_ms" in frame]
    assert told == [int(cut.played_s * 1000)]
