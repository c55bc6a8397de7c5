"""Viewing a race with the keyboard and mouse."""

from commands import lane
from dashboard import dashboard
from reply_script import TOKEN
from textual import events

from streamrace.render.palette import LIGHT


async def test_a_pane_follows_the_tail_until_it_is_scrolled():
    async with dashboard("fake:slow", size=(80, 24)) as user:
        await user.see("Total time")
        await user.press("home")
        await user.finish()
        assert "This is a simulated" in user.pane(0)
        assert "↓ more" in user.pane(0)
        await user.press("end")
        assert "trust a lead." in user.pane(0)
        assert "↓ more" not in user.pane(0)
        box = user.board.race_frame.layout.panes[0]
        user.board.post_message(
            events.MouseScrollUp(user.board, box.x + 3, box.y + 3, 0, 0, 0, False, False, False)
        )
        await user.see("↓ more")


async def test_zoom_copy_fold_and_tint(server):
    async with dashboard(lane(server, "n2"), lane(server, "think3-n4")) as user:
        await user.finish()
        await user.press("left", "z", "y")
        assert list(user.board.race_frame.layout.panes) == [1]
        assert user.app.clipboard == TOKEN * 4
        assert "▾ thought" in user.text
        assert user.text.count("lap") == 7
        await user.press("k")
        assert "▸ thought" in user.text
        assert user.text.count("lap") == 4
        await user.press("t")
        words = [segment for line in user.board.lines for segment in line if "lap" in segment.text]
        assert [bool(word.style.underline) for word in words] == [False, True, False, True]
        await user.press("t", "escape")
        assert "wait before chunk" in user.text
        assert len(user.board.race_frame.layout.panes) == 2


async def test_charts_and_sorting(server):
    early = {"lane": lane(server, "ttft1-gap100-n16"), "name": "early"}
    quick = {"lane": lane(server, "ttft700-gap1-n16"), "name": "quick"}
    async with dashboard(early, quick, size=(100, 36)) as user:
        await user.see("quick wins on time to the same length")
        for title in ("rolling speed", "gaps between chunks", "first token by round", "tokens over time"):
            await user.press("c")
            assert title in user.text
        await user.press("s")
        await user.enter("first token")
        await user.see("early wins on first token")
        row = user.board.race_frame.layout.standings.y + 1
        await user.pilot.click(offset=(user.text.split("\n")[row].index("tok/s"), row))
        await user.see("quick wins on speed")
        await user.pilot.click(offset=(5, row))
        await user.see("rolling speed")
        await user.pilot.double_click(offset=(60, user.board.race_frame.layout.panes[1].y + 3))
        await user.until(lambda: list(user.board.race_frame.layout.panes) == [1])


async def test_details_explain_each_metric_and_hide_the_key(server, monkeypatch):
    monkeypatch.setenv("MINE", "sk-test-0123456789abcdef")
    keyed = {"lane": lane(server, "n2"), "key_env": "MINE"}
    async with dashboard(keyed, "fake:fast", max_tokens=5, size=(120, 100)) as user:
        await user.finish()
        await user.press("d")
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
        await user.press("question_mark")
        assert "Cancel one lane" in user.text
        await user.press("escape", "i")
        assert "in characters" in user.text
        assert "estimated from the text" in user.text
        await user.press("escape", "ctrl+p", *"dark or")
        await user.see("key: m")
        await user.press("enter")
        await user.until(lambda: user.board.lines[0][0].style.bgcolor.name == LIGHT.background)
        await user.pilot.click(offset=(user.text.split("\n")[-1].index("again"), 39))
        await user.see("round 2/2")


async def test_a_resize_in_mid_race_redraws_to_the_new_size(server):
    async with dashboard(*[lane(server, f"{name}-stall40") for name in "abcdef"], size=(200, 50)) as user:
        await user.until(lambda: user.text.count("~40 tok") == 6)
        await user.pilot.resize_terminal(80, 24)
        await user.see("A–C of 6")
        assert {sum(segment.cell_length for segment in line) for line in user.board.lines} == {80}
        await user.press("left")
        assert "D–F of 6" in user.text


async def test_no_color_leaves_no_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with dashboard("fake:fast", max_tokens=3) as user:
        await user.finish()
        styles = {segment.style for strip in user.app.screen._compositor.render_strips() for segment in strip}
        colours = [colour for style in filter(None, styles) for colour in (style.color, style.bgcolor)]
        assert {colour.is_default for colour in colours} == {True}
