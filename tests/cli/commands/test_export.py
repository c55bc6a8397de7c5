import pytest
from in_process import streamrace
from saved_runs import saved
from scripted import reply


def test_exported_json_is_what_the_race_printed(tmp_path):
    printed = streamrace("run", "fake:fast", "-p", "hi", "--max-tokens", 5, "--json").stdout
    target = tmp_path / "race.json"
    target.write_text("old")
    assert streamrace("export", "last", "-o", target).returncode == 0
    assert target.read_text() == printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run.json -o x.pdf", "Cannot tell a format"),
        ("run.json -o run.json", "it is a run file"),
        ("run.json -o run.json/x.md", "part of its path is a file"),
        ("run.json -o x.png --size 5x5", "out of range"),
        ("run.json -o x.png --at nan", "cannot be nan"),
        ("run.json -o x.gif --at 1", "whole race"),
        ("last -o x.md", "no saved run"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    path = saved(tmp_path / "run.json", [reply(), reply()])
    before = path.read_bytes()
    result = streamrace("export", *arguments.split())
    assert result.returncode == 2
    assert cause in result.stderr
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before
