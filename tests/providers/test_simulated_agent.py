"""Simulated lanes in a task."""

import json

import pytest
from msgspec.structs import replace
from replies import race

from streamrace.providers.events import Ready
from streamrace.providers.request import CalledTool, Message, Request, Settings, Tool, asking
from streamrace.providers.simulated import PROFILES
from streamrace.providers.simulated_agent import Habits, next_step
from streamrace.providers.steps import reply_as_message


def tool(name, description, **properties):
    return Tool(name, description, {"type": "object", "properties": properties, "required": [*properties]})


BOOKING = {"type": "string", "pattern": r"^B\d+$"}
TOOLS = (
    tool("find_booking", "Looks up a booking's state and flight_no.", booking=BOOKING),
    tool("get_gate", "Says where a flight boards.", flight_no={"type": "string"}),
    tool("rebook", "Moves a traveller.", booking=BOOKING, cabin={"enum": ["economy", "business"]}),
    tool("call_desk", "Asks for a person.", note={"type": "string"}, people={"type": "integer"}),
)
RESULTS = {
    "B1": {"state": "confirmed", "flight_no": "TP11"},
    "B2": {"state": "cancelled", "flight_no": "TP22"},
    "B3": {"state": "stuck", "advice": "Use call_desk."},
    "TP11": {"gate": "G7"},
    "TP22": {"gate": "G9"},
}
GATES = "Which gates are for B1 and B2?"


def task(prompt, tools=TOOLS, **settings):
    return Request(asking(prompt), Settings(tools=tools, **settings), in_task=True)


def work(request, habits, results=RESULTS):
    """The calls of each step, each as its name and values, and the answer."""
    steps = []
    while (step := next_step(request, habits)).calls:
        steps.append([(name, *arguments.values()) for name, arguments in step.calls])
        assert len(steps) < 10
        calls = tuple(CalledTool(str(n), *call) for n, call in enumerate(step.calls))
        messages = [Message("assistant", "", calls=calls)]
        for call in calls:
            result = results.get(str(next(iter(call.arguments.values()), "")))
            messages.append(
                Message("tool", json.dumps(result or "Error"), call_id=call.id, is_error=not result)
            )
        request = replace(request, messages=(*request.messages, *messages))
    return steps, step.answer


def test_the_fast_lane_calls_in_parallel_and_restates_the_results():
    steps, answer = work(task(GATES), PROFILES["fast"].habits)
    assert steps == [
        [("find_booking", "B1"), ("find_booking", "B2")],
        [("get_gate", "TP11"), ("get_gate", "TP22")],
    ]
    assert all(word in answer for word in ("simulated", "G7", "G9"))


def test_the_slow_lane_goes_singly_and_checks_again_but_repeats_no_action():
    steps, _ = work(task(GATES), PROFILES["slow"].habits)
    assert [value for ((_, value),) in steps] == ["B1", "B2", "TP11", "TP22", "B1", "B2"]
    assert work(task("Rebook B1 in business."), PROFILES["slow"].habits)[0] == [
        [("rebook", "B1", "business")]
    ]


def test_a_condition_is_met_by_a_result():
    steps, _ = work(
        task("Find B1 and B2. Rebook whichever is cancelled, in business."), Habits(in_parallel=True)
    )
    assert steps[1:] == [[("rebook", "B2", "business")]]
    assert work(task("Find B1. Rebook it if it is cancelled."), Habits())[0] == [[("find_booking", "B1")]]


def test_a_result_can_point_to_a_tool():
    steps, _ = work(task('Find B3, for 4 of us. It is "urgent".'), Habits())
    assert steps == [[("find_booking", "B3")], [("call_desk", "urgent", 4)]]


def test_the_careless_lane_is_right_recovers_and_gives_up_by_turns():
    outcomes = set()
    for number in range(100, 160):
        results = RESULTS | {f"B{number}": RESULTS["B1"]}
        _, answer = work(task(f"Which gate is for B{number}?"), PROFILES["bursty"].habits, results)
        outcomes.add(("Error" in answer, "G7" in answer))
    assert len(outcomes) == 4


def test_it_ends_even_if_every_result_leads_on():
    class Endless(dict):
        def get(self, key):
            return {"next": "follow", "link": f"{key}+"}

    steps, answer = work(task("Follow it.", (tool("follow", "", link={}),)), Habits(), Endless())
    assert 1 < len(steps) <= 8
    assert "simulated" in answer


@pytest.mark.parametrize(
    "parameters",
    [
        None,
        {"properties": [], "required": True},
        {
            "properties": {"a": True, "b": {"pattern": "("}, "c": {"enum": [], "type": ["null"]}},
            "required": [*"abc"],
        },
    ],
)
def test_any_schema_will_do(parameters):
    steps, _ = work(task("Ping it.", (Tool("ping", "", parameters),)), Habits(slips=0.01))
    assert [call[0] for (call,) in steps] == ["ping"]


def test_it_calls_nothing_unless_a_tool_is_pointed_to_and_allowed():
    assert work(task("Hello there."), Habits())[0] == []
    assert work(task(GATES, tool_choice="none"), Habits())[0] == []


async def test_a_lane_streams_its_step_within_the_cap():
    reply = await race("fake:thinking", task(GATES))
    assert (reply.end, reply.one(Ready).dropped) == ("tool_call", ())
    assert "find_booking" in reply.reasoning
    assert [call.arguments for call in reply_as_message(reply.events).calls] == [{"booking": "B1"}]
    cut = await race("fake:fast", task(GATES, max_tokens=3))
    assert (cut.end, cut.usage.output_tokens) == ("length", 3)


async def test_outside_a_task_it_still_takes_the_tools():
    reply = await race("fake:fast", replace(task(GATES), in_task=False))
    assert (reply.one(Ready).dropped, reply.end) == ((), "tool_call")
    chat = await race("fake:fast", replace(task("Hi", max_tokens=2), in_task=False))
    assert (chat.one(Ready).dropped, chat.tool_calls, chat.text) == ((), [], "This is")
