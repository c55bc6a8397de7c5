"""Sweeps of prompt lengths, capacity, and steps that this machine limited, from records with exact times."""

import random

import pytest
from readings import caveats_of, column_of, report_of, sentences_of
from scripted import failed, header_of, load_of, records_of, reply, run_of

from streamrace.providers.events import Failure, Usage
from streamrace.race.plan.load_shape import LoadShape
from streamrace.race.plan.workload import Workload
from streamrace.race.records import Record, RequestDue, RoundBegan, StepBegan, StepEnded
from streamrace.race.results.summary import summarize
from streamrace.race.runs.load_run import LoadRun
from streamrace.race.runs.race_run import RaceRun

LENGTHS = (1000, 4000, 16_000)
LIMIT = {"goodput": ("ttft_ms<500",)}


def swept(rounds=1, **lanes):
    """Each lane is a function from the length to its seconds to the first token, and the tokens it reads."""
    run = RaceRun(header_of(list(lanes), workload=Workload(lengths=LENGTHS), metric="ttft_ms"))
    answers = ([each(length) for each in lanes.values()] for length in LENGTHS for _ in range(rounds))
    replies = ([[*reply(first), (9, Usage(read, 10))] for first, read in each] for each in answers)
    for record in records_of(*replies):
        if isinstance(record.event, RoundBegan):
            length = LENGTHS[(record.round - 1) // rounds]
            record = Record(
                record.at, record.round, None, RoundBegan(3 * rounds, length=length, tokens=length)
            )
        run.apply(record)
    return report_of(run)


def test_a_sweep_says_where_the_lead_changes_hands():
    lanes = {"near": lambda n: (n / 10_000, n), "far": lambda n: (0.5, n)}
    assert swept(**lanes).summary.startswith(
        "No winner, in one sample at each length: near came first at 1k and 4k, and far came first at 16k"
    )
    report = swept(3, **lanes)
    assert (report.outcome, report.winner) == ("trade-off", None)
    assert report.summary.startswith(
        "The lead on first token changes hands between 4k and 16k tokens: near leads at 1k and 4k, and far "
        "leads at 16k."
    )
    assert "From 1k to 16k tokens, the first token of near rises from 100 ms to 1.60 s" in report.summary
    assert report.lengths[1] == {
        "lane": "near",
        "length": 4000,
        "input_tokens": 4000,
        "ttft_ms": 400,
        "prefill_tokens_per_s": 10_000,
        "tokens_per_s": 100,
    }


def test_a_lane_that_leads_at_every_length_wins():
    assert swept(near=lambda n: (0.1, n), far=lambda n: (0.5, n)).winner == "near"


def test_a_lane_that_cuts_the_prompt_cannot_win():
    report = swept(short=lambda n: (0.01, min(n, 400)), whole=lambda n: (0.5, n))
    assert report.winner == "whole"
    assert "read only 400 tokens of a prompt of about 16,000" in report.caveats[0]
    assert "OLLAMA_CONTEXT_LENGTH" in report.caveats[0]


def test_a_count_that_is_low_but_over_half_is_only_pointed_out():
    report = swept(short=lambda n: (0.01, n * 6 // 10), whole=lambda n: (0.5, n))
    assert report.winner == "short"
    assert report.caveats[0].startswith("short may have cut the prompt")


def test_a_sweep_of_one_round_has_a_winner_only_if_its_lengths_agree_beyond_chance():
    report = swept(near=lambda n: (n / 50_000, n), far=lambda n: (n / 10_000, n))
    assert (report.outcome, report.winner) == ("first", "near")
    assert report.summary.startswith("near leads on first token at every length, in one sample each")
    dice = random.Random(1)
    equal = dict.fromkeys("ab", lambda n: (dice.lognormvariate(-2, 0.3), n))
    assert sum(swept(**equal).winner is not None for _ in range(200)) <= 14


def with_slots(slots, level):
    return [reply(first=0.1 + index // slots, gap=0) for index in range(level)]


def test_the_first_sentence_is_how_many_users_a_lane_holds():
    steps = ([with_slots(4, level), with_slots(8, level)] for level in (4, 8, 16))
    run = load_of(*steps, names=("small", "big"), **LIMIT)
    summary = summarize(run)
    assert summary.winner == 1
    assert sentences_of(run)[0] == (
        "big holds 8 users within your limit (first token under 500 ms), at 80.0 req/s; at 16 at once, 50% "
        "of requests met it, and 95% must."
    )
    assert [each["concurrency"] for each in report_of(run).capacity] == [4, 8]
    assert column_of(summary.tables[0], "good")[:3] == ["100%", "50%", "25%"]


def test_a_lane_that_never_meets_the_limit_does_not_win():
    run = load_of([[reply(first=0.6)] * 8, [reply(first=0.9)] * 8], names=("a", "b"), **LIMIT)
    assert summarize(run).winner is None
    assert sentences_of(run)[0].startswith("No lane holds any step within your limit")
    nothing = {"lane": "a", "concurrency": None, "requests_per_s": None, "range": [0, 0]}
    assert (report_of(run).outcome, report_of(run).capacity[0]) == ("none", nothing)


def test_lanes_that_hold_the_last_step_are_not_told_apart():
    run = load_of([with_slots(8, 8), with_slots(9, 8)], names=("a", "b"), **LIMIT)
    assert summarize(run).winner is None
    assert "a and b both hold at least 8 users" in sentences_of(run)[0]


def test_a_share_just_short_of_enough_is_not_rounded_up_to_it():
    run = load_of([[reply(first=0.1)] * 37 + [reply(first=0.9)] * 2], **LIMIT)
    assert "94% of requests met it, and 95% must." in sentences_of(run)[0]
    assert column_of(summarize(run).tables[0], "good") == ["94%"]


def test_a_change_too_small_to_show_is_not_called_a_rise():
    assert "stays near 0.6 ms" in swept(near=lambda n: (0.00056 + n / 2e8, n)).summary


def test_a_cache_that_should_have_been_avoided_is_given_with_its_share():
    run = run_of([[*reply(), (1, Usage(135, 10, cached_tokens=27))]], names=["near"])
    assert "Input tokens that came from a cache: 20% for near." in caveats_of(run)


def test_a_sweep_opens_with_what_a_lane_holds_at_the_longest_prompts():
    shape = LoadShape(by="concurrency", steps=(2,), **LIMIT)
    run = LoadRun(header_of(["a"], load=shape, workload=Workload(lengths=(200, 8000))))
    for length, first in ((200, 0.1), (8000, 0.9)):
        apply_step(run, [(0, reply(first))] * 2, 2, length)
    longest, shortest, *_ = sentences_of(run)
    assert longest.startswith("With 8k-token prompts, a holds no load")
    assert shortest.startswith("With 200-token prompts, a holds at least 2 users")


def apply_step(run, requests, level, length=None):
    start = run.last_at
    run.apply(Record(start, 0, None, StepBegan((level,), length=length)))
    records = [
        Record(start + due + at, number, 0, event)
        for number, (due, events) in enumerate(requests, start=1)
        for at, event in [(0, RequestDue()), *events]
    ]
    for record in sorted(records, key=lambda record: record.at):
        run.apply(record)
    run.apply(Record(run.last_at, 0, None, StepEnded()))


@pytest.mark.parametrize("holds", [0, 1, 2, 3, 7, 12, 33, 100, 129, 255, 256])
def test_a_search_lands_within_a_tenth_in_few_steps(holds):
    run = LoadRun(header_of(["a"], load=LoadShape(by="concurrency", steps=(), search_up_to=256, **LIMIT)))
    while level := run.capacity(0).next_level(256):
        apply_step(run, [(0, reply(0.1 if level <= holds else 1, texts=["a"]))] * level, level)
    assert holds * 0.9 <= run.capacity(0).level <= holds
    assert len(run.steps) <= holds.bit_length() + 5


@pytest.mark.parametrize("ending", [failed(Failure("Silent.", status="timeout"), 10), reply(10, gap=0)])
def test_one_stalled_request_does_not_lower_the_rate(ending):
    run = LoadRun(header_of(["a"], load=LoadShape(by="concurrency", steps=(4, 8))))
    apply_step(run, [(index // 4 * 0.1, reply(0.1, gap=0)) for index in range(80)], 4)
    apply_step(run, [(0, ending), *((index // 7 * 0.1, reply(0.1, gap=0)) for index in range(140))], 8)
    stalled = run.cells[1]
    assert stalled.flow.per_s(stalled.tally.answered) == pytest.approx(70, abs=1)
    assert stalled.tally.finished == 141
    assert not run.knees


def test_nothing_is_drawn_from_a_step_that_this_machine_limited():
    shape = LoadShape(by="rate", steps=(100, 1000), **LIMIT)
    run = LoadRun(header_of(["a"], load=shape, workload=Workload(require=("ttft_ms<500",))))
    apply_step(run, [(index / 100, reply(0.05)) for index in range(100)], 100)
    late = ([(at + index / 1000, event) for at, event in reply(0.05)] for index in range(1000))
    apply_step(run, [(index / 1000, events) for index, events in enumerate(late)], 1000)
    summary = summarize(run)
    assert not run.knees
    assert sentences_of(run)[0].startswith("a holds at least 100 req/s within your limit")
    assert (
        "At 1000/s the test was limited by this machine, which started at most 501" in sentences_of(run)[-1]
    )
    assert [each.status for each in summary.rulings] == ["pass", "undecided"]
