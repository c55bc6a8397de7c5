import re

import pytest
from click.testing import CliRunner

from streamrace.cli.main import COMMANDS, streamrace


def sections(*command):
    page = CliRunner().invoke(streamrace, [*command, "--help"]).output
    found = re.findall(r"^(\w[\w ]*):\n((?:  .*\n)+)", page, re.MULTILINE)
    return {title: re.findall(r"^  (?:-\w, )?(--[\w-]+)", body, re.MULTILINE) for title, body in found}


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_options_are_listed_in_short_sections(command):
    assert 0 < max(map(len, sections(*command).values())) <= 8


def test_the_top_level_lists_every_option_of_the_dashboard():
    assert sections()["Prompt"] == sections("dashboard")["Prompt"]
    assert {"--version"}.union(*sections("dashboard").values()) == set().union(*sections().values())


@pytest.mark.parametrize("command", COMMANDS)
def test_no_raw_range_is_shown(command):
    assert not re.search(r"x[<>]|<=?x", CliRunner().invoke(streamrace, [command, "--help"]).output)
