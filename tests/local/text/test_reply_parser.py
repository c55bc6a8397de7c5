import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrace.local.text.call_syntax import SYNTAXES
from streamrace.local.text.reply_parser import MARKERS, ReplyParser
from streamrace.providers.events import Reasoning, Text, TextWasReasoning, ToolCall
from streamrace.providers.protocols.base.think_tags import ThinkTags
from streamrace.providers.request import CalledTool, Tool

TRICKY = {"city": 'a "}" \\ b', "deep": {"x": [1, {}]}}
CALL = json.dumps({"name": "weather", "arguments": TRICKY})
OTHER = '{"name": "time", "arguments": {}}'
BOTH = [("weather", TRICKY), ("time", {})]
KINDS = {"city": "string", "zip": "string", "days": "integer", "hot": "boolean", "deep": "object"}
SCHEMA = {
    "properties": {
        **{key: {"type": kind} for key, kind in KINDS.items()},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "code": {"$ref": "#/$defs/Code"},
    },
    "$defs": {"Code": {"enum": ["1", "2"]}},
}
TOOLS = {"tools": (Tool("weather", parameters=SCHEMA), Tool("time"))}
HARMONY = {"begun": "<|start|>assistant"}
MISTRAL = {"tags": {"[THINK]": "[/THINK]"}}
GEMMA = {"tags": {"<|channel>thought": "<channel|>"}}
TYPED = {"city": 'L\'Aquila, "é"\n \\d', "zip": "10115", "days": 3, "hot": True, "note": None}
TYPED |= {"deep": {"x": [-1.5, "a", False]}, "code": "1"}
TYPED_BOTH = [("weather", TYPED), ("time", {})]
TAGGED = {**TYPED, "deep": json.dumps(TYPED["deep"])}
QWEN_CALLS = (
    "<tool_call>\n<function=weather>\n"
    + "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in TAGGED.items())
    + "</function>\n</tool_call>\n<tool_call>\n<function=time>\n</function>\n</tool_call>"
)
GLM_CALLS = (
    "<tool_call>weather\n"
    + "".join(f"<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>" for key, value in TAGGED.items())
    + "</tool_call><tool_call>time</tool_call>"
)
GEMMA_CALLS = (
    f"<|tool_call>call:weather{{city:~{TYPED['city']}~,zip:10115,days:~3~,hot:true,note:null,"
    "deep:{x:[-1.5,~a~,false]},code:~1~}<tool_call|><|tool_call>call:time{}<tool_call|>"
).replace("~", '<|"|>')
PYTHON_CALLS = f"weather({', '.join(f'{key}={value!r}' for key, value in TYPED.items())}), time()"
THOUGHT = "<|channel|>analysis<|message|>Not Sydney.<|end|><|start|>assistant"


def in_python(arguments, **expected):
    text = f"<|tool_call_start|>[weather({arguments})]<|tool_call_end|>"
    return TOOLS, text, "", "", [("weather", expected)]


def in_tags(key, value, expected):
    text = f"<function=weather><parameter={key}>{value}</parameter></function>"
    return TOOLS, text, "", "", [("weather", {key: expected})]


