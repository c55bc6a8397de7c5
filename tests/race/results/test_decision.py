"""Who may win once answers are checked, and the sentences that say so."""

import pytest
from readings import report_of, sentences_of
from scripted import failed, reply, run_of

from streamrace.providers.events import Attempt, Cost, Failure, Ready, Retrying, Sent
from streamrace.providers.request import Message, Settings
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect
from streamrace.race.plan.workload import Workload

YES = Expect(contains=("yes",))


def answer(right, seconds, usd):
    if right is None:
        return failed(Failure("no"))
    return reply(first=seconds, texts=["yes" if right else "not"]) + ([(seconds, Cost(usd))] if usd else [])


def report(count=15, require=(), **lanes):
    """Each lane is (how many are right, its seconds, its cost), or has a list of True, False and None."""

    def answers(right, seconds, usd=None):
        marks = right if isinstance(right, list) else [index < right for index in range(count)]
        return [answer(mark, seconds, usd) for mark in marks]

    cases = Cases(tuple(Case((CaseTurn((Message("user", f"Q{n}"),), YES),)) for n in range(count)))
    rounds = zip(*(answers(*lane) for lane in lanes.values()), strict=True)
    fields = {"cases": cases, "workload": Workload(require=require), "metric": "first_answer_ms"}
    return report_of(run_of(*rounds, names=list(lanes), case_per_round=True, **fields))


def test_a_fast_lane_that_is_often_wrong_cannot_win():
    found = report(Zippy=(6, 0.39), Solid=(14, 0.78, 0.00021))
    assert found.winner == "Solid"
    assert found.summary == (
        "Pick Solid: 14 of 15 right, first answer in 780 ms, $0.21 per 1,000 requests. "
        "Zippy is 2.0× faster, but has only 6 of 15 right."
    )
    zippy, solid = found.lanes
    assert (zippy["pass_rate"], zippy["cost_per_1k_usd"], solid["cost_per_1k_usd"]) == (0.4, None, 0.21)
    assert zippy["pass_interval"] == pytest.approx([0.198, 0.643], abs=0.001)
    assert found.cost_usd == pytest.approx(15 * 0.00021)


def test_a_gap_that_could_be_chance_is_said_to_be():
    found = report(Zippy=(13, 0.39), Solid=(14, 0.78))
    assert (found.outcome, found.winner) == ("trade-off", None)
    assert found.summary == (
        "Zippy is 2.0× faster, but Solid may be right more often: 14 against 13 of 15, which could be "
        "chance. To settle it, race about 80 more cases, or accept it with --require 'pass_rate>=86%'."
    )
    assert report(require=("pass_rate>=86%",), Zippy=(13, 0.39), Solid=(14, 0.78)).winner == "Zippy"


@pytest.mark.parametrize(
    ("right", "outcome", "winner"), [(98, "pick", "Zippy"), (97, "trade-off", None), (96, "pick", "Solid")]
)
def test_a_leader_wins_within_two_points_of_the_best_and_is_out_beyond_chance(right, outcome, winner):
    found = report(100, Zippy=(right, 0.39), Solid=(100, 0.78))
    assert (found.outcome, found.winner) == (outcome, winner)


def test_lanes_as_fast_as_each_other_tie_whoever_was_right_once_more():
    found = report(12, a=(10, 0.4), b=(9, 0.4))
    assert (found.outcome, found.winner) == ("tie", None)
    assert found.summary.startswith(
        "Too close to call between a and b: first answer 400 ms each over 12 rounds. "
        "a was right more often, 10 against 9 of 12, which could be chance. "
        "If the gap in right answers is real, about 200 more cases"
    )


def test_a_slower_lane_that_may_be_right_more_often_than_two_leaders_is_a_trade_off():
    assert report(a=(13, 0.2), b=(13, 0.2), c=(14, 0.9)).outcome == "trade-off"
    assert report(a=(13, 0.2), b=(14, 0.2), c=(14, 0.9)).outcome == "tie"


def test_a_wrong_answer_cannot_be_first():
    for require in ((), ("pass_rate>=0%",)):
        found = report(1, require, Zippy=(0, 0.1), Solid=(1, 0.8))
        assert (found.outcome, found.winner) == ("first", "Solid")
        assert found.summary.startswith("Solid gave the only right answer, in one sample")


