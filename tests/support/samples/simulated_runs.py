"""Seeded runs whose truth is known, for counting how often a conclusion is wrong."""

from typing import NamedTuple

from scripted import header_of, run_of

from streamrace.providers.events import Attempt, End, Failure, Sent, Text
from streamrace.race.plan.case import Case, Cases, CaseTurn
from streamrace.race.plan.load_shape import LoadShape
from streamrace.race.records import Grade, LaneFinished, Record, RequestDue, RunEnded, StepBegan, StepEnded
from streamrace.race.runs.load_run import LoadRun

_MARKS = {True: Grade("answer"), False: Grade("answer", ("It is wrong.",))}


class Provider(NamedTuple):
    seconds: float = 0.2
    right: float | None = None
    """None where nothing is checked."""
    fails: float = 0
    slots: int = 1000
    """Past this many at once, each request takes longer in proportion."""
    noise: float = 0.3

    def reply(self, dice, at_once=1):
        took = self.seconds * dice.lognormvariate(0, self.noise) * max(at_once / self.slots, 1)
        ending = [Failure("no")] if dice.random() < self.fails else [Text("Yes."), End()]
        mark = [] if self.right is None else [_MARKS[dice.random() < self.right]]
        return [(0, Attempt()), (0, Sent()), *((took, each) for each in (*ending, *mark, LaneFinished()))]


def raced(dice, providers, cases, **fields):
    items = tuple(Case((CaseTurn.asking(f"Q{number}"),), id=f"q{number}") for number in range(cases))
    rounds = ([each.reply(dice) for each in providers] for _ in items)
    return run_of(*rounds, case_per_round=True, cases=Cases(items), **fields)


def loaded(dice, providers, steps=(), goodput=("ttft_ms<400",), requests=None, most=32):
    """With no `steps`, it searches as the engine does."""
    search = None if steps else most
    shape = LoadShape(by="concurrency", steps=steps, search_up_to=search, goodput=goodput, requests=requests)
    run = LoadRun(header_of([f"lane-{index}" for index in range(len(providers))], load=shape))
    planned, number = (StepBegan((level,) * len(providers)) for level in steps), 1
    while began := next(planned, None) if steps else run.next_in_search(None):
        start, records = run.last_at + 1, []
        for lane, level in enumerate(map(int, began.levels)):
            free_at = [start] * level
            for index in range(shape.requests_at(level) if level else 0):
                due, events = free_at[index % level], providers[lane].reply(dice, level)
                records += [
                    Record(due + at, number + index, lane, e) for at, e in [(0, RequestDue()), *events]
                ]
                free_at[index % level] = records[-1].at + 1e-6
        number += len(records)
        for record in (Record(start, 0, None, began), *sorted(records, key=lambda record: record.at)):
            run.apply(record)
        run.apply(Record(run.last_at, 0, None, StepEnded()))
    run.apply(Record(run.last_at, 0, None, RunEnded()))
    return run
