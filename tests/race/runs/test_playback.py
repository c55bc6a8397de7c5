import pytest
from readings import report_of
from scripted import header_of, records_of, reply

from streamrace.race.runs.playback import Playback


def two_rounds(**options):
    lanes = [reply(1, 0.5, ["a", "b", "c"]), reply(1.25, 0.5, ["x", "y"])]
    return Playback(header_of(["one", "two"]), records_of(lanes, lanes, **options))


def texts(playback):
    return len(playback.run.rounds), *[trace.text for trace in playback.run.rounds[-1].traces]


def test_rounds_keep_their_timing_and_the_wait_between_them_is_cut():
    playback = two_rounds()
    assert playback.duration == 2 + 1 + 2
    seen = [playback.seek(position) and texts(playback) for position in (0.9, 1.6, 4.3, 1.1)]
    assert seen == [(1, "", ""), (1, "ab", "x"), (2, "a", "x"), (1, "a", "")]
    assert report_of(playback.seek(99)) == report_of(playback.final)


def test_a_step_is_one_chunk_either_way():
    playback = two_rounds()
    seen = [playback.step(forward) and texts(playback) for forward in (True, True, True, False)]
    assert seen == [(1, "a", ""), (1, "a", "x"), (1, "ab", "x"), (1, "a", "x")]


def test_an_unfinished_run_plays_up_to_where_it_stops():
    playback = Playback(header_of(["one"]), records_of([reply(1, 1, ["a", "b", "c"])[:5]], ended=False))
    assert playback.duration == pytest.approx(2)
    assert playback.seek(2).unfinished is True
    assert playback.run.rounds[0].traces[0].status == "truncated"
