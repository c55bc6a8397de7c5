import pytest
from loopback import loopback, only_listening
from scripted import SENT, failed, reply, trace_of

from streamrace.providers.events import End, Failure, Reasoning, Text, ToolCall
from streamrace.providers.request import Settings, Tool
from streamrace.race.config.expectations import read_expect
from streamrace.race.metrics.checks import time_limit
from streamrace.race.metrics.checks.grade import grade
from streamrace.race.records import LaneFinished

WITH_ID = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
TOOLS = (Tool(name="order", parameters=WITH_ID), Tool(name="refund"))


def graded(content, expect=None, reason="stop", **settings):
    events = [Text(content)] if isinstance(content, str) else content
    trace = trace_of([*SENT, *((0.1, event) for event in [*events, End(reason), LaneFinished()])])
    trace.grade = grade(trace, read_expect(expect), Settings(**settings))
    return trace


def calls(*written):
    return [
        ToolCall(index=index, name=name, arguments=arguments)
        for index, (name, arguments) in enumerate(written)
    ]


@pytest.mark.parametrize(
    ("expect", "right", "wrong", "reason"),
    [
        ("30 days", "Within 30 DAYS.", "Within 14 days.", "The answer lacks “30 days”."),
        ("can't in 30\xa0days", "I can’t in 30\u202fdays.", "cant in 30days", "lacks"),
        ("café", "CAFE\u0301", "cafe", "lacks"),
        ({"contains": ["a", "b"]}, "b a", "a", "lacks “b”"),
        ({"not_contains": "sorry"}, "Yes", "Sorry, no", "has “sorry”"),
        ({"equals": "Yes"}, " yes.\n", "Yes, it is.", "not exactly “Yes”"),
        ({"regex": r"\bAu\b"}, "It is Au.", "August", "is not found"),
        ({"number": 1200}, "3 items, so $1,200.", "1,200 less 3", "number is 3, not 1200"),
        (0, "It is 0.", "None", "has no number"),
        (5, "It is 5.", "The answer is 5 or 6.", "settles on no one number; expected 5."),
        ("C", "C.", "The correct one is B.", "The answer settles on B; expected C."),
        ("C", "C.", "B or C", "settles on no one option"),
        ({"json": {"a": {"b": 1}}}, '```json\n{"a": {"b": 1, "c": 2}}\n```', '{"a": {"b": true}}', "include"),
        ({"json": False}, "false", "0", "include"),
        ({"schema": WITH_ID}, '{"id": "A1"}', '{"id": 1}', "at id, 1 is not of type 'string'"),
        ({"schema": WITH_ID}, '{"id": ""}', "{id: 1}", "not valid JSON"),
    ],
)
def test_each_check_of_text(expect, right, wrong, reason):
    assert graded(right, expect).mark == "right"
    trace = graded(wrong, expect)
    assert trace.mark == "wrong"
    assert reason in " ".join(trace.grade.failed)


@pytest.mark.parametrize(
    ("tool", "made", "reason"),
    [
        ("order", [("order", '{"id": "A1"}')], None),
        ("order", [("refund", "{}")], "It called refund; expected order."),
        ({"name": "order", "arguments": {"id": "A1"}}, [("order", '{"id": "A1", "b": 2}')], None),
        ({"name": "order", "arguments": {"id": "A1"}}, [("order", '{"id": "B2"}')], 'with {"id":"B2"}'),
        (["order", "refund"], [("refund", ""), ("order", '{"id": ""}')], None),
        (["refund", "refund"], [("refund", "{}")], "expected another call of refund"),
        ("order", [("order", '{"id": ""}'), ("refund", "{}")], "It called refund; expected only order."),
        ("refund", [("refund", "{}"), ("refund", "{}")], None),
        (
            [{"name": "refund", "arguments": {"a": 1}}, {"name": "refund", "arguments": {"b": 2}}],
            [("refund", '{"a": 1, "b": 2}'), ("refund", '{"a": 1}')],
            None,
        ),
        (False, [("refund", "{}")], "expected no call"),
        (None, [("delete", "{}")], "not offered"),
        (None, [("order", "{}")], "'id' is a required property"),
        (None, [("order", '{"id": ')], "not a JSON object"),
    ],
)
def test_each_check_of_a_call(tool, made, reason):
    trace = graded(calls(*made), None if tool is None else {"tool": tool}, tools=TOOLS)
    assert trace.passed is (reason is None)
    assert (reason or "") in " ".join(trace.grade.failed)


