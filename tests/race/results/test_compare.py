import random

import pytest
from msgspec.structs import replace
from scripted import failed, header_of, load_of, records_of, reply, run_of

from streamrace.common.errors import InputError
from streamrace.providers.events import Failure
from streamrace.providers.request import Message, Settings
from streamrace.race.figures import significance
from streamrace.race.figures.cell import At, Cell
from streamrace.race.figures.tally import Tally
from streamrace.race.metrics.definitions import METRICS
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect
from streamrace.race.plan.load_shape import LoadShape
from streamrace.race.plan.workload import Workload
from streamrace.race.records import Judged, Record, RequestDue, RoundBegan, RunEnded, StepBegan, StepEnded
from streamrace.race.results.compare.gates import parse_gate
from streamrace.race.results.compare.pair import Pair
from streamrace.race.results.compare.runs import compare_runs
from streamrace.race.results.findings.finding import written
from streamrace.race.runs.load_run import LoadRun
from streamrace.race.runs.race_run import RaceRun
from streamrace.race.runs.run_file import fold

ON_SHARED_CASES = "Pass rates go by the cases that both runs checked"


def lead(changes):
    return [written(each.sentence, changes.names) for each in changes.findings if each.kind == "verdict"]


def blind_spots(changes):
    return [written(each.sentence, changes.names) for each in changes.findings if each.kind == "doubt"][1:]


def raced(*firsts, **fields):
    return run_of(*([reply(first=first) if first else failed(Failure("no"))] for first in firsts), **fields)


def regressions(before, after, *gates):
    return compare_runs(before, after, [parse_gate(gate) for gate in gates]).regressions


STEADY = (0.100, 0.104, 0.098, 0.101)


@pytest.mark.parametrize(
    ("firsts", "finding"),
    [
        ((0.2, 0.21, 0.19), "worse"),
        ((0.05, 0.051, 0.049), "better"),
        ((0.05, 0.12, 0.3), "within noise"),
        ((0.9, 0.9), "undecided"),
    ],
)
def test_findings(firsts, finding):
    assert compare_runs(raced(*STEADY), raced(*firsts)).lanes[0].changes["ttft_ms"].finding == finding


def test_noise_alone_rarely_passes_for_a_change():
    draw = random.Random(1).lognormvariate
    alarms = sum(
        significance.chance_of_rise(*([draw(5, 0.3) for _ in range(n)] for n in (4, 6))) < 0.05
        for _ in range(1000)
    )
    assert alarms <= 65


@pytest.mark.parametrize(
    ("firsts", "gate", "expected"),
    [
        ((0.15, 0.151, 0.149), "ttft_ms", "beyond noise"),
        ((0.15, 0.151, 0.149), "ttft_ms:60%", ""),
        ((0.15,), "ttft_ms:20", ""),
        ((0.05, 0.05, 0.05, None), "ttft_ms", ""),
        ((*[0.05] * 3, *[None] * 9), "ttft_ms", "failed 0 of 4 before and 9 of 12 after"),
        ((None,), "ttft_ms:20%", "no longer has a figure"),
    ],
)
def test_gates(firsts, gate, expected):
    found = " ".join(regressions(raced(*STEADY), raced(*firsts), gate))
    assert expected in found
    assert bool(found) == bool(expected)


@pytest.mark.parametrize(
    ("gate", "cause"),
    [
        ("ttft_ms", "cannot tell"),
        ("cost_usd", "nothing to check"),
        ("pass_rate", "nothing to check"),
        ("capacity", "two load tests"),
        ("ttft_ms.p95:10%", "needs 20 rounds"),
        ("ttft_ms.p99:10%", "needs 100 rounds"),
        ("ttft_ms.p42", "the statistics are"),
        ("pass_rate.p95", "no statistic or percentile"),
        ("ttft:5%", "Did you mean 'ttft_ms'"),
        ("ttft_ms<5", "takes METRIC"),
    ],
)
def test_a_gate_that_could_never_fail_is_refused(gate, cause):
    with pytest.raises(InputError, match=cause):
        regressions(raced(0.1), raced(0.5), gate)


