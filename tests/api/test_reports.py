import dataclasses
import json
import pickle

import pytest
from commands import lane
from in_process import streamrace as command
from saved_runs import saved
from scripted import reply

import streamrace

HOSTILE = "<img src=x onerror=go()>"


@pytest.fixture
def runs(tmp_path):
    return [
        saved(tmp_path / f"{n}.jsonl", *[[reply(n), reply(0.3)]] * 3, names=(HOSTILE, "two"))
        for n in (0.1, 0.2)
    ]


def test_a_run_that_was_not_saved_can_be_exported_and_compared(server, tmp_path):
    lanes = [lane(server, "ttft1-n2")]
    for report in (
        streamrace.run(lanes, "Go", save=False),
        streamrace.load(lanes, rate=50, requests=3, save=False),
    ):
        assert report.path is None
        assert json.loads(report.export(tmp_path / "out.json").read_text()) == json.loads(report.to_json())
        assert "ttft1-n2" in report.export(str(tmp_path / "page.html")).read_text()
        assert "<table>" in report._repr_html_()
        assert (
            streamrace.compare(report, pickle.loads(pickle.dumps(report))).lanes[0].changes["ttft_ms"].change
            == 0
        )


def test_a_report_stays_plain_data(runs, tmp_path):
    report = streamrace.open_run(runs[0])
    assert isinstance(report, streamrace.Report)
    assert json.loads(json.dumps(dataclasses.asdict(report) | {"path": None}))["winner"] == HOSTILE
    assert "Why?" in dataclasses.replace(report, summary="").export(tmp_path / "a.md").read_text()
    assert "Why?" not in report.export(tmp_path / "a.md", numbers_only=True).read_text()


def test_a_load_test_whose_file_was_replaced_is_not_taken_for_the_new_one(server, tmp_path):
    first, _ = (
        streamrace.load([lane(server, "ttft1-n2")], concurrency=1, requests=1, save=tmp_path / "a.jsonl")
        for _ in "12"
    )
    with pytest.raises(streamrace.InputError, match="now holds another run"):
        first.export(tmp_path / "a.md")


def test_a_comparison_gives_what_the_command_line_does(runs, tmp_path):
    found = streamrace.compare(streamrace.open_run(runs[0]), runs[1], fail_if="ttft_ms:10%")
    assert not found.passed
    assert found.lanes[0].changes["ttft_ms"].finding == "worse"
    assert found.summary.startswith(f"{HOSTILE} got worse")
    done = command("compare", *runs, "--fail-if", "ttft_ms:10%", "--json", "-o", tmp_path / "theirs.md")
    assert json.loads(found.to_json()) == json.loads(done.stdout)
    assert found.export(tmp_path / "ours.md").read_text() == (tmp_path / "theirs.md").read_text()


def test_names_stay_text_in_a_notebook(runs):
    for shown in (streamrace.open_run(runs[0]), streamrace.compare(*runs, fail_if=["ttft_ms"])):
        html = shown._repr_html_()
        assert "100 ms" in html
        assert "&lt;img src=x" in html
        assert "<img" not in html


@pytest.mark.parametrize("junk", [None, 5, "", "\0", "\ud83d", b"x", [1], ...], ids=ascii)
def test_bad_arguments_are_refused_as_input(runs, junk, tmp_path):
    report = streamrace.open_run(runs[0])
    for call in (
        lambda: streamrace.open_run(junk),
        lambda: streamrace.compare(junk, report),
        lambda: streamrace.compare(runs[0], junk),
        lambda: streamrace.compare(*runs, fail_if=[junk]),
        lambda: streamrace.compare(*runs).export(junk),
        lambda: report.export(junk),
        lambda: report.export(tmp_path / "a.svg", theme=junk),
        lambda: report.export(tmp_path / "a.svg", colums=junk),
    ):
        with pytest.raises(streamrace.InputError):
            call()
