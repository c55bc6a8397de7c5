"""What must hold of every frame, whatever its size, lanes or text."""

import re

import pytest
import scenes
from awkward import awkward_text
from dashboard import plain
from decisions import support_run
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.segment import Segment
from scripted import SENT, failed, reply, run_of
from textual.strip import Strip

from streamrace.common.text import figure
from streamrace.providers.events import Cost, Failure, Heard, Note, Ready, Reasoning, Retrying, Text, Usage
from streamrace.providers.request import Message
from streamrace.race.metrics.definitions import METRICS
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect
from streamrace.race.results.summary import summarize
from streamrace.race.runs.playback import Playback
from streamrace.render.layout import Needs, Slot, arrange
from streamrace.render.panels.big_digits import big_text
from streamrace.render.panels.standings import standings_lines
from streamrace.render.race_frame import RaceFrame, lay_out
from streamrace.render.text import blocks, markdown
from streamrace.render.text.wrap import wrap
from streamrace.render.view import View, ViewOptions, Vote


def draw(run, width, height, race_frame=None, **options):
    return (race_frame or RaceFrame()).draw(View(run, run.last_at, ViewOptions(**options)), width, height)


def panels(run, width, height, **options):
    """The text of each panel, by its slot."""
    rows = text_of(draw(run, width, height, **options))
    layout = lay_out(View(run, run.last_at, ViewOptions(**options)), width, height).layout
    return {
        slot: "\n".join(
            Strip([Segment(row)]).crop(b.x, b.x + b.width).text for row in rows[b.y :][: b.height]
        )
        for slot, b in layout.items()
    }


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
            "stage": st.booleans(),
            "words": st.booleans(),
            "time_axis": st.booleans(),
            "large_chart": st.booleans(),
            "first_chart": st.integers(0, 3),
            "tint": st.sampled_from(["off", "chunk", "wait"]),
            "sort": st.sampled_from(list(METRICS)),
        }
    ),
)
def test_every_row_is_exactly_as_wide_as_the_screen(width, height, lanes, at, options):
    frame = draw(race_of(lanes, at), width, height, **options)
    assert [cell_len("".join(segment.text for segment in line)) for line in frame] == [width] * height


@given(
    st.integers(1, 240),
    st.integers(1, 60),
    st.fixed_dictionaries(
        {
            "stage": st.booleans(),
            "large_chart": st.booleans(),
            "first_chart": st.integers(0, 4),
            "round": st.sampled_from([None, 1, 2, 3]),
            "vote": st.none() | st.builds(Vote, st.permutations(range(3)), st.floats(0, 1)),
        }
    ),
)
def test_every_view_of_cases_fills_the_screen_exactly(width, height, options):
    assert list(map(cell_len, text_of(draw(scenes.cases(), width, height, **options)))) == [width] * height


@pytest.mark.parametrize(("width", "height"), [(80, 22), (97, 31), (160, 46), (240, 58)])
@pytest.mark.parametrize("lanes", [1, 2, 3, 4, 5, 8, 11, 16])
def test_no_number_is_cut_or_loses_its_label(width, height, lanes):
    run = race_of(lanes, 9)
    for (kind, position), text in panels(run, width, height).items():
        trace = run.rounds[0].traces[position] if kind == "pane" else None
        for field, label in (("ttft_ms", "first tok"), ("tokens_per_s", "t")) if trace else ():
            metric = METRICS[field]
            assert f"{figure(metric.of(trace), metric.unit, metric.is_estimated(trace))} {label}" in text


@pytest.mark.parametrize("width", [140, 200])
def test_live_numbers_keep_their_place(width):
    def units(at):
        return panels(scenes.racing(at), width, 40)[Slot("pane")].split("\n")[1].index("tok/s")

    assert units(0.01) == units(0.2) == units(0.9) == units(2.4)


@given(awkward_text, st.booleans())
def test_any_text_stays_inside_its_pane(text, ended):
    events = reply(texts=[text, "x" * 90, text])
    frame = draw(run_of([events if ended else events[:-3]] * 2, ended=ended), 80, 22)
    assert {sum(segment.cell_length for segment in line) for line in frame} == {80}
    assert "\x1b" not in plain(frame)


