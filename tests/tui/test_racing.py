"""Starting, watching and stopping races, by the real keys."""

import re

from commands import lane
from dashboard import dashboard
from reply_script import ERROR_MESSAGE, TOKEN
from textual import events

from streamrace.race.config.defaults import READY_PROMPTS
from streamrace.race.plan.plan import Plan
from streamrace.race.runs.run_file import read_run
from streamrace.tui import live_session
from streamrace.tui.screens import live


def named(server, script, name):
    return {"lane": lane(server, script), "name": name}


async def test_nothing_is_sent_until_a_prompt_is_entered(server):
    async with dashboard(
        named(server, "n5", "quick"), named(server, "ttft900-n5", "late"), start=False
    ) as user:
        assert "awaiting a prompt" in user.text
        assert server.everything == []
        await user.press(*"one", "ctrl+j", *"two", "enter")
        await user.see("quick wins on time to the same length")
        assert server.prompts == ["one\ntwo"] * 2
        assert "1st" in user.pane(0)
        assert "2nd" in user.pane(1)
        assert "5 tok" in user.pane(0)


async def test_typing_or_pasting_on_the_board_starts_a_prompt_and_up_recalls_it(server):
    async with dashboard(lane(server, "n1")) as user:
        await user.finish()
        await user.enter("Hey q")
        await user.finish()
        user.app.post_message(events.Paste("a\x1b[2Jb\r\nc"))
        await user.see("a␛[2Jb")
        await user.press("enter")
        await user.finish()
        await user.press("enter", "up", "up", "up")
        assert user.app.screen.prompt.text == "Hey q"
        assert server.prompts == ["Go", "Hey q", "a␛[2Jb\nc"]


async def test_x_cancels_one_lane_and_escape_all(server):
    async with dashboard(lane(server, "a-stall3"), lane(server, "b-stall3")) as user:
        await user.until(lambda: user.text.count("stalled ") >= 2 and "stalled" in user.pane(1))
        await user.press("right", "x")
        await user.until(lambda: "cancelled" in user.pane(0))
        assert "stalled" in user.pane(1)
        await user.press("escape")
        await user.see("No winner")
        assert "cancelled" in user.pane(1)
        assert [trace.text for trace in read_run(user.session.run.path).rounds[0].traces] == [TOKEN * 3] * 2


async def test_a_failure_shows_its_cause_and_hostile_text_stays_text(server):
    async with dashboard(lane(server, "err2"), lane(server, "hostile-n1"), size=(220, 40)) as user:
        await user.finish()
        assert ERROR_MESSAGE in user.pane(0)
        assert "lap lap" in user.pane(0)
        assert "failed" in user.pane(0)
        assert "[/etc/passwd] [blink]on ␛[31m␛]2;title␇ <img src=x onerror=go()>" in user.text
        await user.press("left", "d", "end")
        assert "[/etc/passwd] [blink]on ␛[31m" in user.text


async def test_r_adds_a_round_to_the_same_run(server):
    async with dashboard(lane(server, "a-n2"), lane(server, "b-n2"), size=(170, 40)) as user:
        await user.finish()
        await user.press("r")
        await user.see("medians of 2 rounds")
        await user.finish()
        assert "round 2/2" in user.text
        assert "first token by round" in user.text
        assert len(read_run(user.session.run.path).rounds) == 2


async def test_later_races_are_saved_beside_the_first(server, tmp_path):
    (tmp_path / "mine-2.jsonl").write_text("precious")
    async with dashboard(lane(server, "n1"), save=tmp_path / "mine.jsonl") as user:
        await user.finish()
        await user.enter("Again")
        await user.finish()
    assert read_run(tmp_path / "mine.jsonl").header.prompt == "Go"
    assert read_run(tmp_path / "mine-3.jsonl").header.prompt == "Again"
    assert (tmp_path / "mine-2.jsonl").read_text() == "precious"


async def test_each_lane_follows_up_its_own_conversation(server):
    async with dashboard(lane(server, "n1"), lane(server, "n2")) as user:
        await user.finish()
        await user.press("f")
        await user.enter("And?")
        await user.finish()
        said = {r.body["model"]: [m["content"] for m in r.body["messages"]] for r in server.requests[2:]}
        assert said == {"n1": ["Go", TOKEN, "And?"], "n2": ["Go", TOKEN * 2, "And?"]}
        assert "› Go" in user.pane(0)
        assert "› And?" in user.pane(0)
        stored = read_run(user.session.run.path)
        assert [(each.question.prompt, each.question.turn) for each in stored.rounds] == [
            ("Go", 1),
            ("And?", 2),
        ]
        assert [each.text for each in stored.history(stored.rounds[1], 1)] == ["Go", TOKEN * 2]
        await user.enter("New")
        await user.finish()
        assert len(server.requests[-1].body["messages"]) == 1


