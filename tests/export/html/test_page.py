import re

import pytest
from decisions import load_run, support_run, sweep_run
from msgspec.structs import replace
from playwright.sync_api import expect
from saved_runs import exported, saved, written
from scripted import failed, header_of, records_of, reply
from voice_server import RATE, recording, tone

from streamrace import compare
from streamrace.export.html.answers import flags_as_code
from streamrace.providers.events import Attempt, Audio, End, Failure, Heard, Ready, Sent, Text
from streamrace.providers.request import Message, Settings
from streamrace.race.plan.case import Case, Cases, CaseTurn
from streamrace.race.plan.load_shape import LoadShape
from streamrace.race.records import LaneFinished, Record, RequestDue, StepBegan

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 740}
HOSTILE = (
    '</noscript></script><script>document.title="owned"</script><img src=x onerror="document.title=1"><!--'
)
LINKS = "\n\n[a](javascript:alert(1)) ![b](http://127.0.0.1:1/b.png) <http://127.0.0.1:1>\n\n# Big"


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    path = tmp_path_factory.mktemp("race") / "run.jsonl"
    lanes = [reply(first=0.1, gap=0.2, texts=("one ", "two ", "three")), reply(first=0.3, texts=(HOSTILE,))]
    run_file = saved(path, lanes, names=("plain", HOSTILE[:60]), prompt=HOSTILE, metric="ttft_ms")
    return exported(run_file, ".html")


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return exported(support_run(tmp_path_factory.mktemp("cases") / "run.jsonl"), ".html")


def test_a_race_opens_on_a_replay_that_scrubs_and_plays(visit, race):
    page = visit(race)
    expect(page.locator("#play")).to_be_in_viewport()
    pane = page.locator(".pane").first
    page.fill("#scrub", "0.35")
    expect(pane.locator(".answer")).to_have_text("one two")
    page.fill("#scrub", "0")
    expect(pane.locator("dd").first).to_have_text("–")
    page.click("#play")
    expect(page.locator("#play")).to_have_text("Replay")
    expect(pane.locator(".rendered")).to_be_visible()
    expect(pane.locator(".rendered")).to_have_text("one two three")
    expect(pane.locator("dd").first).to_have_text("100 ms")


def test_the_time_beside_a_place_is_the_one_that_decided_it(visit, race):
    expect(visit(race).locator(".timeline .result")).to_have_text(["1st 100 ms", "2nd 300 ms"])


def test_a_placed_answer_says_that_it_was_cut_off(tmp_path):
    capped = [(at, End("length") if isinstance(each, End) else each) for at, each in reply()]
    page = exported(saved(tmp_path / "run.jsonl", [capped, reply(first=1)]), ".html").read_text("utf-8")
    assert re.findall('<b class="result">(.*?)<', page) == ["1st · cut off", "2nd"]


def test_space_plays_only_a_replay_that_is_in_sight(visit, race):
    page = visit(race)
    page.evaluate("addEventListener('keydown', (event) => (window.taken = event.defaultPrevented))")
    page.keyboard.press(" ")
    assert page.evaluate("taken")
    page.locator("#method").scroll_into_view_if_needed()
    page.keyboard.press(" ")
    assert not page.evaluate("taken")


def test_rounds_of_one_question_take_turns_in_the_replay(visit, tmp_path):
    page = visit(exported(saved(tmp_path / "run.jsonl", *[[reply(), reply(first=0.2)]] * 3), ".html"))
    expect(page.locator(".round:visible")).to_have_attribute("data-round", "3")
    page.click("[rel=prev]:visible")
    expect(page.locator(".round:visible:has(#play)")).to_have_attribute("data-round", "2")


def test_hostile_text_stays_text(visit, race, tmp_path):
    page = visit(race)
    expect(page.locator(".rendered").last).to_have_text(HOSTILE)
    expect(page.locator(".subject")).to_have_text(HOSTILE)
    names = [HOSTILE[:60], '"><img src=x>']
    run_file = support_run(tmp_path / "b" / "run.jsonl", 2, 3, names, ("30 days ", HOSTILE, LINKS), HOSTILE)
    case = visit(exported(run_file, ".html"), "#round-1")
    expect(case.locator(".rendered:visible").first).to_contain_text("[a](javascript:alert(1))")
    for each in (page, case):
        assert each.title().endswith("streamrace")
        counts = [
            each.locator(tag).count() for tag in ("img", "[href]:not([href^='#'], link)", "script", "h1")
        ]
        assert counts == [0, 0, 2, 1]