def test_different_settings_are_named():
    (warning,) = compare_runs(raced(0.1), raced(0.1, settings=Settings(max_tokens=5))).warnings
    assert "max_tokens (1024 → 5)" in warning


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 7, 10, 30, 199, 200, 5000])
def test_the_t_distribution_agrees_with_its_table(degrees):
    assert significance._beyond(significance.t_95(degrees), degrees) == pytest.approx(0.05, abs=0.002)


def test_generated_lengths_that_differ_are_named():
    short, long, alike = (raced(0.1, workload=Workload(input_tokens=n)) for n in ("100", "4k", "4,000"))
    assert compare_runs(short, long).warnings == ["Settings differ for lane-0: input_tokens (100 → 4000)."]
    assert compare_runs(long, alike).warnings == []


def test_replies_that_differ_in_length_are_named():
    before, after = (run_of(*[[reply(texts=[" word"] * count)]] * 3) for count in (10, 30))
    (warning,) = compare_runs(before, after).warnings
    assert warning.endswith("moves total time and cost: lane-0 (10 tok → 30 tok).")


def test_a_slow_fifth_moves_the_tail_and_not_the_median():
    draw = random.Random(2).lognormvariate
    before, after = (raced(*(draw(-2, 0.05) * (1 if n % 5 else slow) for n in range(20))) for slow in (1, 6))
    (found,) = regressions(before, after, "ttft_ms.p95:10%")
    assert "first token p95 went from" in found
    assert regressions(after, before, "ttft_ms.p95:10%") == []
    changes = compare_runs(before, after, [parse_gate("ttft_ms:10%")])
    assert changes.passed
    assert lead(changes)[0].startswith("lane-0 got worse: first token p95")
    assert "add --fail-if ttft_ms.p95" in " ".join(blind_spots(changes))


PROVIDERS = {
    "steady": lambda rng: rng.lognormvariate(5, 0.1),
    "jittery": lambda rng: rng.lognormvariate(5, 0.3),
    "spiky": lambda rng: rng.lognormvariate(5, 0.2) * (6 if rng.random() < 0.05 else 1),
}


def cell_of(first_tokens):
    tally = Tally()
    tally.values[METRICS["ttft_ms"]], tally.answered = first_tokens, len(first_tokens)
    return Cell(0, At(), tally)


def share_that_fails(provider, rounds, slow_share, gate, trials=500):
    """Of simulated pairs of runs, in the second of which some requests take 6 times as long."""
    rng, (figure, margin), fails = random.Random(7), parse_gate(gate), 0
    for _ in range(trials):
        times = (
            [PROVIDERS[provider](rng) * (6 if rng.random() < share else 1) for _ in range(rounds)]
            for share in (0, slow_share)
        )
        change = Pair(*map(cell_of, times), [figure]).change_in(figure, figure.metric)
        fails += change.finding == "worse" and change.worsening > margin
    return fails / trials


@pytest.mark.parametrize(
    ("provider", "rounds", "least"),
    [
        ("steady", 20, 0.7),
        ("steady", 50, 0.99),
        ("jittery", 20, 0.6),
        ("jittery", 50, 0.97),
        ("spiky", 100, 0.8),
    ],
)
def test_a_tail_gate_catches_a_provider_that_is_slow_on_a_fifth_of_its_requests(provider, rounds, least):
    assert share_that_fails(provider, rounds, 0.2, "ttft_ms.p95:10%") >= least


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("rounds", [20, 50, 100])
@pytest.mark.parametrize("gate", ["ttft_ms:10%", "ttft_ms.p95:10%"])
def test_a_gate_seldom_fails_two_equal_runs(provider, rounds, gate):
    assert share_that_fails(provider, rounds, 0, gate) <= 0.05


