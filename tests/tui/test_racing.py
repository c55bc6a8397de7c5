"""Starting, watching and stopping races, by the real keys."""

import re
from collections import Counter
from functools import partial

import pytest
from commands import lane
from dashboard import dashboard, plain
from reply_script import ERROR_MESSAGE, TOKEN
from saved_runs import read_run
from support_desk import desk, desk_lane, log
from textual import events

from streamrace.race.config.defaults import READY_PROMPTS
from streamrace.race.plan.case import Cases
from streamrace.race.plan.plan import Plan
from streamrace.tui import live_session
from streamrace.tui.screens.live import screen, voting

pytestmark = pytest.mark.slow


def named(server, script, name):
    return {"lane": lane(server, script), "name": name}


async def test_nothing_is_sent_until_a_prompt_is_entered(server):
    async with dashboard(
        named(server, "n5", "quick"), named(server, "ttft900-n5", "late"), start=False
    ) as user:
        assert "awaiting a prompt" in user.text
        assert server.everything == []
        await user.press(*"one", "ctrl+j", *"two", "enter")
        await user.see("quick finished first, in one sample")
        assert server.prompts == ["one\ntwo"] * 2
        assert "1st" in user.pane(0)
        assert "2nd" in user.pane(1)
        assert "5 tokens" in user.pane(0)


@pytest.mark.parametrize(
    "before", [[], ["ctrl+r"], ["escape", "r"], ["right"], ["escape", "o", "escape"]], ids=str
)
async def test_after_a_race_every_letter_goes_into_the_prompt(server, before):
    async with dashboard(lane(server, "n1")) as user:
        await user.finish()
        await user.press(*before)
        await user.finish()
        sent = len(server.requests)
        await user.enter("name a colour, quick?")
        await user.finish()
        assert server.prompts[sent:] == ["name a colour, quick?"]


async def test_typing_is_safe_during_a_race_and_after_a_click(server):
    async with dashboard(lane(server, "stall3")) as user:
        await user.see("lap lap")
        await user.press(*"nq")
        await user.pilot.click(user.panel("pane"))
        assert user.app.focused is user.panel("pane")
        await user.press(*"wr", "escape")
        assert user.app.screen.prompt.text == "nqwr"
        assert user.session.moving, "with a draft, Esc only leaves the prompt"
        assert len(server.requests) == 1


async def test_the_end_of_a_race_turns_plain_commands_off(server):
    async with dashboard(lane(server, "stall3")) as user:
        await user.see("lap lap")
        await user.press("tab", "x")
        await user.finish()
        await user.press(*"no")
        assert user.app.screen.prompt.text == "no"


async def test_the_footer_shows_the_keys_that_work_now(server):
    async with dashboard(lane(server, "n1")) as user:
        await user.finish()
        assert re.search(r"esc commands .* \^r again .* \^q quit", user.text)
        await user.press("escape")
        assert re.search("enter prompt .* r again .* q quit", user.text)
        await user.pilot.press("q")
        assert user.app.return_code == 0


async def test_a_prompt_that_cannot_be_raced_is_given_back(server, tmp_path):
    async with dashboard(lane(server, "n1"), start=False, files=[tmp_path / "gone.png"]) as user:
        await user.enter("Keep me")
        assert "Cannot read" in user.text
        assert user.app.screen.prompt.text == "Keep me"


async def test_a_paste_stays_text_and_up_recalls_a_prompt(server):
    async with dashboard(lane(server, "n1")) as user:
        await user.finish()
        await user.enter("Hey q")
        await user.finish()
        user.app.post_message(events.Paste("a\x1b[2Jb\r\nc"))
        await user.see("a␛[2Jb")
        await user.press("enter")
        await user.finish()
        await user.press("up", "up", "up")
        assert user.app.screen.prompt.text == "Hey q"
        assert server.prompts == ["Go", "Hey q", "a␛[2Jb\nc"]