# Parser options and raw text, then the reasoning, answer and calls in it.
CASES = [
    ({}, " plain < text", "", " plain < text", []),
    ({}, "\n<think>\nhm </b></think>\n\nYes.", "hm </b>", "Yes.", []),
    ({"begun": "<think>"}, "hm</think>Yes.", "hm", "Yes.", []),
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
    ({"stop": ["\n"]}, "<think>a\nb</think>\n\nc\nd", "a\nb", "c", []),
    ({"stop": ["<"]}, "<thi", "", "", []),
    ({"stop": ["think"]}, "a</think>b think", "a", "b ", []),
    ({"stop": ["abc", "b"]}, "1abc2", "", "1", []),
    (TOOLS | {"stop": ["call"]}, f"<tool_call>{OTHER}</tool_call>I call", "", "I ", [("time", {})]),
    ({}, "<thinking>hm</thinking>Yes.", "hm", "Yes.", []),
    ({}, "hm</seed:think>Yes.", "hm", "Yes.", []),
    ({}, "Use <thinking>x</thinking>", "", "Use <thinking>x</thinking>", []),
    ({}, f"<tool_call>{OTHER}</tool_call>", "", f"<tool_call>{OTHER}</tool_call>", []),
    (TOOLS, f"Wait.<tool_call>\n{CALL}\n</tool_call>\n<tool_call>{OTHER}</tool_call>", "", "Wait.", BOTH),
    (TOOLS, f"<tool_call>[{CALL}, {OTHER}]</tool_call> Done.", "", "Done.", BOTH),
    (TOOLS, f"[TOOL_CALLS][{CALL}, {OTHER}]", "", "", BOTH),
    (TOOLS, f"[TOOL_CALLS]weather[ARGS]{json.dumps(TRICKY)}[TOOL_CALLS]time[ARGS]{{}}", "", "", BOTH),
    (TOOLS, '{"name": "time", "parameters": {}}', "", "", [("time", {})]),
    (TOOLS, '{"name": "Ada", "age": 3}', "", '{"name": "Ada", "age": 3}', []),
    (TOOLS, f'{{"name": "Ada", "said": {OTHER}}}', "", f'{{"name": "Ada", "said": {OTHER}}}', []),
    (TOOLS | {"stop": ["3"]}, '{"name": "Ada", "age": 3}', "", '{"name": "Ada", "age": ', []),
    (TOOLS, "<think>hm</think>\n<function=time>\n</function>\n</tool_call>", "hm", "", [("time", {})]),
    (TOOLS, "<tool_call>time()</tool_call>", "", "<tool_call>time()</tool_call>", []),
    (TOOLS, f"<|tool_call|>[{CALL}, {OTHER}]", "", "", BOTH),
    (TOOLS, "[TOOL_CALLS]time[CALL_ID]a1b2c3d4e[ARGS]{}", "", "", [("time", {})]),
    (MISTRAL, "[THINK]hm[/THINK]Yes.", "hm", "Yes.", []),
    ({}, "[THINK]hm[/THINK]Yes.", "", "[THINK]hm[/THINK]Yes.", []),
    (GEMMA, "<|channel>thought\nhm<channel|>Yes.", "hm", "Yes.", []),
    (GEMMA, "Well. <|channel>thought\nhm<channel|>Yes.<channel|>", "hm", "Well. Yes.", []),
    (GEMMA | {"begun": "<|channel>thought"}, "hm<channel|>Yes.", "hm", "Yes.", []),
    (GEMMA | TOOLS, f"<|channel>thought\nhm<channel|>{GEMMA_CALLS}", "hm", "", TYPED_BOTH),
    (TOOLS | {"begun": "<think>"}, f"hm</think>\n\nWait.{QWEN_CALLS}", "hm", "Wait.", TYPED_BOTH),
    (TOOLS, GLM_CALLS, "", "", TYPED_BOTH),
    (TOOLS, f"<|tool_call_start|>[{PYTHON_CALLS}]<|tool_call_end|>Asked.", "", "Asked.", TYPED_BOTH),
    (TOOLS, f"<function_calls>{PYTHON_CALLS}</function_calls>", "", "", TYPED_BOTH),
    in_python("city='it's', zip=None,", city="it's", zip=None),
    in_python(r'city="\u00e9\"\d", days = "3"', city='é"\\d', days=3),
    in_python(
        'deep={"a": (1, 2,), "b": null}, other=two words', deep={"a": [1, 2], "b": None}, other="two words"
    ),
    in_tags("city", "\n  true\n\n", "  true\n"),
    in_tags("city", "", ""),
    in_tags("days", "many", "many"),
    in_tags("days", "NaN", "NaN"),
    in_tags("days", f"{10**400}+1j", f"{10**400}+1j"),
    in_tags("note", "7", "7"),
    in_tags("unlisted", "[1]", [1]),
    (HARMONY, f"{THOUGHT}<|channel|>final<|message|>Canberra", "Not Sydney.", "Canberra", []),
    (HARMONY | {"stop": ["."]}, f"{THOUGHT}<|channel|>final<|message|>A.B", "Not Sydney.", "A", []),
    (HARMONY, f"{THOUGHT}<|channel|>fin", "Not Sydney.", "", []),
    (HARMONY, "No header.", "", "No header.", []),
    (
        HARMONY | TOOLS,
        f"{THOUGHT}<|channel|>commentary<|message|>Wait.<|end|><|start|>assistant<|channel|>commentary "
        f"to=functions.weather <|constrain|>json<|message|>{json.dumps(TRICKY)}<|end|>"
        "<|start|>assistant to=functions.time<|channel|>commentary json<|message|>{}",
        "Not Sydney.",
        "Wait.",
        BOTH,
    ),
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


@given(st.sampled_from(CASES), st.lists(st.integers(0, 400), max_size=12))
def test_any_split(case, cuts):
    text = case[1]
    parts = [text[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert_parses(case, parts)


def test_text_is_held_back_only_while_it_could_be_a_marker():
    parser = ReplyParser(stop=["END"])
    assert parser.feed("The E") == [Text("The ")]
    assert parser.feed("arth") == [Text("Earth")]


def test_json_that_starts_like_a_call_streams_once_it_proves_not_to_be_one():
    parser = ReplyParser(**TOOLS)
    assert parser.feed('{"name": "Ada", "a') == []
    assert parser.feed('ge": ') == [Text('{"name": "Ada", "age": ')]


def test_a_call_streams_before_it_closes():
    assert ReplyParser(**TOOLS).feed('<tool_call>{"name": "f", "arguments": {"a') == [
        ToolCall(0, name="f"),
        ToolCall(0, arguments='{"a'),
    ]


@pytest.mark.parametrize(
    "start",
    [
        "<tool_call>\n<function=weather>\n<parameter=city>\nOs",
        '<|tool_call>call:weather{city:<|"|>Os',
        "<|tool_call_start|>[weather(city='Os",
    ],
)
def test_a_string_streams_in_every_syntax(start):
    parser = ReplyParser(**TOOLS)
    assert parser.feed(start) == [ToolCall(0, name="weather"), ToolCall(0, arguments='{"city": "Os')]
    assert parser.feed("lo") == [ToolCall(0, arguments="lo")]


FRAGMENTS = [*sorted(MARKERS), *"{}[]()=:,'\"\\u \n7", "weather", "call:", "<function=", "<parameter=", ">"]


@given(st.sampled_from(CASES), st.integers(0, 400), st.lists(st.sampled_from(FRAGMENTS), max_size=30))
def test_a_reply_that_breaks_off_into_nonsense_is_still_read(case, cut, nonsense):
    parser = ReplyParser(**case[0])
    pieces = [piece for part in (case[1][:cut], *nonsense) for piece in parser.feed(part)] + parser.finish()
    named = [piece.index for piece in pieces if isinstance(piece, ToolCall) and piece.name]
    assert named == list(range(parser.calls))


TAG_FRAGMENTS = ["<think>", "</think>", "<thinking>", "</thinking>", "</seed:think>", "◁think▷", *'`"{<a \n']


@given(st.lists(st.sampled_from(TAG_FRAGMENTS), max_size=8).map("".join))
def test_a_local_lane_finds_the_reasoning_that_a_hosted_one_does(text):
    tags, parser = ThinkTags(), ReplyParser()
    hosted = [*tags.split(text, reasoned=False), tags.flush()]
    kinds = {Text: "text", Reasoning: "reasoning", TextWasReasoning: "text_was_reasoning"}
    local = [(kinds[type(each)], getattr(each, "text", "")) for each in parser.feed(text) + parser.finish()]

    def read(parts, wanted):
        return "".join("".join(words for kind, words in parts if kind == wanted).split())

    assert [read(local, kind) for kind in kinds.values()] == [read(hosted, kind) for kind in kinds.values()]
    assert (("text_was_reasoning", "") in local) == (("text_was_reasoning", "") in hosted)


STRINGS = st.text("{}[]()=:,'\"\\u \n7<é😀", max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | STRINGS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(STRINGS, inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.parametrize(
    "syntax", [each for each in SYNTAXES if not each.answer_opener], ids=lambda syntax: syntax.sign
)
@given(arguments=st.dictionaries(st.sampled_from(["name", "a-b", "é"]), VALUES))
def test_a_call_reads_back_as_it_was_written(syntax, arguments):
    tool = Tool("f", parameters={"properties": {key: {"const": value} for key, value in arguments.items()}})
    text = syntax.write(CalledTool("", "f", arguments))
    assert_parses(({"tools": [tool]}, text, "", "", [("f", arguments)]), list(text))
