"""Every command where its streams are full or closed, its files are few, or Ctrl-C comes early."""

import json
import os
import subprocess
import sys

import pytest
from commands import STREAMRACE, lane, streamrace

RACE = ["fake:fast", "-p", "Go", "--max-tokens", "1"]
COMMANDS = {
    "help": ["--help"],
    "dashboard": [*RACE, "--exit"],
    "run": ["run", *RACE],
    "run --json": ["run", *RACE, "--json"],
    "load --json": ["load", *RACE, "--concurrency", "1", "--requests", "1", "--json"],
    "replay": ["replay", "last"],
    "runs": ["runs"],
    "export": ["export", "last", "-o", "run.csv"],
    "compare": ["compare", "last", "last"],
    "serve": ["serve", "fake:fast", "--port", "0"],
    "doctor": ["doctor", "fake:fast"],
}


@pytest.fixture(scope="module")
def data_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(folder))
        patch.setenv("XDG_CONFIG_HOME", str(folder))
        streamrace("run", *RACE)
    return folder


def in_shell(script, arguments, stdout=subprocess.PIPE):
    command = ["sh", "-c", script, "sh", *STREAMRACE, *arguments]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=120
    )


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /dev/full.")
@pytest.mark.parametrize("name", COMMANDS)
def test_full_and_closed_streams(monkeypatch, tmp_path, data_home, name):
    subprocess.run(["cp", "-r", data_home, tmp_path / "data"], check=True)
    monkeypatch.chdir(tmp_path)
    arguments = COMMANDS[name]
    if name != "serve":
        closed = in_shell('exec "$@" <&- >&- 2>&-', arguments)
        assert closed.returncode == (2 if name == "replay" else 0)  # A replay needs a terminal.
    if name != "replay":
        full = in_shell('exec "$@" >/dev/full', arguments)
        assert full.returncode == 1
        assert full.stderr.endswith("Error: Cannot write the output: No space left on device.\n")
        reader, writer = os.pipe()
        os.close(reader)
        piped = in_shell('exec "$@"', arguments, writer)
        os.close(writer)
        assert piped.returncode == 1
        assert not any(word in full.stderr + piped.stderr for word in ("Traceback", "Exception", "Broken"))


def test_results_still_come_with_no_standard_error():
    assert json.loads(in_shell('exec "$@" 2>&-', COMMANDS["run --json"]).stdout)["results"]


@pytest.mark.parametrize("module", ["click", "streamrace.race.client"])
@pytest.mark.parametrize(
    "how",
    [
        "interrupt()",
        "type('Finalized', (), {'__del__': interrupt})()",
        "type('Owner', (), {'field': type('Field', (), {'__set_name__': interrupt})()})",
    ],
)
def test_ctrl_c_during_an_import(module, how):
    script = f"""
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
interrupt = lambda *_: signal.raise_signal(signal.SIGINT)
sys.addaudithook(lambda event, details: event == 'import' and details[0] == {module!r} and {how} and None)
runpy.run_module('streamrace', run_name='__main__')
"""
    done = subprocess.run(
        [sys.executable, "-P", "-c", script, *COMMANDS["run"]], capture_output=True, text=True, timeout=120
    )
    assert done.returncode in (1, 130)
    assert (done.stdout, done.stderr.strip()) in (("", ""), ("", "Aborted!"))


def test_a_low_limit_on_open_files_is_raised_or_else_named(server):
    lanes = [lane(server, f"ttft300-n{count}") for count in range(1, 41)]
    arguments = ["run", *lanes, "-p", "Go", "--json"]
    assert in_shell('ulimit -Sn 24; exec "$@"', arguments).returncode == 0
    results = json.loads(in_shell('ulimit -n 24; exec "$@"', arguments).stdout)["results"]
    assert {each["error"] for each in results} - {None} == {"streamrace has too many open files."}
    assert in_shell('ulimit -n 7; exec "$@"', arguments).stderr.startswith(
        "Error: Too many open files. Raise"
    )
