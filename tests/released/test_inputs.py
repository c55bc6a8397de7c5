"""Race files, a config file and files of cases, as users have written them. Never edit those in inputs/."""

import json
import os
import shutil
from pathlib import Path

import pytest
from commands import lane, race_json
from quiz_server import call, quiz_server
from serving import serving

import streamrace

INPUTS = Path(__file__).with_name("inputs")


@pytest.fixture
def configured(server, monkeypatch):
    folder = Path(os.environ["XDG_CONFIG_HOME"], "streamrace")
    folder.mkdir(parents=True)
    shutil.copy(INPUTS / "config.toml", folder)
    monkeypatch.setenv("ACME_BASE_URL", server.url)
    monkeypatch.setenv("MY_API_KEY", "my-test-key")


def bodies(server):
    return [each.body for each in server.requests if each.body]


@pytest.mark.usefixtures("configured")
def test_a_race_file_a_vendor_s_row_and_every_form_of_case(server, tmp_path):
    report, status = race_json("--race", INPUTS / "race.toml", "--save", saved := tmp_path / "run.jsonl")
    assert (status, report["verdict"]["metric"]) == (0, "first_answer_ms")
    assert report["lanes"][0]["requirements"] == {"pass_rate>=10%": "pass"}
    raced = [
        (each["case"], sent["messages"][-1]["content"], each["passed"])
        for each, sent in zip(report["results"], bodies(server), strict=True)
    ]
    assert raced == [
        ("1", "Plain text", True),
        ("text", "Go", True),
        ("number", "Count", False),
        ("json", "As JSON", False),
        ("tool", "Look it up", False),
        ("script", "First", None),
        ("script", "Second", False),
        ("log", "Peru?", None),
        ("log", "Nepal?", True),
        ("blocks", "Ghana?", True),
        ("9", "A bare list", True),
        ("batch", "In a batch", True),
        ("sharegpt", "Shared", True),
        ("alpaca", "Translate\n\nHello", True),
    ]
    first, own_system, _, as_json, with_tools, *_ = bodies(server)
    assert [each["messages"][0]["content"] for each in (first, own_system)] == ["Be brief.", "Be kind."]
    assert as_json["response_format"] == {"type": "json_object"}
    assert with_tools["tools"][0]["function"]["name"] == "atlas"
    sampling = {"temperature": 0.5, "seed": 7, "presence_penalty": 0.1, "frequency_penalty": 0.2}
    assert first.items() >= (sampling | {"top_logprobs": 2, "max_new_tokens": 9, "tier": "gold"}).items()
    assert report["results"][0]["dropped_settings"] == ["top_p"]
    assert report["results"][0]["cost_usd"] == pytest.approx(16e-6)
    headers = {name.lower(): value for name, value in server.requests[-1].headers.items()}
    assert headers.items() >= {"x-key": "my-test-key", "x-vendor": "acme", "x-lane": "1"}.items()
    conditions = json.loads(saved.read_text("utf-8").partition("\n")[0])["conditions"]
    assert conditions.items() >= {"timeout": 7, "retries": 0, "solo": True}.items()


def test_a_race_file_of_a_sweep(server):
    # The file's own lanes are read, and then give way to this one.
    report, _ = race_json("--race", INPUTS / "sweep.toml", "--set", f"lanes={lane(server, 'ttft1-n2')}")
    assert [each["length"] for each in report["lengths"]] == [50, 1000]
    sent = bodies(server)[0]
    parts = {part["type"]: part for part in sent["messages"][0]["content"]}
    assert parts["text"]["text"].endswith("Describe it.")
    assert parts["image_url"]["image_url"]["detail"] == "low"
    assert sent["response_format"]["json_schema"]["schema"]["required"] == ["city"]
    assert sent["tools"][0]["function"]["description"] == "Finds a city."
    assert sent.get("max_tokens", sent.get("max_completion_tokens")) == 5


def test_a_race_file_whose_checks_are_empty_and_whose_schemas_are_not_valid():
    with (
        quiz_server(lambda _, asked: call("atlas", page=3) if asked == "Call" else "{}") as quiz,
        pytest.warns(UserWarning) as notices,
    ):
        report = streamrace.run([lane(quiz, "m")], race=INPUTS / "loose-checks.toml", save=False)
    assert bodies(quiz)[0]["tools"][0]["function"]["parameters"] == {"type": "dict"}
    assert bodies(quiz)[0]["response_format"]["json_schema"]["schema"] == {"type": "thing"}
    assert [each.failed_checks for each in report.results][2:] == [[], ["It called no tool; expected atlas."]]
    assert [str(each.message).partition(", since")[0] for each in notices] == [
        "expect.regex is empty, so it checks nothing.",
        "A reply is not checked against its schema",
        "A call of atlas is not checked against its schema",
        "cases, item 1: expect.contains is empty, so it checks nothing.",
        "cases, item 2: expect.not_contains is empty, so it checks nothing.",
    ]


def test_a_race_file_with_the_older_names_of_its_keys(server):
    report = streamrace.run([lane(server, "ttft1-n2")], race=INPUTS / "older-names.toml", save=False)
    assert report.results[0].failed_checks == ["The answer is not valid JSON."]
    (sent,) = bodies(server)
    assert {part["type"] for part in sent["messages"][0]["content"]} == {"text", "image_url"}
    assert sent["response_format"]["json_schema"]["schema"]["required"] == ["city"]


@pytest.mark.parametrize(
    ("key", "value", "passed"),
    [
        ("cases_file", INPUTS / "cases.csv", [True, False]),
        ("cases", INPUTS / "cases.json", [True, False]),
        ("prompts_file", INPUTS / "cases.txt", [None, None]),
        ("cases", ["First", {"prompt": "Second", "expect": "lap"}], [None, True]),
    ],
    ids=["csv", "json", "txt", "list"],
)
def test_cases_in_each_kind_of_file(server, key, value, passed):
    report = streamrace.run([lane(server, "ttft1-n2")], save=False, **{key: value})
    assert report.round_prompts == ["First", "Second"]
    assert [each.passed for each in report.results] == passed


@pytest.mark.usefixtures("configured")
def test_a_huixiangdou_config_file(server):
    variables = {"XDG_CONFIG_HOME": os.environ["XDG_CONFIG_HOME"], "ACME_BASE_URL": server.url}
    with serving("--config", INPUTS / "hybrid.toml", **variables) as served:
        answer = served.call("/inference", {"prompt": "Hello, world", "backend": "remote"})
    assert (answer.body["text"], answer.headers["X-Streamrace-Prompt-Cut"]) == (" lap lap", "5")
    assert "key-from-the-file" in server.requests[-1].headers.values()