def test_a_limit_on_the_pass_rate_replaces_the_comparison_with_the_best():
    found = report(require=("pass_rate>=80%",), Zippy=(12, 0.39), Solid=(15, 0.78), Poor=(11, 0.1))
    assert found.winner == "Zippy"
    assert [lane["requirements"]["pass_rate>=80%"] for lane in found.lanes] == ["pass", "pass", "fail"]


def test_a_lane_that_misses_any_requirement_cannot_win():
    found = report(require=("cost_per_1k_usd<1",), Dear=(15, 0.2, 0.005), Fair=(15, 0.8, 0.0005))
    assert found.winner == "Fair"
    assert "Dear is 4.0× faster, but misses a limit (under $1.00 per 1,000 requests)" in found.summary


def test_a_cheaper_lane_that_qualifies_is_offered():
    found = report(Dear=(15, 0.2, 0.005), Fair=(15, 0.8, 0.0005))
    assert found.winner == "Dear"
    assert "If cost matters more, Fair is 10.0× cheaper: 15 of 15 right" in found.summary


def test_when_nobody_qualifies_the_closest_is_named():
    found = report(require=("pass_rate>95%",), Zippy=(6, 0.39), Solid=(14, 0.78))
    assert found.winner is None
    assert found.summary.startswith("No lane meets your limits; Solid is closest: 14 of 15 right")


def test_nobody_wins_with_no_right_answer():
    found = report(Zippy=(0, 0.39), Solid=(0, 0.78))
    assert (found.winner, found.summary) == (None, "No winner: no answer was right.")


def test_the_best_of_poor_lanes_is_not_called_good():
    assert "none may be good enough" in report(Zippy=(2, 0.39), Solid=(6, 0.78)).summary


def test_a_checked_request_that_failed_did_not_pass():
    found = report(4, ("pass_rate>90%",), Flaky=([True, None, False, True], 0.1), Solid=(4, 0.8))
    assert "2 of 4 right (1 failed)" in found.summary
    flaky = [(each.passed, each.mark) for each in found.results if each.lane == "Flaky"]
    assert flaky == [(True, "right"), (False, "failed"), (False, "wrong"), (True, "right")]


def test_a_failure_that_the_limit_allows_does_not_count_twice():
    found = report(require=("pass_rate>=90%",), Flaky=([True] * 14 + [None], 0.1), Solid=(15, 0.8))
    assert found.summary.startswith("Pick Flaky: 14 of 15 right (1 failed)")


def test_the_closest_is_the_lane_that_misses_a_limit_by_least():
    found = report(require=("pass_rate>=90%", "total_ms<100"), Posh=(15, 0.21), Near=(14, 0.13))
    assert "Near is closest" in found.summary
    assert "It would need median total time under 100 ms." in found.summary


def test_price_is_weighed_when_the_leaders_are_too_close_to_call():
    found = report(Dear=(15, 0.2, 0.004), Fair=(15, 0.201, 0.002), Slow=(15, 0.9, 0.0005))
    assert found.winner is None
    assert "Fair is 2.0× cheaper than " in found.summary
    assert "If cost matters more, Slow is 4.0× cheaper" in found.summary


def test_a_few_cases_are_said_to_be_few():
    assert "So few cases" in report(3, Zippy=(3, 0.2), Solid=(3, 0.8)).summary
    assert "So few cases" not in report(Zippy=(15, 0.2), Solid=(15, 0.8)).summary


def test_rounds_that_only_had_to_be_valid_json_are_pointed_out():
    cases = Cases((Case((CaseTurn((Message("user", "a"),), YES),)), Case((CaseTurn.asking("b"),))))
    said = [reply(texts=['{"a": "yes"}'])]
    run = run_of(said, said, cases=cases, case_per_round=True, settings=Settings(json_output=True))
    assert "Only 1 of 2 answers were checked, and 1 more only for form." in sentences_of(run)[0]


def test_a_pick_that_needed_retries_is_flagged():
    case = Cases((Case((CaseTurn((Message("user", "a"),), YES),)),))
    retried = [
        (0, Ready()),
        (0, Attempt()),
        (0, Sent()),
        (0.01, Retrying("Slow down.", 1)),
        *((at + 1, each) for at, each in answer(True, 0.1, 0)[1:]),
    ]
    headline = sentences_of(run_of([retried, answer(True, 0.8, 0)], cases=case))[0]
    assert "lane-0 had to be asked again, which its times leave out." in headline
