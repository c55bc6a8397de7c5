"""names.txt has the flags and fields that the docs and `--help` show. Add to it with each release."""

import dataclasses
import inspect
import re
from pathlib import Path

import commands
import pytest

import streamrace

LINES = Path(__file__).with_name("names.txt").read_text().splitlines()


def offered(owner):
    if owner[0].isupper():
        return {field.name for field in dataclasses.fields(getattr(streamrace, owner))}
    done = commands.streamrace(*owner.split(), "--help")
    assert f"Usage: streamrace {owner} " in done.stdout
    flags = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", done.stdout, re.MULTILINE)
    return {flag for short_and_long in flags for flag in short_and_long}


@pytest.mark.parametrize("line", LINES, ids=lambda line: line.partition(":")[0])
def test_released_flags_and_fields_are_still_there(line):
    owner, _, names = line.partition(":")
    assert set(names.split()) <= offered(owner)


def test_the_released_call_still_binds():
    assert {"InputError", "Report", "Result", "run"} <= set(streamrace.__all__)
    call = inspect.signature(streamrace.run).bind(
        lanes=[], prompt="", rounds=2, metric="m", save=False, seed=1
    )
    assert call.arguments["settings"] == {"seed": 1}


def test_the_command_gives_its_version():
    assert re.search(r"\d+\.\d+\.\d+", commands.streamrace("--version").stdout)