def test_requests_that_queue_together_are_not_taken_for_many_samples():
    rng = random.Random(3)

    def drifting():
        level = 0
        return [200 * 2 ** (level := level * 0.9 + rng.gauss(0, 0.1)) for _ in range(1000)]

    pairs = [(drifting(), drifting()) for _ in range(100)]
    assert sum(significance.chance_of_rise(*pair, queued=True) < 0.05 for pair in pairs) <= 12
    assert sum(significance.chance_of_rise(*pair) < 0.05 for pair in pairs) > 20


def step(count, first, failures=0):
    answered = [reply(first * (1 + n % 3 / 100)) for n in range(count - failures)]
    return [answered + [failed(Failure("no"))] * failures]


def test_load_tests_are_compared_step_by_step():
    before, after = load_of(step(4, 0.1), step(16, 0.1)), load_of(step(4, 0.1), step(16, 0.4), step(32, 1))
    changes = compare_runs(before, after, [parse_gate("requests_per_s:10%")])
    assert [(lane.level, lane.changes["requests_per_s"].finding) for lane in changes.lanes] == [
        (4, "within noise"),
        (16, "worse"),
    ]
    assert lead(changes)[0].startswith("one got worse at 16 at once: first token 101 ms → 404 ms")
    assert changes.warnings == ["Only in the second run: 32 at once."]
    (found,) = changes.regressions
    assert found.startswith("one at 16 at once: throughput went from")
    assert "no step at 32 at once" in regressions(after, before, "ttft_ms")[0]


def test_in_a_load_test_one_more_failure_is_noise_and_many_are_not():
    before = load_of(step(100, 0.1, failures=1))
    assert regressions(before, load_of(step(100, 0.1, failures=2)), "ttft_ms") == []
    (found,) = regressions(before, load_of(step(100, 0.1, failures=15)), "ttft_ms")
    assert "failed 1 of 100 before and 15 of 100 after" in found


def test_runs_with_nothing_in_common_are_refused():
    with pytest.raises(InputError, match="is a race and the second is a load test"):
        compare_runs(raced(0.1), load_of(step(4, 0.1)))
    with pytest.raises(InputError, match="no step in common: one has 4 at once, the other 8 at once"):
        compare_runs(load_of(step(4, 0.1)), load_of(step(8, 0.1)))


def quizzed(answers, with_ids=True):
    """A race of one case for each question, whose right answer is "yes"."""
    items = tuple(Case((CaseTurn.asking(asked),), id=asked if with_ids else "") for asked in answers)
    rounds = ([reply(texts=[answer])] for answer in answers.values())
    expect = Workload(expect=Expect(contains=("yes",)))
    return run_of(*rounds, case_per_round=True, cases=Cases(items), workload=expect)


def test_the_cases_that_changed_are_named():
    before = quizzed({"a": "yes", "b": "yes", "c": "no", "d": "yes"})
    after = quizzed({"a": "no", "b": "no", "c": "yes", "d": "yes"})
    changes = compare_runs(before, after, [parse_gate("pass_rate")])
    assert lead(changes) == [
        "lane-0 now fails 2 cases, which could be chance: a and b.",
        "lane-0 now passes case c, which could be chance.",
    ]
    assert "yes" in changes.lanes[0].cases[0].reason
    assert changes.passed
    assert changes.undecided == [
        "lane-0: pass rate went from 75% to 50%, which could be chance. It would take about 50 more cases in "
        "each run to decide. If its answers never vary, race with --require 'pass_rate>=75%'."
    ]
    assert compare_runs(before, after, [parse_gate("pass_rate:25%")]).undecided == []


def test_many_broken_cases_are_beyond_chance():
    before, after = (quizzed(dict.fromkeys("abcdefgh", answer)) for answer in ("yes", "no"))
    assert lead(compare_runs(before, after))[0] == "lane-0 got worse: pass rate 100% → 0%."


