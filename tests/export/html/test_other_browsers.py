"""What browsers differ on: what a reload keeps, where the focus goes, the replay, and how text lies."""

from pathlib import Path

import pytest
from decisions import support_run
from other_browsers import firefox, webkit
from saved_runs import exported

pytestmark = pytest.mark.slow

FAULTS = (Path(__file__).parents[2] / "support/drivers/text_faults.js").read_text("utf-8")
ENTER, ESCAPE, RIGHT = "\ue007", "\ue00c", "\ue014"


@pytest.mark.parametrize("start", [firefox, webkit])
def test_a_filtered_case_survives_a_reload_and_replays(start, tmp_path):
    page = exported(support_run(tmp_path / "run.jsonl"), ".html")
    (profile := tmp_path / "profile").mkdir()
    with start(profile) as browser:
        browser.send("Navigate", url=page.as_uri())
        browser.click("[value=failing]")
        browser.click("#row-2")
        browser.wait_for("document.querySelector('#round-2 #play')")
        browser.send("Refresh")
        browser.click("#round-2 [rel=next]")
        browser.wait_for("document.activeElement.matches('#round-4 [rel=next]')")
        browser.press(ENTER)
        assert browser.wait_for("document.querySelector('#round-5 .among')?.innerText") == "· failure 3 of 9"

        browser.drag("#round-5 .course", 0.9, 0.3)
        browser.wait_for("Math.abs(scrub.value / scrub.max - 0.3) < 0.01")
        streamed = browser.value("document.querySelector('#round-5 .answer').innerText")
        assert streamed.startswith("You have")
        assert "Return" not in streamed
        browser.click("#play")
        browser.wait_for("document.querySelector('#play').innerText == 'Replay'")
        assert browser.value("document.querySelectorAll('#round-5 .pane.finished').length") == 4
        browser.drag("#round-5 .course", 0.5, 0.01)
        browser.press(RIGHT)
        browser.wait_for("Math.abs(scrub.value - 0.1 - scrub.max / 100) < 0.01")

        browser.press(ESCAPE)
        browser.wait_for("document.activeElement.id == 'row-5'")
        shown = "[...document.querySelectorAll('a.row')].filter((row) => row.offsetParent).length"
        assert browser.value(shown) == 9
        browser.value("scrollTo(0, 0)")
        assert not browser.value(f"(\n{FAULTS})()")
