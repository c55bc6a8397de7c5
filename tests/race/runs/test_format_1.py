"""What the released files hold that no command prints. tests/released/ checks them as a user would."""

from pathlib import Path

from readings import report_of

from streamrace.race.config.race_file import read_race
from streamrace.race.config.setup import Setup
from streamrace.race.runs.playback import Playback

HERE = Path(__file__).parents[2] / "released"


def test_a_race_in_format_1():
    run = Playback.open(HERE / "format-1.jsonl").final
    simulated, thinking, retried, broken, cut = report_of(run).results
    assert run.header.streamrace == 1
    assert run.name == "example"
    assert run.unfinished is False
    assert simulated.simulated
    assert simulated.finish_reason == "length"
    assert thinking.reasoning == " lap" * 2
    assert thinking.text == " lap" * 3
    assert thinking.output_tokens == 5
    assert retried.status == "ok"
    assert retried.attempts == 2
    assert "the engine caught fire" in broken.error
    assert cut.status == "truncated"
    assert thinking.ttft_ms == 101.177
    assert thinking.total_ms == 141.186
    assert thinking.tokens_per_s == 101.14


def test_a_spoken_race_in_format_1():
    run = Playback.open(HERE / "format-1-voice.jsonl").final
    results = report_of(run).results
    assert len(run.rounds) == 3
    assert [result.round for result in results] == [1, 1, 2, 2]
    assert {(result.text, result.audio_s, result.stalls) for result in results} == {("Air scatters", 0.01, 1)}
    assert run.rounds[-1].traces[0].spoke.seconds == 0.3


def test_a_load_test_in_format_1():
    test = Playback.open(HERE / "format-1-load.jsonl").final
    counts = [(each.tally.answered, each.flow.good, each.tally.failures) for each in test.cells]
    assert counts == [(2, 2, 0)] * 2 + [(0, 0, 2)] * 2
    assert test.shape.steps == (1, 2)
    assert report_of(test).winner == test.names[0]
    assert test.unfinished is False


def test_a_race_file_in_format_1():
    setup = read_race(HERE / "format-1.toml", Setup())
    plan, settings = setup.asking("Go").plan(), setup.settings
    assert setup.cases.prompts == ("Größe?", "two\nlines")
    assert plan.rounds == 3
    assert plan.metric == "ttft_ms"
    assert plan.conditions.timeout == 5
    assert plan.conditions.cold is True
    assert plan.workload.budget == 2.5
    assert plan.workload.require == ("ttft_ms.p95<500",)
    assert plan.workload.input_tokens == "1k:20"
    assert settings.stop == ("END",)
    assert settings.logit_bias == {42: -5}
    assert settings.tools[0].strict is True
    _, hosted, local = (lane.entry for lane in plan.lanes)
    assert hosted.options.rpm == 30
    assert hosted.options.price.output == 2
    assert hosted.settings.reasoning_effort == "low"
    assert hosted.options.extra_body == {"peft": "a"}
    assert local.options.precision == "fp32"
