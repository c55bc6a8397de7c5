import pytest
from decisions import load_run, support_run, sweep_run
from saved_runs import exported, saved
from scripted import reply

from streamrace.race.records import Picked, Record


def test_it_opens_with_the_pick_and_bolds_only_lanes_that_qualify(tmp_path):
    lines = exported(support_run(tmp_path / "run.jsonl", lanes=8), ".md").read_text("utf-8").splitlines()
    assert lines[0] == "### Pick `Solid 70B`"
    assert "A streamrace race of 8 lanes on 15 cases." in lines
    assert {line.split("`")[1] for line in lines if "| **" in line} <= {"Solid 70B", "Steady 120B"}
    assert any("| **" in line for line in lines)
    assert "assistant: How can I help with it?" in lines


def test_it_gives_the_blind_picks(tmp_path):
    run_file = saved(tmp_path / "run.jsonl", [reply(), reply()], extra=[Record(1, 1, 1, Picked())])
    text = exported(run_file, ".md").read_text("utf-8")
    assert "Blind picks: B `two` 1." in text
    assert "B `two`: picked blind" in text


@pytest.mark.parametrize(("name", "span"), [("a: b, c. d", "`a: b, c. d`"), ("a`: b", "`` a`: b ``")])
def test_a_headline_is_never_cut_inside_a_name(tmp_path, name, span):
    run_file = saved(
        tmp_path / "run.jsonl", [reply(first=0.1, gap=0), reply(first=0.15, gap=0)], names=(name, "b")
    )
    headline, _, grounds, *_ = exported(run_file, ".md").read_text("utf-8").splitlines()
    assert (headline, grounds) == (
        f"### {span} finished first, in one sample",
        "1.5× faster than `b` on total time.",
    )


@pytest.mark.parametrize(
    ("make", "claim", "grounds"),
    [
        (load_run, "`Thrifty 30B` holds 16 users", "Within your limit (first token under 1.00 s), at 27.1"),
        (sweep_run, "No winner, in one sample at each length", "`Thrifty 30B` came first at 1k"),
    ],
)
def test_a_headline_is_a_whole_claim(tmp_path, make, claim, grounds):
    text = exported(make(tmp_path / "run.jsonl"), ".md").read_text("utf-8")
    assert text.startswith(f"### {claim}\n\n{grounds}")
