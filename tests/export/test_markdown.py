import pytest
from decisions import support_run
from saved_runs import exported, saved
from scripted import reply

from streamrace.export.overview.phrases import headline_and_rest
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


@pytest.mark.parametrize("name", ["`a: b, c`", "`` a`: b ``", "\x02a. b: c\x03"])
def test_a_headline_is_never_cut_inside_a_name(name):
    assert headline_and_rest(f"Pick {name}: all right.") == (f"Pick {name}", "All right.")


@pytest.mark.parametrize(
    ("headline", "mark", "rest"),
    [
        ("a leads on speed at 1k, 4k and 8k tokens", ". ", "No lane has a clear lead at 16k tokens."),
        (
            "With 4k prompts, a holds 8 users",
            " ",
            "within your limit (first token under 1.00 s), at 3 req/s.",
        ),
        ("a wins on total time", ", ", "1.5× faster than b."),
    ],
)
def test_a_headline_is_a_whole_claim(headline, mark, rest):
    assert headline_and_rest(headline + mark + rest) == (headline, rest[0].upper() + rest[1:])
