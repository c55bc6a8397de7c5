import pytest
from decisions import load_run, support_run, sweep_run
from playwright.sync_api import expect
from saved_runs import exported, saved
from scripted import reply

from streamrace.providers.request import Settings

pytestmark = pytest.mark.slow

HOSTILE = (
    '</noscript></script><script>document.title="owned"</script><img src=x onerror="document.title=1"><!--'
)
LINKS = "\n\n[a](javascript:alert(1)) ![b](http://127.0.0.1:1/b.png) <http://127.0.0.1:1>\n\n# Big"


@pytest.fixture
def race(tmp_path):
    lanes = [reply(first=0.1, gap=0.2, texts=("one ", "two ", "three")), reply(first=0.3, texts=(HOSTILE,))]
    run_file = saved(
        tmp_path / "run.jsonl", lanes, names=("plain", HOSTILE[:60]), prompt=HOSTILE, metric="ttft_ms"
    )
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
        counts = [each.locator(tag).count() for tag in ("img", "a:not([href^='#'])", "script", "h1")]
        assert counts == [0, 0, 2, 1]


def test_the_first_screen_has_the_pick_the_figures_and_the_limits_in_words(visit, cases):
    page = visit(cases, viewport={"width": 1280, "height": 720})
    expect(page.locator("h1")).to_have_text("Pick Solid 70B")
    expect(page.locator(".entry.pick .value")).to_have_text(["14/15", "744 ms", "$0.20"])
    missed = page.locator(".entry", has_text="Ponderous").locator(".limit-mark.fail")
    expect(missed).to_contain_text("Misses first token under 1.00 s for 90% of requests")
    expect(page.locator(".entry").last).to_be_in_viewport(ratio=1)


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
    expect(page.locator("[rel=prev]:visible")).to_have_count(0)
    page.click("[rel=next]:visible")
    expect(page.locator(".round:visible")).to_have_attribute("data-round", "4")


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