def test_the_first_screen_has_the_pick_the_figures_and_the_limits_in_words(visit, cases):
    page = visit(cases, viewport={"width": 1280, "height": 720})
    expect(page.locator("h1")).to_have_text("Pick Solid 70B")
    expect(page.locator(".entry.pick .value")).to_have_text(["14/15", "744 ms", "$0.20"])
    missed = page.locator(".entry", has_text="Ponderous").locator(".limit-mark.fail")
    expect(missed).to_contain_text("Misses first token under 1.00 s for 90% of requests")
    expect(page.locator(".entry").last).to_be_in_viewport(ratio=1)
    expect(page.locator(".scoreboard + .key")).to_contain_text("cannot win: a lane that misses a limit (")


def test_only_a_lane_that_another_beats_on_both_is_hollow(visit, cases):
    plots = visit(cases).locator("#charts figure")
    expect(plots).to_have_count(2)
    for plot in plots.all():
        assert plot.locator(".hollow").count() == plot.locator(".ink-2 > .hollow").count() == 1


def test_a_load_page_opens_with_the_users_that_each_lane_holds(visit, tmp_path):
    page = visit(exported(load_run(tmp_path / "run.jsonl"), ".html"))
    expect(page.locator("h1")).to_have_text("Thrifty 30B holds 16 users")
    expect(page.locator(".who + .measure .value")).to_have_text(["16 users", "8 users", "8 users"])
    expect(page.locator("#charts figcaption").first).to_contain_text("Requests within limits")


def test_a_sweep_has_a_figure_and_a_point_for_each_length(visit, tmp_path):
    page = visit(exported(sweep_run(tmp_path / "run.jsonl"), ".html"))
    expect(page.locator(".entry:has(.who)").first.locator(".value")).to_have_text(
        ["225 ms", "600 ms", "2.10 s"]
    )
    expect(page.locator("#charts figure").first.locator("circle")).to_have_count(9)


def test_numbers_only_leaves_out_the_words_of_cases(tmp_path):
    run_file = support_run(tmp_path / "run.jsonl")
    for suffix in (".html", ".md"):
        whole, bare = (
            exported(run_file, suffix, numbers_only=only).read_text("utf-8") for only in (False, True)
        )
        assert "14/15" in bare
        for words in (
            "a kettle",
            "refund-",
            "30 days",
            "Thirty days",
            "two weeks",
            "return order",
            "is overloaded",
        ):
            assert words in whole
            assert words not in bare


def test_a_system_prompt_keeps_its_lines(visit, tmp_path):
    run_file = saved(tmp_path / "run.jsonl", [reply(), reply()], settings=Settings(system="Be\nbrief."))
    method = visit(exported(run_file, ".html")).inner_text("#method")
    assert "Be\nbrief." in method
    assert "\\n" not in method


def test_a_case_opens_from_its_cell_and_survives_a_reload(visit, cases):
    page = visit(cases)
    page.locator("#row-2 .cell").first.click()
    page.reload()
    case = page.locator(".round:visible")
    for text in (
        "I bought a kettle",
        "return order 2?",
        "Thirty days from delivery.",
        "Says “30 days”",
        "lacks “30 days”",
        "$0.0019",
    ):
        expect(case).to_contain_text(text)
    expect(case.locator("strong").first).to_have_text("30 days")
    page.fill("#scrub", "0")
    expect(case.locator(".rendered").first).to_be_hidden()
    page.keyboard.press("Escape")
    expect(case).to_have_count(0)
    expect(page.locator("#row-2")).to_be_focused()