async def test_x_cancels_one_lane_and_escape_all(server):
    async with dashboard(lane(server, "a-stall3"), lane(server, "b-stall3")) as user:
        await user.until(lambda: user.text.count("stalled ") >= 2 and "stalled" in user.pane(1))
        await user.press("right", "alt+x")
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
        await user.command("left", "d", "end")
        assert "[/etc/passwd] [blink]on ␛[31m" in user.text


async def test_r_adds_a_round_to_the_same_run(server):
    async with dashboard(lane(server, "a-n2"), lane(server, "b-n2"), size=(170, 40)) as user:
        await user.finish()
        await user.press("ctrl+r")
        await user.see("medians of 2 rounds")
        await user.finish()
        assert "2 rounds" in user.text
        assert "same length by round" in user.text
        assert len(read_run(user.session.run.path).rounds) == 2


async def test_after_the_lanes_change_r_races_what_opened_the_conversation(server):
    async with dashboard(lane(server, "n1"), lane(server, "n2")) as user:
        await user.finish()
        await user.press("ctrl+f")
        await user.enter("And?")
        await user.finish()
        await user.press("ctrl+l", "tab", "x", "escape")
        assert "^r again" in user.text
        await user.press("ctrl+r")
        await user.finish()
        (last,) = server.requests[4:]
        assert (last.body["model"], [each["content"] for each in last.body["messages"]]) == ("n2", ["Go"])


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
        await user.press("ctrl+f")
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


async def test_a_blind_vote_keeps_every_lane_in_place_and_a_tally(server, monkeypatch):
    monkeypatch.setattr(voting, "REVEAL_S_PER_LANE", 0.05)
    async with dashboard(named(server, "n1", "alpha"), named(server, "n3", "omega"), start=False) as user:
        await user.press("f4")
        for votes in ("1 vote", "2 votes"):
            await user.enter("Go")
            await user.finish()
            await user.press("alt+d", "alt+i", "ctrl+s", "ctrl+g")
            assert len(user.app.screen_stack) == 1
            panes = user.pane(0) + user.pane(1)
            assert not re.search(r"alpha|omega|127\.0|\d ms|tok/s|1st", panes)
            assert not re.search(r"\d m?s\b|1st", user.text)
            position = next(p for p in (0, 1) if "lap lap lap" in user.pane(p))
            before = [(lane.index, lane.letter, lane.colour) for lane in user.board.view.lanes]
            await user.press(str(position + 1))
            await user.see(f"You picked {'AB'[position]}: omega")
            assert [(lane.index, lane.letter, lane.colour) for lane in user.board.view.lanes] == before
            assert "your pick" in user.pane(position)
            assert re.search(f"omega .* {votes}", user.text)
            assert read_run(user.session.run.path).rounds[0].picked == 1
        await user.press("f4")
        await user.see("omega won the blind vote, with 2 votes to 0 for alpha.")
        await user.enter("Go")
        await user.finish()
        assert "blind vote" not in user.text
        assert user.session.last_vote.startswith("omega won")


def test_a_vote_with_equal_leaders_has_no_winner():
    said = voting.summed_up(Counter(b=2, c=2), ["a", "b", "c"])
    assert said == "The blind vote is a tie: 2 for b, 2 for c and 0 for a."


async def test_a_blind_follow_up_hides_the_replies_whose_authors_are_known(server):
    async with dashboard(named(server, "n1", "alpha"), named(server, "n3", "omega")) as user:
        await user.finish()
        await user.press("f4", "ctrl+f")
        await user.enter("And?")
        await user.see("Which answer is best?")
        assert "› Go" in user.pane(0)
        assert user.text.count("lap") == 4


async def test_a_blind_vote_over_cases_asks_after_each(server, monkeypatch):
    monkeypatch.setattr(voting, "REVEAL_S_PER_LANE", 0.05)
    lanes, cases = (
        (named(server, "n1", "alpha"), named(server, "n3", "omega")),
        [{"prompt": each} for each in "XYZ"],
    )
    async with dashboard(*lanes, start=False, cases=cases) as user:
        await user.press("f4")
        for asked in "XYZ":
            await user.press("enter")
            await user.see("Which answer is best?")
            assert [each.question.prompt for each in user.session.run.rounds] == [asked]
            await user.press("1")
            await user.until(lambda: not user.session.options.blind)
        assert user.session.options.vote.tally.total() == 3


