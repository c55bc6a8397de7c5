from datetime import datetime, timedelta

import pytest
from saved_runs import read_run, saved
from scripted import reply

from streamrace.common.errors import InputError
from streamrace.common.paths import last_run_pointer, runs_folder
from streamrace.race import history
from streamrace.race.plan.workload import Workload
from streamrace.race.records import Outcome, Record, encode_line

LANES = [reply(first=0.3), reply(first=0.1)]
OUTCOME = Record(9, 1, None, Outcome(1, "first"))


def kept(id, day=1, extra=(OUTCOME,), **fields):
    created = f"2026-01-0{day}T10:00:00+00:00"
    return saved(runs_folder() / f"{id}.jsonl", LANES, extra=extra, id=id, created=created, **fields)


def test_runs_are_listed_newest_first_without_folding(monkeypatch):
    kept("old", prompt="Blue sky")
    kept("new", day=2)
    monkeypatch.delattr(history, "Playback")
    new, old = history.list_runs()
    assert new.id == "new"
    assert new.winner == "two"
    assert new.rounds == 1
    assert new.unfinished is False
    assert old.matches("SKY two")
    assert not new.matches("SKY two")


def test_a_run_cut_anywhere_is_unfinished_and_can_be_named():
    path = kept("cut", extra=())
    whole = path.read_bytes()
    for end in range(whole.index(b"\n"), len(whole) - 1, 23):
        path.write_bytes(whole[:end])
        history.name_run(path, "kept")
        (summary,) = history.list_runs()
        assert summary.unfinished is True
        assert summary.name == "kept"
        assert read_run(path).name == "kept"


def test_a_name_survives_later_rounds():
    path = kept("a")
    history.name_run(path, "baseline")
    with path.open("ab") as file:
        file.write(encode_line(OUTCOME) * 500)
    assert history.find_run("baseline") == path


@pytest.mark.parametrize(("content", "cause"), [(b"", "not a streamrace"), (b'{"streamrace":99}', "Upgrade")])
def test_a_bad_file_is_listed_with_its_cause(content, cause):
    kept("good")
    (runs_folder() / "bad.jsonl").write_bytes(content)
    problems = {summary.id: summary.problem for summary in history.list_runs()}
    assert problems["good"] is None
    assert cause in problems["bad"]


def test_references():
    first, second = kept("2026-aa"), kept("2026-ab", day=2)
    last_run_pointer().write_text(str(first))
    assert [history.find_run(name) for name in ("last", "2026-ab", str(first))] == [first, second, first]
    for reference, message in (("2026-a", "could be"), ("nope", "no run 'nope'")):
        with pytest.raises(InputError, match=message):
            history.find_run(reference)
    history.delete_run(first)
    assert history.find_run("last") == history.find_run("2026") == second


def test_a_file_that_is_no_run_is_left_alone(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    for action in (history.delete_run, lambda path: history.name_run(path, "x")):
        with pytest.raises(InputError, match="not a streamrace run"):
            action(notes)
    assert notes.read_text() == "mine"


def test_a_name_moves_to_the_run_that_is_given_it(tmp_path):
    first, second = kept("a"), kept("b", day=2)
    history.name_run(first, "baseline")
    assert [each.id for each in history.name_run(second, "baseline")] == ["a"]
    assert history.name_run(second, "baseline") == []
    assert history.name_run(saved(tmp_path / "elsewhere.jsonl", LANES), "baseline") == []
    assert history.find_run("baseline") == second
    assert read_run(first).name == ""


def aged(id, days, **fields):
    created = (datetime.now().astimezone() - timedelta(days=days)).isoformat()
    return saved(runs_folder() / f"{id}.jsonl", LANES, id=id, created=created, **fields)


def test_an_age_finds_the_newest_run_alike_that_is_old_enough():
    oldest, wanted, _, today = aged("a", 20), aged("b", 8), aged("c", 6), aged("d", 0)
    aged("longer", 7.5, workload=Workload(input_tokens="4k"))
    aged("fewer-lanes", 7.4, names=("one", "two", "three"))
    old_other, other = aged("e", 7.3, prompt="Other"), aged("f", 1, prompt="Other")
    assert history.find_run("7d") == history.find_run("1w") == history.find_run("150h") == wanted
    assert history.find_pair("7d", "last") == (wanted, today)
    assert history.find_pair("7d", "f") == (old_other, other)
    assert history.find_pair("f", "7d") == (other, old_other)
    assert history.find_pair("7d", "b") == (oldest, wanted)
    with pytest.raises(InputError, match=r"is 30d old\. The oldest is a"):
        history.find_run("30d")
    history.name_run(other, "7d")
    assert history.find_run("7d") == other
