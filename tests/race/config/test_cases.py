"""Each form in which people have their cases, as far as the request that a lane is given."""

import json
import math
from contextlib import nullcontext

import pytest
from msgspec.structs import replace

from streamrace import InputError
from streamrace.providers.request import CalledTool, Message
from streamrace.race.config.keys import with_keys
from streamrace.race.config.notices import notices
from streamrace.race.config.race_file import read_race, write_race
from streamrace.race.config.setup import Setup
from streamrace.race.plan.case import Expect, ExpectedCall
from streamrace.race.plan.load_shape import LoadShape

ORDER = {"name": "order", "parameters": {"type": "object"}}
CALL = {"id": "c1", "type": "function", "function": {"name": "order", "arguments": '{"id": "A1"}'}}
QUOTED_TWICE = CALL | {"function": {"name": "order", "arguments": json.dumps('{"id": "A1"}')}}
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Where is A1?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "in Leeds"},
    {"role": "assistant", "content": "In Leeds."},
]
SENT = (
    Message("user", "Where is A1?"),
    Message("assistant", "", calls=(CalledTool("c1", "order", {"id": "A1"}),)),
    Message("tool", "in Leeds", call_id="c1", name="order"),
)


def user(content):
    return {"role": "user", "content": content}


@pytest.fixture
def setup_of(tmp_path):
    def read(*records, name="cases.jsonl", key="cases_file", text=None, **keys):
        (tmp_path / name).write_bytes((text or "\n".join(map(json.dumps, records))).encode())
        return with_keys(Setup(), {"lanes": "fake:fast", key: name, **keys}, tmp_path)

    return read


def requests_of(plan):
    replies = [(Message("assistant", "Hi"),)]
    return [plan.request(0, number, replies) for number in range(1, plan.last_round + 1)]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": CHAT},
        CHAT,
        {"custom_id": "1", "method": "POST", "body": {"model": "m", "messages": CHAT}},
        {"Messages": json.dumps(CHAT)},
        {"input": json.dumps(CHAT)},
        {"prompt": json.dumps(CHAT, indent=1)},
        {"input": json.dumps({"messages": CHAT})},
        [*CHAT[:2], CHAT[2] | {"tool_calls": [QUOTED_TWICE]}, *CHAT[3:]],
        {
            "system": [{"type": "text", "text": "Be brief."}],
            "messages": [
                user([{"type": "text", "text": "Where is A1?"}]),
                {
                    "role": "assistant",
                    "content": [{"type": "tool_use", "id": "c1", "name": "order", "input": {"id": "A1"}}],
                },
                user([{"type": "tool_result", "tool_use_id": "c1", "content": "in Leeds"}]),
                {"role": "assistant", "content": "In Leeds."},
            ],
        },
    ],
    ids=["messages", "list", "batch", "as text", "input", "prompt", "request", "quoted twice", "Anthropic"],
)
def test_a_recorded_conversation_is_sent_without_its_last_reply(setup_of, record):
    plan = setup_of(record).plan()
    (request,) = requests_of(plan)
    assert request.messages == SENT
    assert request.settings.system == "Be brief."
    assert plan.cases.items[0].turns[0].reference == Message("assistant", "In Leeds.")


def test_every_turn_races_each_reply_and_expects_the_tools_that_were_called(setup_of):
    plan = setup_of({"messages": CHAT, "tools": [ORDER]}, every_turn=True).plan()
    first, second = requests_of(plan)
    assert first.messages[-1].text == "Where is A1?"
    assert second.messages == SENT
    (case,) = plan.cases.items
    assert case.expectation(0, None) == Expect(tool=(ExpectedCall("order", {"id": "A1"}),))
    assert case.expectation(1, None) is None


@pytest.mark.parametrize(
    ("record", "sent"),
    [
        ({"prompt": "\n    def f():\n"}, "\n    def f():\n"),
        ({"prompt": f"{json.dumps(CHAT)} Who spoke?"}, f"{json.dumps(CHAT)} Who spoke?"),
        ({"instruction": "Sum it up.", "input": json.dumps(CHAT)}, f"Sum it up.\n\n{json.dumps(CHAT)}"),
        ({"input": '{"prompt": "a"}'}, '{"prompt": "a"}'),
        ({"question": "Which?", "options": ["A) b", "c"], "answer": "c"}, "Which?\n\nA. b\nB. c"),
        ({"question": "Which?", "options": {"a": "b", "b": 2}}, "Which?\n\nA. b\nB. 2"),
    ],
)
def test_a_prompt_is_sent_as_it_was_written(setup_of, record, sent):
    assert setup_of(record).plan().request(0).messages == (Message("user", sent),)