@pytest.mark.parametrize(
    ("expect", "names", "failed"),
    [
        ({"tool": "refund", "may_call": "order"}, ["order", "refund"], []),
        ({"tool": "refund", "may_call": "order"}, ["order"], ["It called order; expected refund."]),
        ({"tool": False, "may_call": "order"}, ["order"], []),
        ({"may_call": "order"}, ["order", "refund"], ["It called refund; expected only order."]),
        ({"not_tool": "refund"}, ["order"], []),
        ({"not_tool": ["refund"]}, ["order", "refund"], ["It called refund, which it must not."]),
        (
            {"tool": "order", "not_tool": "refund"},
            ["order", "refund"],
            ["It called refund, which it must not."],
        ),
    ],
)
def test_tools_that_may_and_must_not_be_called(expect, names, failed):
    trace = graded(calls(*((name, '{"id": ""}') for name in names)), expect, tools=TOOLS)
    assert list(trace.grade.failed) == failed


@pytest.mark.parametrize(
    ("expect", "mark"),
    [
        ({"not_contains": "sorry"}, "cut off"),
        ({"contains": "it", "not_tool": "refund"}, "cut off"),
        ({"tool": False}, "cut off"),
        ("it is", "right"),
    ],
)
def test_a_reply_that_was_cut_off_cannot_show_that_something_is_absent(expect, mark):
    assert graded("It is", expect, tools=TOOLS).mark == "right"
    assert graded("It is", expect, reason="length", tools=TOOLS).mark == mark


def test_a_forced_tool_must_be_called():
    assert graded("No.", tools=TOOLS, tool_choice="required").passed is False
    assert graded(calls(("refund", "{}")), tools=TOOLS, tool_choice="order").passed is False
    assert graded("No.", tools=TOOLS).passed is None


def test_json_output_is_checked_with_no_expectation_and_allows_no_fence():
    assert graded('{"id": "A1"}', json_output=WITH_ID).passed
    assert graded("{}", json_output=WITH_ID).passed is False
    assert "code fence" in graded("```\n{}\n```", json_output=True).grade.failed[0]
    assert graded(calls(("refund", "{}")), tools=TOOLS, json_output=WITH_ID).passed


def test_checks_read_the_answer_and_not_the_reasoning():
    assert graded([Reasoning("Paris?"), Text("Lyon")], "Paris").mark == "wrong"


def test_wrong_cut_off_and_failed_are_kept_apart():
    assert graded("It is", "Paris", reason="length").mark == "cut off"
    broken = trace_of(failed(Failure("no")))
    broken.grade = grade(broken, read_expect("Paris"), Settings())
    assert (broken.mark, broken.passed) == ("failed", False)
    assert grade(trace_of(reply()), None, Settings()).checked == "nothing"


def test_a_rule_that_takes_too_long_fails_that_check_alone(monkeypatch):
    monkeypatch.setattr(time_limit, "LIMIT_S", 0.2)
    answer, pattern = "a" * 60 + "!", "^(a+)+$"
    assert "took too long" in graded(answer, {"regex": pattern}).grade.failed[0]
    assert "took too long" in graded(f'"{answer}"', {"schema": {"pattern": pattern}}).grade.failed[0]
    assert graded("aaa", {"regex": pattern}).passed


def test_a_schema_never_causes_a_fetch():
    with loopback(only_listening) as server:
        graded("{}", json_output={"$ref": f"{server.origin}/schema.json"})
        graded("{}", json_output={"$schema": f"{server.origin}/meta.json", "type": "object"})
    assert server.everything == []
