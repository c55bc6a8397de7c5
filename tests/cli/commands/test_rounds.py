import pytest
from commands import lane
from in_process import race_json, streamrace
from saved_runs import read_run

QUICK = "ttft5-gap1-n5"


def test_warm_ups_are_recorded_and_left_out_of_the_results(server, tmp_path):
    saved = tmp_path / "run.jsonl"
    report, status = race_json(lane(server, QUICK), "-p", "Go", "--warmup", 2, "--rounds", 3, "--save", saved)
    assert status == 0
    assert [result["round"] for result in report["results"]] == [1, 2, 3]
    assert [result["response_id"] for result in report["results"]] == [f"chatcmpl-{n}" for n in (3, 4, 5)]
    assert [round_.warmup for round_ in read_run(saved).rounds] == [True, True, False, False, False]
    assert len(set(server.prompts)) == 5


def test_a_prompt_file_gives_a_round_a_prompt(server, tmp_path):
    (tmp_path / "asks.csv").write_text("prompt\nOne\nTwo\nThree\n")
    report, _ = race_json(lane(server, QUICK), "--prompts", tmp_path / "asks.csv", "--allow-cache")
    assert server.prompts == report["round_prompts"] == ["One", "Two", "Three"]


def test_requirements_set_the_exit_status(server):
    race = lane(server, QUICK), "-p", "Go", "--rounds", 3, "--require"
    for limit, ruling in ("ttft_ms<60000", "pass"), ("ttft_ms<1", "fail"), ("ttft_ms.p99<60000", "undecided"):
        report, status = race_json(*race, limit)
        assert report["lanes"][0]["requirements"] == {limit: ruling}
        assert status == int(ruling != "pass")


def test_a_budget_stops_the_rounds(server):
    # Five tokens at this price cost five cents a round.
    price = "--set", "1.price={input=0,output=10000}", "--max-tokens", 5
    done = streamrace("run", lane(server, QUICK), "-p", "Go", "--rounds", 50, "--budget", 0.17, *price)
    assert done.returncode == 0
    assert len(server.prompts) == 3
    assert "Stopped early at $0.1500" in done.stdout
    assert "This may cost up to about" in done.stderr


@pytest.mark.parametrize("command", [["run"], ["load", "--concurrency", 2], ["dashboard", "--exit"]])
def test_nothing_is_sent_whose_worst_case_would_pass_the_budget(server, command):
    price = "--set", "1.price={input=0,output=10000}", "--max-tokens", 100
    done = streamrace(*command, lane(server, QUICK), "-p", "Hi", "--budget", 0.01, *price)
    assert done.returncode == 2
    assert "could cost $1.00, and the budget is $0.0100" in done.stderr
    assert server.prompts == []


@pytest.mark.parametrize(
    ("extra_body", "worst"),
    [
        ("{max_tokens=80}", "$0.8000"),
        ("{max_completion_tokens=80}", "$0.8000"),
        ("{generationConfig={maxOutputTokens=80}}", "$0.8000"),
        ("{n=16}", "$0.8000"),
        ("{options={num_predict=-1}}", "$4000.00"),
    ],
)
def test_the_worst_case_is_that_of_the_request_as_it_is_sent(server, extra_body, worst):
    price = (
        "--set",
        "1.price={input=0,output=10000}",
        "--max-tokens",
        5,
        "--set",
        f"1.extra_body={extra_body}",
    )
    done = streamrace("run", lane(server, QUICK), "-p", "Hi", "--budget", 0.5, *price)
    assert (done.returncode, server.prompts) == (2, [])
    assert f"could cost {worst}" in done.stderr


def test_a_request_that_breaks_off_counts_against_the_budget_at_its_worst(server):
    price = "--set", "1.price={input=0,output=10000}", "--max-tokens", 5
    streamrace("run", lane(server, "ttft1-cut2"), "-p", "Go", "--rounds", 9, "--budget", 0.17, *price)
    assert len(server.prompts) == 3
