import random

import pytest
from msgspec.structs import replace
from readings import caveats_of, sentences_of
from scripted import SENT, failed, header_of, records_of, reply, run_of

from streamrace.providers.events import End, Failure, Ready, Reasoning, Text, Usage
from streamrace.providers.lane import Conditions
from streamrace.race.figures.significance import paired_lead, t_95
from streamrace.race.metrics.definitions import METRICS
from streamrace.race.records import LaneFinished, RoundEnded
from streamrace.race.results.decision import decide
from streamrace.race.results.verdict import verdict_of
from streamrace.race.runs.race_run import RaceRun
from streamrace.race.runs.run_file import fold


def took(seconds):
    return reply(first=seconds, texts=["Yes."]) if seconds else failed(Failure("no"))


def rounds(*times):
    return run_of(*[[took(seconds) for seconds in round_] for round_ in times])


def headline(run):
    return sentences_of(run)[0]


def test_one_round_names_a_winner_and_says_it_is_one_sample():
    run = rounds([2.1, 1])
    assert verdict_of(run).winner == 1
    assert headline(run) == "lane-1 finished first, in one sample: 2.1× faster than lane-0 on total time."


def test_a_higher_speed_is_better():
    run = run_of([reply(gap=0.02), reply(first=5, gap=0.01)], metric="tokens_per_s")
    assert verdict_of(run).winner == 1


@pytest.mark.parametrize(
    "quick",
    [
        failed(Failure("no"), at=0.01),
        [*SENT, (0.01, Reasoning("hm")), (0.01, End("length")), (0.01, LaneFinished())],
        [*SENT, (0.01, End()), (0.01, LaneFinished())],
        [*SENT, (0.01, Text(" \n")), (0.01, End()), (0.01, LaneFinished())],
        [*SENT, (0.01, Text("cut")), (0.01, LaneFinished())],
    ],
    ids=["failed", "only reasoned", "empty", "blank", "truncated"],
)
@pytest.mark.parametrize("metric", ["total_ms", "ttft_ms"])
def test_a_lane_without_a_whole_answer_cannot_win(quick, metric):
    assert verdict_of(run_of([quick, took(9)], metric=metric)).winner == 1


@pytest.mark.parametrize("times", [[[0, 0]], [[0, 0], [0, 0]], [[1, 1]]])
def test_no_winner_when_all_fail_or_tie(times):
    assert verdict_of(rounds(*times)).winner is None


def test_a_clear_lead_over_rounds_comes_with_its_interval():
    run = rounds([1, 2.0], [1.1, 2.3], [0.9, 1.9])
    assert headline(run) == "Pick lane-0: 2.1× faster than lane-1 on total time (1.9 to 2.2×) over 3 rounds."


@pytest.mark.parametrize("times", [[[1, 1.5], [1.4, 1], [1, 1.2]], [[1, 1.02]] * 5], ids=["noisy", "slight"])
def test_a_lead_within_noise_or_too_slight_is_too_close_to_call(times):
    run = rounds(*times)
    assert verdict_of(run).winner is None
    assert headline(run).startswith("Too close to call")


def test_a_small_lead_and_its_interval_are_both_in_percent():
    assert "20% faster than lane-1 on total time (15% to 25%)" in headline(
        rounds([1, 1.18], [1, 1.2], [1, 1.22])
    )


def test_failed_rounds_count_as_the_worst_in_a_median():
    run = rounds([1, 5], [2, 5], [0, 5], [0, 5], [3, 5])
    assert run.cells[0].value(METRICS["total_ms"]) == pytest.approx(3000)
    assert verdict_of(rounds([1, 5], [0, 5], [0, 5])).winner == 1


def test_a_leader_that_fails_more_often_is_no_winner():
    run = rounds([1, 5], [1.1, 5], [0, 5], [1, 5.2])
    assert verdict_of(run).winner is None
    assert "but may fail more often than lane-1: 1 against 0 of 4, which could be chance." in headline(run)


@pytest.mark.parametrize(("degrees", "tabled"), [(1, 12.706), (11, 2.201), (20, 2.086), (120, 1.980)])
def test_t_quantiles(degrees, tabled):
    assert t_95(degrees) == pytest.approx(tabled, abs=0.001)


def test_one_pair_has_no_interval():
    assert paired_lead([(2, 1)])[1] is None


def share_won(means, noise, trials, count=10):
    dice = random.Random(1)
    races = (rounds(*[[mean * noise(dice) for mean in means] for _ in range(count)]) for _ in range(trials))
    winners = [decide(race)[0].winner for race in races]
    return lambda wanted: sum(map(wanted, winners)) / trials


@pytest.mark.parametrize(("lanes", "trials"), [(2, 1000), (8, 250)])
def test_equal_lanes_with_skewed_noise_rarely_get_a_winner(lanes, trials):
    share = share_won([1] * lanes, lambda dice: 1 + dice.expovariate(4), trials)
    assert share(lambda winner: winner is not None) <= 0.05


def test_a_real_lead_is_usually_found():
    share = share_won([1, 1.2], lambda dice: dice.lognormvariate(0, 0.1), 400)
    assert share(lambda winner: winner == 0) >= 0.9


def test_unfair_races_are_pointed_out():
    long, short = reply(texts=[" word"] * 30, usage=False), [*reply(), (1, Usage(cached_tokens=8))]
    on_cpu = (0, Ready(device="cpu", dropped=("seed",)))
    notes = "\n".join(caveats_of(run_of([[*long, on_cpu], [*short, on_cpu]])))
    for expected in (
        "3.0× in characters",
        "shared one device",
        "from the text: lane-0.",
        "cache: 67% for lane-1.",
        "take seed",
    ):
        assert expected in notes


def test_a_lane_that_only_reasoned_is_explained():
    thought = [*SENT, (0.01, Reasoning("hm")), (0.01, End("length")), (0.01, LaneFinished())]
    run = run_of(*[[reply(), thought]] * 2)
    assert verdict_of(run).decisions[0].standings[1].remarks == ("2/2 unanswered",)
    assert "lane-1 gave no answer in 2 rounds" in caveats_of(run)[0]
    assert "--max-tokens" in caveats_of(run)[0]


def test_a_cancelled_race_says_where_it_stopped():
    *records, last_end, run_end = records_of(*[[took(1), took(2)]] * 3)
    records += [replace(last_end, event=RoundEnded(cancelled=True)), run_end]
    run = fold(RaceRun(header_of(["a", "b"])), records)
    assert caveats_of(run) == ["The race was cancelled in round 3/3, which is left out."]


def test_a_fair_race_has_no_caveats():
    on_cpu = [*reply(), (0, Ready(device="cpu"))]
    assert caveats_of(run_of([on_cpu, on_cpu], conditions=Conditions(solo=True))) == []