async def test_marks_fill_in_after_the_race_and_the_reader_gives_the_judges_reason():
    with desk({"judge": 0.3}) as server:
        lanes, judge = [desk_lane(server, model) for model in ("cheap", "big")], desk_lane(server, "judge")
        async with dashboard(*lanes, cases=log(30), judge=judge, against="big") as user:
            await user.see("the judge is marking the answers")
            await user.see("cheap cannot replace big: worse in 10 of 30 turns")
            await user.command("O", "n")
            await user.see("The judge: It should say 5 days.")
            assert "Your order 3 ships in 5 days." in user.text


async def test_a_ready_prompt_is_found_by_typing(server):
    async with dashboard(lane(server, "n1")) as user:
        await user.finish()
        await user.press("f2")
        await user.enter("haiku")
        await user.press("enter")
        await user.until(lambda: server.prompts == ["Go", READY_PROMPTS[1]])


async def test_a_chosen_case_is_raced_though_another_ends_in_the_same_words(server):
    def ending_in_yes(opening):
        said = [("user", opening), ("assistant", "Sure?"), ("user", "Yes")]
        return {"messages": [{"role": role, "content": text} for role, text in said]}

    async def raced(count):
        await user.until(lambda: len(server.requests) == count and not user.session.moving)
        return [message["content"] for message in server.requests[-1].body["messages"]]

    cases = [ending_in_yes("Cancel it."), ending_in_yes("Refund it.")]
    async with dashboard(lane(server, "n1"), start=False, cases=cases) as user:
        await user.press("f2")
        await user.see("2: Yes")
        await user.press("down", "enter", "enter")
        assert await raced(1) == ["Refund it.", "Sure?", "Yes"]
        assert user.session.run.rounds[0].question.case == "2"
        await user.enter("Yes")
        assert await raced(2) == ["Yes"]
        await user.press("ctrl+n")
        await raced(4)
        await user.press("ctrl+n")
        assert await raced(5) == ["Refund it.", "Sure?", "Yes"]


async def test_a_stage_that_opens_with_ready_prompts_takes_commands_at_once(server, monkeypatch):
    monkeypatch.setattr(live_session, "COUNTDOWN_S", 0.1)
    monkeypatch.setattr(live_session, "ViewOptions", partial(live_session.ViewOptions, stage=True))
    async with dashboard(lane(server, "n1"), start=False, prompts=["First", "Second"]) as user:
        await user.see("Press n to race")
        await user.press("b", "n")
        await user.see("Press its number to vote")
        assert server.prompts == ["First"]


@pytest.mark.parametrize("stage", [False, True])
@pytest.mark.parametrize(("typed", "raced"), [("Why?", "Why?"), ("", "First")])
async def test_typing_replaces_the_prompt_that_the_box_opens_with(server, monkeypatch, stage, typed, raced):
    monkeypatch.setattr(live_session, "COUNTDOWN_S", 0.1)
    monkeypatch.setattr(live_session, "ViewOptions", partial(live_session.ViewOptions, stage=stage))
    async with dashboard(lane(server, "n1"), start=False, prompts=["First", "Second"]) as user:
        await user.press(*["enter"] * stage, *typed, "enter")
        await user.finish()
        assert server.prompts == [raced]


async def test_presenting_counts_down_steps_through_prompts_and_shows_the_result(server, monkeypatch):
    monkeypatch.setattr(live_session, "COUNTDOWN_S", 1.5)
    lanes = named(server, "n1", "quick"), named(server, "ttft900-n1", "late")
    async with dashboard(*lanes, prompts=["First", "Second"]) as user:
        await user.finish()
        await user.command("p", "n")
        await user.until(lambda: "██" in user.text and "╭" not in user.text)
        await user.finish()
        round_ = user.session.run.rounds[0]
        assert min(trace.sent_at for trace in round_.traces) >= round_.starts_at - 0.01
        assert server.prompts[-1] == "Second"
        assert "quick finished first" in user.text
        assert "standings" not in user.text
        assert "? help" not in user.text
        await user.press("escape")
        assert "? help" in user.text


