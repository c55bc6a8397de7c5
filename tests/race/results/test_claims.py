"""A headline carries its own doubts, and a limit counts all that a user waits."""

import random
import re

import pytest
from msgspec.structs import replace
from readings import report_of, sentences_of
from scripted import SENT, failed, header_of, load_of, records_of, reply, run_of
from simulated_runs import Provider, loaded, raced

from streamrace.providers.events import (
    Attempt,
    Audio,
    End,
    Failure,
    Ready,
    Retrying,
    Text,
    Throttled,
    ToolCall,
)
from streamrace.providers.request import Message, Settings, Tool
from streamrace.race.figures.capacity import MOST_REQUESTS
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect, ExpectedCall
from streamrace.race.plan.workload import Workload
from streamrace.race.records import LaneFinished, Record, RoundBegan, SaveFailed, Stopped
from streamrace.race.results.compare.gates import parse_gate
from streamrace.race.results.compare.runs import compare_runs
from streamrace.race.results.findings.finding import written
from streamrace.race.results.summary import summarize
from streamrace.race.results.verdict import verdict_of
from streamrace.race.runs.race_run import RaceRun
from streamrace.race.runs.run_file import fold

QUICK = reply(0.1, gap=0)


def headline(run):
    return sentences_of(run)[0]


def later(seconds, events):
    return [(at + seconds, event) for at, event in events]


def refused_first(seconds=1, held=0):
    """A 429 and its back-off, and then any wait for the user's own limit."""
    throttled = [(seconds, Throttled(held))] if held else []
    return [*SENT, (0.001, Retrying("429", seconds)), *throttled, *later(seconds + held, QUICK[1:])]


def test_the_headline_says_how_many_answers_were_checked_and_for_what():
    called = [*SENT, (0.1, ToolCall(0, "find", "{}")), (0.1, End()), (0.1, LaneFinished())]
    turns = [CaseTurn((Message("user", "Find it."),), Expect(tool=(ExpectedCall("find"),)))] * 2
    cases = Cases(tuple(Case((turn,)) for turn in [*turns, *[CaseTurn.asking("Thanks.")] * 5]))
    rounds = [[called, later(0, called)]] * 2 + [[QUICK, QUICK]] * 5
    run = run_of(*rounds, cases=cases, case_per_round=True, settings=Settings(tools=(Tool("find"),)))
    assert "Only 2 of 7 answers were checked, and only for the names of the tools called." in headline(run)
    assert [each["checked"] for each in report_of(run).lanes] == [2, 2]


@pytest.mark.parametrize("metric", ["ttft_ms", "total_ms", "same_length_ms"])
def test_a_requirement_counts_the_wait_after_a_refusal(metric):
    requests, workload = [refused_first()] * 20 + [QUICK] * 40, Workload(require=(f"{metric}.p95<500",))
    (lane,) = report_of(run_of(*([each] for each in requests), workload=workload)).lanes
    assert list(lane["requirements"].values()) == ["fail"]
    assert lane["metrics"][metric]["p95"] == pytest.approx(100)
    (step,) = report_of(load_of([requests], workload=workload)).steps
    assert list(step["requirements"].values()) == ["fail"]


def test_goodput_counts_that_wait_too():
    report = report_of(load_of([[refused_first()] * 20 + [QUICK] * 40], goodput=("ttft_ms<500",)))
    assert report.steps[0]["good_share"] == pytest.approx(2 / 3)
    assert report.summary.startswith("one holds no load")


@pytest.mark.parametrize("by", ["concurrency", "rate"])
@pytest.mark.parametrize(
    "events", [[(0, Throttled(2)), *later(2, QUICK)], refused_first(0.1, held=2)], ids=["first", "between"]
)
def test_the_wait_for_the_users_own_limit_does_not_count(by, events):
    assert report_of(load_of([[events] * 4], by=by, goodput=("ttft_ms<500",))).steps[0]["good_share"] == 1


@pytest.mark.parametrize("trouble", [failed(Failure("Slow down.", code="429")), refused_first()])
def test_a_lane_that_loses_a_fifth_of_its_requests_is_no_match_for_one_that_loses_none(trouble):
    lanes = [[QUICK, QUICK, QUICK, QUICK, trouble] * 12, [QUICK] * 60]
    for run in (run_of(*zip(*lanes, strict=True), names="ab"), load_of(lanes, names="ab")):
        assert headline(run).startswith("Pick b")
        assert re.search("a, (failed|had to be asked again in) 12 of 60 requests", report_of(run).summary)


def stopped_after(rounds, **fields):
    def of_fifty(record):
        return replace(record, event=RoundBegan(50)) if isinstance(record.event, RoundBegan) else record

    *records, end = map(of_fifty, records_of(*[[QUICK, reply(0.5)]] * rounds))
    stop = Record(end.at, 0, None, Stopped.by_budget(1, 1))
    return fold(RaceRun(header_of("ab", **fields)), [*records, stop, end])


