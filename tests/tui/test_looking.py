"""Viewing a race with the keyboard and mouse."""

import re

import pytest
import scenes
from commands import lane
from dashboard import dashboard, watching
from reply_script import TOKEN
from scripted import failed, reply, run_of
from textual import events

from streamrace.providers.events import Failure
from streamrace.render.palette import LIGHT
from streamrace.tui.widgets.panel import Panel

pytestmark = pytest.mark.slow


def long_answer(lines=60):
    return reply(texts=[f"line {number}\n" for number in range(lines)], gap=0.001)


async def test_a_pane_follows_the_tail_and_then_shows_the_start_unless_it_was_scrolled():
    async with dashboard("fake:slow", "fake:slow", size=(80, 24)) as user:
        await user.see("Total time")
        assert "This is a" not in user.pane(0)
        await user.press("right", "up")
        assert "↓ more" in user.pane(0)
        held = user.pane(0).split("\n")[2][:-1]
        await user.finish()
        assert user.pane(0).split("\n")[2][:-1] == held
        assert "This is a simulated" in user.pane(1)
        await user.press("end")
        assert "a lead." in user.pane(0)


async def test_the_wheel_and_the_scroll_bar_move_the_text():
    async with watching(run_of([long_answer()])) as user:
        pane = user.panel("pane")
        pane.post_message(events.MouseScrollDown(pane, 3, 3, 0, 0, 0, False, False, False))
        await user.settle()
        assert re.search(r"line \d+", user.text)[0] == "line 3"
        thumb = pane.region.right - 1, pane.region.y + pane.pane.thumb.start
        await user.drag(thumb, (thumb[0], pane.region.bottom))
        assert "line 59" in user.text
        await user.press("z", "z")
        assert "line 59" in user.text


async def test_dragging_over_an_answer_or_an_error_copies_it():
    words = "one two three four five six seven eight nine ten eleven twelve"
    async with watching(run_of([reply(texts=[words]), failed(Failure("It broke.", "Mend it."))])) as user:
        await user.drag(user.where("two"), user.where("twelve"))
        assert user.app.clipboard == words[4:-5]
        x, y = user.where("It broke.")
        await user.drag((x, y), (x + 20, y))
        assert user.app.clipboard == "It broke."
        await user.press("ctrl+c")
        assert user.app.is_running, "with a selection, ctrl+c only copies"
        await user.press("y")
        assert user.app.clipboard == "It broke. Mend it."
        await user.press("d")
        x, y = user.where("Mend it.")
        await user.drag((x, y), (x + 3, y))
        assert user.app.clipboard.startswith("Men")
        assert "it." not in user.app.clipboard


async def test_only_the_rows_that_changed_are_repainted(monkeypatch):
    async with watching(run_of([long_answer(2), long_answer()])) as user:
        repainted = []
        monkeypatch.setattr(
            Panel, "refresh", lambda panel, *rows, **_: repainted.append((panel.slot, len(rows)))
        )
        await user.press("down")
        pane = user.panel("pane", 1)
        assert repainted == [(pane.slot, len(pane.pane.text_rows))]


async def test_tab_visits_every_lane_and_then_the_other_panels():
    async with watching(scenes.cases(), size=(160, 48)) as user:
        visited = []
        for _ in range(8):
            await user.press("tab")
            visited.append(type(user.app.focused).__name__)
        assert visited == [*["LanePane"] * 3, "Chart", "Chart", "Standings", "CaseGrid", "LanePane"]


async def test_zoom_copy_fold_and_tint(server):
    async with dashboard(lane(server, "n2"), lane(server, "think3-n4")) as user:
        await user.finish()
        await user.command("left", "z", "y")
        assert user.panes_shown == [1]
        assert user.app.clipboard == TOKEN * 4
        assert "▾ thought" in user.text
        assert user.text.count("lap") == 7
        await user.press("k")
        assert "▸ thought" in user.text
        assert user.text.count("lap") == 4
        await user.press("t")
        words = [part for line in user.panel("pane", 1).lines for part in line if "lap" in part.text]
        assert [bool(word.style.underline) for word in words] == [False, True, False, True]
        await user.press("t", "escape")
        assert "wait before chunk" in user.text
        assert user.panes_shown == [0, 1]


async def test_charts_and_sorting(server):
    early = {"lane": lane(server, "ttft1-gap100-n16"), "name": "early"}
    quick = {"lane": lane(server, "ttft500-gap30-n16"), "name": "quick"}
    async with dashboard(early, quick, size=(100, 36)) as user:
        await user.see("faster than early on time to the same length")
        for title in ("rolling speed", "gaps between chunks", "tokens over time"):
            await user.command("c")
            assert title in user.text
        await user.press("s")
        await user.enter("first token")
        await user.see("than quick on first token")
        await user.pilot.click(offset=(user.where("▾first")[0] + 10, user.where("▾first")[1]))
        await user.see("than early on speed")
        await user.pilot.click(user.panel("chart"))
        await user.see("rolling speed")
        await user.pilot.double_click(user.panel("pane", 1))
        await user.until(lambda: user.panes_shown == [1])