def test_a_one_megabyte_line_stays_inside_its_pane():
    frame = draw(run_of([reply(texts=["x" * 1_000_000, " end"]), reply()], ended=False), 80, 22)
    assert {len(row) for row in plain(frame).split("\n") if "xxx" in row} == {80}
    assert "end" in plain(frame)


def test_laying_out_leaves_the_view_as_it_was():
    run = race_of(16, 9)
    view = View(run, run.last_at, ViewOptions())
    small, large = lay_out(view, 60, 16), lay_out(view, 240, 60)
    assert view.layout == {}
    assert len(small.shown_panes) < len(large.shown_panes) == 16
    assert (small.screen_height, large.screen_height) == (16, 60)


def test_a_frame_reads_only_the_new_text(monkeypatch):
    run, race_frame = (
        run_of([[*SENT, *[(1 + n / 1000, Text(" word")) for n in range(5000)]]], ended=False),
        RaceFrame(),
    )
    draw(run, 100, 30, race_frame)
    read, add = [], blocks.LineReader.add
    monkeypatch.setattr(blocks.LineReader, "add", lambda reader, text: add(reader, text) or read.append(text))
    run.rounds[0].traces[0].apply(7, Text(" new"))
    assert "new▌" in plain(draw(run, 100, 30, race_frame))
    assert read == [" new"]


def test_a_resize_lays_out_only_what_is_in_view(monkeypatch):
    run, race_frame = run_of([reply(texts=["A line of an answer.\n"] * 2000, gap=0.001)]), RaceFrame()
    draw(run, 100, 30, race_frame)
    laid_out, lay_out = [], markdown.Prose.lay_out
    monkeypatch.setattr(markdown.Prose, "lay_out", lambda *given: laid_out.append(1) or lay_out(*given))
    draw(run, 90, 30, race_frame)
    assert 0 < len(laid_out) < 40


def bright_lengths(run):
    return [row.count("▇") for row in panels(run, 120, 30)[Slot("track")].split("\n")[:-1]]


def test_the_lane_that_has_answered_most_leads_and_the_winner_ends_with_the_longest_bar():
    lanes = [reply(0.1, 0.1, [" word"] * 40), reply(1, 0.02, [" word"] * 40)]
    early, late = (run_of(scenes.until(at, lanes), ended=False) for at in (1.1, 1.7))
    assert bright_lengths(early)[0] > bright_lengths(early)[1] > 0
    assert bright_lengths(late)[1] > bright_lengths(late)[0]
    finished = run_of(lanes, metric="same_length_ms")
    assert bright_lengths(finished)[1] > 2 * bright_lengths(finished)[0]
    assert "same length, 199 characters ▚" in panels(finished, 120, 30)[Slot("track")]


@pytest.mark.parametrize("metric", ["same_length_ms", "total_ms", "ttft_ms", "tokens_per_s"])
def test_the_bright_bars_are_in_the_order_of_the_places(metric):
    # When the first lane finishes, the second has not begun and the third is well on its way.
    run = run_of(
        [reply(*pace, [" word"] * 40) for pace in ((0.2, 0.02), (1.1, 0.01), (0.1, 0.06))], metric=metric
    )
    places = [lane.standing.place for lane in View(run, run.last_at, ViewOptions()).lanes]
    lengths = bright_lengths(run)
    assert [sorted(set(lengths), reverse=True).index(each) + 1 for each in lengths] == places


def checked_run(*rounds, **fields):
    case = Case((CaseTurn((Message("user", "Well?"),), Expect(contains=("yes",))),))
    replies = [[reply(0.6 / n, texts=[text]) for n, text in enumerate(each, 1)] for each in rounds]
    return run_of(*replies, cases=Cases((case,) * len(rounds)), case_per_round=True, **fields)


def test_an_undecided_replacement_is_drawn_as_neither_won_nor_lost():
    shown = panels(checked_run(*[("yes", "yes")] * 9, *[("yes", "no")] * 3, against=0), 80, 24)
    marks = "".join(text for slot, text in shown.items() if slot.kind in ("track", "standings"))
    assert not re.search("1st|✗|▂", marks)
    assert shown[Slot("track")].count(" ? ") == 2