def test_a_check_that_passes_says_what_got_worse_with_no_gate():
    before, after = (quizzed(dict.fromkeys("abcdefgh", answer)) for answer in ("yes", "no"))
    assert blind_spots(compare_runs(before, after, [parse_gate("ttft_ms:20%")])) == [
        "No gate watches pass rate, which got worse. To catch that, add --fail-if pass_rate:5%."
    ]
    for gates in ([], ["pass_rate"], ["pass_rate:100%"]):
        assert blind_spots(compare_runs(before, after, list(map(parse_gate, gates)))) == []


def test_a_lane_that_was_down_in_the_first_run_is_said_to_be_unchecked():
    before, after = run_of(*[[reply(), failed(Failure("no"))]] * 3), run_of(*[[reply(), reply(first=9)]] * 3)
    assert blind_spots(compare_runs(before, after, [parse_gate("ttft_ms:20%")])) == [
        "lane-1 is not checked on first token: the first run has no figure."
    ]


def test_only_the_gates_that_failed_are_named_as_failed():
    def ruling(after):
        changes = compare_runs(raced(*STEADY), after, gates)
        return written(changes.findings[-1].sentence, changes.names)

    gates = [parse_gate("ttft_ms:20%"), parse_gate("total_ms:500%")]
    assert ruling(raced(0.2, 0.21, 0.19)) == "Failed the check on ttft_ms."
    assert ruling(raced(*STEADY)) == "Passed the check on ttft_ms, total_ms."


def test_a_hard_case_added_at_the_top_is_no_regression():
    before = quizzed({"a": "yes", "b": "no"}, with_ids=False)
    after = quizzed({"new": "no", "a": "yes", "b": "no"}, with_ids=False)
    changes = compare_runs(before, after, [parse_gate("pass_rate")])
    assert (changes.regressions, changes.lanes[0].cases) == ([], [])
    own = f"{ON_SHARED_CASES}, each counted once. By request, lane-0 has 1 of 2 → 1 of 3."
    assert changes.warnings == ["The prompts differ.", own]


def test_capacity_is_compared_under_the_same_limits():
    def swept(*firsts, limit="ttft_ms<200"):
        return load_of(*(step(4 * 2**n, first) for n, first in enumerate(firsts)), goodput=(limit,))

    wide, narrow = swept(0.1, 0.1, 0.1), swept(0.1, 0.3, 0.6)
    changes = compare_runs(wide, narrow, [parse_gate("capacity:20%")])
    assert lead(changes)[0] == "one now holds 4 at once, against 16 before."
    assert changes.regressions == ["one: capacity went from 16 to 4, beyond noise."]
    assert regressions(narrow, wide, "capacity") == []
    assert compare_runs(wide, swept(0.3, 0.3, 0.3)).capacity["one"].after == 0
    assert compare_runs(swept(0.1), wide).capacity["one"].finding == "undecided"
    assert compare_runs(wide, swept(0.1, 0.1, 0.1, limit="ttft_ms<50")).capacity == {}


def conversed(*answers, checked=(1, 2)):
    """A race of two cases with two turns each. The answers are each case's, in order and over again."""
    expects = [Expect(contains=("yes",)) if turn in checked else None for turn in (1, 2)]
    turns = tuple(CaseTurn((Message("user", "Well?"),), expect) for expect in expects)
    replies = [[reply(texts=[answer])] for answer in answers]
    records = records_of(*replies)
    for index, each in enumerate(records):
        if type(each.event) is RoundBegan:
            case, turn = divmod((each.round - 1) % 4, 2)
            records[index] = replace(each, event=RoundBegan(len(replies), case=case, turn=turn))
    return fold(RaceRun(header_of("a", cases=Cases((Case(turns, "x"), Case(turns, "y"))))), records)


ANSWERS = ("yes", "no", "yes", "yes")


