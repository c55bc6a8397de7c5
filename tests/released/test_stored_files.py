"""Files that released versions wrote, opened as a user opens them: through the command line.

Never write them again, since they stand for the files that users have. `results/` holds what the release that
wrote each run file exported from it.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from commands import lane, streamrace

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
RUNS = sorted(HERE.glob("format-*.jsonl"))
FORMAT_1_EVENTS = """
    progress ready connected throttled attempt spoke sent responded retrying text reasoning tool_call audio
    embedding heard stage identified usage server_timings facts note cost end failure round_began
    counting_down released lane_finished round_ended step_began request_due worker_lost step_ended stopped
    run_ended outcome named picked save_failed
"""
each_run = pytest.mark.parametrize("run", RUNS, ids=lambda run: run.stem)


def json_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@pytest.fixture
def export(tmp_path):
    def exported(run, suffix=".json"):
        output = tmp_path / f"out{suffix}"
        done = streamrace("export", HERE / run, "-o", output)
        assert done.returncode == 0, done.stderr
        assert "unfinished" not in done.stderr
        text = output.read_text("utf-8")
        return json.loads(text) if suffix == ".json" else text

    return exported


def test_the_files_hold_all_39_events_of_format_1():
    stored = {event["type"] for run in RUNS for *_, event in json_lines(run)[1:]}
    assert len(FORMAT_1_EVENTS.split()) == 39
    assert stored >= set(FORMAT_1_EVENTS.split())


@each_run
def test_a_run_gives_the_results_that_it_gave_when_it_was_made(run, export):
    released = json_lines(HERE / "results" / f"{run.stem}.ndjson")
    for then, now in zip(released, export(run)["results"], strict=True):
        assert {field: now[field] for field in then} == then


@each_run
def test_a_run_can_be_shown(run):
    shown = streamrace("runs", "show", run)
    assert shown.returncode == 0
    assert json_lines(run)[0]["lanes"][0]["name"] in shown.stdout


@each_run
def test_a_run_can_be_replayed_as_a_film(run, export):
    assert "streamrace" in export(run, ".cast").partition("\n")[2]


def test_runs_are_listed_with_their_names():
    shutil.copytree(HERE, Path(os.environ["XDG_DATA_HOME"], "streamrace", "runs"))
    listed = {Path(run["path"]).name: run for run in json.loads(streamrace("runs", "--json").stdout)["runs"]}
    assert set(listed) == {run.name for run in RUNS}
    assert [name for name, run in listed.items() if run["problem"] or run["unfinished"]] == []
    assert listed["format-1.jsonl"]["name"] == "example"


def test_a_race_in_format_1(export):
    simulated, thinking, retried, broken, cut = export("format-1.jsonl")["results"]
    assert simulated["simulated"]
    assert simulated["finish_reason"] == "length"
    assert thinking["reasoning"] == " lap" * 2
    assert thinking["text"] == " lap" * 3
    assert thinking["output_tokens"] == 5
    assert thinking["ttft_ms"] == 101.177
    assert thinking["total_ms"] == 141.186
    assert thinking["tokens_per_s"] == 101.14
    assert retried["status"] == "ok"
    assert retried["attempts"] == 2
    assert "the engine caught fire" in broken["error"]
    assert cut["status"] == "truncated"


def test_a_spoken_race_in_format_1(export):
    results = export("format-1-voice.jsonl")["results"]
    assert [result["round"] for result in results] == [1, 1, 2, 2]
    assert {result["text"] for result in results} == {"Air scatters"}
    assert {result["audio_s"] for result in results} == {0.01}
    assert {result["stalls"] for result in results} == {1}
    assert "1 warm-up round" in export("format-1-voice.jsonl", ".md")


def test_a_race_that_its_budget_stopped_in_format_1(export):
    assert "$0.0580" in " ".join(export("format-1-presented.jsonl")["verdict"]["caveats"])


def test_a_load_test_in_format_1(export):
    report = export("format-1-load.jsonl")
    steps = report["steps"]
    assert [step["concurrency"] for step in steps] == [1, 2, 1, 2]
    assert [step["ok"] for step in steps] == [2, 2, 0, 0]
    assert [step["failed"] for step in steps] == [0, 0, 2, 2]
    assert [round(step["good_requests_per_s"] * step["seconds"]) for step in steps] == [2, 2, 0, 0]
    assert report["verdict"]["winner"] == steps[0]["lane"]


def test_a_load_test_that_lost_a_worker_in_format_1(export):
    assert "Worker 1 was lost" in export("format-1-cluster.jsonl")["verdict"]["caveats"][0]


def test_a_race_in_format_2(export):
    header, *records = json_lines(HERE / "format-2.jsonl")
    assert header["streamrace"] == 2
    assert {event["type"] for *_, event in records} >= {"adapted", "served_by", "text_was_reasoning"}

    adapted, thinking = export("format-2.jsonl")["results"]
    assert adapted["dropped_settings"] == ["temperature"]
    assert adapted["served_model"] == "another-model"
    assert thinking["reasoning"] == "The sky."
    assert thinking["text"] == "Blue, by day."


def test_a_race_in_format_3(export):
    assert json_lines(HERE / "format-3.jsonl")[0]["streamrace"] == 3
    results = export("format-3.jsonl")["results"]
    assert [(each["case"], each["turn"], each["mark"]) for each in results[::2]] == [
        ("peru", 1, "right"),
        ("atlas", 1, "wrong"),
        ("atlas", 2, "wrong"),
        ("3", 1, None),
        ("3", 2, "wrong"),
    ]
    assert results[2]["failed_checks"] == ["It called no tool; expected atlas."]
    assert "It is Kathmandu." in export("format-3.jsonl", ".md")


def test_a_sweep_in_format_3(export):
    points = export("format-3-sweep.jsonl")["lengths"]
    assert [(each["length"], each["input_tokens"], each["ttft_ms"]) for each in points] == [
        (100, 84, 28.035),
        (1000, 914, 194.173),
        (100, 84, 100.91),
        (1000, 914, 101.17),
    ]


def test_a_load_test_in_format_3(export):
    report = export("format-3-load.jsonl")
    assert [(each["rate"], each["length"], each["ok"]) for each in report["steps"]] == [
        (2, 100, 2),
        (2, 1000, 2),
    ]
    assert [(each["rate"], each["length"]) for each in report["capacity"]] == [(2, 100), (2, 1000)]


def test_a_search_for_capacity_in_format_3(export):
    report = export("format-3-capacity.jsonl")
    assert [(each["concurrency"], each["good_share"]) for each in report["steps"]] == [(1, 1), (2, 0.25)]
    assert [each["concurrency"] for each in report["capacity"]] == [1]
    assert report["steps"][1]["requirements"] == {"total_ms<5000": "pass"}


def test_a_race_file_in_format_1(server, tmp_path):
    within_reach = ["--set", f"2.lane={lane(server, 'n2')}", "--set", "3.lane=local:./none"]
    saved = tmp_path / "run.jsonl"
    done = streamrace("run", "--race", HERE / "format-1.toml", *within_reach, "--json", "--save", saved)
    report, header = json.loads(done.stdout), json_lines(saved)[0]
    assert report["round_prompts"] == ["Größe?", "two\nlines", "Größe?"]
    assert report["verdict"]["metric"] == "ttft_ms"
    assert list(report["lanes"][0]["requirements"]) == ["ttft_ms.p95<500"]
    assert header["conditions"]["timeout"] == 5
    assert header["conditions"]["cold"]
    assert header["workload"]["budget"] == 2.5
    assert header["workload"]["input_tokens"] == "1k:20"

    _, hosted, local = (each["entry"].get("options") for each in header["lanes"])
    assert hosted["rpm"] == 30
    assert hosted["price"]["output"] == 2
    assert local["precision"] == "fp32"

    sent = server.requests[-1].body
    assert sent["stop"] == ["END"]
    assert sent["logit_bias"] == {"42": -5}
    assert sent["tools"][0]["function"]["strict"]
    assert sent["reasoning_effort"] == "low"
    assert sent["peft"] == "a"