def test_a_run_that_stopped_short_passes_no_requirement_and_no_gate():
    workload = Workload(require=("pass_rate>=90%",), expect=Expect(contains=("word",)))
    run = stopped_after(5, workload=workload, id="2")
    report = report_of(run)
    assert (report.passed, report.lanes[0]["requirements"]) == (False, {"pass_rate>=90%": "undecided"})
    assert "The race stopped after 5 of 50 rounds." in headline(run)
    for before in (run_of(*[[QUICK, reply(0.5)]] * 5, names="ab"), stopped_after(5)):
        assert compare_runs(before, run, [parse_gate("ttft_ms")]).regressions == [
            "The second run stopped short."
        ]


def test_a_race_that_could_not_be_saved_has_not_passed():
    run = run_of([QUICK])
    assert report_of(run).passed
    run.apply(Record(1, 0, None, SaveFailed("No space left on device")))
    assert not report_of(run).passed
    assert report_of(run).caveats == ["The run could not be saved (No space left on device)."]


def test_no_headline_gives_a_lead_below_zero_and_only_a_pick_says_pick():
    dice = random.Random(1)
    for _ in range(150):
        run = raced(dice, [Provider(right=0.8)] * 3, dice.choice([1, 3, 8]))
        report, said = report_of(run), headline(run)
        assert not re.search(r"-\d+%", said)
        assert (report.winner is not None) == (report.outcome in ("first", "pick"))
        assert ("pick" in report.summary.lower()) == (report.outcome == "pick")
        assert report.outcome not in ("tie", "trade-off") or re.search("--require|would settle it", said)


def test_a_slight_lead_in_one_sample_is_a_whisker():
    run = run_of([reply(1, gap=0), reply(1.02, gap=0)], names="ab")
    assert report_of(run).outcome == "first"
    assert headline(run) == "a finished first by a whisker, in one sample: 2% faster than b on total time."


@pytest.mark.parametrize(("gap", "is_heard"), [(0.2, True), (0.102, False)])
def test_stalls_that_a_listener_would_notice_are_in_the_headline(gap, is_heard):
    def speech(first, gap):
        loud = b"\x00\x40\x00\xc0" * 800
        chunks = [(first + gap * index, Audio(loud, 16_000)) for index in range(15)]
        return [*SENT, (first, Text("Yes.")), *chunks, (9, End()), (9, LaneFinished())]

    run = run_of(*[[speech(0.2, gap), speech(0.9, 0.05)]] * 3, names="ab", metric="first_audible_ms")
    assert headline(run).startswith("Pick a")
    assert ("a stalled in 3 of 3 replies, at worst 14 times" in headline(run)) == is_heard


def test_one_unlucky_request_does_not_end_a_search():
    class Unlucky:
        sent = 0

        def reply(self, dice, at_once):
            self.sent += 1
            return [(0, Attempt()), *reply(1 if self.sent in (25, 26) or at_once > 12 else 0.1, gap=0)[2:]]

    run = loaded(None, [Unlucky()])
    capacity = run.capacity(0)
    assert (capacity.least, capacity.level, capacity.most) == (12, 12, 12)
    one, two = report_of(run).steps[:2]
    assert (one["ok"], two["step"]) == (20, 2)
    assert 20 < two["ok"] <= MOST_REQUESTS
    # The pauses between its parts are no part of its rate.
    assert two["requests_per_s"] == pytest.approx(17, abs=2)


def test_a_step_that_stays_near_the_line_is_bounded_and_gives_a_range():
    class OnTheLine:
        sent = 0

        def reply(self, dice, at_once):
            self.sent += at_once == 2
            return reply(1 if at_once > 2 or (at_once == 2 and self.sent % 20 == 1) else 0.1, gap=0)

    report = report_of(loaded(None, [OnTheLine()]))
    assert report.steps[1]["ok"] == MOST_REQUESTS
    assert (report.capacity[0]["concurrency"], report.capacity[0]["range"]) == (2, [1, 2])
    assert report.summary.startswith("lane-0 holds 1 to 2 users")


def test_errors_count_against_capacity_only_if_they_grow_with_load():
    def step(level, failures):
        return [[failed(Failure("no"))] * failures + [QUICK] * (level - failures)]

    def tested(*steps):
        return report_of(load_of(*steps, goodput=("ttft_ms<500",)))

    steady = tested(step(50, 5), step(100, 10), step(200, 20))
    assert steady.capacity[0]["concurrency"] == 200
    assert "That leaves out 35 of 350 requests that failed" in steady.summary
    assert tested(step(50, 0), step(100, 0), step(200, 20)).capacity[0]["concurrency"] == 100
    assert tested(step(200, 20)).capacity[0]["concurrency"] is None