def test_an_empty_cell_of_pandas_and_an_unused_key_of_a_dataset_are_no_checks(setup_of):
    records = [
        {"prompt": "a", "expect": math.nan, "system": math.nan},
        {"prompt": "b", "expect": {"equals": "c", "number": None}},
    ]
    for setup in (setup_of(*records), with_keys(Setup(), {"cases": records})):
        assert [case.turns[0].expect for case in setup.cases.items] == [None, Expect(equals="c")]
        assert len(setup.cases.settings) == 1


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"cases": [{"prompt": "a", "expect": {"contains": "b", "number": math.nan}}]}, "can match NaN"),
        ({"expect": {"number": math.nan}}, "can match NaN"),
        ({"tools": [ORDER], "expect": {"not_tool": "ordr"}}, "no such tool is offered. Did you mean 'order'"),
    ],
)
def test_a_check_that_cannot_work_is_refused_wherever_it_is_given(keys, cause):
    with pytest.raises(InputError, match=cause):
        with_keys(Setup(), {"lanes": "fake:fast", "prompt": "a"} | keys).plan()


@pytest.mark.parametrize("empty", [{"number": None}, {"not_contains": " "}, {"regex": ""}, {"contains": []}])
def test_an_empty_check_passes_no_answer_and_is_pointed_out(setup_of, empty):
    setup = setup_of({"prompt": "a", "expect": empty}, "b", {"turns": [{"prompt": "c", "expect": empty}]})
    assert not setup.plan().has_checks
    assert f"lines 1 and 3: expect.{next(iter(empty))} is empty" in notices(setup, setup.plan())[0]
    with pytest.raises(InputError, match="needs something to check"):
        setup_of("a", expect=empty, require="pass_rate>90%").plan()


def test_a_case_s_tool_whose_schema_is_not_valid_is_sent_and_pointed_out(setup_of):
    tool = {"name": "t", "parameters": {"type": "dict"}}
    result = {"tool": "t", "arguments": {"a": 1}, "result": ""}
    setup = setup_of({"prompt": "a", "tools": [tool], "tool_results": [result]})
    assert setup.plan().request(0).settings.tools[0].parameters == {"type": "dict"}
    assert notices(setup, setup.plan())[0].startswith("A call of t is not checked against its schema")


@pytest.mark.parametrize(
    ("given", "ms", "meant"), [(1.5, 1.5, 1500), (2, 2, 2000), ("900", 900, None), (0, 0, None)]
)
def test_a_time_that_looks_like_seconds_is_pointed_out(setup_of, given, ms, meant):
    entry = {"tool": "order", "result": "", "delay_ms": given}
    cases = setup_of({"turns": ["a", {"prompt": "b", "barge_in_ms": given}], "tool_results": [entry]}).cases
    assert (cases.turns[1].barge_in_ms, cases.turns[1].tool_results[0].delay_ms) == (ms, ms)
    assert [each.partition("line 1: ")[2] for each in cases.notices] == [
        f"{key} counts milliseconds. If you mean {ms} seconds, write {meant}."
        for key in ("barge_in_ms", '"delay_ms"')
        if meant
    ]


@pytest.mark.parametrize("written", ["clips/größe.wav", "clips\\größe.wav", " clips/gro\u0308ße.wav"])
@pytest.mark.parametrize("stored", ["größe.wav", "gro\u0308ße.wav"])
def test_a_recording_is_found_as_windows_and_macos_spell_its_path(setup_of, tmp_path, written, stored):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips" / stored).write_bytes(b"RIFF")
    setup = setup_of(name="calls.csv", text=f"audio,expect\n{written},Friday")
    assert setup.cases.turns[0].messages[0].attachments[0].data == b"RIFF"
    assert setup.sources[-1].samefile(tmp_path / "clips" / stored)


def test_sharegpt(setup_of):
    said = [("system", "Be brief."), ("human", "Hi"), ("gpt", "Hello"), ("human", "Why?"), ("gpt", "So.")]
    plan = setup_of({"conversations": [{"from": who, "value": text} for who, text in said]}).plan()
    (request,) = requests_of(plan)
    assert request.settings.system == "Be brief."
    assert request.messages == (Message("user", "Hi"), Message("assistant", "Hello"), Message("user", "Why?"))