async def test_a_screen_too_short_for_a_chart_shows_it_in_place_of_the_panes():
    async with watching(scenes.finished(), size=(80, 24)) as user:
        await user.press("c")
        assert "tokens over time" in user.text
        assert user.panes_shown == []
        await user.press("up", "pageup", "tab", "escape")
        assert user.panes_shown == [0, 1, 2, 3]


async def test_each_round_shows_its_own_answers_times_and_places():
    rounds = [[reply(0.2, texts=["ONE"]), reply(0.5)], [reply(0.9, texts=["TWO"]), reply(0.1)]]
    async with watching(run_of(*rounds)) as user:
        for words in (("ONE", "200 ms", "1st"), ("TWO", "900 ms", "2nd"), ("medians", "550 ms")):
            await user.press("greater_than_sign")
            assert [word for word in words if word not in user.pane(0)] == []


async def test_enter_on_the_grid_opens_a_case_with_its_reasons_and_reference():
    async with watching(scenes.cases()) as user:
        await user.pilot.click(offset=user.where("✓   ✗"))
        await user.press("enter")
        assert "Round 1 of 3 · case capital" in user.text
        await user.press("n")
        for words in ("2 + 2?", "It is 4.", "✗ wrong", "The answer lacks “4”", "Five."):
            assert words in user.text
        await user.press("n")
        assert "! failed" in user.text
        assert "The server refused the connection." in user.text
        await user.press("escape")
        assert "round 3/3" in user.text


@pytest.mark.parametrize("size", [(20, 5), (1, 1), (60, 18)], ids=str)
async def test_no_key_crashes_a_tiny_screen(server, size):
    async with dashboard(lane(server, "n1"), lane(server, "n2"), size=size, rounds=2) as user:
        await user.finish()
        for key in [*"laoushidzceO?", "less_than_sign", "tab"]:
            await user.command(key, "up", "pageup", "pagedown", "end", "escape")
        assert user.app.is_running


async def test_details_explain_each_metric_and_hide_the_key(server, monkeypatch):
    monkeypatch.setenv("MINE", "sk-test-0123456789abcdef")
    keyed = {"lane": lane(server, "n2"), "key_env": "MINE"}
    async with dashboard(keyed, "fake:fast", max_tokens=5, size=(120, 100)) as user:
        await user.finish()
        await user.command("d")
        for expected in (
            "first sentence",
            "To the protocol's end marker",
            "chatcmpl-1",
            '"content": "Go"',
            "lap lap",
        ):
            assert expected in user.text
        assert "authorization" in user.text.lower()
        assert "sk-test" not in user.text
        await user.press("right")
        assert '"simulated": true' in user.text


async def test_help_verdict_palette_theme_and_hints(server):
    async with dashboard(lane(server, "n1"), lane(server, "nousage-n30"), metric="total_ms") as user:
        await user.finish()
        await user.command("question_mark")
        assert "Cancel one lane" in user.text
        await user.press("escape", "i")
        assert "in characters" in user.text
        assert "estimated from the text" in user.text
        await user.press("escape", "ctrl+p", *"dark or")
        await user.see("key: m")
        await user.press("enter")
        await user.until(lambda: user.panel("header").lines[0][0].style.bgcolor.name == LIGHT.background)
        await user.pilot.click(offset=(user.text.split("\n")[-1].index("again"), 39))
        await user.see("2 rounds")


async def test_a_resize_in_mid_race_redraws_to_the_new_size(server):
    async with dashboard(*[lane(server, f"{name}-stall40") for name in "abcdef"], size=(200, 50)) as user:
        await user.until(lambda: user.text.count("lap") == 240)
        await user.pilot.resize_terminal(80, 24)
        await user.see("A–C of 6")
        assert user.panes_shown == [0, 1, 2]
        assert len(user.board.query("LanePane")) == 3
        await user.press("left")
        assert "D–F of 6" in user.text


async def test_no_color_leaves_no_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with dashboard("fake:fast", max_tokens=3) as user:
        await user.finish()
        styles = {segment.style for strip in user.app.screen._compositor.render_strips() for segment in strip}
        colours = [colour for style in filter(None, styles) for colour in (style.color, style.bgcolor)]
        assert {colour.is_default for colour in colours} == {True}
