import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from commands import STREAMRACE, lane, running, wait_for
from loopback import dead_host
from readings import report_of
from reply_script import TOKEN
from saved_runs import read_run
from terminal import terminal
from tiny_models import tiny_chat_model

import streamrace
from streamrace.providers.events import Attempt
from streamrace.race.client import Engine
from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    """One for the file, so that only its first worker imports torch."""
    return f"local:{tiny_chat_model(tmp_path_factory.mktemp('model'))}"


def plan(*lanes, **keys):
    return with_keys(Setup(), {"lanes": lanes, **keys}).asking("Go").plan()


def until(engine, condition):
    wait_for(lambda: engine.poll(0.02) or condition())


def chunks(run, index=0):
    return len(run.rounds[-1].traces[index].chunks) if run.rounds else 0


def engine_process(parent=None):
    (found,) = [p for p in psutil.Process(parent).children() if "streamrace.race.engine.main" in p.cmdline()]
    return found


def test_the_api_races_and_the_file_gives_the_same_report(server, tmp_path):
    lanes = [lane(server, "ttft1-n3"), {"lane": "fake:fast", "name": "mine", "max_tokens": 4}]
    report = streamrace.run(lanes, "Go", rounds=2, max_tokens=9, save=tmp_path / "a.jsonl")
    assert [(r.round, r.model, r.output_tokens) for r in report.results] == [
        (1, "ttft1-n3", 3), (1, "fast", 4), (2, "ttft1-n3", 3), (2, "fast", 4),
    ]  # fmt: skip
    assert report.results[1].lane == "simulated/mine"
    assert report.results[1].simulated is True
    assert server.requests[0].body["max_tokens"] == 9
    assert report_of(read_run(report.path)).to_json() == report.to_json()
    assert report.path.stat().st_mode & 0o777 == 0o600


def test_the_api_refuses_bad_input():
    with pytest.raises(streamrace.InputError, match="Did you mean 'max_tokens'"):
        streamrace.run(["fake:fast"], "Go", max_token=5)


def test_failures_of_every_kind_leave_the_good_lane_alone(server, tmp_path):
    with dead_host() as host:
        refused = f"openai:m@http://{host}/v1"
        lanes = [refused, lane(server, "stall3"), "fake:failing", lane(server, "n5")]
        report = streamrace.run(lanes, "Go", retries=0, timeout=1.5, save=False)
    assert [result.status for result in report.results] == ["error", "timeout", "error", "ok"]
    assert all(result.error and result.advice for result in report.results[:3])
    assert report.results[1].text == TOKEN * 3
    assert report.winner == report.results[3].lane
    assert not (tmp_path / "data").exists()


def test_connections_are_warm_and_the_launch_order_rotates(server):
    with Engine() as engine:
        run = engine.start(plan(*[lane(server, f"{name}-ttft1-n1") for name in "abc"], rounds=3), save=False)
        until(engine, lambda: not run.running)
    firsts = [
        next(r.lane for r in run.records if r.round == n and type(r.event) is Attempt) for n in (1, 2, 3)
    ]
    assert firsts == [0, 1, 2]
    warmed = {request.client_port for request in server.everything if request.method == "GET"}
    assert {request.client_port for request in server.requests} <= warmed


def test_one_lane_or_all_can_be_cancelled_and_the_next_race_is_clean(server):
    with Engine() as engine:
        run = engine.start(plan(lane(server, "a-stall2"), lane(server, "b-stall2"), rounds=5))
        until(engine, lambda: chunks(run, 0) == chunks(run, 1) == 2)
        first, second = run.rounds[0].traces
        engine.cancel(0)
        until(engine, lambda: first.status)
        assert first.status == "cancelled"
        assert second.status is None
        following = engine.start(plan(lane(server, "n2")))
        until(engine, lambda: not following.running)
    assert len(run.rounds) == 1
    assert second.status == "cancelled"
    assert second.text == TOKEN * 2
    assert run.completed is False
    assert following.completed


def test_a_race_cancelled_at_once_still_has_its_results():
    with Engine() as engine:
        run = engine.start(plan("fake:slow", "fake:slow"))
        engine.cancel()
        until(engine, lambda: not run.running)
    assert [result.status for result in report_of(read_run(run.path)).results] == ["cancelled"] * 2


def test_a_watcher_that_reads_nothing_does_not_hold_the_engine(server, tmp_path):
    path = tmp_path / "run.jsonl"
    arguments = ["run", lane(server, "big-ttft500-n20"), "-p", "Go", "--json", "--save", path]
    with subprocess.Popen([*STREAMRACE, *arguments], stdout=subprocess.DEVNULL) as program:
        wait_for(lambda: server.requests)
        program.send_signal(signal.SIGSTOP)
        try:
            wait_for(lambda: b"run_ended" in path.read_bytes())
        finally:
            program.send_signal(signal.SIGCONT)
    assert program.returncode == 0


