import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from saved_runs import exported, saved
from scripted import reply

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
HOSTILE = '</script><script>document.title="owned"</script><img src=x onerror="document.title=1"><!--'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser, tmp_path):
    lanes = [reply(first=0.1, gap=0.2, texts=("one ", "two ", "three")), reply(first=0.3, texts=(HOSTILE,))]
    run_file = saved(tmp_path / "run.jsonl", lanes, lanes, names=("plain", HOSTILE[:60]), prompt=HOSTILE)
    address, requests, console_errors = exported(run_file, ".html").as_uri(), [], []

    def open_page(**options):
        page = browser.new_page(**options)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: console_errors.append(message.text))
        page.on("pageerror", console_errors.append)
        page.goto(address)
        return page

    yield open_page
    assert {url for url in requests if not url.startswith("data:")} == {address}
    assert not console_errors


def test_it_scrubs_and_plays(visit):
    page = visit()
    pane = page.locator(".round:visible .pane").first
    page.fill("#scrub", "0.35")
    expect(pane.locator(".answer")).to_have_text("one two")
    page.fill("#scrub", "0")
    expect(pane.locator("dd").first).to_have_text("–")
    page.click("#play")
    expect(page.locator("#play")).to_have_text("Replay")
    expect(pane.locator(".answer")).to_have_text("one two three")
    expect(pane.locator("dd").first).to_have_text("100 ms")
    page.select_option("#round", "1")
    expect(page.locator(".round:visible")).to_have_attribute("data-round", "1")


def test_hostile_text_stays_text(visit):
    page = visit()
    expect(page.locator(".round:visible .answer").last).to_have_text(HOSTILE)
    expect(page.locator("h1")).to_have_text(HOSTILE)
    assert page.title().endswith("streamrace")
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2


def test_results_show_on_a_phone_with_scripts_off(visit):
    page = visit(java_script_enabled=False, viewport={"width": 360, "height": 740})
    assert "100 ms" in page.inner_text("table.standings")
    assert "one two three" in page.inner_text("#answers")
    assert not page.is_visible("#play")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_follows_light_and_dark(visit):
    background = "getComputedStyle(document.documentElement).backgroundColor"
    assert visit(color_scheme="dark").evaluate(background) != visit(color_scheme="light").evaluate(background)
