"""Who may win once answers are checked, and the sentences that say so."""

import pytest
from readings import report_of
from scripted import failed, reply, run_of

from streamrace.providers.events import Attempt, Cost, Failure, Ready, Sent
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
    assert found.winner == "Solid"
    assert "between Solid and Zippy could be chance" in found.summary


@pytest.mark.parametrize(("right", "winner"), [(98, "Zippy"), (97, "Solid")])
def test_a_lane_within_two_points_of_the_best_may_win(right, winner):
    assert report(100, Zippy=(right, 0.39), Solid=(100, 0.78)).winner == winner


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
    assert "If cost matters more, pick Fair, which is 10.0× cheaper: 15 of 15 right" in found.summary


def test_when_nobody_qualifies_the_closest_is_named():
    found = report(require=("pass_rate>95%",), Zippy=(6, 0.39), Solid=(14, 0.78))
    assert found.winner is None
    assert found.summary.startswith("No lane qualifies. Solid came closest: 14 of 15 right")


def test_nobody_wins_with_no_right_answer():
    found = report(Zippy=(0, 0.39), Solid=(0, 0.78))
    assert (found.winner, found.summary) == (None, "No winner: no answer was right.")


def test_the_best_of_poor_lanes_is_not_called_good():
    assert "none may be good enough" in report(Zippy=(2, 0.39), Solid=(6, 0.78)).summary


def test_a_checked_request_that_failed_did_not_pass():
    found = report(4, Flaky=([True, None, False, True], 0.1), Solid=(4, 0.8))
    assert "2 of 4 right (1 failed)" in found.summary
    flaky = [(each.passed, each.mark) for each in found.results if each.lane == "Flaky"]
    assert flaky == [(True, "right"), (False, "failed"), (False, "wrong"), (True, "right")]


def test_a_failure_that_the_limit_allows_does_not_count_twice():
    found = report(require=("pass_rate>=90%",), Flaky=([True] * 14 + [None], 0.1), Solid=(15, 0.8))
    assert found.summary.startswith("Pick Flaky: 14 of 15 right (1 failed)")


def test_the_closest_is_the_lane_that_misses_a_limit_by_least():
    found = report(require=("pass_rate>=90%", "total_ms<100"), Posh=(15, 0.21), Near=(14, 0.13))
    assert "Near came closest" in found.summary
    assert "It would need median total time under 100 ms." in found.summary


def test_price_is_weighed_when_the_leaders_are_too_close_to_call():
    found = report(Dear=(15, 0.2, 0.004), Fair=(15, 0.201, 0.002), Slow=(15, 0.9, 0.0005))
    assert found.winner is None
    assert "Of those two, Fair is 2.0× cheaper." in found.summary
    assert "If cost matters more, pick Slow, which is 4.0× cheaper" in found.summary


def test_a_few_cases_are_said_to_be_few():
    assert "So few cases" in report(3, Zippy=(3, 0.2), Solid=(3, 0.8)).summary
    assert "So few cases" not in report(Zippy=(15, 0.2), Solid=(15, 0.8)).summary


def test_rounds_that_only_had_to_be_valid_json_are_pointed_out():
    cases = Cases((Case((CaseTurn((Message("user", "a"),), YES),)), Case((CaseTurn.asking("b"),))))
    said = [reply(texts=['{"a": "yes"}'])]
    run = run_of(said, said, cases=cases, case_per_round=True, settings=Settings(json_output=True))
    assert report_of(run).caveats[0].startswith("In 1 of 2 rounds nothing is expected")


def test_a_pick_that_needed_retries_is_flagged():
    case = Cases((Case((CaseTurn((Message("user", "a"),), YES),)),))
    retried = [
        (0, Ready()),
        (0, Attempt()),
        (0, Sent()),
        *((at + 1, each) for at, each in answer(True, 0.1, 0)[1:]),
    ]
    summary = report_of(run_of([retried, answer(True, 0.8, 0)], cases=case)).summary
    assert "lane-0 had to be asked again after an error in 1 of 1 request" in summary
