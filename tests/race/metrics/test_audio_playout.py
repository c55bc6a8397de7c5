import pytest
from scripted import SENT, trace_of
from voice_server import RATE, tone

from streamrace.providers.events import Attempt, Audio, End, Failure, Sent, Spoke, Text, Usage
from streamrace.race.metrics.definitions import METRICS
from streamrace.race.records import LaneFinished
from streamrace.race.results.status_text import activity

QUIET = bytes(RATE // 5)
"""100 ms."""


def figures(events, start=SENT):
    at = events[-1][0]
    trace = trace_of([*start, *events, (at, End()), (at, LaneFinished())])
    return {field: metric.of(trace) for field, metric in METRICS.items()}


def test_leading_silence_counts_and_stalls_are_those_of_a_player():
    found = figures(
        [
            (0.25, Text(" ")),
            (0.3, Audio(QUIET + tone(0.4), RATE)),
            (0.35, Text("Hello")),
            (0.5, Audio(tone(0.5), RATE)),
            (1.5, Audio(tone(0.5), RATE)),
            (2.0, Audio(tone(0.5), RATE)),
            (2.55, Audio(tone(1), RATE)),
        ]
    )
    expected = {
        "first_audio_ms": 300,
        "first_audible_ms": 400,
        "first_word_ms": 350,
        "audio_s": 3,
        "real_time_factor": 0.85,
        "stalls": 2,
        "stall_ms": 250,
    }
    assert {field: found[field] for field in expected} == pytest.approx(expected)


@pytest.mark.parametrize("sound_comes, audible_ms", [(0.31, 400), (0.7, 700)])
def test_the_first_sound_waits_for_the_silence_to_play_and_for_itself_to_come(sound_comes, audible_ms):
    found = figures([(0.3, Audio(QUIET, RATE)), (sound_comes, Audio(tone(0.1), RATE))])
    assert found["first_audible_ms"] == pytest.approx(audible_ms)


def test_a_sample_may_be_split_between_pieces():
    pcm = b"\xff\x00" * 2400 + tone(0.1)
    found = figures([(0.3, Audio(pcm[start : start + 777], RATE)) for start in range(0, len(pcm), 777)])
    assert found["first_audible_ms"] == pytest.approx(400)
    assert found["audio_s"] == pytest.approx(0.2)


def test_times_count_from_the_end_of_speech():
    paced = [(0, Attempt()), (0, Spoke(2, b"", paced=True)), (2, Sent())]
    assert figures([(2.6, Audio(tone(0.1), RATE))], paced)["first_audible_ms"] == pytest.approx(600)
    assert activity(trace_of(paced[:2]), 1) == "listening"


def test_what_is_undefined_is_null():
    assert figures([(0.3, Audio(QUIET, RATE))])["first_audible_ms"] is None
    text_only = figures([(0.3, Text("Hi"))])
    assert {text_only[field] for field, metric in METRICS.items() if metric.of_speech} == {None}
    assert figures([(0.3, Audio(tone(0.1), RATE)), (0.4, Failure("Gone"))])["real_time_factor"] is None


def test_only_text_has_a_speed_in_tokens():
    words = [(0.1, Text("One", tokens=1)), (0.2, Text(" two", tokens=1)), (0.2, Usage(5, 2))]
    assert figures([*words, (0.9, Audio(tone(1), RATE, tokens=0))])["tokens_per_s"] == pytest.approx(10)
    assert figures([*words, (0.9, Audio(tone(1), RATE))])["tokens_per_s"] is None
