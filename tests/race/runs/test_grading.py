"""What a run's answers are checked against, from the race's keys or from a file that is read back."""

import json

import pytest
from saved_runs import read_run, written
from scripted import SENT, records_of

from streamrace.providers.events import End, Text, ToolCall
from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup
from streamrace.race.records import LaneFinished
from streamrace.race.runs.run_file import new_header

REASON = {
    "$defs": {"reason": {"enum": ["lost", "damaged"]}},
    "properties": {"reason": {"$ref": "#/$defs/reason"}},
}
TOOLS = [{"name": "find"}, {"name": "refund", "parameters": REASON}]
LOGGED = {
    "order": "K7",
    "amount": 12.5,
    "notify": False,
    "reason": "lost",
    "customer": "C-19",
    "note": "It went astray.",
    "language": "en",
    "items": [{"name": "kettle", "remark": "dented"}],
    "tags": ["parcel trouble"],
}


@pytest.fixture
def saved(tmp_path):
    def save(content, **keys):
        setup = with_keys(Setup(), {"lanes": "fake:fast", "tools": TOOLS} | keys)
        events = [*SENT, *((0.1, event) for event in [*content, End("stop"), LaneFinished()])]
        return written(tmp_path / "run.jsonl", new_header(setup.plan()), records_of([events]))

    return save


def passed(path):
    return read_run(path).rounds[0].traces[0].passed


def calling(*calls):
    return [
        ToolCall(index=n, name=name, arguments=json.dumps(given)) for n, (name, given) in enumerate(calls)
    ]


def log_of(*calls, **more):
    made = [{"function": {"name": name, "arguments": given}} for name, given in calls]
    asked = {"role": "user", "content": "When will k7, my kettle, come? Or is it K8?"}
    return [
        {
            "system": "The customer is C-19.",
            "messages": [asked, {"role": "assistant", "tool_calls": made}],
            **more,
        }
    ]


@pytest.mark.parametrize(
    ("change", "right"),
    [
        ({}, True),
        ({"note": "Never came.", "language": "English", "tags": [], "more": 1}, True),
        ({"items": [{"name": "kettle"}]}, True),
        ({"order": "K9"}, False),
        ({"amount": 125}, False),
        ({"notify": True}, False),
        ({"reason": "damaged"}, False),
        ({"customer": "C-20"}, False),
        ({"items": [{"name": "pan", "remark": "dented"}]}, False),
    ],
)
def test_a_recorded_call_fixes_every_argument_but_free_text(saved, change, right):
    assert passed(saved(calling(("refund", LOGGED | change)), cases=log_of(("refund", LOGGED)))) is right


@pytest.mark.parametrize(("orders", "right"), [(["K8", "K7"], True), (["K7"], False), (["K7", "K7"], False)])
def test_each_recorded_call_needs_one_of_its_own(saved, orders, right):
    cases = log_of(("find", {"order": "K7"}), ("find", {"order": "K8"}))
    assert passed(saved(calling(*(("find", {"order": each}) for each in orders)), cases=cases)) is right


@pytest.mark.parametrize(
    ("keys", "right"),
    [
        ({"cases": log_of(("refund", {}))}, False),
        ({"cases": log_of(("refund", {})), "may_call": "find"}, True),
        ({"cases": log_of(("refund", {}), expect={"may_call": "find"})}, True),
        ({"cases": log_of(("refund", {"amount": 1}), expect={"may_call": "find"})}, False),
        ({"prompt": "Go", "expect": {"tool": "refund"}}, False),
        ({"prompt": "Go", "expect": {"tool": "refund"}, "may_call": ["find"]}, True),
        ({"prompt": "Go", "expect": {"tool": False}, "may_call": ["find", "refund"]}, False),
    ],
)
def test_another_tool_is_wrong_unless_the_case_or_the_race_allows_it(saved, keys, right):
    assert passed(saved(calling(("find", {}), ("refund", {})), **keys)) is right


@pytest.mark.parametrize("in_case", [True, False])
def test_a_bare_capital_in_an_older_run_is_a_choice(saved, in_case):
    asked = {"prompt": "Which?", "expect": {"contains": "A"}}
    path = saved([Text("B, since it is a fish.")], **{"cases": [asked]} if in_case else asked)
    assert passed(path)
    path.write_bytes(path.read_bytes().replace(b'"sources":[],', b""))
    assert passed(path) is False
