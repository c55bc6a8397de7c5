"""Flags, a race file and Python arguments that say the same thing send the same requests."""

import json

import pytest
import tomli_w
from commands import lane
from in_process import load_json, race_json
from in_process import streamrace as command

import streamrace
from streamrace.race.config.cases.given import GENERATED
from streamrace.race.config.race_file import config_path

pytestmark = pytest.mark.slow

QUICK = "ttft1-n1"


def by_flags(server, folder, keys):
    flags = [part for key, value in keys.items() for part in ("--set", f"{key}={json.dumps(value)}")]
    race_json(lane(server, QUICK), "--allow-cache", *flags)


def by_race_file(server, folder, keys):
    (folder / "race.toml").write_text(tomli_w.dumps({"lanes": [lane(server, QUICK)], **keys}))
    race_json("--race", folder / "race.toml", "--allow-cache")


def by_python(server, folder, keys):
    streamrace.run([lane(server, QUICK)], allow_cache=True, save=False, **keys)


def caps(server):
    return [
        request.body.get("max_tokens") or request.body["max_completion_tokens"] for request in server.requests
    ]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "asks.txt").write_text("One\nTwo\nThree\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("race", [by_flags, by_race_file, by_python])
@pytest.mark.parametrize(
    ("keys", "sent"),
    [
        ({"prompts": ["One", "Two"]}, ["One", "Two"]),
        ({"prompts_file": "asks.txt"}, ["One", "Two", "Three"]),
        ({"rounds": 1, "prompts": ["One", "Two"]}, ["One"]),
        ({"rounds": 1, "prompts_file": "asks.txt"}, ["One"]),
        ({"prompts_file": "asks.txt", "rounds": 4}, ["One", "Two", "Three", "One"]),
    ],
)
@pytest.mark.filterwarnings("ignore:The rounds reach only")
def test_each_round_uses_the_next_prompt(race, keys, sent, server, folder):
    race(server, folder, keys)
    assert server.prompts == sent


@pytest.mark.parametrize("race", [by_flags, by_race_file, by_python])
def test_output_tokens_never_exceed_max_tokens(race, server, folder):
    race(server, folder, {"prompts": ["Go"], "max_tokens": 5, "output_tokens": "40"})
    assert caps(server) == [5]


def test_python_takes_paths_as_they_are(server, folder):
    report = streamrace.run([lane(server, QUICK)], "", prompts_file=folder / "asks.txt", save=False)
    assert report.round_prompts == ["One", "Two", "Three"]


@pytest.mark.parametrize("key", ["prompts", "cases"])
def test_python_refuses_a_prompt_beside_several(key, server):
    with pytest.raises(streamrace.InputError, match=f"Give either prompt or {key}, not both"):
        streamrace.run([lane(server, QUICK)], "Go", save=False, **{key: ["One"]})
    assert server.prompts == []


@pytest.mark.parametrize(("prompt", "warned"), [([], False), (["-p", GENERATED.first_prompt], True)])
def test_only_a_generated_prompt_is_meant_to_reach_the_cap_with_or_without_its_text(prompt, warned, folder):
    printed, _ = race_json("fake:fast", "--lengths", "100,200", "--max-tokens", 3, *prompt)
    command("export", "last", "--numbers-only", "-o", "race.json")
    caveats = json.loads((folder / "race.json").read_text())["verdict"]["caveats"]
    assert caveats == printed["verdict"]["caveats"]
    assert any("token cap" in each for each in caveats) == warned


def test_python_needs_a_prompt():
    with pytest.raises(streamrace.InputError, match="prompt is empty"):
        streamrace.run(["fake:fast"])


def test_the_config_file_does_not_multiply_the_requests_of_a_script(server):
    config_path().parent.mkdir(parents=True)
    config_path().write_text("rounds = 5\nprompts = ['One', 'Two']")
    streamrace.run([lane(server, QUICK)], "Go", save=False)
    assert server.prompts == ["Go"]


def test_one_prompt_replaces_a_race_files_prompts_and_their_rounds(server, folder):
    (folder / "race.toml").write_text("prompts_file = 'asks.txt'")
    race_json(lane(server, QUICK), "--race", "race.toml", "-p", "Go")
    assert server.prompts == ["Go"]


@pytest.mark.parametrize(
    ("flags", "cap"),
    [([], 1024), (["--output-tokens", 40], 40), (["--output-tokens", 40, "--max-tokens", 5], 5)],
)
def test_markdown_reports_the_cap_that_was_sent(flags, cap, server, folder):
    race_json(lane(server, QUICK), "-p", "Go", *flags)
    command("export", "last", "-o", "race.md")
    assert caps(server) == [cap]
    assert f"`max_tokens {cap}`" in (folder / "race.md").read_text()


@pytest.mark.parametrize(
    ("run", "traffic"), [(race_json, []), (load_json, ["--concurrency", 1, "--requests", 1])]
)
def test_a_caveat_says_when_max_tokens_limits_output_tokens(run, traffic, server):
    report, _ = run(lane(server, QUICK), "-p", "Go", "--output-tokens", 40, "--max-tokens", 5, *traffic)
    assert "max_tokens holds the token cap to 5, though output_tokens is 40." in report["verdict"]["caveats"]