def test_a_killed_engine_fails_the_race_and_is_restarted(server):
    with Engine() as engine:
        run = engine.start(plan(lane(server, "stall4")))
        until(engine, lambda: chunks(run) == 4)
        engine_process().kill()
        until(engine, lambda: not run.running)
        (result,) = report_of(run).results
        assert result.status == "error"
        assert result.text == TOKEN * 4
        assert "killed by signal 9" in result.error
        following = engine.start(plan(lane(server, "n2")))
        until(engine, lambda: not following.running)
    saved = read_run(run.path)
    assert following.completed is True
    assert saved.unfinished is True
    assert saved.rounds[0].traces[0].text == TOKEN * 4


@pytest.fixture
def hang_ups_heeded():
    """Under `nohup` a child would inherit an ignored SIGHUP. It inherits no handler."""
    before = signal.signal(signal.SIGHUP, lambda *_: None)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.mark.usefixtures("hang_ups_heeded")
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_however_the_program_ends_no_child_stays_and_the_file_is_whole(server, tmp_path, tiny_model, number):
    path, lanes = tmp_path / "run.jsonl", [lane(server, "stall7")]
    if number == signal.SIGKILL:
        lanes.append(tiny_model)
    arguments = ["run", *lanes, "-p", "Go", "--max-tokens", "20", "--save", path]
    with subprocess.Popen([*STREAMRACE, *arguments], stdout=subprocess.DEVNULL) as program:
        wait_for(lambda: path.exists() and path.read_text().count(f'"{TOKEN}"') == 7, seconds=180)
        children = psutil.Process(program.pid).children(recursive=True)
        program.send_signal(number)
    assert len(children) >= len(lanes)
    wait_for(lambda: not any(running(child.pid) for child in children))
    saved = read_run(path)
    trace = saved.rounds[0].traces[0]
    assert trace.status == "cancelled"
    assert trace.text == TOKEN * 7
    assert saved.unfinished is False


@pytest.mark.usefixtures("hang_ups_heeded")
def test_closing_the_terminal_leaves_no_child_and_a_whole_file(server, tmp_path):
    path = tmp_path / "run.jsonl"
    with terminal([*STREAMRACE, lane(server, "stall7"), "-p", "Go", "--save", path]) as screen:
        screen.until(lambda: path.exists() and path.read_text().count(f'"{TOKEN}"') == 7)
        family = [program := psutil.Process(screen.process.pid), *program.children(recursive=True)]
        screen.master.close()
        wait_for(lambda: not any(running(each.pid) for each in family))
    saved = read_run(path)
    assert len(family) == 2
    assert saved.rounds[0].traces[0].text == TOKEN * 7
    assert saved.unfinished is False


def test_ctrl_c_does_not_wait_for_a_load_tests_file_to_be_read_back(server, tmp_path):
    path, moved = tmp_path / "run.jsonl", tmp_path / "moved.jsonl"
    lanes = lane(server, "ttft1-n3"), lane(server, "ttft1-n6")
    arguments = ["load", *lanes, "--concurrency", "2", "--duration", "600", "--json", "--save", path]
    with subprocess.Popen([*STREAMRACE, *arguments], stdout=subprocess.PIPE) as program:
        wait_for(lambda: sum(each.body["model"] == "ttft1-n6" for each in server.requests) > 20)
        path.rename(moved)
        program.send_signal(signal.SIGINT)
        results = json.loads(program.communicate(timeout=60)[0])["results"]
    assert results == [vars(each) for each in streamrace.open_run(moved).results]
    shorter, longer = results[:2]
    assert shorter["same_length_ms"] == shorter["chunk_ms"][2]
    assert longer["same_length_ms"] == longer["chunk_ms"][2]


def test_a_disk_that_fills_does_not_stop_the_race(server, tmp_path):
    path = tmp_path / "run.jsonl"
    limit = "import os, resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); "
    command = [sys.executable, "-c", limit + "os.execv(sys.argv[1], sys.argv[1:])", *STREAMRACE]
    arguments = ["run", lane(server, "n100-gap2"), "-p", "Go", "--save", path]
    done = subprocess.run(
        [*command, *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert done.returncode == 1
    assert "ran alone" in done.stdout
    assert "could not be saved whole" in done.stderr
    saved = read_run(path)
    assert saved.unfinished
    assert 0 < len(saved.rounds[0].traces[0].chunks) < 100


def test_a_local_model_stays_loaded_and_solo_lanes_take_turns(tiny_model):
    with Engine() as engine:
        shared = engine.start(plan(tiny_model, tiny_model, max_tokens=30))
        wait_for(lambda: engine.poll(0.1) or not shared.running, seconds=180)
        workers = {child.pid for child in engine_process().children()}
        solo = engine.start(plan(tiny_model, tiny_model, max_tokens=30, solo=True))
        until(engine, lambda: not solo.running)
        assert {child.pid for child in engine_process().children()} == workers
    for run in (shared, solo):
        for result in report_of(run).results:
            assert result.status == "ok"
            assert result.output_tokens == 30
            assert result.token_source == "tokenizer"
            assert result.shared_device == (run is shared)
    first, second = solo.rounds[0].traces
    assert second.sent_at >= first.ended_at


def test_a_file_in_the_users_folder_cannot_stand_in_for_an_import(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("aiohttp.py").write_text("raise SystemExit('wrong module')")
    assert streamrace.run(["fake:fast"], "Go", max_tokens=2, save=False).results[0].status == "ok"