async def test_a_blind_pick_is_revealed_and_saved(server):
    async with dashboard(named(server, "n1", "alpha"), named(server, "n3", "omega")) as user:
        await user.press("b")
        await user.finish()
        await user.press("d")
        assert not any(name in user.text for name in ("alpha", "omega", "127.0.0.1"))
        position = next(p for p in (0, 1) if "lap lap lap" in user.pane(p))
        await user.press(*["right"] * (position + 1), "v")
        await user.see("You picked omega")
        assert "your pick" in user.pane(1)
        assert read_run(user.session.run.path).rounds[0].picked == 1


async def test_a_ready_prompt_is_found_by_typing(server):
    async with dashboard(lane(server, "n1")) as user:
        await user.finish()
        await user.press("l")
        await user.enter("haiku")
        await user.press("enter")
        await user.until(lambda: server.prompts == ["Go", READY_PROMPTS[1]])


async def test_presenting_counts_down_steps_through_prompts_and_ends_on_a_podium(server, monkeypatch):
    monkeypatch.setattr(live_session, "COUNTDOWN_S", 1.5)
    lanes = named(server, "n1", "quick"), named(server, "ttft900-n1", "late")
    async with dashboard(*lanes, prompts=["First", "Second"]) as user:
        await user.finish()
        await user.press("p", "n")
        await user.until(lambda: "██" in user.text and "╭" not in user.text)
        await user.finish()
        round_ = user.session.run.rounds[0]
        assert min(trace.sent_at for trace in round_.traces) >= round_.starts_at - 0.01
        assert server.prompts[-1] == "Second"
        assert "quick wins" in user.text
        assert "standings" not in user.text
        assert "? help" not in user.text
        await user.press("escape")
        assert "? help" in user.text


async def test_a_loop_goes_round_the_prompts_until_escape(server, monkeypatch):
    monkeypatch.setattr(live, "LOOP_PAUSE_S", 0.05)
    async with dashboard(lane(server, "n1"), prompts=["First", "Second"], loop=True) as user:
        await user.until(lambda: len(server.requests) >= 3)
        await user.press("escape")
        await user.finish()
        assert server.prompts[:3] == ["First", "Second", "First"]
        last = user.session.run
        await user.pilot.pause(0.3)
        assert user.session.run is last


async def test_an_idle_screen_draws_nothing(server, monkeypatch):
    async with dashboard(lane(server, "n1")) as user:
        await user.finish()
        await user.pilot.pause(0.2)
        frames = []
        monkeypatch.setattr(user.board, "show", frames.append)
        await user.pilot.pause(0.3)
        assert frames == []


async def test_text_and_enter_in_one_burst_race_the_whole_text(server):
    async with dashboard(lane(server, "n1"), start=False) as user:
        for key in [*"two", "ctrl+j", *"lines", "enter"]:
            user.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await user.finish()
        assert user.session.run.header.prompt == "two\nlines"


async def test_added_rounds_can_be_rebuilt_from_the_stored_seed(server):
    async with dashboard(lane(server, "n1"), input_tokens="30") as user:
        await user.finish()
        await user.press("r")
        await user.until(lambda: len(user.session.run.rounds) == 2 and not user.session.moving)
    header = read_run(user.session.run.path).header
    rebuilt = Plan(lanes=header.lanes, prompt=header.prompt, workload=header.workload, seed=header.seed)
    assert server.prompts == [rebuilt.request(0, number).prompt for number in (1, 2)]


def five_cents_a_round(server):
    return {"lane": lane(server, "ttft1-n5"), "price": {"input": 0, "output": 10000}}


async def test_one_budget_covers_added_rounds_and_new_prompts(server):
    async with dashboard(five_cents_a_round(server), max_tokens=5, budget=0.12) as user:
        await user.finish()
        await user.press("r")
        await user.until(lambda: len(user.session.run.rounds) == 2 and not user.session.moving)
        await user.press("r")
        await user.see("Nothing was sent")
        await user.enter("Another")
        assert len(server.prompts) == 2


async def test_a_loop_ends_at_the_budget(server, monkeypatch):
    monkeypatch.setattr(live, "LOOP_PAUSE_S", 0.01)
    async with dashboard(five_cents_a_round(server), max_tokens=5, budget=0.12, loop=True) as user:
        await user.see("Nothing was sent")
        assert len(server.prompts) == 2


async def test_the_dashboard_ranks_text_at_the_same_length(server):
    async with dashboard(named(server, "ttft300-n3", "terse"), named(server, "ttft1-n60", "ample")) as user:
        await user.see("ample wins on time to the same length")
        bars = {
            name: next(row for row in user.text.split("\n") if name in row) for name in ("terse", "ample")
        }
        assert re.search("◆.*■ 1st ◆ ", bars["ample"])
        assert "◆" not in bars["terse"]
