"""Seeded races, sweeps and load tests of lanes that fail, err, think and cost in every combination."""

import random
from typing import NamedTuple

from msgspec.structs import replace
from saved_runs import written
from scripted import failed, header_of, records_of, reply

from streamrace.providers.events import Cost, End, Failure, Reasoning
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect
from streamrace.race.plan.load_shape import LoadShape
from streamrace.race.plan.workload import Workload
from streamrace.race.records import Record, RequestDue, RoundBegan, RunEnded, StepBegan, StepEnded

NAMES = ("north", "south", "east", "west")
LIMITS = ("ttft_ms<300", "ttft_ms.p90<450", "pass_rate>=80%", "failure_rate<20%", "cost_per_1k_usd<1")


class Habits(NamedTuple):
    first: float
    fails: float
    right: float
    cost: float | None
    words: int
    thinks: bool
    capped: float


def _habits(dice):
    choices = [(0.1, 0.1, 0.2, 0.5), (0, 0, 0, 0.1, 1), (1, 1, 0.9, 0.5), (None, 0.00003, 0.002), (5, 5, 12)]
    return Habits(*map(dice.choice, choices), dice.random() < 0.2, dice.choice([0, 0, 0.3]))


def _answer(dice, lane, slowness):
    if dice.random() < lane.fails:
        return failed(Failure("The server is overloaded.", "Try again later."))
    texts = ["yes" if dice.random() < lane.right else "no", *[" word"] * lane.words]
    *events, finished = reply(lane.first * slowness * dice.uniform(0.9, 1.1), texts=texts)
    if lane.thinks:
        events.insert(3, (0.01, Reasoning("Hm.")))
    if dice.random() < lane.capped:
        events = [(at, End("length") if isinstance(event, End) else event) for at, event in events]
    return [*events, *([(finished[0], Cost(lane.cost))] if lane.cost else []), finished]


def _rounds(dice, lanes, lengths, cases):
    each_length = [length for length in lengths for _ in range(cases)]
    rounds = ([_answer(dice, lane, 1 + (length or 0) / 4000) for lane in lanes] for length in each_length)
    for record in records_of(*rounds):
        if isinstance(record.event, RoundBegan):
            number = record.round - 1
            record = replace(
                record, event=replace(record.event, length=each_length[number], case=number % cases)
            )
        yield record


def _steps(dice, lanes, lengths, levels):
    start = sent = 0
    for length, level in ((length, level) for length in lengths for level in levels):
        requests = [
            Record(start + at, sent + number, lane, event)
            for lane, habits in enumerate(lanes)
            for number in range(1, level + 1)
            for at, event in [(0, RequestDue()), *_answer(dice, habits, 1 + level * lane / 20)]
        ]
        yield Record(start, 0, None, StepBegan((level,) * len(lanes), length))
        yield from sorted(requests, key=lambda record: record.at)
        start, sent = max(record.at for record in requests), sent + level
        yield Record(start, 0, None, StepEnded())
    yield Record(start, 0, None, RunEnded())


def random_run(path, seed, lanes=None):
    dice = random.Random(seed)
    lanes = [_habits(dice) for _ in range(lanes or dice.randint(1, 4))]
    lengths, count = dice.choice([(), (), (), (100, 4000)]), dice.choice([1, 3, 12, 30])
    expect = dice.choice([None, Expect(contains=("yes",))])
    turns = (replace(CaseTurn.asking(f"Question {number}?"), expect=expect) for number in range(count))
    fields = {
        "cases": Cases(tuple(Case((turn,)) for turn in turns)),
        "workload": Workload(require=tuple(dice.sample(LIMITS, dice.choice([0, 0, 1, 2]))), lengths=lengths),
        "metric": dice.choice(["total_ms", "total_ms", "ttft_ms", "tokens_per_s", "cost_usd"]),
    }
    if seed % 3:
        records = _rounds(dice, lanes, lengths or [None], count)
    else:
        levels, goodput = dice.choice([(8,), (4, 8, 24)]), dice.choice([(), ("ttft_ms<300",)])
        fields["load"] = LoadShape(by="concurrency", steps=levels, goodput=goodput)
        records = _steps(dice, lanes, lengths or [None], levels)
    return written(path, header_of(NAMES[: len(lanes)], **fields), list(records))
