"""Tool calls are told apart when the server's indexes and ids do not do it."""

import pytest
from dialects import DIALECTS, each_dialect
from replies import chat_delta


@each_dialect(having="call")
@pytest.mark.parametrize("second", ["pit", "lap"])
def test_two_named_calls_at_one_index_with_no_ids_are_two_calls(dialect, second):
    calls = dialect.call("lap", '{"n": 1}'), dialect.call(second, '{"n": 2}')
    reply = dialect.parse(*calls, dialect.end(dialect.stop))
    assert reply.tool_calls == [
        {"name": "lap", "arguments": {"n": 1}},
        {"name": second, "arguments": {"n": 2}},
    ]
    assert reply.end == "tool_call"


@pytest.mark.parametrize(
    ("fragments", "expected"),
    [
        ([("f", '{"a": ', None), ("f", "{}", None), ("f", "}", None), ("f", "", None)], [("f", {"a": {}})]),
        ([("f", '{"a": "}', None), ("f", '{"}', None)], [("f", {"a": "}{"})]),
        ([("f", '{"a"', "1"), (None, ": 1}", "2")], [("f", {"a": 1})]),
        ([("f", "", None), ("g", "", None)], [("f", {}), ("g", {})]),
        ([("f", "", "1"), ("f", "", "2")], [("f", {}), ("f", {})]),
    ],
)
def test_a_repeated_name_or_a_changing_id_does_not_split_a_call(fragments, expected):
    deltas = [
        chat_delta(
            tool_calls=[{"index": 0, "id": call_id, "function": {"name": name, "arguments": arguments}}]
        )
        for name, arguments, call_id in fragments
    ]
    calls = DIALECTS["openai/chat"].parse(deltas).tool_calls
    assert [(call["name"], call["arguments"]) for call in calls] == expected