def test_the_filter_holds_from_case_to_case(visit, cases):
    page = visit(cases)
    page.check("[value=split]")
    expect(page.locator("a.row:visible")).to_have_count(9)
    page.click("#row-2")
    expect(page.locator("[rel=prev]:visible")).to_be_disabled()
    page.reload()
    page.click("[rel=next]:visible")
    expect(page.locator(".title:visible")).to_have_text("Case refund-4 · 4 of 15 · disagreement 2 of 9")
    page.keyboard.press("Enter")
    expect(page.locator("#round-5 [rel=next]")).to_be_focused()
    page.click(".close:visible")
    expect(page.locator("a.row:visible")).to_have_count(9)


def test_on_a_phone_one_spot_goes_through_the_rounds_and_closes_none(visit, cases, tmp_path):
    rounds = exported(saved(tmp_path / "run.jsonl", *[[reply(), reply(first=0.2)]] * 4), ".html")
    for path, first, rel, walk in (
        (cases, "#round-13", "next", (14, 15, 15)),
        (rounds, "", "prev", (3, 2, 1, 1)),
    ):
        page = visit(path, first, viewport=PHONE)
        (button := page.locator(f"[rel={rel}]:visible")).scroll_into_view_if_needed()
        spot = button.bounding_box()
        for number in walk:
            page.mouse.click(spot["x"] + 20, spot["y"] + 15)
            expect(page.locator(f"#round-{number} #play")).to_be_visible()
            assert button.bounding_box() == spot


def test_on_a_phone_the_scrubber_is_wide_and_the_timeline_drags(visit, race):
    page = visit(race, viewport=PHONE)
    assert page.locator("#scrub").bounding_box()["width"] > 300
    (course := page.locator(".course").first).hover(position={"x": 5, "y": 5})
    box = course.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.7, box["y"] - 50)
    page.mouse.up()
    page.mouse.move(0, 0)
    expect(page.locator("#clock")).to_have_text("0.35 s")


def test_the_arrow_keys_step_while_play_has_the_focus(visit, race):
    page = visit(race)
    page.focus("#play")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#clock")).to_have_text("0.40 s")


def test_the_grid_follows_the_scoreboard_and_its_headings_stay_in_sight(visit, cases):
    page = visit(cases, viewport={"width": 1280, "height": 400})
    assert page.locator(".heads .letter").all_inner_texts() == list("BCDA")
    assert page.locator(".entry .letter").all_inner_texts() == list("BCDA")
    expect(page.locator("#row-4 .cell").last).to_have_text("! failed")
    page.locator("#row-6").evaluate("(row) => scrollBy(0, row.getBoundingClientRect().top)")
    expect(page.locator(".row.heads")).to_be_in_viewport(ratio=1)


def test_why_a_lane_failed_is_on_the_first_screen(visit, cases):
    for place in ("", "#round-4"):
        page = visit(cases, place, viewport=PHONE)
        cause = page.locator(place or "main").get_by_text("The server is overloaded").first
        expect(cause).to_be_in_viewport(ratio=1)


def test_why_a_lane_failed_under_load_is_on_the_first_screen(visit, tmp_path):
    header = header_of(("a", "b"), load=LoadShape(by="concurrency", steps=(1,)))
    records = [Record(0, 0, None, StepBegan((1, 1)))]
    for lane, events in enumerate((reply(), failed(Failure("No room.")))):
        records += [Record(at, 1, lane, event) for at, event in [(0, RequestDue()), *events]]
    page = visit(exported(written(tmp_path / "run.jsonl", header, records), ".html"), viewport=PHONE)
    expect(page.locator(".failures").get_by_text("No room.")).to_be_in_viewport(ratio=1)


def test_a_phone_shows_every_step_of_a_load_test(visit, tmp_path):
    levels = (1, 2, 4, 8, 16, 32, 64)
    page = visit(exported(load_run(tmp_path / "run.jsonl", levels=levels), ".html"), viewport=PHONE)
    steps = page.locator("#standings .card").first.locator("tr:first-child td:visible")
    expect(steps).to_contain_text([f"{level} at once" for level in levels])
    assert page.evaluate(
        "[...document.querySelectorAll('.scrolls')].every((each) => each.scrollWidth <= each.clientWidth)"
    )


