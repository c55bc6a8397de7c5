"""Runs the real command in a process of its own."""

import json
import subprocess
import sys
import time
from functools import partial

import psutil

STREAMRACE = [sys.executable, "-P", "-m", "streamrace"]


def streamrace(*arguments, stdin=b"", cwd=None):
    done = subprocess.run(
        [*STREAMRACE, *map(str, arguments)], input=stdin, capture_output=True, timeout=120, cwd=cwd
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def _report_and_status(command, *arguments, **options):
    done = streamrace(command, *arguments, "--json", **options)
    assert done.stdout, done.stderr
    return json.loads(done.stdout), done.returncode


race_json, load_json = partial(_report_and_status, "run"), partial(_report_and_status, "load")


def lane(server, script):
    return f"openai:{script}@{server.url}"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {seconds} s"
        time.sleep(0.02)
    return value


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
