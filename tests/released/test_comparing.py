"""The Python calls, and the JSON of a comparison, on run files of each released format."""

import asyncio
import dataclasses
import inspect
import json
from pathlib import Path

import commands
import pytest

import streamrace

RUNS = sorted(Path(__file__).parent.glob("format-*.jsonl"))


def test_the_released_calls_still_bind():
    names = {"Comparison", "LoadReport", "arun", "compare", "load", "open_run"}
    assert names <= set(streamrace.__all__)
    shared = {"messages", "race", "metric", "save", "settings"}
    traffic = {"concurrency", "rate", "arrivals", "requests", "duration", "goodput", "ray", "ray_workers"}
    for call, first, rest in (
        (streamrace.run, ["lanes", "prompt"], {"rounds", *shared}),
        (streamrace.arun, ["lanes", "prompt"], {"rounds", *shared}),
        (streamrace.load, ["lanes", "prompt"], traffic | shared),
        (streamrace.compare, ["before", "after"], {"fail_if"}),
        (streamrace.open_run, ["run"], set()),
    ):
        parameters = list(inspect.signature(call).parameters)
        assert parameters[: len(first)] == first
        assert rest <= set(parameters)
    fields = {field.name for field in dataclasses.fields(streamrace.LoadReport)}
    assert fields >= {
        "steps",
        "results",
        "metric",
        "winner",
        "summary",
        "caveats",
        "passed",
        "run_id",
        "prompt",
        "path",
    }


@pytest.mark.parametrize("path", RUNS, ids=lambda path: path.stem)
def test_a_stored_run_opens_exports_and_equals_itself(path, tmp_path):
    report = streamrace.open_run(path)
    assert json.loads(report.export(tmp_path / "run.json").read_text()) == json.loads(report.to_json())
    comparison = streamrace.compare(report, path, fail_if="total_ms:5%")
    assert (comparison.passed, comparison.regressions, comparison.warnings) == (True, [], [])
    changes = [lane.changes["total_ms"] for lane in comparison.lanes if "total_ms" in lane.changes]
    assert changes
    assert all((each.before, each.change) == (each.after, 0) for each in changes)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_search_and_a_conversation_are_run_from_python(server):
    lanes, said = [commands.lane(server, "ttft1-n2")], [{"role": "user", "content": "Hello"}]
    search = {"concurrency": "auto", "max_concurrency": 1, "requests": 2, "goodput": "ttft_ms<60000"}
    report = streamrace.load(lanes, messages=said, warmup=1, save=False, **search)
    assert [each["concurrency"] for each in report.steps] == [1]
    for name in ("step", "worker", "due_s", "wait_ms", "ttft_from_due_ms", "total_from_due_ms"):
        assert getattr(report.results[0], name) is not None
    assert asyncio.run(streamrace.arun(lanes, messages=said, save=False)).results[0].status == "ok"


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".png", {"card": True, "theme": "light"}),
        (".svg", {"round": 1, "at": 0, "present": True, "columns": 80, "rows": 24}),
        (".gif", {"speed": 100, "columns": 60, "rows": 16}),
        (".html", {"numbers_only": True}),
    ],
)
def test_the_released_export_formats_and_options(suffix, options, tmp_path):
    report = streamrace.open_run(Path(__file__).with_name("format-3.jsonl"))
    assert report.export(path=tmp_path / f"run{suffix}", **options).stat().st_size > 1000


def test_one_lane_s_speech_is_exported(tmp_path):
    report = streamrace.open_run(Path(__file__).with_name("format-1-voice.jsonl"))
    assert report.export(tmp_path / "run.wav", lane="A").read_bytes().startswith(b"RIFF")


def test_a_comparison_of_load_tests_keeps_its_gates_attributes_and_formats(tmp_path):
    run = Path(__file__).with_name("format-3-capacity.jsonl")
    gates = ["capacity", "requests_per_s:5%", "output_tokens_per_s:5%", "good_rate:2%"]
    comparison = streamrace.compare(run, run, fail_if=gates)
    assert comparison.passed
    assert comparison.summary == "No main figure changed beyond noise."
    assert [(each.level, each.cases) for each in comparison.lanes] == [(1, []), (2, [])]
    assert comparison.capacity[comparison.lanes[0].name].after == 1
    # Two requests cannot tell a change from noise, and four can.
    for step, finding in zip(comparison.lanes, ("undecided", "within noise"), strict=True):
        for key in ("ttft_ms", "requests_per_s", "output_tokens_per_s", "good_rate"):
            change = step.changes[key]
            assert (change.after, change.change, change.finding) == (change.before, 0, finding)
    assert json.loads(comparison.to_json())["regressions"] == []
    for suffix in (".md", ".json", ".html", ".png", ".svg"):
        written = comparison.export(tmp_path / f"changes{suffix}").read_bytes()
        assert (b"\x89PNG" if suffix == ".png" else b"No main figure changed") in written


def test_the_json_of_a_comparison_keeps_its_keys():
    run = Path(__file__).with_name("format-3.jsonl")
    found = json.loads(commands.streamrace("compare", run, run, "--json").stdout)
    keys = "schema before after lanes removed added warnings regressions summary capacity"
    assert set(found) >= set(keys.split())
    assert set(found["lanes"][0]) >= {"lane", "rounds", "failures", "metrics", "cases"}
    assert set(found["lanes"][0]["metrics"]["ttft_ms"]) >= {"before", "after", "change", "finding"}
