"""Errors and notices, on a terminal and in a pipe."""

import os
import subprocess

import pytest
from commands import STREAMRACE
from in_process import streamrace

from streamrace.cli.output.messages import padded

ADVICE = (
    "Speech needs packages that are not installed here. Run `pip install streamrace[voice]` and try again."
)


def rows_of(line, width):
    return [line[start : start + width] for start in range(0, len(line), width)]


@pytest.mark.parametrize("width", range(32, 100, 3))
def test_no_word_or_command_is_broken_and_a_copy_has_the_same_words(width):
    line = padded(ADVICE, width)
    assert " ".join(rows_of(line, width)).split() == line.split() == ADVICE.split()
    assert any("`pip install streamrace[voice]`" in row for row in rows_of(line, width))


def test_a_path_wider_than_the_terminal_stays_whole():
    path = "/folder" * 9
    assert padded(f"Wrote {path} today", 20).split() == ["Wrote", path, "today"]


@pytest.mark.parametrize("arguments", [["runs", "show", "nothing"], ["replay", "last", "--speed", "quickly"]])
def test_only_a_terminal_gets_the_padding(arguments):
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 24))
    done = subprocess.run([*STREAMRACE, *arguments], stderr=theirs, check=False)
    os.close(theirs)
    shown = os.read(ours, 4096).decode().splitlines()[-1]
    os.close(ours)
    piped = streamrace(*arguments).stderr.splitlines()[-1]
    assert done.returncode == 2
    assert " ".join(rows_of(shown, 24)).split() == piped.split(" ")
