"""The dialogs: lanes, settings, attachments, export and history."""

import json
import re

import pytest
from commands import lane, race_json
from dashboard import dashboard, watching
from decisions import sweep_run
from PIL import Image
from reply_script import TOKEN
from textual import events

from streamrace.race.config.race_file import last_line_up, read_race
from streamrace.race.config.setup import Setup
from streamrace.race.history import list_runs
from streamrace.race.runs.playback import Playback

pytestmark = pytest.mark.slow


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
        await user.command("w", "enter")
        await user.see("Saved to")
        await user.press("w", "ctrl+u")
        await user.enter("race.toml")
        assert "exists" in user.text
        await user.enter("/" + "deep/" * 20 + "race.toml")
        assert "Path" in user.text, "a long error leaves the field in view"
    saved = read_race(tmp_path / "race.toml", Setup())
    assert [entry.lane for entry in saved.lanes] == expected
    assert saved.cases.prompts == ("Go",)
    assert last_line_up(Setup()) == saved.lanes


async def test_a_saved_race_opens_with_its_vendors(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vendors = {"acme": {"base_url": server.url, "key_required": False}}
    async with dashboard("acme:n1", vendors=vendors) as user:
        await user.finish()
        await user.command("w", "enter")
        await user.see("Saved to")
    report, status = race_json("--race", tmp_path / "race.toml")
    assert (status, report["results"][0]["provider"], server.prompts) == (0, "acme", ["Go", "Go"])


async def test_a_schema_file_is_set_and_cleared_in_the_settings(server, tmp_path):
    (tmp_path / "schema.json").write_text('{"type": "object"}')
    async with dashboard(lane(server, "n1"), start=False) as user:
        for path, json_output in [(tmp_path / "schema.json", {"type": "object"}), ("", True)]:
            await user.press("ctrl+o")
            user.app.screen.query_one("#schema").value = str(path)
            await user.press("enter")
            assert user.session.setup.settings.json_output == json_output


async def test_settings_are_checked_and_then_sent(server):
    async with dashboard(lane(server, "n1"), system="Be\nbrief", seed=4) as user:
        await user.finish()
        await user.press("ctrl+o", "down", "down")
        await user.enter("9")
        assert "temperature: expected a number <= 2" in user.text
        await user.press("backspace", *"0.5", "down", "down", "end", "backspace", "enter", "ctrl+r")
        await user.until(lambda: len(server.requests) == 2)
        body = server.requests[1].body
        assert body["temperature"] == 0.5
        assert "seed" not in body
        assert body["messages"][0]["content"] == "Be\nbrief"
        assert len(list_runs()) == 2


async def test_settings_take_a_pasted_system_prompt_choices_and_files(server, tmp_path):
    (tmp_path / "cases.jsonl").write_text('{"prompt": "One", "expect": "lap"}\n"Two"\n')
    (tmp_path / "tools.json").write_text('[{"name": "look"}]')
    async with dashboard(lane(server, "n1"), start=False) as user:
        await user.press("ctrl+o")
        user.app.post_message(events.Paste("Be\r\nbrief\nplease"))
        await user.see("please")
        form = user.app.screen
        for key, presses in {"reasoning_effort": 3, "json_output": 1, "cache": 3}.items():
            form.query_one(f"#{key}").focus()
            await user.press(*["right"] * presses)
        form.query_one("#tools").value = str(tmp_path / "tools.json")
        form.query_one("#cases_file").value = str(tmp_path / "none.jsonl")
        await user.press("enter")
        assert "Cannot read" in user.text
        form.query_one("#cases_file").value = str(tmp_path / "cases.jsonl")
        await user.press("enter")
        assert "Press Enter to race 2 cases" in user.text
        assert server.requests == []
        await user.press("enter")
        await user.finish()
        await user.press("enter")
        assert server.prompts == ["One", "Two"]
        body = server.requests[0].body
        assert body["messages"][0]["content"] == "Be\nbrief\nplease"
        assert (body["reasoning_effort"], body["response_format"]["type"]) == ("low", "json_object")
        assert body["tools"][0]["function"]["name"] == "look"
        assert user.session.run.header.workload.cache == "all"

        before = user.session.setup
        await user.press("ctrl+o", "enter")
        assert user.session.setup == before
        await user.press("ctrl+o")
        for key in ("#tools", "#cases_file"):
            user.app.screen.query_one(key).clear()
        await user.press("enter")
        assert (user.session.setup.settings.tools, user.session.setup.cases) == (None, None)


async def test_a_dialog_that_is_asked_to_close_twice_closes_only_itself(server):
    async with dashboard(lane(server, "n1"), start=False) as user:
        await user.press("f1")
        await user.pilot.double_click(offset=(0, 0))
        await user.settle()
        assert len(user.app.screen_stack) == 1
        assert user.app.is_running


async def test_a_lane_is_named_priced_and_given_its_own_settings(server):
    async with dashboard(lane(server, "n5"), start=False) as user:
        await user.press("ctrl+l", "tab", "enter", *"mine", "down", "0", "enter")
        assert "A price needs both parts" in user.text
        await user.press(*"10000", "down", "down", "9", "enter", "escape")
        await user.enter("Go")
        await user.finish()
        assert "A mine" in user.pane(0)
        assert "$50.00/1k" in user.pane(0)
        assert 9 in server.requests[0].body.values()


async def test_history_reruns_and_continues_a_run_with_its_own_lanes(server):
    async with dashboard(lane(server, "n2"), system="Be brief") as user:
        await user.finish()
    async with dashboard("fake:fast", start=False) as user:
        await user.press("ctrl+g", "enter", "ctrl+f")
        assert "lap lap" in user.pane(0)
        assert len(server.requests) == 1
        await user.enter("More")
        await user.finish()
        said = [message["content"] for message in server.requests[1].body["messages"]]
        assert said == ["Be brief", "Go", TOKEN * 2, "More"]
        await user.press("ctrl+g", "down", "ctrl+r")
        await user.finish()
        assert server.requests[2].body == server.requests[0].body
        await user.press("ctrl+g", "down", "ctrl+r")
        await user.finish()
        assert server.requests[3].body == server.requests[1].body


async def test_history_reruns_cases_and_never_sends_a_placeholder_for_a_secret(server):
    secret = {"lane": lane(server, "n1"), "headers": {"X-Team": "sesame"}}
    async with dashboard(secret, cases=["One", {"prompt": "Two", "expect": "lap"}]) as user:
        await user.finish()
        await user.press("ctrl+g", "ctrl+r")
        await user.finish()
        assert server.prompts == ["One", "Two"] * 2
        assert user.session.run.rounds[1].traces[0].passed
    async with dashboard("fake:fast", start=False) as user:
        await user.press("ctrl+g", "ctrl+r")
        assert "had secrets" in user.text
        assert len(server.requests) == 4


async def test_a_file_is_attached_and_removed(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (4, 4)).save("cat.png")
    async with dashboard(lane(server, "n1")) as user:
        await user.finish()
        await user.command("u")
        await user.enter("dog")
        assert "Cannot read dog" in user.text
        await user.press("ctrl+u", "c", "a")
        await user.see("cat.png")
        await user.press("right", "enter", "ctrl+r")
        await user.finish()
        assert "data:image/png;base64," in json.dumps(server.requests[-1].body)
        await user.command("u", "enter")
        assert user.session.setup.files == ()


async def test_one_key_exports_even_an_unsaved_race_and_says_where(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with dashboard(lane(server, "n3"), save=False) as user:
        await user.finish()
        await user.command("e", "enter")
        await user.see("Exported to")
        await user.press("e", "up", "enter")
        await user.until(lambda: list(tmp_path.glob("race-*.json")))
    assert Image.open(next(tmp_path.glob("race-*.png"))).width >= 1600
    assert json.loads(next(tmp_path.glob("race-*.json")).read_text())["results"][0]["output_tokens"] == 3


async def test_an_export_can_leave_out_the_words(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with dashboard(lane(server, "n3"), save=False, prompt="Sesame") as user:
        await user.finish()
        await user.command("e", "up", "tab", "right", "enter")
        await user.see("Exported to")
    exported = next(tmp_path.glob("race-*.json")).read_text()
    assert json.loads(exported)["results"][0]["output_tokens"] == 3
    assert not re.search(r"Sesame|lap lap", exported)


async def test_an_export_warns_of_a_character_that_no_font_has(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with dashboard({"lane": lane(server, "n3"), "name": "\U00017000"}, save=False) as user:
        await user.finish()
        await user.command("e", "enter")
        await user.see("No font on this machine has")


async def test_the_verdict_of_a_sweep_has_its_table(tmp_path):
    async with watching(Playback.open(sweep_run(tmp_path / "run.jsonl")).final, size=(140, 40)) as user:
        await user.press("i")
        await user.see("By length")
        assert re.search(r"16k +12 +2\.10 s", user.text)


async def test_the_card_is_exported_under_a_name_of_its_own(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with dashboard(lane(server, "n3"), save=False) as user:
        await user.finish()
        await user.command("e", "down", "down", "up", "enter")
        await user.see("Exported to")
    (card,) = tmp_path.glob("race-*")
    assert re.fullmatch(r"race-[\dT-]+-card\.png", card.name)
    assert Image.open(card).size == (2400, 1350)


async def test_history_searches_names_opens_and_deletes(server):
    async with dashboard(lane(server, "ttft400-gap200-n4")) as user:
        await user.finish()
        await user.enter("Other")
        await user.finish()
        await user.command("h", *"go", "ctrl+n")
        await user.enter("keeper")
        await user.see("keeper  Go")
        await user.press("enter")
        await user.see("■ ended")
        assert " replay " in user.text
        assert user.text.count("lap") == 4
        assert len(server.requests) == 2
        await user.press("q", "ctrl+g", "ctrl+d")
        assert len(list_runs()) == 2
        await user.press("ctrl+d")
        assert [run.name for run in list_runs()] == ["keeper"]


async def test_the_prompt_bar_counts_questions_as_the_scores_do():
    async with dashboard("fake:fast", start=False, cases=["One", {"turns": ["Two", "Three"]}]) as user:
        assert "3 questions" in user.text
