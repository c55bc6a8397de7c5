"""Saved runs with cases, prices and limits, for the exports that show a decision."""

import random

import msgspec
from saved_runs import written
from scripted import failed, header_of, records_of, reply

from streamrace.providers.events import Cost, Failure
from streamrace.providers.request import Message
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect
from streamrace.race.plan.load_shape import LoadShape
from streamrace.race.plan.workload import Workload
from streamrace.race.records import Record, RequestDue, RoundBegan, RunEnded, StepBegan, StepEnded

# Each lane's name, seconds to the first token, dollars a request, and how many cases it takes to err.
LANES = [
    ("Zippy 8B", 0.2, 0.00005, 2),
    ("Solid 70B", 0.5, 0.0002, 15),
    ("Ponderous 400B", 1.4, 0.0019, 15),
    ("Thrifty 30B", 0.52, 0.00011, 5),
    ("a-very-long-organisation/an-even-longer-model-name-v2-instruct-fp8", 0.51, 0.0002, 5),
    ("a-very-long-organisation/an-even-longer-model-name-v2-instruct-int4", 0.5, 0.0002, 5),
    ("Middling 14B", 0.35, 0.0004, 3),
    ("Steady 120B", 0.7, 0.0007, 15),
]
RIGHT = ("You have ", "**30 days**", " to return it:\n\n", "1. Open `Orders`.\n", "2. Choose *Return*.")
WRONG = ("You have ", "two weeks", " to return it.")


def support_run(path, lanes=4, cases=15, names=None, texts=RIGHT, case_id="refund", **fields):
    """The first lane fails outright in the fourth case, and the third misses the limit on its first token."""
    chance = random.Random(1)

    def answer(lane, case):
        _, first, cost, period = LANES[lane]
        if (lane, case) == (0, 3):
            return failed(Failure("The server is overloaded."))
        *events, finished = reply(
            first * chance.uniform(0.85, 1.2), 0.06, WRONG if case % period == period - 1 else texts
        )
        return [*events, (finished[0], Cost(cost)), finished]

    def case(number):
        messages = (
            Message("user", "I bought a kettle last week."),
            Message("assistant", "How can I help with it?"),
            Message("user", f"How long do I have to return order {number}?"),
        )
        turn = CaseTurn(
            messages, Expect(contains=("30 days",)), Message("assistant", "Thirty days from delivery.")
        )
        return Case((turn,), f"{case_id}-{number}")

    usual = {
        "cases": Cases(tuple(map(case, range(1, cases + 1)))),
        "workload": Workload(require=("ttft_ms.p90<1000", "pass_rate>=90%")),
    }
    header = header_of(names or [name for name, *_ in LANES[:lanes]])
    rounds = ([answer(lane, number) for lane in range(lanes)] for number in range(cases))
    return written(
        path, msgspec.structs.replace(header, **usual | fields), records_of(*rounds, case_per_round=True)
    )


def load_run(path, slowness=1, goodput=("ttft_ms<1000",), levels=(4, 8, 16, 32)):
    """Each lane slows down as the load doubles, and the later ones sooner."""
    names, records, start = [name for name, *_ in LANES[3:6]], [], 0
    for step, level in enumerate(levels):
        requests = [
            Record(start + at, sum(levels[:step]) + number, lane, event)
            for lane in range(len(names))
            for number in range(1, level + 1)
            for at, event in [
                (0, RequestDue()),
                *reply(slowness * (0.2 + (level * (lane + 1)) ** 2 / 900) + number / 999),
            ]
        ]
        records += [Record(start, 0, None, StepBegan()), *sorted(requests, key=lambda record: record.at)]
        records.append(Record(start := records[-1].at, 0, None, StepEnded()))
    shape = LoadShape(by="concurrency", steps=levels, goodput=goodput)
    return written(path, header_of(names, load=shape), [*records, Record(start, 0, None, RunEnded())])


def sweep_run(path):
    """The first lane is the quickest with short prompts, and the slowest with long ones."""
    lengths = (1000, 4000, 16000)
    rounds = ([reply(0.1 + n / 8000), reply(0.3 + n / 40000), reply(0.5 + n / 40000)] for n in lengths)
    records = [
        msgspec.structs.replace(
            each, event=msgspec.structs.replace(each.event, length=lengths[each.round - 1])
        )
        if isinstance(each.event, RoundBegan)
        else each
        for each in records_of(*rounds)
    ]
    workload = Workload(lengths=lengths, require=("ttft_ms<1000",))
    header = header_of([name for name, *_ in LANES[3:6]], workload=workload, metric="ttft_ms")
    return written(path, header, records)
