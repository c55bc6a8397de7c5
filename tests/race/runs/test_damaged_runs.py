"""A damaged run file is refused by name, or opens; it never hangs or shows a traceback."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from saved_runs import written
from scripted import header_of

from streamrace.cli.main import streamrace
from streamrace.race.records import Record, RunEnded

RELEASED = Path(__file__).parents[2] / "released"


def exported(path, suffix):
    arguments = ["export", str(path), "-o", str(path.with_suffix(suffix))]
    return CliRunner().invoke(streamrace, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("format-1.jsonl", "[0.872501,", "[1e308,"),
        ("format-1.jsonl", "[0.872501,", "[-1e308,"),
        ("format-1.jsonl", '"This","tokens":1', '"This","tokens":-1'),
        ("format-1.jsonl", '"This","tokens":1', '"This","tokens":' + "9" * 400),
        ("format-1.jsonl", '"url":"http://127.0.0.1', '"url":"http://[]'),
        ("format-1-load.jsonl", "[0.419826,", "[-1,"),
        ("format-1-load.jsonl", "[0.420565,", "[99999999,"),
        ("format-1-load.jsonl", '{"type":"run_ended"}', '{"type":"step_began"}'),
    ],
    ids=lambda value: value[:24],
)
def test_an_impossible_time_count_address_or_step_is_refused(tmp_path, name, old, new):
    (path := tmp_path / "run.jsonl").write_text((RELEASED / name).read_text().replace(old, new))
    done = exported(path, ".svg")
    assert done.exit_code == 2
    assert "run.jsonl" in done.stderr


@pytest.mark.parametrize("suffix", [".md", ".html", ".json"])
def test_a_run_that_ended_with_no_round_opens_as_unfinished(tmp_path, suffix):
    path = written(tmp_path / "run.jsonl", header_of(["one"]), [Record(0, 0, None, RunEnded())])
    done = exported(path, suffix)
    assert done.exit_code == 0
    assert "unfinished" in done.stderr
