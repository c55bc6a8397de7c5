"""Runs a command inside the test's process, which saves its imports. The engine still has its own.

A test of signals, standard input or the environment needs `commands` instead.
"""

import contextlib
import json
from functools import partial
from subprocess import CompletedProcess

from click.testing import CliRunner

from streamrace.cli import main


def streamrace(*arguments, cwd="."):
    with contextlib.chdir(cwd):
        done = CliRunner(env={"COLUMNS": "80"}).invoke(
            main.streamrace, list(map(str, arguments)), catch_exceptions=False, prog_name="streamrace"
        )
    return CompletedProcess(arguments, done.exit_code, done.stdout, done.stderr)


def _report_and_status(command, *arguments, **options):
    done = streamrace(command, *arguments, "--json", **options)
    assert done.stdout, done.stderr
    return json.loads(done.stdout), done.returncode


race_json, load_json = partial(_report_and_status, "run"), partial(_report_and_status, "load")
