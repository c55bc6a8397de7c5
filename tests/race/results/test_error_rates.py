"""How often a verdict or a gate is wrong, on seeded runs whose truth is known."""

import heapq
import math
import random
import statistics
from collections import Counter
from itertools import combinations, permutations, product

import pytest
from simulated_runs import Provider, loaded, raced

from streamrace.race.results.compare.gates import parse_gate
from streamrace.race.results.compare.runs import compare_runs
from streamrace.race.results.decision import by_metric, decide, outcome_of, winner_of

FLAKY = Provider(0.1, fails=0.03, slots=3, noise=0.1)


def winners(make, trials):
    """The share of runs that each lane wins."""
    dice, found = random.Random(1), Counter()
    for _ in range(trials):
        decisions = decide(run := make(dice))
        found[winner_of(outcome_of(run, decisions), decisions)] += 1
    print(shares := [found[lane] / trials for lane in range(2)])
    return shares


def share_failing(pairs, gate):
    failed = [not compare_runs(before, after, [parse_gate(gate)]).passed for before, after in pairs]
    print(sum(failed) / len(failed))
    return sum(failed) / len(failed)


def equal_pairs(make, runs, pairs):
    """Folding a run costs more than comparing it, so each is in several pairs."""
    dice = random.Random(1)
    return dice.sample(list(permutations([make(dice) for _ in range(runs)], 2)), pairs)


@pytest.mark.parametrize(("cases", "trials"), [(12, 500), (30, 400), (100, 800)])
def test_equal_lanes_seldom_get_a_pick(cases, trials):
    # Folding a lane costs more than deciding on it, so each is in two pairs.
    dice, lanes = random.Random(1), [Provider(right=0.85)] * 3
    runs = (raced(dice, lanes, cases) for _ in range(math.ceil(trials / 3)))
    decisions = (by_metric(pair, run.metric, ()) for run in runs for pair in combinations(run.cells, 2))
    print(share := statistics.fmean(each.winner is not None for each in decisions))
    assert share <= 0.07


def test_of_two_lanes_as_often_right_the_fast_one_is_picked():
    fast, slow = winners(lambda dice: raced(dice, [Provider(0.2, 0.85), Provider(1, 0.85)], 50), 400)
    assert fast >= 0.55
    assert slow <= 0.06


def test_a_slow_lane_that_is_right_more_often_is_picked():
    assert winners(lambda dice: raced(dice, [Provider(0.2, 0.7), Provider(1, 0.9)], 100), 100)[1] >= 0.9


def test_a_gate_on_the_pass_rate_seldom_fails_equal_runs_of_three_lanes():
    pairs = equal_pairs(lambda dice: raced(dice, [Provider(right=0.85)] * 3, 50), 100, 200)
    assert share_failing(pairs, "pass_rate:5%") <= 0.06


def test_that_gate_catches_one_of_three_lanes_falling_from_90_to_70():
    dice, good = random.Random(1), Provider(right=0.9)
    lanes = [good] * 3, [good, good, Provider(right=0.7)]
    before, after = ([raced(dice, each, 100) for _ in range(50)] for each in lanes)
    pairs = dice.sample(list(product(before, after)), 100)
    assert share_failing(pairs, "pass_rate:5%") >= 0.9


def test_a_gate_on_time_seldom_fails_equal_runs_that_lose_one_request_in_100():
    pairs = equal_pairs(lambda dice: raced(dice, [Provider(fails=0.01)], 50), 200, 300)
    assert share_failing(pairs, "ttft_ms:20%") <= 0.06


@pytest.mark.parametrize(
    "shape",
    [{}, {"steps": (4, 16), "requests": 100}, {"steps": (8,), "requests": 100, "goodput": ()}],
    ids=["search", "goodput", "no limits"],
)
def test_equal_lanes_with_random_errors_seldom_get_a_winner_under_load(shape):
    assert sum(winners(lambda dice: loaded(dice, [FLAKY] * 2, **shape), 100)) <= 0.07


def test_a_lane_with_twice_the_room_wins_despite_such_errors():
    assert winners(lambda dice: loaded(dice, [FLAKY, FLAKY._replace(slots=6)]), 20)[1] >= 0.9


def test_the_capacity_gate_seldom_fails_such_equal_runs():
    assert share_failing(equal_pairs(lambda dice: loaded(dice, [FLAKY]), 60, 200), "capacity") <= 0.07


def test_the_capacity_gate_catches_a_lane_that_lost_a_third_of_its_room():
    dice = random.Random(1)
    pairs = ([loaded(dice, [each]) for each in (FLAKY, FLAKY._replace(slots=2))] for _ in range(20))
    assert share_failing(pairs, "capacity:10%") >= 0.9


class Queue:
    """A server that takes 16 requests at a time, in the order in which they came."""

    def __init__(self, seconds):
        self.seconds, self.free_at, self.user_free_at, self.sent = seconds, [0.0] * 16, {}, 0

    def reply(self, dice, at_once):
        due = self.user_free_at.get(user := self.sent % at_once, 0)
        done = max(due, heapq.heappop(self.free_at)) + self.seconds * dice.lognormvariate(0, 0.1)
        heapq.heappush(self.free_at, done)
        self.user_free_at[user], self.sent = done, self.sent + 1
        return Provider(done - due, noise=0).reply(dice)


def test_the_climb_of_a_queue_from_empty_hides_no_lead_and_makes_none():
    def queued(*seconds):
        return lambda dice: loaded(dice, list(map(Queue, seconds)), steps=(64,), goodput=(), requests=240)

    assert winners(queued(0.5, 0.4), 10) == [0, 1]
    assert sum(winners(queued(0.5, 0.5), 40)) <= 0.05
