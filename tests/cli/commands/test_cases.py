"""Cases from the file to the decision and the exports, through the real command."""

import csv
import json
import re
from pathlib import Path

import pytest
from commands import lane
from in_process import load_json, race_json, streamrace
from quiz_server import call, quiz_server

import streamrace as library

EXAMPLES = Path(__file__).parents[3] / "examples"
CAPITALS = {"Peru": "Lima", "Kenya": "Nairobi", "Nepal": "Kathmandu", "Ghana": "Accra"}


def answer(model, asked):
    if model == "broken":
        return 400
    if model == "caller" and "Lima" not in asked:
        return call("atlas", page=3)
    known = [
        city for land, city in CAPITALS.items() if land in asked and (model != "quick" or city == "Lima")
    ]
    return f"{model} says {known[0] if known else 'Paris'}"


@pytest.fixture
def quiz():
    with quiz_server(answer, delays={"careful": 0.15}) as server:
        yield server


def written(folder, *records):
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, records)))
    return folder / "cases.jsonl"


@pytest.fixture
def cases(tmp_path):
    asked = ({"id": f"in-{land}", "prompt": f"{land}?", "expect": city} for land, city in CAPITALS.items())
    return written(tmp_path, *({**case, "reference": "See the atlas"} for case in asked))


def exported(path, *options):
    done = streamrace("export", "last", "-o", path, *options)
    assert done.returncode == 0, done.stderr
    return path.read_text("utf-8-sig")


def test_every_output_has_every_questions_result(quiz, cases, tmp_path):
    done = streamrace("run", lane(quiz, "quick"), lane(quiz, "careful"), "--cases", cases, "--details")
    assert done.returncode == 0
    for text in (done.stdout, streamrace("runs", "show", "last").stdout, exported(tmp_path / "a.md")):
        assert all(f"in-{land}" in text for land in CAPITALS)
        assert re.search(r"4\s+against\s+1\s+of\s+4,\s+which\s+could\s+be\s+chance", text)
        assert "The answer lacks “Nairobi”." in text
        assert "See the atlas" in text
    assert "careful says Kathmandu" in streamrace("runs", "show", "last", "--round", 3).stdout
    rows = list(csv.DictReader(exported(tmp_path / "a.csv").splitlines()))
    assert [row["mark"] for row in rows[::2]] == ["right", "wrong", "wrong", "wrong"]
    assert (rows[2]["case"], rows[2]["prompt"], rows[2]["reference"]) == (
        "in-Kenya",
        "Kenya?",
        "See the atlas",
    )


def test_a_long_run_is_shown_by_its_faults_unless_all_of_it_is_asked_for(tmp_path):
    asked = [{"id": f"q{n}", "prompt": "Peru?", "expect": "Lima" if n % 7 else "Quito"} for n in range(60)]
    with quiz_server(answer) as quiz:
        library.run([lane(quiz, "one"), lane(quiz, "two")], cases=asked)
    shown = streamrace("runs", "show", "last").stdout
    faulty = [f"q{n}" for n in range(0, 60, 7)]
    assert re.findall(r"(q\d+)  Peru", shown) == faulty + faulty[:5]
    assert "9 of 60 rounds are shown" in shown
    assert "4 more rounds had a wrong or cut-off answer.\n`runs show` takes --all" in shown
    assert len(shown.splitlines()) < 100
    assert streamrace("runs", "show", "last", "--all").stdout.count("says Lima") == 120


def test_wrong_answers_change_the_exit_status_only_through_a_requirement(quiz, cases):
    assert race_json(lane(quiz, "quick"), "--cases", cases, "--require", "pass_rate>90%")[1] == 1
    assert race_json(lane(quiz, "quick"), "--cases", cases, "--require", "pass_rate>=25%")[1] == 0


def test_numbers_only_keeps_the_marks_and_nothing_that_was_written(quiz, cases, tmp_path):
    streamrace("run", lane(quiz, "quick"), lane(quiz, "careful"), "--cases", cases, "--expect", "Secret")
    for suffix in ("json", "csv", "md", "html", "svg", "cast"):
        text = exported(tmp_path / f"a.{suffix}", "--numbers-only")
        text = "".join(part for part in text.split() if len(part) < 2000)  # Not the embedded fonts.
        secrets = [*CAPITALS, *CAPITALS.values(), "atlas", "Paris", "Secret"]
        assert [word for word in secrets if word in text] == [], suffix
    report = json.loads((tmp_path / "a.json").read_text())
    assert [each["pass_rate"] for each in report["lanes"]] == [0.25, 1]
    assert report["verdict"]["winner"] is None
    assert "was right more often" in report["verdict"]["summary"].replace("may be", "was")


def test_a_bad_case_stops_the_race_before_any_request(quiz, tmp_path):
    done = streamrace("run", lane(quiz, "quick"), "--cases", written(tmp_path, "fine", {"turns": []}))
    assert (done.returncode, quiz.everything) == (2, [])
    assert "line 2" in done.stderr


def test_each_lane_carries_a_script_on_from_its_own_answers(quiz, tmp_path):
    path = written(tmp_path, {"turns": ["Peru?", {"prompt": "Ghana?", "expect": "Accra"}]})
    report, _ = race_json(*(lane(quiz, model) for model in ("quick", "careful", "broken")), "--cases", path)
    last = {each.body["model"]: [m["content"] for m in each.body["messages"]] for each in quiz.requests}
    assert last == {
        "quick": ["Peru?", "quick says Lima", "Ghana?"],
        "careful": ["Peru?", "careful says Lima", "Ghana?"],
        "broken": ["Peru?"],
    }
    second = [(each["case"], each["turn"], each["mark"]) for each in report["results"][3:]]
    assert second == [("1", 2, "wrong"), ("1", 2, "right"), ("1", 2, "failed")]
    assert "By turn" in streamrace("runs", "show", "last").stdout


