import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrace.local.text.reply_parser import ReplyParser
from streamrace.providers.events import Reasoning, Text, TextWasReasoning, ToolCall

TRICKY = {"city": 'a "}" \\ b', "deep": {"x": [1, {}]}}
CALL = json.dumps({"name": "weather", "arguments": TRICKY})
OTHER = '{"name": "time", "arguments": {}}'
BOTH = [("weather", TRICKY), ("time", {})]
TOOLS = {"tools": True}

# Parser options and raw text, then the reasoning, answer and calls in it.
CASES = [
    ({}, " plain < text", "", " plain < text", []),
    ({}, "\n<think>\nhm </b></think>\n\nYes.", "hm </b>", "Yes.", []),
    ({"thinking": True}, "hm</think>Yes.", "hm", "Yes.", []),
    ({}, "<think>cut </thi", "cut </thi", "", []),
    ({}, "The <think> tag", "", "The <think> tag", []),
    ({}, "<thi", "", "<thi", []),
    ({}, "thought</think>\n\nBlue. </think>", "thought", "Blue. </think>", []),
    ({}, "End with `</think>` or </thi", "", "End with `</think>` or </thi", []),
    ({}, "Use <think>x</think> tags", "", "Use <think>x</think> tags", []),
    ({"raw": True}, "thought</think>Blue.", "", "thought</think>Blue.", []),
    ({"stop": ["</think>"]}, "thought</think>Blue.", "", "thought", []),
    (TOOLS, f"hm</think>\n<tool_call>{OTHER}</tool_call>", "hm", "", [("time", {})]),
    ({"stop": ["END", "\n\n"]}, "one EN two END three\n\n", "", "one EN two ", []),
    ({"stop": ["END"]}, "almost EN", "", "almost EN", []),
    ({"stop": ["."]}, "<think>a.b</think>c.d", "a.b", "c", []),
    ({}, f"<tool_call>{OTHER}</tool_call>", "", f"<tool_call>{OTHER}</tool_call>", []),
    (TOOLS, f"Wait.<tool_call>\n{CALL}\n</tool_call>\n<tool_call>{OTHER}</tool_call>", "", "Wait.", BOTH),
    (TOOLS, f"<tool_call>[{CALL}, {OTHER}]</tool_call> Done.", "", "Done.", BOTH),
    (TOOLS, f"[TOOL_CALLS][{CALL}, {OTHER}]", "", "", BOTH),
    (TOOLS, f"[TOOL_CALLS]weather[ARGS]{json.dumps(TRICKY)}[TOOL_CALLS]time[ARGS]{{}}", "", "", BOTH),
    (TOOLS, '{"name": "time", "parameters": {}}', "", "", [("time", {})]),
    (TOOLS, '{"name": "Ada", "age": 3}', "", '{"name": "Ada", "age": 3}', []),
    (TOOLS, "<tool_call>time()</tool_call>", "", "<tool_call>time()</tool_call>", []),
]


def assert_parses(case, parts):
    options, _, reasoning, answer, expected_calls = case
    parser = ReplyParser(**options)
    pieces = [piece for part in parts for piece in parser.feed(part)] + parser.finish()
    if TextWasReasoning() in pieces:
        tag = pieces.index(TextWasReasoning())
        pieces[: tag + 1] = [Reasoning(piece.text) for piece in pieces[:tag]]
    calls = [piece for piece in pieces if isinstance(piece, ToolCall)]

    def arguments(index):
        return json.loads("".join(piece.arguments for piece in calls if piece.index == index))

    assert "".join(piece.text for piece in pieces if isinstance(piece, Reasoning)) == reasoning
    assert "".join(piece.text for piece in pieces if isinstance(piece, Text)) == answer
    assert [(piece.name, arguments(piece.index)) for piece in calls if piece.name] == expected_calls


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[1][:30])
def test_whole_and_a_character_at_a_time(case):
    text = case[1]
    assert_parses(case, [text])
    assert_parses(case, list(text))


@given(st.sampled_from(CASES), st.lists(st.integers(0, 160), max_size=12))
def test_any_split(case, cuts):
    text = case[1]
    parts = [text[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert_parses(case, parts)


def test_text_is_held_back_only_while_it_could_be_a_marker():
    parser = ReplyParser(stop=["END"])
    assert parser.feed("The E") == [Text("The ")]
    assert parser.feed("arth") == [Text("Earth")]


def test_a_call_streams_before_it_closes():
    assert ReplyParser(tools=True).feed('<tool_call>{"name": "f", "arguments": {"a') == [
        ToolCall(0, name="f"),
        ToolCall(0, arguments='{"a'),
    ]
