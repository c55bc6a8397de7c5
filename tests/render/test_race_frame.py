"""What must hold of every frame, whatever its size, lanes or text."""

import re

import pytest
import scenes
from awkward import awkward_text
from dashboard import plain
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from scripted import SENT, reply, run_of

from streamrace.common.text import figure
from streamrace.providers.events import Text
from streamrace.race.metrics.definitions import METRICS
from streamrace.render.layout import arrange
from streamrace.render.race_frame import RaceFrame
from streamrace.render.text import wrap
from streamrace.render.view import ViewOptions, view_of


def draw(run, width, height, race_frame=None, **options):
    return (race_frame or RaceFrame()).draw(
        view_of(run, (), run.last_at, ViewOptions(**options)), width, height
    )


def race_of(count, at):
    events = (scenes.until(at, scenes.lanes()) * 4)[:count]
    run = run_of(
        events, names=[f"{name} #{n}" for n in range(4) for name in scenes.NAMES][:count], ended=at > 5
    )
    run.last_at = min(at, 3.2)
    return run


@given(
    st.integers(1, 240),
    st.integers(1, 60),
    st.integers(1, 16),
    st.sampled_from([0, 0.3, 0.9, 2.4, 9]),
    st.fixed_dictionaries(
        {
            "present": st.booleans(),
            "numbers_only": st.booleans(),
            "first_chart": st.integers(0, 3),
            "tint": st.sampled_from(["off", "chunk", "wait"]),
            "sort": st.sampled_from(list(METRICS)),
        }
    ),
)
def test_every_row_is_exactly_as_wide_as_the_screen(width, height, lanes, at, options):
    frame = draw(race_of(lanes, at), width, height, **options)
    assert [cell_len("".join(segment.text for segment in line)) for line in frame] == [width] * height


@pytest.mark.parametrize(("width", "height"), [(80, 22), (97, 31), (160, 46), (240, 58)])
@pytest.mark.parametrize("lanes", [1, 2, 3, 4, 5, 8, 11, 16])
def test_no_number_is_cut(width, height, lanes):
    run, race_frame = race_of(lanes, 9), RaceFrame()
    rows = plain(draw(run, width, height, race_frame)).split("\n")
    for position, box in race_frame.layout.panes.items():
        trace, numbers = run.rounds[0].traces[position], rows[box.y + 1][box.x : box.x + box.width]
        for metric in (METRICS["ttft_ms"], METRICS["tokens_per_s"]):
            assert figure(metric.of(trace), metric.unit, metric.is_estimated(trace)) in numbers


@pytest.mark.parametrize("width", [80, 120, 200])
def test_live_numbers_keep_their_place(width):
    def units(at):
        race_frame = RaceFrame()
        rows = plain(draw(scenes.racing(at), width, 40, race_frame)).split("\n")
        return [unit.start() for unit in re.finditer(r"t(ok)?/s", rows[race_frame.layout.panes[0].y + 1])]

    assert units(0.01) == units(0.2) == units(0.9) == units(2.4) != []


@given(awkward_text, st.booleans())
def test_any_text_stays_inside_its_pane(text, ended):
    events = reply(texts=[text, "x" * 90, text])
    frame = draw(run_of([events if ended else events[:-3]] * 2, ended=ended), 80, 22)
    assert {sum(segment.cell_length for segment in line) for line in frame} == {80}
    assert "\x1b" not in plain(frame)


def test_a_one_megabyte_line_stays_inside_its_pane():
    frame = draw(run_of([reply(texts=["x" * 1_000_000, " end"]), reply()]), 80, 22)
    assert {len(row) for row in plain(frame).split("\n") if "xxx" in row} == {80}
    assert "end" in plain(frame)


def test_a_frame_reads_only_the_new_text(monkeypatch):
    run, race_frame = (
        run_of([[*SENT, *[(1 + n / 1000, Text(" word")) for n in range(5000)]]], ended=False),
        RaceFrame(),
    )
    draw(run, 100, 30, race_frame)
    read = []
    monkeypatch.setattr(wrap, "printable", lambda text: read.append(text) or text)
    run.rounds[0].traces[0].apply(7, Text(" new"))
    assert "new▌" in plain(draw(run, 100, 30, race_frame))
    assert [text for text in read if "word" in text or "new" in text] == [" new"]


def test_numbers_only_shows_no_word_of_prompt_or_answer():
    words = ("Why?", "scatters", " hm", "Lisbon")
    usual, private = (plain(draw(scenes.finished(), 160, 46, numbers_only=only)) for only in (False, True))
    for word in words:
        assert word in usual
        assert word not in private
    assert "110 ms" in private


def text_of(frame):
    return ["".join(segment.text for segment in line) for line in frame]


def test_once_several_rounds_have_ended_the_panes_show_the_result_and_not_the_last_round():
    run = run_of(*[[reply(first=one), reply(first=two)] for one, two in ((0.2, 0.5), (0.2, 0.5), (0.9, 0.1))])
    lines = text_of(draw(run, 128, 36, numbers_only=True))
    (titles,) = [line for line in lines if "╭ A lane-0" in line]
    assert titles.index("1st") < titles.index("B lane-1") < titles.index("2nd")
    assert any("200 ms first" in line and "500 ms first" in line for line in lines)
    assert sum(line.count("median total time") for line in lines) == 2
    assert sum(line.count("1st") for line in lines) == 2, "only the pane and the standings give a place"


@pytest.mark.parametrize("width", range(90, 200, 7))
def test_big_digits_have_one_size_and_never_run_together(width):
    frame = draw(run_of([reply(first=1.66, gap=1 / 888)] * 3), width, 30, present=True)
    panes = arrange(width, 30, 3, 0, False, True).panes.values()
    rows = [
        [line[box.x + 1 : box.x + box.width - 1] for line in text_of(frame)[box.y :][: box.height]]
        for box in panes
    ]
    digits = [[row for row in pane if "█" in row] for pane in rows]
    assert len(set(map(len, digits))) == 1
    assert digits[0]
    for pane in digits:
        occupied = "".join("#" if any(row[x] != " " for row in pane) else " " for x in range(len(pane[0])))
        assert max(map(len, re.split(" {4,}", occupied.strip()))) <= 13 * (len(pane) * 2 // 5 or 1)


def test_a_still_shows_the_start_of_a_long_answer():
    run = run_of([reply(texts=["Opening.\n", *["more\n"] * 80, "Closing."], gap=0.001)])
    usual, still = ("".join(text_of(draw(run, 100, 30, show_answer_start=start))) for start in (False, True))
    assert "Closing." in usual
    assert "Opening." not in usual
    assert "Opening." in still