async def test_a_loop_goes_round_the_prompts_until_escape(server, monkeypatch):
    monkeypatch.setattr(screen, "LOOP_PAUSE_S", 0.05)
    async with dashboard(lane(server, "n1"), prompts=["First", "Second"], loop=True) as user:
        await user.until(lambda: len(server.requests) >= 3)
        await user.press("escape")
        await user.finish()
        assert server.prompts[:3] == ["First", "Second", "First"]
        last = user.session.run
        await user.pilot.pause(0.3)
        assert user.session.run is last


async def test_an_idle_screen_draws_nothing(server):
    async with dashboard(lane(server, "n1")) as user:
        await user.finish()
        await user.pilot.pause(0.2)
        shown = user.board.view
        await user.pilot.pause(0.3)
        assert user.board.view is shown


async def test_text_and_enter_in_one_burst_race_the_whole_text(server):
    async with dashboard(lane(server, "n1"), start=False) as user:
        for key in [*"two", "ctrl+j", *"lines", "enter"]:
            user.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await user.finish()
        assert user.session.run.header.prompt == "two\nlines"


async def test_added_rounds_can_be_rebuilt_from_the_stored_seed(server):
    async with dashboard(lane(server, "n1"), input_tokens="30") as user:
        await user.finish()
        await user.press("ctrl+r")
        await user.until(lambda: len(user.session.run.rounds) == 2 and not user.session.moving)
    header = read_run(user.session.run.path).header
    rebuilt = Plan(
        lanes=header.lanes, cases=Cases.of([header.prompt]), workload=header.workload, seed=header.seed
    )
    assert server.prompts == [rebuilt.request(0, number).messages[-1].text for number in (1, 2)]


def five_cents_a_round(server):
    return {"lane": lane(server, "ttft1-n5"), "price": {"input": 0, "output": 10000}}


async def test_a_costly_race_waits_for_an_answer_and_asks_once(server):
    async with dashboard(five_cents_a_round(server), max_tokens=30_000, start=False) as user:
        await user.enter("Dear")
        assert "This may cost up to about $300.00" in user.text
        await user.press("escape")
        assert (server.everything, user.app.screen.prompt.text) == ([], "Dear")
        await user.press("enter")
        assert "Start this race?" in user.text
        await user.press("enter")
        await user.finish()
        await user.enter("Again")
        await user.until(lambda: server.prompts == ["Dear", "Again"])


async def test_one_budget_covers_added_rounds_and_new_prompts(server):
    async with dashboard(five_cents_a_round(server), max_tokens=5, budget=0.12) as user:
        await user.finish()
        await user.press("ctrl+r")
        await user.until(lambda: len(user.session.run.rounds) == 2 and not user.session.moving)
        await user.press("ctrl+r")
        await user.see("Nothing was sent")
        await user.enter("Another")
        assert len(server.prompts) == 2


async def test_a_loop_ends_at_the_budget(server, monkeypatch):
    monkeypatch.setattr(screen, "LOOP_PAUSE_S", 0.01)
    async with dashboard(five_cents_a_round(server), max_tokens=5, budget=0.12, loop=True) as user:
        await user.see("Nothing was sent")
        assert len(server.prompts) == 2


async def test_the_dashboard_ranks_text_at_the_same_length(server):
    async with dashboard(named(server, "ttft300-n3", "terse"), named(server, "ttft1-n60", "ample")) as user:
        await user.see("faster than terse on time to the same length")
        assert "▚" in plain(user.panel("track").lines)
        await user.command("T")
        terse, ample, _ = plain(user.panel("track").lines).split("\n")
        assert re.search("◆.*■ 1st ◆ ", ample)
        assert "■ 2nd" in terse


async def test_a_sweep_shows_its_curve_and_the_standings_at_one_length(server):
    async with dashboard(lane(server, "n2"), lane(server, "n3"), size=(100, 28), lengths="100,500") as user:
        await user.finish()
        await user.see("first token by length")
        assert "standings at 500" in user.text