def test_a_gate_on_repeated_cases_counts_each_asking():
    def quizzed(answer):
        cases = Cases(tuple(Case((CaseTurn.asking(each),)) for each in "abc"))
        header = header_of("a", cases=cases, workload=Workload(expect=Expect(contains=("yes",))))
        records = (
            replace(each, event=RoundBegan(12, case=each.round % 3))
            if type(each.event) is RoundBegan
            else each
            for each in records_of(*[[reply(texts=[answer])]] * 12)
        )
        return fold(RaceRun(header), records)

    assert not compare_runs(quizzed("yes"), quizzed("no"), [parse_gate("pass_rate:5%")]).passed


def spoken(first, text="yes"):
    """With no time, the lane makes no sound."""
    sound = [(first, Text(text)), (first, Audio(b"\x00\x40\x00\xc0" * 800, 16_000))] if first else []
    return [(0, Ready(speaks=True)), *SENT[1:], *sound, (2, End()), (2, LaneFinished())]


@pytest.mark.parametrize("expect", [None, Expect(contains=("yes",))])
def test_a_voice_that_is_sometimes_silent_is_not_placed_first(expect):
    # With checks, the other lane is wrong just as often.
    rounds = [[spoken(0.2), spoken(0.9)]] * 10 + [[spoken(None), spoken(0.9, "no")]] * 2
    fields = {"names": "ab", "metric": "first_audible_ms"}
    run = run_of(*rounds, workload=Workload(expect=expect), **fields)
    summary = summarize(run)
    assert (report_of(run).outcome, summary.winner) == ("trade-off", None)
    assert [(row.lane, row.place) for row in summary.scoreboard.rows] == [(1, "1st"), (0, "2nd")]
    assert "a made no sound in 2 of 12 replies" in headline(run)
    (limit,) = re.findall("--require '(.*)'", headline(run))
    assert (
        verdict_of(run_of(*rounds, workload=Workload(expect=expect, require=(limit,)), **fields)).winner == 0
    )


def test_a_lane_with_fewer_checked_answers_than_the_others_is_named():
    rounds = [[spoken(0.2), spoken(0.9)]] * 3 + [[spoken(0.2, ""), spoken(0.9)]]
    run = run_of(
        *rounds, names="ab", metric="first_audible_ms", workload=Workload(expect=Expect(contains=("yes",)))
    )
    assert "Only 3 of 4 answers of a were checked." in headline(run)


def test_a_lane_that_was_told_to_run_to_the_cap_is_not_said_to_be_cut_off():
    header, cut = header_of("ab"), [*SENT, (0.1, Text("Yes")), (0.1, End("length")), (0.1, LaneFinished())]
    first, second = header.lanes
    endless = replace(first, entry=replace(first.entry, settings=Settings(ignore_eos=True)))
    run = fold(RaceRun(replace(header, lanes=(endless, second))), records_of([cut, cut]))
    assert report_of(run).caveats[0] == "The token cap cut off b. Raise --max-tokens for whole answers."


@pytest.mark.parametrize(("level", "measured"), [(4, "median first token"), (20, "first token p95")])
def test_a_limit_that_no_step_meets_is_shown_with_what_was_measured(level, measured):
    run = load_of([[reply(0.45)] * level], goodput=("ttft_ms<200",))
    assert headline(run).endswith(f"and 95% must. There, its {measured} was 450 ms.")
    assert "540 ms" in [each.text for each in summarize(run).scoreboard.rows[0].entries]


def test_the_closest_lane_is_shown_with_the_figure_that_misses():
    run = run_of(*[[reply(0.3), reply(0.5)]] * 4, names="ab", workload=Workload(require=("ttft_ms<50",)))
    assert "a is closest: first token in 300 ms, whole answer in 390 ms. It would need" in headline(run)


def test_a_step_that_was_quick_but_failed_is_not_blamed_on_its_times():
    run = load_of([[reply(0.1)] * 5 + [failed(Failure("no"))] * 3], goodput=("ttft_ms<200",))
    assert "There, 3 of 8 requests failed and its median first token was 100 ms." in headline(run)


def test_lanes_far_apart_on_too_few_samples_are_not_called_close():
    quick, slow = [reply(0.1), reply(0.3)], [reply(0.4), reply(2)]
    assert headline(load_of([quick, slow], names="ab")).startswith(
        "Too few requests to choose between a and b"
    )
    race = run_of(*zip(quick, slow, strict=True), names="ab")
    assert headline(race).startswith("Too few rounds to choose between a and b")


def test_more_requests_are_not_advised_for_a_sure_gap_that_is_too_small_to_count():
    said = headline(load_of([[reply(1)] * 30, [reply(1.01)] * 30], names="ab"))
    assert said.startswith("Too close to call between a and b")
    assert said.endswith("The gap is under 3%, so choose by another --metric, or add a --require.")


def test_a_lane_that_fails_in_both_runs_is_neither_steady_nor_checked():
    run = run_of(*[[reply(), failed(Failure("no"))]] * 4, names="ab")
    changes = compare_runs(run, run, [parse_gate("ttft_ms:10%")])
    assert changes.summary == "b answered no request in either run. a did not change beyond noise."
    said = [written(each.sentence, changes.names) for each in changes.findings]
    assert said[-1] == "b is not checked on first token: the first run has no figure."
