"""What `run` and `load` print by default."""

import re

import pytest
from decisions import support_run
from in_process import streamrace
from random_runs import NAMES, random_run
from rich.text import Text
from scenes import load_sweep
from scripted import failed, reply, run_of

from streamrace.cli.output.results import print_brief, print_details
from streamrace.providers.events import Failure
from streamrace.race.plan.workload import Workload
from streamrace.race.runs.playback import Playback


@pytest.fixture
def printed(monkeypatch, capsys):
    def lines(run, show=print_brief, width=80):
        monkeypatch.setenv("COLUMNS", str(width))
        show(run)
        return capsys.readouterr().out.splitlines()

    return lines


def test_sixty_cases_are_a_table_a_verdict_and_where_to_find_the_rest(printed, tmp_path):
    path = support_run(tmp_path / "run.jsonl", cases=60, names=["cheap", "mid", "big", "small"])
    assert printed(Playback.open(path).final) == [
        "    lane     right   total  first p90  per 1,000",
        " ✓  B mid    56/60  728 ms     573 ms      $0.20  4 wrong",
        " ✗  C big    56/60  1.70 s     1.62 s      $1.90  misses ttft_ms.p90<1000",
        " ✗  D small  48/60  760 ms     608 ms      $0.11  misses pass_rate>=90%",
        " ✗  A cheap  30/60  412 ms     231 ms     $0.050  misses pass_rate>=90%",
        "",
        " Pick mid: 56 of 60 right, first answer in 494 ms, whole answer in 728 ms, $0.20",
        " per 1,000 requests.",
        " small is 1.8× cheaper, but has only 48 of 60 right.",
        " cheap is 1.8× faster and 4.0× cheaper, but has only 30 of 60 right (1 failed).",
        " cheap ended with status error in 1 of 60 rounds: The server is overloaded.",
        " Every lane got cases refund-30 and refund-60 wrong. If the check is at fault,",
        " mend it and run streamrace grade.",
        " 49 wrong answers, and more figures: streamrace runs show last",
    ]


@pytest.mark.parametrize("seed", range(60))
def test_four_lanes_fit_one_screen_with_a_row_each(printed, tmp_path, seed):
    lines = printed(Playback.open(random_run(tmp_path / "run.jsonl", seed, lanes=4)).final)
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert sorted(re.findall(r"^ [ ✓✗]  [A-D] (\w+)", "\n".join(lines), re.MULTILINE)) == sorted(NAMES)


@pytest.mark.parametrize("width", range(44, 82, 2))
def test_a_remark_is_shown_whole_or_not_at_all(printed, width):
    run = load_sweep((1, 2, 4, 8, 16), slots=(4, 16))
    (row,) = [line for line in printed(run, width=width)[:3] if " A " in line]
    assert row.endswith((" s", " ms", "req/s", "knee at 4 at once"))
    assert printed(run, width=120)[2].endswith("knee at 4 at once")


def test_long_names_are_told_apart_in_the_table_and_the_verdict(printed, tmp_path):
    names = [f"host/Llama-4-Maverick-17B-128E-{a}-Instruct-Turbo-{b}" for a in "xy" for b in ("FP16", "FP8")]
    lines = printed(Playback.open(support_run(tmp_path / "run.jsonl", cases=60, names=names)).final)
    assert lines[1].startswith(" ✓  B …x-…FP8 ")
    assert lines[6].startswith(" Pick Llama-4-Maverick-17B-128E-x-Inst…FP8: 56 of 60 right")


def test_one_round_shows_its_answers_and_still_fits(printed):
    assert printed(run_of([reply(texts=["One.\nTwo."])]))[:3] == ["A lane-0", "  One.", "  Two."]
    lines = printed(run_of([reply(texts=[f"Lane {lane} says", " more" * 400]) for lane in "ABCD"]))
    assert (len(lines), max(map(len, lines))) <= (24, 80)
    assert [line[:15] for line in lines if "says" in line] == [
        f" {lane}  Lane {lane} says" for lane in "ABCD"
    ]
    assert not any("word" in line for line in printed(run_of([reply()], [reply()])))


def test_what_makes_the_exit_status_1_is_said(printed):
    lanes = [reply(), reply(), failed(Failure("The key was refused.", "Set it."))]
    text = " ".join(
        " ".join(printed(run_of(lanes, lanes, workload=Workload(require=("ttft_ms<500",))))).split()
    )
    assert "lane-2 ended with status error in 2 of 2 rounds: The key was refused. Set it." in text
    assert "undecided lane-0: ttft_ms<500 (measured 100 ms; needs 3 rounds), and 2 more like it" in text


def test_a_terminal_breaks_advice_between_words_and_it_is_copied_as_one_line(printed, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    advice = "Install what it needs, and then try again: pip install 'streamrace[local]' --upgrade"
    lines = printed(run_of(*[[failed(Failure("No.", advice))]] * 2), width=50)
    (line,) = [Text.from_ansi(line).plain for line in lines if "Install" in line]
    assert line.split() == advice.split()
    assert line[50:].startswith("install 'streamrace[local]'")


@pytest.mark.parametrize("width", [30, 50, 80])
def test_a_narrow_table_keeps_the_figure_that_decides_and_stays_in_one_piece(printed, tmp_path, width):
    run = Playback.open(support_run(tmp_path / "run.jsonl", lanes=8)).final
    lines = printed(run, width=width)
    assert max(map(len, lines)) <= width
    assert [line for line in lines if line.startswith("    lane")] == lines[:1]
    assert "total" in lines[0]
    assert " ".join(printed(run, print_details, width)).count("$1.90") == 1


@pytest.mark.parametrize(
    "command", [["run", "--rounds", "2"], ["load", "--concurrency", "1,2", "--requests", "2"]]
)
def test_details_and_runs_show_have_the_rest(command):
    arguments = [*command, "fake:fast", "-p", "Hi", "--max-tokens", "3"]
    rest = "Spread of total time" if command[0] == "run" else "total p50"
    brief = streamrace(*arguments).stdout
    assert rest not in brief
    assert brief.endswith("streamrace runs show last\n")
    assert rest in streamrace("runs", "show", "last").stdout
    assert rest in streamrace(*arguments, "--details").stdout
    assert streamrace(*arguments, "--no-save").stdout.endswith("add --details\n")
