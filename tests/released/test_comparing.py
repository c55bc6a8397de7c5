"""The Python calls, and the JSON of a comparison, on run files of each released format."""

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


def test_the_json_of_a_comparison_keeps_its_keys():
    run = Path(__file__).with_name("format-3.jsonl")
    found = json.loads(commands.streamrace("compare", run, run, "--json").stdout)
    keys = "schema before after lanes removed added warnings regressions summary capacity"
    assert set(found) >= set(keys.split())
    assert set(found["lanes"][0]) >= {"lane", "rounds", "failures", "metrics", "cases"}
    assert set(found["lanes"][0]["metrics"]["ttft_ms"]) >= {"before", "after", "change", "finding"}