@pytest.mark.parametrize("key", ["cases_file", "prompts_file"])
def test_alpaca_sends_the_instruction_and_then_the_input(setup_of, key):
    records = [
        {"instruction": "Translate.", "input": "Good day", "output": "Bonjour"},
        {"instruction": "Name a river.", "input": "", "output": "Nile"},
    ]
    plan = setup_of(name="a.json", text=json.dumps(records, indent=1), key=key, cache="all").plan()
    assert [each.messages[-1].text for each in requests_of(plan)] == [
        "Translate.\n\nGood day",
        "Name a river.",
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"id": "refund", "prompt": "How long?", "system": "Be brief.", "expect": "30 days"}'),
        ("a.json", '[{"ID": "refund", "Prompt": "How long?", "System": "Be brief.", "expected": "30 days"}]'),
        ("a.csv", "id,prompt,system,expect\nrefund,How long?,Be brief.,30 days\n"),
        ("A.CSV", '\ufeffID; Prompt ;System;Expected;\r\nrefund;"How long?";Be brief.;30 days ;\r\n;;;;\r\n'),
    ],
)
def test_a_prompt_keeps_its_id_system_prompt_and_expectation(setup_of, name, text):
    setup = setup_of(name=name, text=text)
    plan = setup.plan()
    assert plan.cases.name(0) == "refund"
    assert plan.request(0).settings.system == "Be brief."
    assert plan.cases.items[0].expectation(0, None) == Expect(contains=("30 days",))
    assert notices(setup, plan) == []


def test_a_script_carries_on_from_the_lanes_own_reply(setup_of):
    plan = setup_of({"turns": ["Greet me.", {"prompt": "In French.", "expect": "bonjour"}]}).plan()
    request = plan.request(0, 2, [(Message("assistant", "Hi"),)])
    assert [each.text for each in request.messages] == ["Greet me.", "Hi", "In French."]


@pytest.mark.parametrize(
    "tool",
    [ORDER, {"type": "function", "function": ORDER}, {"name": "order", "inputSchema": {"type": "object"}}],
    ids=["plain", "OpenAI", "MCP"],
)
def test_tools_are_read_in_each_form_in_a_case_a_file_or_a_race(setup_of, tmp_path, tool):
    (tmp_path / "tools.json").write_text(json.dumps({"tools": [tool]}))
    setups = [
        setup_of({"prompt": "a", "tools": [tool]}),
        setup_of("a", tools="tools.json"),
        setup_of("a", tools=[tool]),
    ]
    for setup in setups:
        (offered,) = setup.plan().request(0).settings.tools
        assert (offered.name, offered.parameters) == ("order", {"type": "object"})


def test_rounds_count_cases_and_go_round_the_file(setup_of):
    plan = setup_of("a", {"turns": ["b", "c"]}, rounds=3, cache="all").plan()
    assert [request.messages[-1].text for request in requests_of(plan)] == ["a", "b", "c", "a"]


def test_the_prefix_cache_marks_only_the_first_user_message_of_a_repeat(setup_of):
    first, repeat = requests_of(setup_of({"messages": CHAT}, rounds=2).plan())
    assert first.cache
    assert first.messages == SENT
    assert repeat.settings.system == "Be brief."
    assert repeat.messages[0].text.startswith("[ref ")
    assert repeat.messages[1:] == SENT[1:]


def test_no_cache_marks_the_start_of_every_request_and_all_marks_none(setup_of):
    unique = requests_of(setup_of({"messages": CHAT}, rounds=2, cache="none").plan())
    assert len({each.settings.system for each in unique} - {"Be brief."}) == 2
    assert not any(each.cache for each in unique)
    first, repeat = requests_of(setup_of({"messages": CHAT}, rounds=2, allow_cache=True).plan())
    assert first == repeat
    assert first.cache


@pytest.mark.parametrize(
    ("rounds", "told"), [(2, ["The rounds reach only 2 of the 3 cases"]), (3, []), (7, [])]
)
def test_cases_that_the_rounds_do_not_reach_are_counted(setup_of, rounds, told):
    setup = setup_of(*[{"prompt": "a", "expect": "b"}] * 3, rounds=rounds)
    assert [each.partition(".")[0] for each in notices(setup, setup.plan())] == told


def test_a_key_that_is_not_used_is_named_once(setup_of):
    setup = setup_of(*[{"prompt": "a", "expect": "b", "topic": "c"}] * 3)
    (notice,) = notices(setup, setup.plan())
    assert notice.endswith("'topic' is not used.")


