"""What must hold of every frame, whatever its size, lanes or text."""

import re
from itertools import product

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
from streamrace.render.charts.plot import Series, plot
from streamrace.render.layout import arrange
from streamrace.render.palette import DARK, LIGHT
from streamrace.render.race_frame import RaceFrame
from streamrace.render.text import wrap
from streamrace.render.text.markdown import markdown_lines
from streamrace.render.view import ViewOptions, styles_of, view_of


def draw(run, width, height, race_frame=None, **options):
    return (race_frame or RaceFrame()).draw(
        view_of(run, (), run.last_at, ViewOptions(**options)), width, height
    )


def field_of(count, at):
    events = (scenes.until(at, scenes.lanes()) * 4)[:count]
    run = run_of(
        events, names=[f"{name} #{n}" for n in range(4) for name in scenes.NAMES][:count], ended=at > 5
    )
    run.last_at = min(at, 3.2)
    return run


@given(st.integers(60, 240), st.integers(16, 60), st.integers(1, 64), st.booleans(), st.data())
def test_panels_cover_the_board_exactly_once(width, height, lanes, present, data):
    selected = data.draw(st.integers(0, lanes - 1))
    layout = arrange(width, height, lanes, selected, False, present)
    boxes = [layout.header, layout.timeline, *layout.panes.values(), *layout.charts, layout.standings]
    cells = [cell for b in boxes for cell in product(range(b.x, b.x + b.width), range(b.y, b.y + b.height))]
    assert sorted(cells) == list(product(range(width), range(height)))
    assert selected in layout.panes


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
    frame = draw(field_of(lanes, at), width, height, **options)
    assert [cell_len("".join(segment.text for segment in line)) for line in frame] == [width] * height


@pytest.mark.parametrize(("width", "height"), [(80, 22), (97, 31), (160, 46), (240, 58)])
@pytest.mark.parametrize("lanes", [1, 2, 3, 4, 5, 8, 11, 16])
def test_no_number_is_cut(width, height, lanes):
    run, race_frame = field_of(lanes, 9), RaceFrame()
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


def test_markdown_swallows_nothing():
    text = "<b>tag</b> [link](http://127.0.0.1/x) ![pic](p.png) &amp;\nnext line\n\n[ref]: target\n\n**bold**"
    lines = markdown_lines(text, styles_of(DARK), "#ffffff", 80)
    assert plain(lines) == text.replace("**", "")
    assert not any(segment.style.link for line in lines for segment in line)


def test_numbers_only_shows_no_word_of_prompt_or_answer():
    words = ("Why?", "scatters", " hm", "Lisbon")
    usual, private = (plain(draw(scenes.finished(), 160, 46, numbers_only=only)) for only in (False, True))
    assert [(word in usual, word in private) for word in words] == [(True, False)] * len(words)
    assert "110 ms" in private


def luminance(colour):
    channels = [int(colour[index : index + 2], 16) / 255 for index in (1, 3, 5)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05


@pytest.mark.parametrize("palette", [DARK, LIGHT], ids=["dark", "light"])
def test_every_colour_of_text_stands_out_from_the_ground(palette):
    for colour in (
        *palette.lanes,
        palette.text,
        palette.muted,
        palette.faint,
        palette.warning,
        palette.error,
    ):
        low, high = sorted([luminance(colour), luminance(palette.ground)])
        assert high / low >= 3.5, colour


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
        inked = "".join("#" if any(row[x] != " " for row in pane) else " " for x in range(len(pane[0])))
        assert max(map(len, re.split(" {4,}", inked.strip()))) <= 13 * (len(pane) * 2 // 5 or 1)


def test_a_dot_on_a_chart_has_the_colour_of_its_own_line():
    flat = [
        Series(letter, DARK.lane(n), [(0, level), (60, level)])
        for n, (letter, level) in enumerate(zip("AB", (100, 96), strict=True))
    ]
    segments = [segment for line in plot(styles_of(DARK), flat, 40, 10, []) for segment in line]
    shapes = [
        {c for s in segments if s.style.color.name == line.colour for c in s.text if c > "\u2800"}
        for line in flat
    ]
    assert all(shapes)
    assert not shapes[0] & shapes[1]


def test_a_still_shows_the_start_of_a_long_answer():
    run = run_of([reply(texts=["Opening.\n", *["more\n"] * 80, "Closing."], gap=0.001)])
    usual, still = ("".join(text_of(draw(run, 100, 30, from_the_start=start))) for start in (False, True))
    assert "Closing." in usual
    assert "Opening." not in usual
    assert "Opening." in still
