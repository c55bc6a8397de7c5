import asyncio
import json
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from commands import lane, wait_for
from in_process import race_json
from in_process import streamrace as command

import streamrace
from streamrace.race.config.race_file import config_path

QUICK = "ttft1-n2-gap1"
# It never ends by itself, so the next request can leave only if this one is cancelled and the race goes on.
ENDLESS = "ttft1-stall1"
CHAT = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": "Go"},
]


def engines():
    return [
        child
        for child in psutil.Process().children(recursive=True)
        if "engine.main" in " ".join(child.cmdline())
    ]


@pytest.mark.filterwarnings("error::UserWarning")
def test_messages_are_sent_as_they_are(server):
    report = streamrace.run([lane(server, QUICK)], messages=CHAT, expect="lap", save=False)
    assert server.requests[0].body["messages"] == CHAT
    assert (report.results[0].passed, report.passed, report.path) == (True, True, None)


def test_a_race_file_sets_what_the_arguments_do_not(server, tmp_path):
    file = tmp_path / "race.toml"
    file.write_text(f"lanes = ['{lane(server, QUICK)}']\nprompt = 'Go'\nrounds = 2\nmetric = 'ttft_ms'")
    report = streamrace.run(race=file)
    assert (len(report.results), report.metric) == (2, "ttft_ms")
    report = streamrace.run(race=str(file), prompt="One", rounds=1, metric="total_ms")
    assert (server.prompts[2:], report.metric) == (["One"], "total_ms")


def test_a_script_ranks_as_the_command_does(server):
    def metrics(**keys):
        flags = [part for key, value in keys.items() for part in (f"--{key}", value)]
        printed, _ = race_json(lane(server, QUICK), *flags)
        return streamrace.run([lane(server, QUICK)], save=False, **keys).metric, printed["verdict"]["metric"]

    assert metrics(prompt="Go") == ("total_ms", "total_ms")
    assert metrics(lengths="50,100") == ("ttft_ms", "ttft_ms")
    config_path().parent.mkdir(parents=True)
    config_path().write_text("metric = 'tokens_per_s'")
    assert metrics(lengths="50,100") == ("tokens_per_s", "tokens_per_s")


async def test_races_run_side_by_side_in_one_event_loop(server):
    reports = await asyncio.gather(*(streamrace.arun([lane(server, QUICK)], text) for text in ("One", "Two")))
    assert [(each.prompt, each.results[0].status) for each in reports] == [("One", "ok"), ("Two", "ok")]
    with pytest.raises(streamrace.InputError, match="max_tokens"):
        await streamrace.arun(["fake:fast"], "Go", max_token=5)


async def test_cancelling_stops_the_requests(server, tmp_path):
    others = engines()
    racing = asyncio.create_task(
        streamrace.arun([lane(server, ENDLESS)], "Go", rounds=20, save=tmp_path / "a.jsonl")
    )
    await asyncio.to_thread(wait_for, lambda: server.requests)
    racing.cancel()
    with pytest.raises(asyncio.CancelledError):
        await racing
    assert (len(server.requests), engines()) == (1, others)
    assert [each.status for each in streamrace.open_run(tmp_path / "a.jsonl").results] == ["cancelled"]


@pytest.mark.parametrize(
    ("call", "sent"),
    [
        ("streamrace.run(lanes, 'Go', rounds=20)", 1),
        ("asyncio.run(streamrace.arun(lanes, 'Go', rounds=20))", 1),
        ("streamrace.load(lanes, concurrency=2)", 2),
    ],
)
def test_ctrl_c_stops_the_requests(server, call, sent):
    script = (
        "import asyncio, signal, psutil, streamrace\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"lanes = [{lane(server, ENDLESS)!r}]\n"
        f"try: {call}\n"
        "except KeyboardInterrupt: print('left running:', psutil.Process().children())"
    )
    with subprocess.Popen([sys.executable, "-P", "-c", script], stdout=subprocess.PIPE, text=True) as child:
        wait_for(lambda: len(server.requests) == sent)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0] == "left running: []\n"
    assert len(server.requests) == sent


def test_a_load_test_gives_what_the_command_line_does(server, tmp_path):
    report = streamrace.load([lane(server, QUICK)], concurrency=[1, 2], requests=3, goodput="ttft_ms<60000")
    assert [(step["concurrency"], step["ok"]) for step in report.steps] == [(1, 3), (2, 3)]
    assert [each.step for each in report.results] == [1, 1, 1, 2, 2, 2]
    assert report.passed
    command("export", "last", "-o", tmp_path / "load.json")
    assert json.loads(report.to_json()) == json.loads((tmp_path / "load.json").read_text())
    assert streamrace.open_run("last") == report


JUNK = [
    5,
    -1,
    1.5,
    float("nan"),
    True,
    "",
    "\0",
    "\ud83d",
    b"x",
    [],
    [None],
    [[1]],
    {"a": 1},
    {1: 2},
    object(),
    len,
]
SHARED = [
    "lanes",
    "prompt",
    "messages",
    "race",
    "metric",
    "save",
    "cases",
    "prompts",
    "files",
    "tools",
    "voice",
]
SHARED += ["system", "expect", "require", "json_output", "input_tokens", "cases_file", "vendors", "warmup"]
TRAFFIC = ["concurrency", "rate", "arrivals", "requests", "duration", "goodput", "ray", "ray_workers"]


class Started(Exception):
    pass


@pytest.mark.parametrize(
    ("call", "name"),
    [*(("run", name) for name in [*SHARED, "rounds"]), *(("load", name) for name in SHARED + TRAFFIC)],
)
def test_any_argument_is_either_taken_or_refused_as_input(call, name, monkeypatch, tmp_path):
    def start(*_):
        raise Started

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("streamrace.api.racing._in_thread", start)
    monkeypatch.setattr("streamrace.api.racing.warn", lambda *_, **__: None)
    usual = {"lanes": ["fake:fast"], "prompt": None if name == "messages" else "Go"}
    usual |= {"concurrency": 1} if call == "load" and name != "rate" else {}
    for value in JUNK:
        with pytest.raises((streamrace.InputError, Started)):
            getattr(streamrace, call)(**usual | {name: value})


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("run", {"prompt": CHAT}, "as messages="),
        ("run", {"prompt": "Go", "messages": CHAT}, "either messages or prompt"),
        ("run", {"race": Path("absent.toml")}, "Cannot read absent.toml"),
        ("run", {"prompt": "Go", "save": None}, "save takes a file's path, True or False"),
        ("load", {}, "Give either concurrency or rate"),
        ("load", {"concurrency": [4, 0]}, "^concurrency takes whole numbers"),
        ("load", {"concurrency": 4, "rounds": 3}, "no rounds"),
    ],
)
def test_a_bad_argument_is_named(call, arguments, message):
    with pytest.raises(streamrace.InputError, match=message):
        getattr(streamrace, call)(["fake:fast"], **arguments)
