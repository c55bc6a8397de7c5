import re

import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner

from streamrace.cli.main import COMMANDS, streamrace


def sections(*command):
    page = CliRunner().invoke(streamrace, [*command, "--help"]).output
    found = re.findall(r"^(\w[\w ]*):\n((?:  .*\n)+)", page, re.MULTILINE)
    return {title: re.findall(r"^  (?:-\w, )?(--[\w-]+)", body, re.MULTILINE) for title, body in found}


@pytest.mark.parametrize("command", COMMANDS)
def test_options_are_listed_in_short_sections(command):
    assert 0 < max(map(len, sections(command).values())) <= 8


def test_the_top_level_is_short_and_says_where_the_rest_is():
    page = CliRunner().invoke(streamrace, ["--help"], terminal_width=78).output
    assert len(page.splitlines()) <= 40
    assert max(map(len, page.splitlines())) <= 80
    assert all(f"\n  {name} " in page for name in COMMANDS)
    assert "streamrace dashboard --help" in page


@pytest.mark.parametrize("command", ["dashboard", "run"])
def test_the_options_for_a_first_race_exist(command):
    shown = set(sections()["Options for a first race"])
    assert len(shown) == 12
    assert shown - set().union(*sections(command).values()) == ({"--present"} if command == "run" else set())


def test_every_option_of_the_dashboard_completes_with_no_command():
    offered = ShellComplete(streamrace, {}, "streamrace", "").get_completions([], "--")
    assert set().union(*sections("dashboard").values()) <= {each.value for each in offered}


@pytest.mark.parametrize("command", COMMANDS)
def test_no_raw_range_is_shown(command):
    assert not re.search(r"x[<>]|<=?x", CliRunner().invoke(streamrace, [command, "--help"]).output)
