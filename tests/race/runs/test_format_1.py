"""What the released files hold that no command prints. tests/released/ checks them as a user would."""

from pathlib import Path

from streamrace.race.config.race_file import read_race
from streamrace.race.config.setup import Setup
from streamrace.race.results import load_verdict
from streamrace.race.results.report import report_of
from streamrace.race.runs.load_playback import open_playback

HERE = Path(__file__).parents[2] / "released"


def test_a_race_in_format_1():
    run = open_playback(HERE / "format-1.jsonl").final
    simulated, thinking, retried, broken, cut = report_of(run).results
    assert (run.header.streamrace, run.name, run.unfinished) == (1, "example", False)
    assert simulated.simulated and simulated.finish_reason == "length"
    assert (thinking.reasoning, thinking.text, thinking.output_tokens) == (" lap" * 2, " lap" * 3, 5)
    assert (retried.status, retried.attempts) == ("ok", 2)
    assert "the engine caught fire" in broken.error and cut.status == "truncated"
    assert (thinking.ttft_ms, thinking.total_ms, thinking.tokens_per_s) == (101.177, 141.186, 101.14)


def test_a_spoken_race_in_format_1():
    run = open_playback(HERE / "format-1-voice.jsonl").final
    results = report_of(run).results
    assert (len(run.rounds), [result.round for result in results]) == (3, [1, 1, 2, 2])
    assert {(result.text, result.audio_s, result.stalls) for result in results} == {("Air scatters", 0.01, 1)}
    assert run.rounds[-1].traces[0].spoke.seconds == 0.3


def test_a_load_test_in_format_1():
    test = open_playback(HERE / "format-1-load.jsonl").final
    lane_stats = [
        (each.stats.ok, each.stats.good, each.stats.failed) for each in load_verdict.all_outcomes(test)
    ]
    assert lane_stats == [(2, 2, 0)] * 2 + [(0, 0, 2)] * 2
    assert (test.shape.steps, load_verdict.winner(test), test.unfinished) == ((1, 2), 0, False)


def test_a_race_file_in_format_1():
    setup = read_race(HERE / "format-1.toml", Setup())
    plan, settings = setup.plan("Go"), setup.settings
    assert (setup.prompts, plan.rounds, plan.metric) == (("Größe?", "two\nlines"), 3, "ttft_ms")
    assert (plan.conditions.timeout, plan.conditions.cold, plan.workload.budget) == (5, True, 2.5)
    assert (plan.workload.require, plan.workload.input_tokens) == (("ttft_ms.p95<500",), "1k:20")
    assert (settings.stop, settings.logit_bias, settings.tools[0].strict) == (("END",), {42: -5}, True)
    _, hosted, local = (lane.entry for lane in plan.lanes)
    assert (hosted.options.rpm, hosted.options.price.output, hosted.settings.reasoning_effort) == (
        30,
        2,
        "low",
    )
    assert (hosted.options.extra_body, local.options.precision) == ({"peft": "a"}, "fp32")
