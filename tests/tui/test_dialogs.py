"""The dialogs: lanes, settings, attachments, export and history."""

import json

from commands import lane
from dashboard import dashboard
from PIL import Image

from streamrace.race.config.race_file import last_line_up, read_race
from streamrace.race.config.setup import Setup
from streamrace.race.history import list_runs


async def test_lanes_are_added_reordered_removed_saved_and_remembered(server, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    async with dashboard("fake:slow", start=False, max_tokens=2) as user:
        await user.press("escape", "a")
        assert "● key is set" in user.text
        assert "○ needs ANTHROPIC_API_KEY" in user.text
        assert server.everything == []
        await user.press("enter")
        await user.see("ttft300")
        await user.enter("300")
        await user.enter("fake:fst")
        await user.enter("grok:x")
        assert "Did you mean" in user.text
        await user.press("tab", "left_square_bracket", "left_square_bracket", "down", "x", "escape")
        expected = ["fake:fast", "openai:ttft300"]
        assert [entry.lane for entry in user.session.setup.lanes] == expected
        await user.enter("Go")
        await user.finish()
        await user.press("w", "enter")
        await user.see("Saved to")
        await user.press("w", "ctrl+u")
        await user.enter("race.toml")
        assert "exists" in user.text
    saved = read_race(tmp_path / "race.toml", Setup())
    assert [entry.lane for entry in saved.lanes] == expected
    assert saved.prompts == ("Go",)
    assert last_line_up(Setup()) == saved.lanes


async def test_settings_are_checked_and_then_sent(server):
    async with dashboard(lane(server, "n1"), system="Be\nbrief", seed=4) as user:
        await user.finish()
        await user.press("o", "down", "down")
        await user.enter("9")
        assert "temperature: expected a number <= 2" in user.text
        await user.press("backspace", *"0.5", "down", "down", "end", "backspace", "enter", "r")
        await user.until(lambda: len(server.requests) == 2)
        body = server.requests[1].body
        assert body["temperature"] == 0.5
        assert "seed" not in body
        assert body["messages"][0]["content"] == "Be\nbrief"
        assert len(list_runs()) == 2


async def test_a_file_is_attached_and_removed(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (4, 4)).save("cat.png")
    async with dashboard(lane(server, "n1")) as user:
        await user.finish()
        await user.press("u")
        await user.enter("dog")
        assert "Cannot read dog" in user.text
        await user.press("ctrl+u", "c", "a")
        await user.see("cat.png")
        await user.press("right", "enter", "r")
        await user.finish()
        assert "data:image/png;base64," in json.dumps(server.requests[-1].body)
        await user.press("u", "enter")
        assert user.session.setup.files == ()


async def test_one_key_exports_even_an_unsaved_race_and_says_where(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with dashboard(lane(server, "n3"), save=False) as user:
        await user.finish()
        await user.press("e", "enter")
        await user.see("Exported to")
        await user.press("e", "up", "enter")
        await user.until(lambda: list(tmp_path.glob("race-*.json")))
    assert Image.open(next(tmp_path.glob("race-*.png"))).width >= 1600
    assert json.loads(next(tmp_path.glob("race-*.json")).read_text())["results"][0]["output_tokens"] == 3


async def test_history_searches_names_replays_and_deletes(server):
    async with dashboard(lane(server, "ttft400-gap200-n4")) as user:
        await user.finish()
        await user.enter("Other")
        await user.finish()
        await user.press("h", *"go", "ctrl+n")
        await user.enter("keeper")
        await user.see("keeper  Go")
        await user.press("enter")
        await user.see("■ ended")
        assert " replay " in user.text
        assert user.text.count("lap") == 4
        assert len(server.requests) == 2
        await user.press("q", "h", "ctrl+d")
        assert len(list_runs()) == 2
        await user.press("ctrl+d")
        assert [run.name for run in list_runs()] == ["keeper"]
