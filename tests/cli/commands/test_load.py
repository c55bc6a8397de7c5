import csv
import json
import signal
import subprocess

import pytest
from commands import STREAMRACE, lane, wait_for
from in_process import load_json, streamrace
from reply_script import HOSTILE_TEXT
from scripted import header_of

from streamrace.cli.output.results import print_details
from streamrace.race.plan.load_shape import LoadShape
from streamrace.race.records import Record, Stopped
from streamrace.race.runs.load_run import LoadRun

pytestmark = pytest.mark.slow


def test_a_sweep_reports_every_request_and_step(server):
    lanes = lane(server, "a-ttft30-gap1-n5"), lane(server, "b-ttft30-gap1-n5-err2")
    report, status = load_json(*lanes, "-p", "Go", "--concurrency", "1,4", "--requests", 8, "--no-save")
    assert status == 1
    assert [(r["round"], r["status"]) for r in report["results"]] == [
        (number, status) for number in range(1, 17) for status in ("ok", "error")
    ]
    assert len({result["response_id"] for result in report["results"]}) == 32
    good, bad = report["steps"][:2], report["steps"][2:]
    assert [(s["concurrency"], s["most_open"], s["ok"]) for s in good] == [(1, 1, 8), (4, 4, 8)]
    for step in good:
        assert step["output_tokens_per_s"] == pytest.approx(40 / step["seconds"], rel=0.001)
        assert step["requests_per_min"] == pytest.approx(8 * 60 / step["seconds"], rel=0.001)
    assert [sum(step["errors"].values()) for step in bad] == [8, 8]
    assert bad[0]["metrics"]["total_ms"]["on_failures"] == ["median"]
    assert report["verdict"]["winner"] == report["results"][0]["lane"]
    assert "no saved run" in streamrace("runs", "show", "last").stderr


def test_more_streams_than_a_usual_pool_are_really_open_at_once(server):
    arguments = lane(server, "ttft1-n2-stall1"), "--concurrency", "130", "--requests", "130", "--json"
    with subprocess.Popen([*STREAMRACE, "load", *arguments], stdout=subprocess.PIPE) as process:
        try:
            wait_for(lambda: sum(bool(request.sent_at) for request in server.requests) == 130)
        finally:
            process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=60)[0])
    assert report["steps"][0]["most_open"] == 130
    assert report["steps"][0]["cancelled"] == 130


def test_a_rate_keeps_its_schedule_and_times_from_when_a_request_was_due(server):
    slow = lane(server, "ttft300-n1-busy1")
    report, _ = load_json(
        slow, "--rate", 50, "--arrivals", "even", "--duration", 0.2, "--goodput", "ttft_ms<1"
    )
    results, (step,) = report["results"], report["steps"]
    assert [r["due_s"] - results[0]["due_s"] for r in results] == pytest.approx(
        [n / 50 for n in range(10)], abs=1e-4
    )
    retried = next(result for result in results if result["attempts"] == 2)
    assert retried["ttft_from_due_ms"] >= retried["ttft_ms"] + 300
    assert step["timed_from"] == "due"
    assert step["throttled"] == 1
    assert step["good_requests_per_s"] == 0


def test_stopping_early_keeps_every_finished_step(server, tmp_path):
    saved = tmp_path / "load.jsonl"
    arguments = [
        lane(server, "ttft200-n1"),
        "--concurrency",
        "1,2,3,4,5,6,7,8",
        "--duration",
        "1",
        "--save",
        saved,
    ]
    with subprocess.Popen([*STREAMRACE, "load", *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: saved.exists() and saved.read_bytes().count(b"step_began") >= 2)
        finally:
            process.kill()
    wait_for(lambda: b"run_ended" in saved.read_bytes())
    streamrace("export", saved, "-o", tmp_path / "load.json")
    steps = json.loads((tmp_path / "load.json").read_text())["steps"]
    assert steps[0]["whole"]
    assert steps[0]["ok"] > 0
    assert not steps[-1]["whole"]


def test_a_budget_holds_with_many_requests_open(server):
    priced = lane(server, "ttft5-gap1-n5"), "--set", "1.price={input=0,output=10000}", "--max-tokens", 5
    report, status = load_json(*priced, "--concurrency", 4, "--budget", 0.52)
    assert status == 0
    assert len(report["results"]) == 10
    assert "budget of $0.5200" in report["verdict"]["caveats"][0]


def test_only_a_prompt_of_the_user_s_own_is_said_to_be_cut_off():
    capped = ["fake:fast", "--concurrency", 2, "--requests", 2, "--max-tokens", 2]
    assert "token cap" not in str(load_json(*capped)[0]["verdict"])
    assert "token cap" in str(load_json(*capped, "-p", "Why?")[0]["verdict"])


def test_a_load_test_is_listed_and_exported_in_every_format(server, tmp_path):
    hostile = lane(server, "ttft5-gap1-n2-hostile"), "--set", "1.name=<img src=x>|`a`"
    report, _ = load_json(*hostile, "-p", "A secret", "--concurrency", "1,2", "--requests", 4)
    assert "load test" in streamrace("runs").stdout
    assert streamrace("runs", "show", "last").stdout.count("1 at once  ") == 1
    assert "2 at once" in streamrace("runs", "show", "last").stdout
    assert "within noise" in streamrace("compare", "last", "last").stdout

    def exported(suffix, *options):
        assert streamrace("export", "last", "-o", tmp_path / f"x.{suffix}", *options).returncode == 0
        return (tmp_path / f"x.{suffix}").read_bytes().decode(errors="replace")

    assert json.loads(exported("json")) == report
    rows = list(csv.DictReader(exported("csv").splitlines()))
    assert [float(row["ttft_ms"]) for row in rows] == [result["ttft_ms"] for result in report["results"]]
    assert "| A `` <img src=x>\\|`a` `` | " in exported("md")
    assert "<img src=x>" not in exported("html") + exported("svg")
    assert exported("gif").startswith("GIF89a")
    private = exported("json", "--numbers-only")
    assert "A secret" not in private
    assert HOSTILE_TEXT[:8] not in private


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "either --concurrency or --rate"),
        (["--concurrency", "1.5"], "whole numbers"),
        (["--rate", "nan"], "numbers above 0"),
        (["--rate", "1", "--goodput", "ttft_ms.p95<5"], "takes no statistic"),
        (["--rate", "1", "--ray", "auto"], "HOST:PORT"),
    ],
)
def test_bad_traffic_is_refused(arguments, cause):
    done = streamrace("load", "fake:fast", *arguments)
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_command_in_advice_can_be_copied_whole(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "40")
    advice = f'Run `pip install "streamrace[local] @ git+https://host/streamrace@{"0" * 40}"`.'
    run = LoadRun(header_of(["one"], load=LoadShape(by="concurrency", steps=(2,))))
    run.apply(Record(0, 0, None, Stopped(advice, failed=True)))
    print_details(run)
    assert advice in capsys.readouterr().out.splitlines()
