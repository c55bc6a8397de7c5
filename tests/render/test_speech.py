"""How spoken replies are drawn in the panes and on the timeline."""

import re

import pytest
from dashboard import plain
from scenes import until
from scripted import run_of
from voice_server import RATE, tone

from streamrace.providers.events import (
    Attempt,
    Audio,
    End,
    Failure,
    Heard,
    Overlap,
    Ready,
    Sent,
    Spoke,
    Stage,
    Text,
    Yielded,
)
from streamrace.race.records import LaneFinished
from streamrace.render.lines import width_of
from streamrace.render.race_frame import RaceFrame
from streamrace.render.view import View, ViewOptions

PIPELINE = [
    (0, Ready(device="cpu", speaks=True)),
    (0, Attempt()),
    (0, Spoke(1, bytes([200] * 50))),
    (0, Sent()),
    (0.3, Heard("Why [b]blue?")),
    (0.3, Stage("hear", 300)),
    (0.5, Text("Air scatters.")),
    (0.5, Stage("write", 200)),
    (0.6, Stage("speak", 100)),
    (0.6, Audio(tone(1, silence_s=0.1), RATE, tokens=0)),
    (2.2, Audio(tone(3), RATE, tokens=0)),
    (2.2, End()),
    (2.2, LaneFinished()),
]


PACED = [
    (0, Ready(speaks=True)),
    (0, Attempt()),
    (0, Spoke(1, bytes([200] * 50), paced=True)),
    (1, Sent()),
    (1.4, Audio(tone(0.001), RATE)),
    (3, Failure("Dropped.")),
    (3, LaneFinished()),
]


def frame_at(at, size=(140, 40), **options):
    run = run_of(until(at, [PIPELINE, PACED]), ended=at >= 3, metric="first_audible_ms")
    return RaceFrame().draw(View(run, at, ViewOptions(**options)), *size)


def test_a_speech_pane_shows_the_silence_the_stages_the_stall_and_the_words():
    rows = plain(frame_at(2.5)).split("\n")
    left = "\n".join(row[:70] for row in rows)
    for words in (
        "700 ms to first sound",
        "1 stall · 500 ms",
        "hear 300 ms",
        "› Why [b]blue?",
        "Air scatters.",
    ):
        assert words in left
    (track,) = [row[2:68] for row in rows if "●" in row[:70]]
    # The player began at 0.6 s, stalled from 1.7 to 2.2 s, and has sound until 5.2 s.
    assert [track.index("╌"), track.index("●")] == [int(s / 4.6 * 66) for s in (1.1, 1.9)]
    assert "listening" in plain(frame_at(0.5))
    assert "stalled 1.10 s" in plain(frame_at(2.5))


def test_above_the_verdict_a_pane_counts_the_stalls_of_every_reply():
    smooth = [*PIPELINE[:-4], (0.6, Audio(tone(3), RATE, tokens=0)), *PIPELINE[-2:]]
    run = run_of([PIPELINE], [smooth], [smooth], metric="first_audible_ms")
    whole, last = (RaceFrame().draw(View(run, run.last_at, ViewOptions(round=n)), 80, 24) for n in (None, 3))
    assert "1 stall in 3 replies" in plain(whole)
    assert "no stalls" in plain(last)


def test_the_timeline_shows_the_question_then_the_silence_then_the_reply():
    row = plain(frame_at(3)).split("\n")[2].partition("lane-0")[2].strip()
    shapes = ["sound" if "⠁" <= mark <= "⣿" else mark for mark in row.partition("…")[0]]
    changes = [shape for shape, before in zip(shapes, [None, *shapes], strict=False) if shape != before]
    assert changes == ["sound", "·", "sound", "╌", "sound"]
    assert row.endswith("1st 700 ms")


def cut_into(overlap_s):
    return [
        *PACED[:2],
        (0, Spoke(3, bytes([200, 60, 60] * 50), paced=True, into_s=1)),
        (overlap_s, Overlap(bytes([200] * round(overlap_s * 50)))),
        (overlap_s, Yielded(True, overlap_s * 1000)),
        (3, Sent()),
        (3.5, Audio(tone(2), RATE)),
        (4, End()),
        (4, LaneFinished()),
    ]


def test_a_caller_who_cuts_in_has_a_row_and_a_band_marks_where_both_speak():
    run = run_of([cut_into(0.5), cut_into(1)], metric="first_audible_ms")
    quick, slow, caller = RaceFrame().draw(View(run, 4, ViewOptions()), 140, 30)[1:4]
    ground = quick[0].style.bgcolor
    bands = [width_of(part for part in row if part.style.bgcolor != ground) for row in (quick, slow, caller)]
    assert 0 < bands[0] == pytest.approx(bands[1] / 2, abs=1)
    assert bands[2] == bands[1]
    assert "yielded in 500 ms" in plain([quick])
    assert re.match(r" +the caller +[⠁-⣿]{40,} 0", plain([caller]))


@pytest.mark.parametrize("size", [(60, 16), (80, 22), (240, 60)])
@pytest.mark.parametrize("options", [{}, {"stage": True}, {"words": False}, {"zoomed": True}])
def test_every_moment_fills_the_screen_exactly(size, options):
    for at in (0, 0.4, 0.6, 1.4, 2, 2.5, 3):
        frame = frame_at(at, size, **options)
        assert list(map(width_of, frame)) == [size[0]] * size[1]
        assert options.get("words", True) or "blue" not in plain(frame)
