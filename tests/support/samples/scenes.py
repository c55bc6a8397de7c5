"""The main states of a race, scripted so that they always look the same."""

from msgspec.structs import replace
from scripted import SENT, failed, header_of, load_of, records_of, reply, run_of

from streamrace.providers.events import (
    Attempt,
    Cost,
    End,
    Facts,
    Failure,
    Progress,
    Ready,
    Reasoning,
    Retrying,
    Sent,
    Text,
    ToolCall,
    Usage,
)
from streamrace.providers.request import Message, Settings, Tool
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect
from streamrace.race.records import LaneFinished, RoundBegan
from streamrace.race.runs.race_run import RaceRun

WITH_A_TOOL = Settings(tools=(Tool(name="get_forecast"),))
NAMES = ["north/swift-70b-instruct", "south/ponder-2", "Tiny-135M", "east/tooling"]
WORDS = """# Light
Air **scatters** short waves most, so `blue` comes from all over the sky. 天空很蓝 🙂

- one
- two"""


def words(times=1):
    return [f" {word}" for word in (WORDS * times).split(" ")]


def lanes(slower=1.0):
    thinker = [
        *SENT,
        (0.1, Retrying("HTTP 429", 0.4)),
        (0.5, Attempt()),
        (0.5, Sent()),
        *[(0.8 + index * 0.05, Reasoning(" hm")) for index in range(10)],
        *[(2.5 + index * 0.03, Text(word)) for index, word in enumerate(words())],
        (3.2 * slower, End()),
        (3.2 * slower, LaneFinished()),
    ]
    machine = [
        (0, Ready("cpu int8", "cpu")),
        (0.1, Facts({"load_s": 2.5, "prefill_tokens_per_s": 412, "memory_mb": 480})),
    ]
    call = [(0.4, ToolCall(0, "get_forecast", '{"city": ')), (0.6, ToolCall(0, "", '"Lisbon"}'))]
    return [
        [*reply(0.11 * slower, 0.012, words(4)), (1.2, Cost(0.00021))],
        thinker,
        [*reply(0.05 * slower, 0.05, words(3)), *machine],
        [*SENT, *call, (1.4, End("tool_call")), (1.4, Usage(20, 9)), (1.4, LaneFinished())],
    ]


def until(at, events):
    return [[(when, event) for when, event in lane if when <= at] for lane in events]


def racing(at=2.4):
    run = run_of(until(at, lanes()), names=NAMES, settings=WITH_A_TOOL, ended=False)
    run.last_at = at
    return run


def loading():
    steps = [
        [(0, Progress("downloading", 120_000_000, 270_000_000))],
        [(0.5, Progress("loading"))],
        [(0, Ready())],
    ]
    return run_of(steps, names=["Tiny-135M", "Tiny-360M", NAMES[0]], ended=False)


def finished():
    return run_of(lanes(), names=NAMES, settings=WITH_A_TOOL)


def several_rounds():
    return run_of(lanes(), lanes(1.3), lanes(1.1), names=NAMES, settings=WITH_A_TOOL)


def cases():
    """Three checked cases. The quickest lane gets one wrong, and another lane's request fails."""
    asked = {
        "capital": ("Capital of Peru?", "Lima"),
        "sum": ("2 + 2?", "4"),
        "river": ("Cairo's river?", "Nile"),
    }
    items = tuple(
        Case(
            (
                CaseTurn(
                    (Message("user", prompt),),
                    Expect(contains=(right,)),
                    Message("assistant", f"It is {right}."),
                ),
            ),
            name,
        )
        for name, (prompt, right) in asked.items()
    )
    rounds = [[reply(first, texts=[right, "."]) for first in (0.1, 0.3, 0.2)] for _, right in asked.values()]
    rounds[1][0] = reply(0.1, texts=["Five", "."])
    rounds[2][2] = failed(Failure("The server refused the connection."))
    run = RaceRun(header_of(NAMES[:3], cases=Cases(items)))
    for record in records_of(*rounds):
        if isinstance(record.event, RoundBegan):
            record = replace(record, event=replace(record.event, case=record.round - 1))
        run.apply(record)
    return run


def all_failed():
    refused = Failure("The server refused the connection.", "Check that it is running.")
    silent = Failure("Nothing came for 2 s.", "Raise --timeout.", "timeout")
    return run_of([failed(refused), failed(silent, at=2)], names=NAMES[:2])


def load_sweep(levels, slots):
    """A load test in which each lane serves its number of `slots` at a time, and queues the rest."""
    steps = [[[reply(0.25 + n // most, 0.0625) for n in range(level)] for most in slots] for level in levels]
    return load_of(*steps, names=NAMES[: len(slots)])