def test_a_narrow_pane_of_a_lane_that_is_out_has_a_cross_whatever_its_last_answer():
    run = checked_run(*[("yes", "yes", "yes", "no")] * 14, ("yes",) * 4)
    assert panels(run, 80, 24)[Slot("pane", 3)].endswith(" ✗ ╯")


@pytest.mark.parametrize("stage", [False, True])
@pytest.mark.parametrize("width", [60, 80, 160])
def test_a_finished_track_says_what_a_longer_bar_means(width, stage):
    for run in (race_of(3, 9), scenes.cases()):
        assert re.search("longer (bar )?= faster", panels(run, width, 24, stage=stage)[Slot("track")])
    track = panels(race_of(3, 9), width, 24, stage=stage, sort="output_tokens")[Slot("track")]
    assert re.search("longer (bar )?= more", track)


@pytest.mark.parametrize("rows", range(1, 11))
def test_a_long_verdict_gets_all_its_rows_on_a_small_screen(rows):
    layout = arrange(80, 22, Needs(lanes=4, rounds=5, verdict_rows=rows))
    assert layout[Slot("verdict")].height == rows
    assert (Slot("standings") in layout) == (rows <= 5)


def test_a_call_wraps_between_its_words():
    assert wrap("check_room(room: Oak)", 14) == ["check_room(", "room: Oak)"]
    assert wrap("list_customer_orders()", 16) == ["list_customer_", "orders()"]


@pytest.mark.parametrize("at", [0.05, 0.6, 1.05, 9])
def test_a_blind_pane_shows_nothing_but_its_answer(at):
    telling = [
        (0, Ready("cpu int8", "cpu")),
        (0.01, Retrying("HTTP 429", 0.1)),
        (0.02, Heard("Why")),
        (0.02, Note("The seed was left out.")),
        (0.5, Reasoning("Let me think.")),
        (1.09, Usage(reasoning_tokens=300)),
        (1.09, Cost(0.01)),
    ]
    run = run_of(scenes.until(at, [reply(1), [*reply(1), *telling]]), ended=at > 5)
    plain_lane, other = (panels(run, 120, 30, vote=Vote(order))[Slot("pane")] for order in ([0, 1], [1, 0]))
    assert plain_lane == other
    assert at < 5 or "Let me think." in plain(draw(run, 120, 30, vote=Vote([0, 1], revealed=1)))


def test_a_quicker_wrong_answer_does_not_outshine_the_winner():
    track = panels(scenes.cases(), 120, 30, round=2)[Slot("track")]
    wrong, second, winner = (row.count("▇") for row in track.split("\n")[:3])
    assert wrong == 0
    assert winner > second


def test_on_stage_the_answers_get_the_room_and_each_figure_is_given_once():
    run = run_of([reply(first, texts=["line\n"] * 40) for first in (0.1, 0.2, 0.3)])
    shown = panels(run, 80, 24, stage=True)
    assert shown[Slot("pane")].count("line") >= 10
    assert "".join(shown.values()).count("1st") == 1


def test_the_grid_keeps_wrong_and_failed_apart():
    rows = panels(scenes.cases(), 100, 26)[Slot("grid")].split("\n")
    assert [re.findall("[✓✗!]", row) for row in rows[2:5]] == [list("✓✗✓"), list("✓✓✓"), list("✓✓!")]


def test_a_chosen_round_says_why_an_answer_was_wrong():
    shown = panels(scenes.cases(), 120, 30, round=2)
    assert "2 + 2?" in shown[Slot("header")]
    assert "✗ The answer lacks “4”" in shown[Slot("pane")]
    assert "Reference: It is 4." in shown[Slot("verdict")]


@pytest.mark.parametrize("round_", [None, 1, 2])
def test_numbers_only_shows_no_word_of_a_case(round_):
    frame = plain(draw(scenes.cases(), 160, 46, words=False, round=round_))
    assert not re.search(r"Peru|Lima|capital|2 \+ 2|sum\b|Five|lacks|It is|Cairo|river", frame)