def test_a_numbers_only_page_promises_no_answers_and_fills_its_rows(visit, tmp_path):
    page = visit(exported(support_run(tmp_path / "run.jsonl"), ".html", numbers_only=True))
    expect(page.locator("#cases h2")).to_contain_text("Open one for its figures")
    assert page.locator("#row-1 .cell").first.bounding_box()["x"] < 200
    page.click("#row-2")
    expect(page.locator(".title:visible")).to_have_text("Case 2 of 15")


def test_the_replay_of_a_voice_waits_for_its_first_sound(visit, tmp_path):
    spoken = [
        (0, Ready(speaks=True)),
        (0, Attempt()),
        (0, Sent()),
        (0.1, Text("Hello.")),
        (0.2, Audio(tone(0.5, silence_s=0.3), RATE)),
        (0.3, End()),
        (0.3, LaneFinished()),
    ]
    page = visit(exported(saved(tmp_path / "run.jsonl", [spoken, reply(first=1, gap=0)]), ".html"))
    firsts = page.locator(".figures div:first-child")
    expect(firsts).to_have_text(["first sound500 ms", "first token1.00 s"])
    waiting = page.locator(".course").first.locator("i")
    expect(waiting).to_have_class("waiting")
    assert waiting.evaluate("(span) => parseFloat(span.style.width)") == pytest.approx(50, abs=1)


def test_a_recording_goes_by_what_was_heard_or_else_by_its_file(tmp_path):
    turn = CaseTurn((Message("user", "", (file := recording(),)),), words=f"[{file.name}]")
    header = replace(
        header_of(["one"], cases=Cases((Case((turn,)),) * 2)), recordings={"1/1": file, "2/1": file}
    )
    records = records_of([[(0, Heard("Where is it?")), *reply()]], [reply()], case_per_round=True)
    page = exported(written(tmp_path / "run.jsonl", header, records), ".html").read_text("utf-8")
    assert re.findall('class="question.*?>(.*?)<', page) == [
        "“Where is it?”",
        "A spoken question, from question.wav",
    ]


def test_a_flag_in_advice_is_set_as_code_and_the_rest_stays_text():
    assert flags_as_code("<b>Add --max-tokens, or a `price`, to a--b.") == (
        "&lt;b&gt;Add <code>--max-tokens</code>, or a <code>price</code>, to a--b."
    )
    assert flags_as_code("It's --require 'pass_rate>=75%'.") == (
        "It&#39;s <code>--require</code> <code>&#39;pass_rate&gt;=75%&#39;</code>."
    )


def test_a_comparison_marks_the_lanes_that_got_worse(visit, tmp_path):
    before, after = (
        saved(tmp_path / f"{first}.jsonl", *([reply(), reply(first=first + n / 99)] for n in range(5)))
        for first in (0.2, 0.9)
    )
    page = visit(compare(before, after).export(tmp_path / "out.html"))
    expect(page.locator(".entry.worse")).to_have_attribute("aria-label", "two")
    expect(page.locator(".entry.worse .who")).to_have_text("after, got worse")


def test_results_and_cases_show_on_a_phone_with_scripts_off(visit, cases):
    page = visit(cases, java_script_enabled=False, viewport={"width": 360, "height": 740})
    assert "744 ms" in page.inner_text("table.standings")
    page.check("[value=failing]")
    assert page.locator("a.row:visible").count() == 9
    page.click("#row-2")
    assert "two weeks" in page.inner_text(".round:visible")
    assert not page.is_visible("#play")


def test_a_thousand_cases_parse_only_what_is_open(visit, tmp_path):
    path = exported(support_run(tmp_path / "run.jsonl", lanes=2, cases=1000), ".html")
    assert path.stat().st_size < 6e6
    page = visit(path, "#round-1000")
    expect(page.locator(".pane")).to_have_count(2)
    expect(page.locator("#round-1000 #play")).to_be_visible()


def test_it_follows_light_and_dark_and_prints_light(visit, race):
    colour = "getComputedStyle(document.documentElement).color"
    dark, light = (visit(race, color_scheme=scheme) for scheme in ("dark", "light"))
    assert dark.evaluate(colour) != light.evaluate(colour)
    dark.emulate_media(media="print")
    assert dark.evaluate(colour) == light.evaluate(colour)
    assert not dark.is_visible("#play")