@pytest.mark.parametrize(
    ("record", "notice"),
    [
        ({"prompt": "a"}, 'Add "expect" to the cases, or give --expect.'),
        ({"messages": CHAT}, "recorded answers are references, which only --judge reads"),
        ({"question": "a", "answer": "b"}, "recorded answers are references, which only --judge reads"),
        ({"prompt": "a", "expect": {"tool": "order"}}, "line 1: a call of order is expected, but"),
    ],
)
def test_cases_that_cannot_tell_lanes_apart_are_pointed_out(setup_of, record, notice):
    setup = setup_of(record)
    assert notice in " ".join(notices(setup, setup.plan()))


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (7, "nothing to ask"),
        ({"messages": [{"role": "wizard", "content": "a"}]}, "message 1: the role 'wizard' is not known"),
        ({"messages": [CHAT[1], CHAT[3]]}, "message 2: .*no call with the id 'c1'"),
        ({"messages": [*CHAT[:3], user("Well?")]}, "message 4: the call of order has no result"),
        ({"messages": CHAT[:1]}, "no message from the user"),
        ({"turns": ["a", {"expect": "b"}]}, "turn 2: it has no prompt"),
        ({"prompt": "a", "expect": {"contain": "b"}}, "no check named 'contain'.*contains"),
        ({"prompt": "a", "expect": {"regex": "("}}, "expect.regex: the pattern is not valid"),
        ({"prompt": "a", "expect": {"number": "many"}}, "'many' is not a number"),
        ({"prompt": "a", "expect": {"number": "3 or 4"}}, "'3 or 4' is not a number"),
        ({"prompt": "a", "expect": {"number": "2x"}}, "'2x' is not a number"),
        ({"prompt": "a", "expect": {"number": "1/0"}}, "'1/0' is not a number"),
        ({"prompt": "a", "expect": {"number": math.nan}}, "expect.number: no answer can match NaN"),
        ({"prompt": "a", "expect": {"contains": "b", "json": {"a": [math.nan]}}}, "can match NaN"),
        ({"prompt": "a", "expect": math.inf}, "NaN or an infinity"),
        ({"prompt": "a", "expect": '{"number": NaN}'}, "expect is not valid JSON"),
        ({"prompt": "a", "expect": "{'equals': 'b'}"}, "expect is not valid JSON"),
        ({"prompt": "a", "expect": {"choice": "Paris"}}, "'Paris' is not a letter from A to J"),
        ({"prompt": "a", "expect": {"not_tool": True}}, "not a tool's name"),
        ({"prompt": "a", "expect": {"tool": "order", "not_tool": "order"}}, "both asks for 'order'"),
        ({"question": "a", "choices": ["b", "c"], "answer": 1}, "may count from 0 or from 1"),
        ({"question": "a", "choices": ["b", "c"], "answer": "D"}, "'D' names no option.*from A to B"),
        ({"input": "[{'role': 'user', 'content': 'a'}]"}, "list of messages is not valid JSON"),
        ({"prompt": "a", "expect": {"schema": {"type": "thing"}}}, "the schema is not valid"),
        ({"prompt": "a", "expect": {"schema": {"$ref": "other.json"}}}, "Nothing is fetched"),
        ({"prompt": "a", "expect": {"schema": {"$ref": "#/a/b", "a": 1}}}, "the schema is not valid"),
        ({"prompt": "a", "expect": {"schema": {"$ref": "#/a", "a": [1]}}}, "'#/a' is not a schema"),
        ({"prompt": "a", "expect": {"schema": {"$schema": "http://["}}}, "the schema is not valid"),
        ({"prompt": "a", "tool_choice": "order"}, "there are no tools"),
        ({"prompt": "\ud83d"}, "half of a character"),
    ],
)
def test_a_bad_case_is_named_with_its_line(setup_of, record, cause):
    with pytest.raises(InputError, match=f"cases.jsonl, line 2: .*{cause}"):
        setup_of("fine", record).plan()


@pytest.mark.parametrize("key", ["cases_file", "prompts_file"])
def test_prompts_and_cases_refuse_the_same_files(setup_of, key):
    with pytest.raises(InputError, match="line 1: expect has no check named 'score'"):
        setup_of({"prompt": "a", "expected": {"score": 5}}, key=key)
    with pytest.raises(InputError, match=r"must end in \.jsonl, \.json, \.csv or \.txt"):
        setup_of(name="prompts.md", text="a", key=key)