def test_numbers_only_shows_no_word_of_prompt_or_answer():
    words = ("Why?", "scatters", " hm", "Lisbon")
    usual, private = (plain(draw(scenes.finished(), 160, 46, words=shown)) for shown in (True, False))
    for word in words:
        assert word in usual
        assert word not in private
    assert "110 ms" in private


def text_of(frame):
    return ["".join(segment.text for segment in line) for line in frame]


def test_once_several_rounds_have_ended_the_panes_show_the_result_and_not_the_last_round():
    firsts = [*[(0.2, 0.5)] * 15, (0.9, 0.1)]
    run = run_of(*[[reply(first=one), reply(first=two)] for one, two in firsts])
    lines = text_of(draw(run, 128, 36, words=False))
    (titles,) = [line for line in lines if "╭ A lane-0" in line]
    assert titles.index("1st") < titles.index("B lane-1") < titles.index("2nd")
    assert any("200 ms first" in line and "500 ms first" in line for line in lines)
    assert sum(line.count("median total") for line in lines) == 2
    assert not any("990 ms" in line for line in lines), "that is the last round's time"


@pytest.mark.parametrize("width", range(90, 200, 7))
def test_big_digits_have_one_size(width):
    shown = panels(run_of([reply(first, gap=1 / 888) for first in (0.07, 1.66, 120)]), width, 30, stage=True)
    heights = {
        sum("█" in row for row in text.split("\n")) for slot, text in shown.items() if slot.kind == "pane"
    }
    assert len(heights) == 1
    assert heights != {0}


@pytest.mark.parametrize("stage", [False, True], ids=["dashboard", "stage"])
def test_a_lanes_cost_is_for_1000_requests_and_says_so_where_no_heading_does(stage):
    run = run_of(*[[[*reply(), (9, Cost(cost))] for cost in (0.00021, 0.0009)]] * 3, metric="cost_usd")
    shown = panels(run, 132, 38, stage=stage)
    assert "0.00021" not in "".join(shown.values())
    assert "$0.21/1k" in shown[Slot("pane", 0)]
    if stage:
        assert all(row in shown[Slot("pane", 0)] for row in big_text("0.21", 3))
        assert "per 1,000" in shown[Slot("pane", 0)]
    else:
        assert "$0.21/1k" in shown[Slot("track")]


def test_the_time_axis_marks_the_same_length_only_in_an_answer_that_went_on():
    run = run_of(
        [reply(0.3, texts=["word "] * 3), reply(0.001, texts=["word "] * 60)], metric="same_length_ms"
    )
    terse, ample, _ = panels(run, 140, 40, time_axis=True)[Slot("track")].split("\n")
    assert re.search("◆.*■ 1st ◆ ", ample)
    assert "◆" not in terse


def test_the_standings_keep_a_short_name_beside_its_failures():
    priced = [*reply(), (9, Cost(0.001))]
    run = run_of([priced, failed(Failure("No."))], *[[priced, priced]] * 3, names=["a", "flaky"])
    assert "B flaky 1 failed" in plain(standings_lines(View(run, run.last_at, ViewOptions()), 50))


def test_a_finished_answer_is_shown_from_its_start_in_a_still_or_once_the_race_is_over():
    lanes = [reply(texts=["Opening.\n", *["more\n"] * 80, "Closing."], gap=0.001)]
    running = run_of(lanes, ended=False)
    assert "Opening." not in plain(draw(running, 100, 30))
    assert "Opening." in plain(draw(running, 100, 30, show_answer_start=True))
    assert "Opening." in plain(draw(run_of(lanes), 100, 30))


def test_the_standings_are_bold_where_the_printed_table_is(tmp_path):
    run = Playback.open(support_run(tmp_path / "run.jsonl", lanes=8)).final
    view = View(run, run.last_at, ViewOptions())
    table, bold = summarize(run).tables[0], {}
    for row, line in zip(table.rows, standings_lines(view, 200)[1:], strict=True):
        bold[row.lane] = {part.text.strip() for part in line[3:] if part.style.bold}
        assert bold[row.lane] >= {each.text for each in row.entries if each.best}
    # The first lane is the quickest and the cheapest, but is too often wrong to win.
    assert {lane for lane, figures in bold.items() if figures} <= {1, 7}
    assert bold[1]
