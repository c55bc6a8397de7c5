"""A fault in the engine's own sending is told to the user, and never passes for a whole run."""

import os

import pytest
from commands import lane, load_json, race_json, wait_for

from streamrace.race.client import Engine
from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup

CAUSE = "streamrace failed with ZeroDivisionError."
# It hides the guard's own sitecustomize.py, so it installs the guard as that does.
BREAK_REQUEST = """
import loopback_guard, sys
loopback_guard.install()
if "streamrace.race.engine.main" in sys.orig_argv:
    from streamrace.race.plan.plan import Plan
    build = Plan.request
    Plan.request = lambda plan, lane, n=1, *rest: 1 / 0 if n == {} else build(plan, lane, n, *rest)
"""
HANG_LOOK_UPS = """
import loopback_guard, pathlib, socket, threading
loopback_guard.install()
socket.getaddrinfo = lambda *_, **__: (pathlib.Path({!r}).touch(), threading.Event().wait())
"""


@pytest.fixture
def break_request(tmp_path, monkeypatch):
    def break_request(number):
        (tmp_path / "sitecustomize.py").write_text(BREAK_REQUEST.format(number))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    return break_request


def told(report):
    return any(CAUSE in caveat for caveat in report["verdict"]["caveats"])


@pytest.mark.parametrize("traffic", [("--concurrency", "1,2"), ("--rate", "5,10")], ids=str)
def test_a_sender_that_fails_ends_the_load_test(server, break_request, traffic):
    break_request(3)
    report, status = load_json(lane(server, "ttft1-n2"), "-p", "Go", "--requests", 6, *traffic)
    assert status == 1
    assert told(report)
    assert [step["whole"] for step in report["steps"]] == [False]
    assert [result["round"] for result in report["results"]] == [1, 2]


def test_a_later_turn_that_cannot_be_sent_ends_the_load_test(server, break_request, tmp_path):
    break_request(2)
    (cases := tmp_path / "cases.jsonl").write_text('{"turns": ["One", "Two"]}\n')
    report, status = load_json(lane(server, "n2"), "--cases", cases, "--concurrency", 1, "--requests", 4)
    assert status == 1
    assert told(report)
    assert [step["whole"] for step in report["steps"]] == [False]


def test_a_round_that_cannot_be_sent_ends_the_race(server, break_request):
    break_request(2)
    report, status = race_json(lane(server, "n2"), "-p", "Go", "--rounds", 3)
    assert status == 1
    assert told(report)
    assert [result["status"] for result in report["results"]] == ["ok"]


def test_a_cancelled_engine_does_not_wait_for_a_name_to_be_looked_up(server, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(HANG_LOOK_UPS.format(str(begun := tmp_path / "begun")))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    by_name = lane(server, "n2").replace("127.0.0.1", "localhost")
    with Engine() as engine:
        run = engine.start(with_keys(Setup(), {"lanes": [by_name]}).asking("Go").plan(), save=False)
        child = engine.warm_up()._child
        wait_for(begun.exists)
    assert child.returncode == 0
    assert run.rounds[0].traces[0].status == "cancelled"