def test_the_support_example_sends_its_tools_schema_and_tool_history(quiz):
    done = streamrace("run", "--race", EXAMPLES / "support.toml", lane(quiz, "quick"), "--json")
    assert len(json.loads(done.stdout)["results"]) == 11
    body = quiz.requests[4].body
    assert [each["role"] for each in body["messages"]] == ["system", "user", "assistant", "tool"]
    assert body["messages"][3]["tool_call_id"] == body["messages"][2]["tool_calls"][0]["id"]
    assert [tool["function"]["name"] for tool in body["tools"]] == ["find_order", "refund_order"]
    assert body["response_format"]["json_schema"]["schema"]["required"] == ["reply", "handoff"]


def test_the_prefix_cache_is_priced_as_production_would_pay(cases):
    seen = set()

    def usage(body):
        cached = 900 * (body["messages"][0]["content"] in seen)
        seen.add(body["messages"][0]["content"])
        return {"prompt_tokens_details": {"cached_tokens": cached}}

    def cost_per_1k(**settings):
        priced = {"lane": lane(server, "quick"), "price": {"input": 1, "output": 0, "cached": 0.1}}
        return library.run([priced], cases=cases, system="Be brief.", **settings).lanes[0]["cost_per_1k_usd"]

    with quiz_server(answer, usage) as server:
        assert cost_per_1k(cache="none") == pytest.approx(1)
        assert cost_per_1k() == pytest.approx((1 + 3 * 0.19) / 4)


@pytest.mark.parametrize("flag", ["--prompt-file", "--system-file", "--cases"])
def test_a_run_stores_a_long_text_once(quiz, tmp_path, flag):
    (tmp_path / "long.txt").write_text("word " * 40_000)
    asking = [flag, tmp_path / "long.txt", *(["-p", "Peru?"] if flag == "--system-file" else [])]
    lanes = [lane(quiz, "quick"), lane(quiz, "other")]
    race_json(*lanes, *asking, "--rounds", 5, "--save", tmp_path / "run.jsonl")
    assert 200_000 < (tmp_path / "run.jsonl").stat().st_size < 230_000


def test_a_wrong_answer_is_not_goodput(quiz, cases):
    lanes = lane(quiz, "quick"), lane(quiz, "careful")
    report, status = load_json(*lanes, "--cases", cases, "--concurrency", 2, "--requests", 8)
    assert status == 0
    assert [(step["ok"], step["wrong"]) for step in report["steps"]] == [(8, 6), (8, 0)]
    assert [round(step["good_requests_per_s"] * step["seconds"]) for step in report["steps"]] == [2, 8]
    assert report["verdict"]["winner"] is None
    assert "was right more often" in report["verdict"]["summary"].replace("may be", "was")


@pytest.mark.parametrize("traffic", [("--concurrency", 3), ("--rate", 200)])
def test_a_load_test_sends_a_conversations_turns_in_order(quiz, tmp_path, traffic):
    path = written(tmp_path, {"turns": ["Peru?", "Nepal?"]}, {"turns": ["Ghana?", "Kenya?"]})
    report, _ = load_json(lane(quiz, "careful"), "--cases", path, *traffic, "--requests", 12)
    sent = [[message["content"] for message in each.body["messages"]] for each in quiz.requests]
    seconds = [each for each in sent if len(each) > 1]
    assert sorted(each[1:] for each in seconds) == (
        [["careful says Accra", "Kenya?"]] * 3 + [["careful says Lima", "Nepal?"]] * 3
    )
    assert all(sent.index(each[:1]) < sent.index(each) for each in seconds)
    assert sorted((each["case"], each["turn"]) for each in report["results"])[::3] == [
        (case, turn) for case in "12" for turn in (1, 2)
    ]


def test_a_call_in_a_script_is_given_a_result_so_that_the_conversation_can_go_on(quiz, tmp_path):
    path = written(tmp_path, {"turns": ["Peru?", "Is it Lima?"], "tools": [{"name": "atlas"}]})
    race_json(lane(quiz, "caller"), "--cases", path)
    roles = [message["role"] for message in quiz.requests[-1].body["messages"]]
    assert roles == ["user", "assistant", "tool", "user"]


def test_a_case_is_shown_by_its_id_with_its_checks_in_words():
    turns = [{"prompt": "Peru?", "expect": "Lima"}, {"prompt": "Kenya?"}]
    with quiz_server(answer) as quiz:
        library.run([lane(quiz, "one")], cases=[{"id": "trip", "turns": turns}, {"prompt": "Nepal?"}])

    def shown(wanted):
        return streamrace("runs", "show", "last", "--round", wanted)

    assert re.findall(r"Round (\d): case trip", shown("trip").stdout) == ["1", "2"]
    assert "a right answer\n  Says “Lima”\n" in shown(1).stdout
    assert shown(2).stdout.startswith("Round 2: case trip")
    assert "For case 2, see round 3." in shown(2).stdout
    assert "Did you mean 'trip'?" in shown("trips").stderr
    assert "There is no round 4: the run has 3 rounds." in shown(4).stderr