@pytest.mark.parametrize(
    "after",
    [conversed(*ANSWERS, checked=(2,)), conversed(*ANSWERS, *ANSWERS[:2]), conversed(*ANSWERS, ANSWERS[0])],
    ids=["a turn has no check", "a case is asked again", "a conversation is cut short"],
)
def test_the_same_answers_are_no_change_however_many_were_checked(after):
    (lane,) = compare_runs(conversed(*ANSWERS), after).lanes
    assert (lane.cases, lane.changes["pass_rate"].change) == ([], 0)


def test_a_turn_that_both_runs_checked_can_still_break():
    (lane,) = compare_runs(conversed(*ANSWERS), conversed("no", "no", "no", "no", checked=(2,))).lanes
    assert [(each.case, each.before, each.after) for each in lane.cases] == [("y", 1, 0)]


def judged(verdicts):
    turn = CaseTurn((Message("user", "Why?"),), reference=Message("assistant", "So."))
    cases = Cases(tuple(Case((turn,), f"q{number}") for number in range(len(verdicts))))
    run = run_of(
        *[[reply()]] * len(verdicts), case_per_round=True, cases=cases, judge=header_of("j").lanes[0]
    )
    for number, verdict in enumerate(verdicts, 1):
        run.apply(Record(run.last_at, number, 0, Judged(passed=verdict, reason="Because.")))
    return run


def test_a_gate_on_the_pass_rate_holds_only_if_the_judges_failures_cannot_hide_a_drop():
    before, after = judged([True] * 20), judged([True] * 18 + [None] * 2)
    assert regressions(before, after, "pass_rate:5%") == [
        "lane-0 has no verdict from the judge on 10% of its answers, so its pass rate may have fallen from "
        "100% to 90%. To ask the judge again: streamrace grade last"
    ]
    assert regressions(before, after, "pass_rate:10%") == []
    assert regressions(before, after, "ttft_ms") == []
    assert regressions(after, before, "pass_rate") == []


def half_wrong(checked, under_load):
    """Of 40 cases, the first 20 are answered wrongly."""
    expects = [Expect(contains=("yes",)) if number in checked else None for number in range(40)]
    cases = Cases(tuple(Case((CaseTurn((Message("user", f"Q{n}"),), e),)) for n, e in enumerate(expects)))
    replies = [reply(texts=["no" if number < 20 else "yes"]) for number in range(40)]
    if not under_load:
        return run_of(*([each] for each in replies), names="a", case_per_round=True, cases=cases)
    requests = [
        Record(number + at, number + 1, 0, event)
        for number, each in enumerate(replies)
        for at, event in [(0, RequestDue(case=number)), *each]
    ]
    header = header_of("a", cases=cases, load=LoadShape(by="concurrency", steps=(1,), requests=40))
    ending = [Record(40, 0, None, each) for each in (StepEnded(), RunEnded())]
    return fold(LoadRun(header), [Record(0, 0, None, StepBegan((1,))), *requests, *ending])


@pytest.mark.parametrize("under_load", [False, True])
def test_dropping_the_checks_that_failed_is_no_gain(under_load):
    after = half_wrong(range(20, 40), under_load)
    changes = compare_runs(half_wrong(range(40), under_load), after)
    assert changes.summary == "No main figure changed beyond noise."
    assert [each.startswith(ON_SHARED_CASES) for each in changes.warnings] == [True]
    assert compare_runs(after, after).warnings == []
    (lane,) = compare_runs(half_wrong(range(20), under_load), after).lanes
    assert lane.changes["pass_rate"].finding == "undecided"


def test_a_lane_that_got_worse_is_the_headline_before_one_that_got_better():
    before = run_of(*([reply(first=first), reply(first=first)] for first in STEADY))
    after = run_of(*([reply(first=first / 2), reply(first=first * 2)] for first in STEADY))
    changes = compare_runs(before, after)
    first, second = changes.names
    assert [each.partition(":")[0] for each in lead(changes)] == [
        f"{second} got worse",
        f"{first} got better",
    ]