def test_one_case_is_chosen_by_its_position_and_keeps_its_name_and_place(setup_of):
    chats = [[user(opening), {"role": "assistant", "content": "Sure?"}, user("Yes")] for opening in "AB"]
    setup = setup_of(*({"messages": chat, "expect": {"tool": "order"}} for chat in chats))
    setup = setup.replace(cases=setup.cases.only(1))
    (request,) = requests_of(plan := setup.plan())
    assert [each.text for each in request.messages] == ["B", "Sure?", "Yes"]
    assert plan.cases.name(0) == "2"
    assert "line 2: a call of order is expected" in notices(setup, plan)[-1]


def test_a_limit_on_the_pass_rate_needs_something_to_check(setup_of):
    with pytest.raises(InputError, match="needs something to check"):
        setup_of("a", require="pass_rate>90%").plan()


@pytest.mark.parametrize(
    ("limit", "needs"),
    [("requests_per_s>1", None), ("good_rate>90%", "--goodput"), ("good_share>90%", "--goodput, or checks")],
)
def test_a_limit_that_could_never_be_judged_is_refused(setup_of, limit, needs):
    setup, shape = setup_of("a", require=limit), LoadShape(by="concurrency", steps=(1,))
    with pytest.raises(InputError, match="needs a load test"):
        setup.plan()
    with pytest.raises(InputError, match=f"needs {needs}.$") if needs else nullcontext():
        setup.plan(load=shape)
    assert setup.plan(load=replace(shape, goodput=("ttft_ms<1",))).workload.require == (limit,)


@pytest.mark.parametrize("expect", ["a", {"tool": False}, {"number": 0, "json": {"a": [1]}}])
def test_a_race_with_cases_can_be_saved_and_opened(setup_of, tmp_path, expect):
    setup = setup_of({"messages": CHAT}, every_turn=True, expect=expect, cache="none")
    write_race(tmp_path / "race.toml", setup)
    again = read_race(tmp_path / "race.toml", Setup())
    assert again == setup


def test_an_empty_system_file_is_refused(setup_of, tmp_path):
    (tmp_path / "system.txt").write_text("\n")
    with pytest.raises(InputError, match=r"system\.txt is empty"):
        setup_of("a", system_file="system.txt")


def faults_in(setup_of, name, lines):
    with pytest.raises(InputError) as refused:
        setup_of(name=name, text="\n".join(lines))
    return [line.rpartition(f"{name}, ")[2] for line in str(refused.value).splitlines()]


def test_every_bad_case_is_named_at_once(setup_of):
    empty = json.dumps({"messages": [user("")]})
    lines = ['"a"', empty, '{"prompt": "cut sh', '{"prompt": "b"}', empty, "{'prompt': 1}", '{"prompt": "c"']
    assert faults_in(setup_of, "log.jsonl", lines) == [
        "lines 2 and 5: message 1: it is empty.",
        "lines 3 and 7: not valid JSON (it stops short).",
        "line 6: not valid JSON (Expecting property name enclosed in double quotes).",
    ]


def test_every_bad_row_of_a_table_is_named_at_once(setup_of):
    first, second = faults_in(setup_of, "log.csv", ["id,prompt", "1,a,b", "2,c", "3,", "4,d,e"])
    assert first.startswith("lines 2 and 5: more cells than headings")
    assert second.startswith("line 4: there is nothing to ask")


def test_a_broken_record_on_several_lines_is_one_fault(setup_of):
    lines = ['"a"', "{", '  "prompt": "b",,', '  "id": "c"', "}", '"d"']
    (fault,) = faults_in(setup_of, "log.jsonl", lines)
    assert fault.startswith("line 2: not valid JSON")


def test_a_file_full_of_faults_gets_a_short_message(setup_of):
    roles = [json.dumps([{"role": f"role {n}", "content": "a"}]) for n in range(30)]
    faults = faults_in(setup_of, "log.jsonl", ["{"] * 50 + roles)
    assert faults[0].startswith("lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 and 39 more: not valid JSON")
    assert faults[10:] == ["… and 21 more bad cases."]


def test_a_draft_7_schema_with_both_kinds_of_dependency_is_taken(setup_of):
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "dependencies": {"a": {}, "b": ["c"]}}
    assert setup_of({"prompt": "a", "json_output": schema}).plan().request(0).settings.json_output == schema
